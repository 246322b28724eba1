"""Convolution, pooling, resampling, padding, normalisation and recurrent layers."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from ..call import Call
from ..sizes import Dim, Shape, ceil_div, common, is_static, product
from .layout import replace
from .registry import rule


def _in_1_to_3d(*patterns: str) -> str:
    return " ".join(pattern.format(f"{n}d") for pattern in patterns for n in (1, 2, 3))


def _spatial_rank(call: Call) -> int:
    """The 2 of `max_pool2d`. An operator without such a number always takes a batch."""
    return _rank_in_name(call.name) or call.rank - 2


@cache
def _rank_in_name(name: str) -> int | None:
    match = re.search(r"(\d)d", name)
    return int(match[1]) if match else None


def _windows(
    call: Call, sizes: Shape, kernel: Shape, stride: Any, padding: Any, dilation: Any, ceil_mode: Any = False
) -> Shape:
    """How many windows fit along each axis."""
    rounds_up = call.constant(ceil_mode)

    def count(size: Dim, width: Dim, step: Dim, pad: Dim, gap: Dim) -> Dim:
        reach = size + (2 * pad - gap * (width - 1) - 1 + step)
        if not rounds_up:
            return reach // step
        # The last window must start inside the input or its left padding.
        return call.sizes.minimum(ceil_div(reach, step), ceil_div(size + pad, step))

    n = len(sizes)
    return tuple(
        map(
            count,
            sizes,
            kernel,
            call.per_axis(stride, n),
            call.per_axis(padding, n),
            call.per_axis(dilation, n),
        )
    )


@rule(_in_1_to_3d("conv{}") + " _convolution_mode")
def convolution(
    call: Call,
    tensor: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
) -> Shape:
    n = _spatial_rank(call)
    shape, filters = call.shape_of_same_rank(tensor), call.shape(weight, n + 2)
    spatial = shape[-n:]
    if padding != "same":
        spatial = _windows(call, spatial, filters[2:], stride, 0 if padding == "valid" else padding, dilation)
        call.sizes.needs += [(count, 1) for count in spatial]
    return (*shape[: -n - 1], _channels(call, shape[-n - 1], filters[1], filters[0]), *spatial)


def _channels(call: Call, of_input: Dim, of_filters: Dim, of_output: Dim) -> Dim:
    """An input without channels gives an output without any, whatever the number of filters."""
    return of_output if is_static(of_input) or is_static(of_filters) else call.sizes.symbol()


@rule(_in_1_to_3d("conv_transpose{}"))
def transposed_convolution(
    call: Call,
    tensor: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Shape:
    def extent(size: Dim, width: Dim, step: Dim, pad: Dim, gap: Dim, extra: Dim) -> Dim:
        return (size - 1) * step + (gap * (width - 1) - 2 * pad + extra + 1)

    n = _spatial_rank(call)
    shape, filters = call.shape_of_same_rank(tensor), call.shape(weight, n + 2)
    options = (call.per_axis(option, n) for option in (stride, padding, dilation, output_padding))
    spatial = map(extent, shape[-n:], filters[2:], *options)
    channels = _channels(call, shape[-n - 1], filters[0], filters[1] * call.number(groups))
    return (*shape[: -n - 1], channels, *spatial)


@rule("convolution _convolution")
def any_convolution(
    call: Call,
    tensor: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: Any,
    output_padding: Any,
    groups: Any,
) -> Shape:
    if call.constant(transposed):
        return transposed_convolution(
            call, tensor, weight, bias, stride, padding, output_padding, groups, dilation
        )
    return convolution(call, tensor, weight, bias, stride, padding, dilation)


@rule(_in_1_to_3d("max_pool{}", "max_pool{}_with_indices"))
def max_pool(
    call: Call,
    tensor: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
) -> Shape:
    n, shape = _spatial_rank(call), call.shape(tensor)
    widths = call.per_axis(kernel, n)
    return shape[:-n] + _windows(call, shape[-n:], widths, stride or kernel, padding, dilation, ceil_mode)


@rule(_in_1_to_3d("avg_pool{}"))
def average_pool(
    call: Call, tensor: Any, kernel: Any, stride: Any = None, padding: Any = 0, ceil_mode: Any = False
) -> Shape:
    return max_pool(call, tensor, kernel, stride, padding, 1, ceil_mode)


@rule(_in_1_to_3d("adaptive_avg_pool{}", "_adaptive_avg_pool{}", "adaptive_max_pool{}"))
def adaptive_pool(call: Call, tensor: Any, sizes: Any) -> Shape:
    n = _spatial_rank(call)
    return call.shape_of_same_rank(tensor)[:-n] + call.per_axis(sizes, n)


@rule(
    _in_1_to_3d("upsample_nearest{}", "_upsample_nearest_exact{}")
    + """ upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa"""
)
def upsample(call: Call, tensor: Any, sizes: Any, *options: Any) -> Shape:
    if sizes is not None:
        return adaptive_pool(call, tensor, sizes)

    def scaled(size: Dim, scale: Any) -> Dim:
        if isinstance(scale, float) and scale.is_integer():
            return size * int(scale)
        return call.sizes.function_of(size, call.number(scale))

    shape = call.shape(tensor)
    return shape[:2] + tuple(map(scaled, shape[2:], call.items(options[-1] if options else None)))


@rule("im2col")
def im2col(call: Call, tensor: Any, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Shape:
    shape, widths = call.shape(tensor), call.per_axis(kernel, 2)
    windows = _windows(call, shape[-2:], widths, stride, padding, dilation)
    return (*shape[:-3], shape[-3] * product(widths), product(windows))


@rule("col2im")
def col2im(call: Call, tensor: Any, sizes: Any, kernel: Any) -> Shape:
    shape = call.shape(tensor)
    return (*shape[:-2], shape[-2] // product(call.per_axis(kernel, 2)), *call.per_axis(sizes, 2))


@rule("max_unpool2d max_unpool3d")
def max_unpool(call: Call, tensor: Any, indices: Any, sizes: Any) -> Shape:
    return adaptive_pool(call, tensor, sizes)


@rule("affine_grid_generator")
def affine_grid(call: Call, theta: Any, sizes: Any) -> Shape:
    batch, _, *spatial = call.numbers(sizes)
    return (batch, *spatial, len(spatial))


@rule("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sample(call: Call, tensor: Any, grid: Any) -> Shape:
    image, points = call.shape_of_same_rank(tensor), call.shape_of_same_rank(grid)
    return (common([image[0], points[0]]), image[1], *points[1:-1])


@rule(_in_1_to_3d("reflection_pad{}", "replication_pad{}") + " pad constant_pad_nd _pad_circular")
def pad(call: Call, tensor: Any, pads: Any) -> Shape:
    shape, amounts = call.shape_of_same_rank(tensor), call.numbers(pads)
    for i, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        axis = len(shape) - 1 - i
        shape = replace(shape, axis, shape[axis] + (before + after))
    return shape


@rule("native_layer_norm")
def layer_norm_with_statistics(call: Call, tensor: Any, normalized_shape: Any) -> list[Shape]:
    shape, n = call.shape(tensor), len(call.items(normalized_shape))
    statistics = shape[:-n] + (1,) * n
    return [shape, statistics, statistics]


@rule("native_group_norm")
def group_norm_with_statistics(
    call: Call, tensor: Any, weight: Any, bias: Any, batch: Any, channels: Any, area: Any, groups: Any
) -> list[Shape]:
    statistics = call.numbers([batch, groups])
    return [call.shape(tensor), statistics, statistics]


@rule(
    """
    native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training
    _native_batch_norm_legit_functional
    """
)
def batch_norm_with_statistics(call: Call, tensor: Any) -> list[Shape]:
    """The statistics have an entry for each channel, or none, by the mode and the device."""
    shape = call.shape(tensor)
    return [shape, *((call.sizes.function_of(shape[1]),) for _ in call.outputs[1:])]
