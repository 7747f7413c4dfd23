"""Processor instructions that numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WORD = 64


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(types.uint64), emit


def _take_marks(_context: Any, marks: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = builder.gep(
            context.make_array(marks)(context, builder, arguments[0]).data, arguments[1:]
        )
        zeros = ir.Constant(ir.VectorType(ir.IntType(8), WORD), None)
        place = builder.bitcast(start, zeros.type.as_pointer())
        marked = builder.icmp_unsigned("!=", builder.load(place, align=1), zeros)
        builder.store(zeros, place, align=1)
        return builder.bitcast(marked, ir.IntType(WORD))

    return types.uint64(marks, types.intp), emit


# lowest_set_bit(word): the place of the lowest bit that is set in a word that isn't zero.
lowest_set_bit: Any = intrinsic(_count_trailing_zeros)
# take_marks(marks, first): a bit for each of 64 bytes that isn't zero. Clears the bytes.
take_marks: Any = intrinsic(_take_marks)
