"""Fourier transforms."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..sizes import Dim, Shape
from .layout import replace
from .registry import rule

_TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
# Along their last axis, these give half a spectrum, and these take one.
_GIVE_HALF = ("fft_rfft", "fft_ihfft")
_TAKE_HALF = ("fft_irfft", "fft_hfft")


def _transforms(*suffixes: str) -> str:
    return " ".join(f"fft_{name}{suffix}" for name in _TRANSFORMS for suffix in suffixes)


@rule(_transforms(""))
def transform(call: Call, tensor: Any, n: Any = None, dim: Any = -1) -> Shape:
    return transform_axes(call, tensor, None if n is None else [n], [dim])


@rule(_transforms("2", "n"))
def transform_axes(call: Call, tensor: Any, sizes: Any, dims: Any) -> Shape:
    shape = call.shape(tensor)
    if dims is None:
        dims = list(range(-len(shape if sizes is None else call.items(sizes)), 0))
    axes = call.axes(dims, len(shape))
    lengths = (-1,) * len(axes) if sizes is None else call.per_axis(sizes, len(axes))
    for axis, length in zip(axes, lengths, strict=True):
        is_last = axis == axes[-1]
        own = 2 * shape[axis] - 2 if is_last and call.name.startswith(_TAKE_HALF) else shape[axis]
        if not call.sizes.is_non_negative(length):
            length = own if length == -1 else call.sizes.function_of(own, length)
        shape = replace(
            shape, axis, length // 2 + 1 if is_last and call.name.startswith(_GIVE_HALF) else length
        )
    return shape


@rule("_fft_r2c")
def real_to_complex(call: Call, tensor: Any, dims: Any, normalization: Any, onesided: Any) -> Shape:
    shape = call.shape(tensor)
    axis = call.axes(dims, len(shape))[-1]
    return replace(shape, axis, shape[axis] // 2 + 1) if call.constant(onesided) else shape


@rule("_fft_c2r")
def complex_to_real(call: Call, tensor: Any, dims: Any, normalization: Any, length: Any) -> Shape:
    shape = call.shape(tensor)
    return replace(shape, call.axes(dims, len(shape))[-1], call.number(length))


@rule("fft_rfftfreq", may_return_view=False)
def frequencies_of_half(call: Call, n: Any) -> Shape:
    return (call.number(n) // 2 + 1,)


def _hop(call: Call, n_fft: Dim, hop: Any) -> Dim:
    return n_fft // 4 if hop is None else call.number(hop)


@rule("stft")
def stft(call: Call, tensor: Any, n_fft: Any, hop: Any, window_length: Any, *options: Any) -> Shape:
    (*batch, samples), width = call.shape(tensor), call.number(n_fft)
    # Only the overload with a padding mode pads. torch.stft itself pads first, and calls the other.
    pads = any(isinstance(option, str) for option in options)
    aligns = any(options[7 if pads else 4 :][:1])
    if pads and call.constant(options[1]):
        samples += width // 2 * 2
    frames = (samples - width) // _hop(call, width, hop) + 1
    if aligns:
        frames = call.sizes.function_of(
            samples, width, _hop(call, width, hop), call.number(window_length or 0)
        )
    # All frequencies or half of them, and perhaps an axis for the two parts of a complex number.
    return (*batch, call.sizes.function_of(width), frames, 2)[: call.rank]


@rule("istft")
def inverse_stft(
    call: Call,
    tensor: Any,
    n_fft: Any,
    hop: Any,
    window_length: Any,
    window: Any,
    center: Any,
    normalized: Any,
    onesided: Any,
    length: Any,
) -> Shape:
    shape, width = call.shape(tensor), call.number(n_fft)
    if length is not None:
        return (*shape[:-2], call.number(length))
    padding = width // 2 * 2 if call.constant(center) else 0
    return (*shape[:-2], width + _hop(call, width, hop) * (shape[-1] - 1) - padding)
