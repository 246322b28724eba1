"""Operators that make a tensor from sizes."""

from __future__ import annotations

from typing import Any

from ..call import Call, UndecidedError
from ..graph import Kind, Value
from ..sizes import Shape, ceil_div
from .registry import rule

# dtype, layout, device and pin_memory
_OPTION_COUNT = 4


@rule("zeros ones empty full rand randn empty_strided empty_permuted", may_return_view=False)
def from_sizes(call: Call, sizes: Any) -> Shape:
    shape = call.numbers(sizes)
    call.sizes.needs += [(dim, 0) for dim in shape]
    return shape


@rule("new_zeros new_ones new_empty new_full new_empty_strided as_strided resize")
def from_tensor_and_sizes(call: Call, tensor: Any, sizes: Any) -> Shape:
    return from_sizes(call, sizes)


@rule("randint", may_return_view=False)
def randint(call: Call, *arguments: Any) -> Shape:
    return call.numbers(next((argument for argument in arguments if isinstance(argument, list)), None))


@rule(
    "randperm fft_fftfreq hann_window hamming_window blackman_window bartlett_window kaiser_window",
    may_return_view=False,
)
def vector(call: Call, length: Any) -> Shape:
    return (call.number(length),)


@rule("linspace logspace", may_return_view=False)
def linspace(call: Call, start: Any, end: Any, steps: Any) -> Shape:
    return (call.number(steps),)


@rule("eye", may_return_view=False)
def eye(call: Call, rows: Any, *rest: Any) -> Shape:
    return (call.number(rows), call.number(rest[0] if len(rest) > _OPTION_COUNT else rows))


@rule("arange", may_return_view=False)
def arange(call: Call, *arguments: Any) -> Shape:
    # torch-to-nnef always writes start, end, step and dtype.
    bounds = arguments[:-_OPTION_COUNT] if len(arguments) > _OPTION_COUNT else arguments[:3]
    if len(bounds) not in (1, 2, 3):
        raise UndecidedError
    start, end, step = map(call.number, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    integral = all(b.kind is Kind.INTEGER if isinstance(b, Value) else isinstance(b, int) for b in bounds)
    if not integral or not isinstance(step, int) or step == 0:
        return (call.sizes.function_of(start, end, step),)
    # torch refuses bounds in the wrong order, so the length needs no clamping.
    return (ceil_div(end - start, step) if step > 0 else ceil_div(start - end, -step),)
