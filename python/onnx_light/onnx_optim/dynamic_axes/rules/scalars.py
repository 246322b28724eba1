"""Size queries, and the arithmetic that is done on their results.

A trace does this arithmetic on tensors of rank 0, and an export on Python integers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..call import Call
from ..graph import Kind, Value
from ..sizes import Dim, is_static, product
from .registry import rule

# These give no negative result from operands that are not negative.
_KEEP_SIGN = frozenset(
    (
        *("add", "mul", "div", "true_divide", "floor_divide", "pow", "sqrt", "reciprocal"),
        *("floor", "ceil", "round", "trunc", "maximum", "minimum", "clamp", "clamp_min", "clamp_max"),
    )
)


def _integer(contents: Dim) -> Value:
    return Value((), Kind.INTEGER, contents)


@rule("size sym_size", may_return_view=False)
def size(call: Call, tensor: Any, dim: Any) -> Value:
    if isinstance(tensor, Value) and tensor.shape is None:
        return _integer(call.sizes.symbol(static=tensor.fixed))
    shape = call.shape(tensor)
    return _integer(shape[call.axis(dim, len(shape))])


@rule("numel sym_numel", may_return_view=False)
def numel(call: Call, tensor: Any) -> Value:
    if isinstance(tensor, Value) and tensor.shape is None:
        return _integer(call.sizes.symbol(static=tensor.fixed))
    return _integer(product(call.shape(tensor)))


@rule("dim", may_return_view=False)
def rank(call: Call, tensor: Any) -> Value:
    return _integer(len(call.shape(tensor)))


@rule(
    "NumToTensor Int IntImplicit Float FloatImplicit ScalarImplicit item _local_scalar_dense scalar_tensor",
    may_return_view=False,
)
def convert(call: Call, scalar: Any) -> Value:
    source, target = _kind(scalar), call.outputs[0].kind
    if target is Kind.UNKNOWN and call.name != "scalar_tensor":
        target = source
    number = call.number(scalar)
    if source is not Kind.INTEGER or target is not Kind.INTEGER:
        number = call.sizes.symbol(static=is_static(number), non_negative=call.sizes.is_non_negative(number))
    return Value((), target, number)


def compute(call: Call, arguments: Sequence[Any]) -> Value:
    """A deterministic elementwise operator, on scalars whose contents are all followed."""
    operands = [argument for argument in arguments if isinstance(argument, int | float | Value)]
    numbers = list(map(call.number, operands))
    kind = call.outputs[0].kind
    result = None
    if kind is Kind.INTEGER and all(_kind(operand) is Kind.INTEGER for operand in operands):
        result = _exact(call, numbers, arguments[-1])
    if result is None:
        non_negative = call.name in _KEEP_SIGN and all(map(call.sizes.is_non_negative, numbers))
        result = call.sizes.symbol(static=all(map(is_static, numbers)), non_negative=non_negative)
    return Value((), kind, result)


def _exact(call: Call, numbers: list[Dim], rounding: Any) -> Dim | None:
    name = call.name
    if name == "neg":
        return 0 - numbers[0]
    if len(numbers) < 2:
        return None
    a, b = numbers[:2]
    alpha = product(numbers[2:])
    if name in ("add", "sub", "rsub"):
        return a + b * alpha if name == "add" else a - b * alpha if name == "sub" else b - a * alpha
    if name == "mul":
        return a * b
    if name in ("maximum", "max", "clamp_min"):
        return call.sizes.maximum(a, b)
    if name in ("minimum", "min", "clamp_max"):
        return call.sizes.minimum(a, b)
    if name == "pow" and isinstance(b, int) and 0 <= b <= 4:
        return product([a] * b)
    if b == 0:
        return None
    floors = name in ("floor_divide", "floordiv", "remainder") or rounding == "floor"
    if floors or (call.sizes.is_non_negative(a) and call.sizes.is_non_negative(b)):
        if name in ("floor_divide", "floordiv") or (name == "div" and rounding in ("floor", "trunc")):
            return a // b
        if name in ("remainder", "fmod"):
            return a % b
    return None


def _kind(argument: Any) -> Kind:
    if isinstance(argument, Value):
        return argument.kind
    return Kind.INTEGER if isinstance(argument, int) else Kind.OTHER
