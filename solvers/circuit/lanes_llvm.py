"""The operations of `lanes` as LLVM instructions, on one float or on a vector of them."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from bayesat.solvers.circuit.lanes import LANES, MaxSum, Semiring, SumProduct

_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("Lanes")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    first = builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], index_type, types.intp)
    kind = _VECTOR if array_type.ndim == 2 else _DOUBLE
    return builder.gep(builder.bitcast(data, kind.as_pointer()), [index], inbounds=True)


def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return (_vector if array.ndim == 2 else types.float64)(array, index), generate


def _store(_: Any, array: Any, index: Any, cell: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _spread(builder, arguments[2], _VECTOR if array.ndim == 2 else _DOUBLE)
        builder.store(value, _pointer(context, builder, signature, arguments), align=8)

    return types.void(array, index, cell), generate


def _call(builder: Any, name: str, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = arguments[0].type
    signature = ir.FunctionType(kind, [kind] * len(arguments))
    suffix = "f64" if kind == _DOUBLE else f"v{LANES}f64"
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments, fastmath=flags)


def _where_above(builder: Any, value: Any, bound: float, then: Any, otherwise: float) -> Any:
    above = builder.fcmp_ordered(">", value, _spread(builder, _DOUBLE(bound), value.type))
    return builder.select(above, then, _spread(builder, _DOUBLE(otherwise), value.type))


def _operation(emit: Callable[[Any, Semiring, Any, Any], Any]) -> Any:
    def resolve(_: Any, semiring: Any, left: Any, right: Any) -> Any:
        result = _vector if _vector in (left, right) else types.float64

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            kind = context.get_value_type(result)
            operands = [_spread(builder, argument, kind) for argument in arguments[1:]]
            return emit(builder, semiring.instance_class(), *operands)

        return result(semiring, left, right), generate

    return intrinsic(resolve)


def _times(builder: Any, semiring: Semiring, left: Any, right: Any) -> Any:
    return (builder.fmul if isinstance(semiring, SumProduct) else builder.fadd)(left, right)


def _over(builder: Any, semiring: Semiring, left: Any, right: Any) -> Any:
    quotient = (builder.fdiv if isinstance(semiring, SumProduct) else builder.fsub)(left, right)
    return _where_above(builder, right, semiring.zero, quotient, semiring.zero)


def _plus(builder: Any, semiring: Semiring, left: Any, right: Any) -> Any:
    if isinstance(semiring, SumProduct):
        return builder.fadd(left, right, flags=("reassoc", "nsz"))
    high = _call(builder, "maxnum", left, right, flags=("nnan", "nsz"))
    if isinstance(semiring, MaxSum):
        return high
    gap = builder.fsub(_call(builder, "minnum", left, right), high)
    total = _call(builder, "log", builder.fadd(_DOUBLE(1), _call(builder, "exp", gap)))
    return _where_above(builder, high, -math.inf, builder.fadd(high, total), -math.inf)


def _comparison(winning: str, lowered_by: int) -> Any:
    """Non-negative doubles order as their bits do, and loops over whole numbers vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, word = arguments[0].type, ir.IntType(64)
        words = word if kind == _DOUBLE else ir.VectorType(word, LANES)
        step = _spread(builder, word(lowered_by), words)  # by 1, zero wraps round to the largest
        left, right = (builder.sub(builder.bitcast(cell, words), step) for cell in arguments)
        winner = builder.select(builder.icmp_unsigned(winning, left, right), left, right)
        return builder.bitcast(builder.add(winner, step), kind)

    def resolve(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), generate

    return intrinsic(resolve)


load, store = intrinsic(_load), intrinsic(_store)
plus, times, over = _operation(_plus), _operation(_times), _operation(_over)
larger, least_positive = _comparison(">", 0), _comparison("<", 1)
