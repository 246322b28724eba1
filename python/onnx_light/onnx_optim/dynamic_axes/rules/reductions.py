"""Reductions, and selections along one axis."""

from __future__ import annotations

from typing import Any

from ..call import Call, UndecidedError
from ..sizes import Shape
from . import elementwise
from .layout import replace
from .registry import Result, rule


@rule(
    """
    sum nansum mean nanmean prod amax amin aminmax argmax argmin all any var std var_mean std_mean
    logsumexp count_nonzero median nanmedian mode frobenius_norm
    """
)
def reduce(call: Call, tensor: Any, dims: Any = None) -> Shape:
    """The overloads put `keepdim` in different places, so the output's rank tells it instead."""
    shape = call.shape(tensor)
    if call.rank == 0:
        return ()
    if dims == []:
        raise UndecidedError  # means every axis to `sum`, and none to `any`
    axes = range(len(shape)) if dims is None else call.axes(dims, len(shape))
    if call.rank == len(shape):
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(shape))
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


@rule("norm linalg_norm linalg_vector_norm linalg_matrix_norm kthvalue")
def reduce_with_parameter(call: Call, tensor: Any, parameter: Any = None, dims: Any = None) -> Shape:
    return reduce(call, tensor, dims)


@rule("max min", may_return_view=False)
def extremum(call: Call, tensor: Any, *rest: Any) -> Result:
    if len(rest) == 1 and len(call.outputs) == 1:
        return elementwise.broadcast(call, tensor, *rest)
    return reduce(call, tensor, *rest[:1])


@rule("topk")
def topk(call: Call, tensor: Any, k: Any, dim: Any = -1) -> Shape:
    shape = call.shape(tensor)
    return replace(shape, call.axis(dim, len(shape)), call.number(k))


@rule("histc")
def histogram(call: Call, tensor: Any, bins: Any = 100) -> Shape:
    return (call.number(bins),)


@rule("multinomial")
def multinomial(call: Call, weights: Any, samples: Any) -> Shape:
    return (*call.shape_of_same_rank(weights)[:-1], call.number(samples))


@rule("glu")
def glu(call: Call, tensor: Any, dim: Any = -1) -> Shape:
    shape = call.shape(tensor)
    axis = call.axis(dim, len(shape))
    return replace(shape, axis, shape[axis] // 2)
