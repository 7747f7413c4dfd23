"""Short vectors of numbers for compiled kernels, where numba would not find them by itself.

A vector has a fixed number of lanes and lives in registers. Arithmetic and comparisons work lane
by lane, and a plain number on the right stands for all lanes. LLVM splits a vector that is wider
than the processor's, so a kernel runs everywhere. Arrays are read as flat, and nothing
checks their bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.extending import models, overload, register_model

# Its callers leave out the first argument of what it decorates, which mypy does not know.
intrinsic: Any = extending.intrinsic

Values = Any  # a vector, inside a kernel
Pointer = Any  # what `pointer` gives, which is indexed as a flat array is


def _has_wide_registers() -> bool:
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM can't tell on some systems, none of which has AVX-512
        return False


WIDE_REGISTERS = _has_wide_registers()


class Lanes(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _picked(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    """Lanes of two vectors, counted from the left one's first."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(left, right, mask)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = context.get_constant_null(wanted)
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _picked(builder, first, empty, [0] * wanted.count)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of the element that the first two arguments name: an array or a pointer, and a place."""
    source, first = signature.args[0], values[0]
    if isinstance(source, types.Array):
        first = context.make_array(source)(context, builder, first).data
    return builder.gep(first, [values[1]])


@intrinsic
def pointer(_: Any, array: Any, start: Any) -> Any:
    """The array from `start` on. It is valid only while later code still names the array."""
    return types.CPointer(array.dtype)(array, types.intp), _address


def _compared(builder: Any, sign: str, kind: Lanes, left: Any, right: Any) -> Any:
    floating = isinstance(kind.dtype, types.Float)
    return (builder.fcmp_ordered if floating else builder.icmp_signed)(sign, left, right)


def _call(builder: Any, name: str, values: list[Any]) -> Any:
    """One of LLVM's own functions, in its form for the first value's type."""
    kind = values[0].type
    signature = ir.FunctionType(kind, [value.type for value in values])
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    known = builder.module.globals.get(name)
    return builder.call(known or ir.Function(builder.module, signature, name), values)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`array[start : start + count]`, for a constant `count`."""
    kind = Lanes(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        vector = context.get_value_type(kind)
        return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)

    return kind(array, types.intp, count), write


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, vector), write


@intrinsic(prefer_literal=True)
def repeated(_: Any, number: Any, count: Any) -> Any:
    kind = Lanes(types.unliteral(number), count.literal_value)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], kind.dtype, kind)

    return kind(kind.dtype, count), write


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values[:2], _as_lanes(context, builder, values[2], other, chosen))

    return chosen(mask, chosen, other), write


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`, rounded once where the processor can."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = _as_lanes(context, builder, values[2], right, total)
        return _call(builder, "fmuladd", [values[1], factor, values[0]])

    return total(total, left, right), write


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", list(values))

    return vector(vector), write


def _conversion(dtype: types.Type, instruction: str) -> Any:
    def typed(_: Any, vector: Any) -> Any:
        kind = Lanes(dtype, vector.count)

        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(values[0], context.get_value_type(kind))

        return kind(vector), write

    return intrinsic(typed)


as_floats = _conversion(types.float64, "sitofp")  # of signed integers
as_integers = _conversion(types.int64, "zext")  # of bytes


@intrinsic
def as_bits(_: Any, mask: Any) -> Any:
    """A comparison of 64 lanes as a word, with the first lane in the lowest bit."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(mask.count))

    return types.uint64(mask), write


def _reduction(comparison: str | None) -> Any:
    """Of two lanes, keep the one that passes `comparison`, or without one their sum."""

    def typed(_: Any, vector: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes, span = values[0], vector.count
            while span := span // 2:
                others = _picked(builder, lanes, lanes, [i ^ span for i in range(vector.count)])
                if comparison:
                    kept = _compared(builder, comparison, vector, lanes, others)
                    lanes = builder.select(kept, lanes, others)
                else:
                    lanes = builder.fadd(lanes, others)
            return builder.extract_element(lanes, ir.IntType(32)(0))

        return vector.dtype(vector), write

    return intrinsic(typed)


largest, least, lane_sum = _reduction(">"), _reduction("<"), _reduction(None)


@intrinsic(prefer_literal=True)
def folded(_: Any, left: Any, right: Any, span: Any) -> Any:
    """Add lanes that are `span` apart. The sums of `left` and of `right` take turns, `span` each.

    Folding n vectors in pairs at spans 1, 2, 4 and so on leaves the total of the i-th in lane i.
    """
    apart, count = span.literal_value, left.count

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = [lane + count * (lane & apart > 0) for lane in range(count)]
        beside = [lane ^ apart for lane in own]
        return builder.fadd(
            *(_picked(builder, values[0], values[1], lanes) for lanes in (own, beside))
        )

    return left(left, right, span), write


def _define(operation: Callable[..., Any], of_integers: str, of_floats: str) -> None:
    """Each is named as a method of llvmlite's builder, or is the sign of a comparison."""
    compares = not of_integers.isidentifier()

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        floating = isinstance(left.dtype, types.Float)

        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = values[0], _as_lanes(context, builder, values[1], right, left)
            if compares:
                return _compared(builder, of_integers, left, *operands)
            return getattr(builder, of_floats if floating else of_integers)(*operands)

        return (Lanes(types.boolean, left.count) if compares else left)(left, right), write

    @overload(operation)
    def typed(left, right):  # type: ignore[no-untyped-def]  # must match the lambda's signature
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) else None


for _definition in (
    (operator.add, "add", "fadd"),
    (operator.sub, "sub", "fsub"),
    (operator.mul, "mul", "fmul"),
    (operator.truediv, "sdiv", "fdiv"),
    (operator.and_, "and_", ""),
    (operator.eq, "==", ""),
    (operator.ge, ">=", ""),
    (operator.gt, ">", ""),
    (operator.lt, "<", ""),
):
    _define(*_definition)
