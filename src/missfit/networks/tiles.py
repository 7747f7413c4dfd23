"""The arithmetic of a dense layer on one batch, in vector registers.

BLAS spends as long preparing a product of this size as computing it. Here a unit is `BATCH`
consecutive float32 values, units come in blocks of `SIDE`, and the weights between two blocks are
a tile, stored output by output.
"""

from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from missfit.kernels import compiled
from missfit.lanes import (
    WIDE_REGISTERS,
    Pointer,
    Values,
    add_product,
    folded,
    load,
    repeated,
    store,
    where,
)

BATCH = 64
SIDE = 4
TILE, BLOCK = SIDE * SIDE, SIDE * BATCH
ROWS_AT_ONCE = BATCH if WIDE_REGISTERS else BATCH // 4  # a block's sums must fit in the registers
TANH_SATURATES = 9.0  # from here on it is 1 in float32
TANH_TERMS = 13  # bring the error down to float32's rounding


def _lambert_fraction() -> tuple[tuple[float, ...], ...]:
    """tanh(x) / x = 1 / (1 + x² / (3 + x² / (5 + …))) as two polynomials in x², highest first."""
    above, below = Polynomial([0]), Polynomial([1])
    for odd in range(2 * TANH_TERMS - 1, 0, -2):
        above, below = below, odd * below + Polynomial([0, 1]) * above
    return tuple(tuple((each.coef[::-1] / below.coef[0]).tolist()) for each in (above, below))


TANH_ABOVE, TANH_BELOW = _lambert_fraction()


@compiled(forceinline=True)
def _clipped(x: Values, most: float) -> Values:
    x = where(x > most, repeated(np.float32(most), TILE), x)
    return where(x < -most, repeated(np.float32(-most), TILE), x)


@compiled(forceinline=True)
def _polynomial(coefficients: tuple[float, ...], x: Values) -> Values:
    total = repeated(np.float32(coefficients[0]), TILE)
    for coefficient in coefficients[1:]:
        total = add_product(repeated(np.float32(coefficient), TILE), total, x)
    return total


@compiled(forceinline=True)
def tanh(x: Values) -> Values:
    x = _clipped(x, TANH_SATURATES)
    return _clipped(x * _polynomial(TANH_ABOVE, x * x) / _polynomial(TANH_BELOW, x * x), 1.0)


@compiled(forceinline=True)
def weigh_blocks(
    tiles: Pointer, tile_step: int, backward: bool, blocks: Pointer, n_blocks: int, result: Pointer
) -> None:
    """Write one block: the sum of `blocks`, each through its tile, or `backward` through it."""
    by_read, by_written = (SIDE, 1) if backward else (1, SIDE)
    for row in range(0, BATCH, ROWS_AT_ONCE):
        first = second = third = fourth = repeated(np.float32(0), ROWS_AT_ONCE)
        for block in range(n_blocks):
            for read in range(SIDE):
                unit = load(blocks, block * BLOCK + read * BATCH + row, ROWS_AT_ONCE)
                at = block * tile_step + read * by_read
                first = add_product(first, unit, tiles[at])
                second = add_product(second, unit, tiles[at + by_written])
                third = add_product(third, unit, tiles[at + 2 * by_written])
                fourth = add_product(fourth, unit, tiles[at + 3 * by_written])
        store(result, row, first)
        store(result, row + BATCH, second)
        store(result, row + 2 * BATCH, third)
        store(result, row + 3 * BATCH, fourth)


@compiled(forceinline=True)
def _unit(units: Pointer, at: int) -> tuple[Values, ...]:
    return (
        load(units, at, TILE),
        load(units, at + TILE, TILE),
        load(units, at + 2 * TILE, TILE),
        load(units, at + 3 * TILE, TILE),
    )


@compiled(forceinline=True)
def held_block(units: Pointer, at: int) -> Any:
    """A block in registers, for the gradients of all the tiles that read it."""
    return (
        _unit(units, at),
        _unit(units, at + BATCH),
        _unit(units, at + 2 * BATCH),
        _unit(units, at + 3 * BATCH),
    )


@compiled(forceinline=True)
def _products(one: tuple[Values, ...], other: tuple[Values, ...]) -> Values:
    total = add_product(one[0] * other[0], one[1], other[1])
    return add_product(add_product(total, one[2], other[2]), one[3], other[3])


@compiled(forceinline=True)
def _of_one_output(inputs: Any, deltas: Pointer, at: int) -> Values:
    delta = _unit(deltas, at)
    left = folded(_products(delta, inputs[0]), _products(delta, inputs[1]), 1)
    return folded(left, folded(_products(delta, inputs[2]), _products(delta, inputs[3]), 1), 2)


@compiled(forceinline=True)
def tile_gradient(inputs: Any, deltas: Pointer, at: int) -> Values:
    """Of the tile from a `held_block` to the block whose deltas start `at` this place."""
    first, second = _of_one_output(inputs, deltas, at), _of_one_output(inputs, deltas, at + BATCH)
    left = folded(first, second, 4)
    third = _of_one_output(inputs, deltas, at + 2 * BATCH)
    return folded(left, folded(third, _of_one_output(inputs, deltas, at + 3 * BATCH), 4), 8)
