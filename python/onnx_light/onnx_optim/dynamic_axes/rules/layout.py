"""Operators that rearrange, join and split axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..call import Call, UndecidedError
from ..graph import Value
from ..sizes import Dim, Shape, ceil_div, common, product
from .registry import Result, rule


def replace(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return shape[:axis] + dims + shape[axis + 1 :]


def _complete(call: Call, source: Shape | None, target: Shape) -> Shape:
    """Resolves the -1 of a target that holds as many elements as `source`."""
    if -1 not in target:
        # A computed entry may turn out to be -1.
        return tuple(dim if call.sizes.is_non_negative(dim) else call.sizes.symbol() for dim in target)
    axis = target.index(-1)
    # Beside an empty axis, the -1 could be anything, and torch refuses it.
    call.sizes.needs += [(dim, 1) for dim in replace(target, axis)]
    inferred = call.sizes.symbol() if source is None else call.sizes.quotient(source, replace(target, axis))
    return replace(target, axis, inferred)


@rule("view reshape _unsafe_view _reshape_alias")
def reshape(call: Call, tensor: Any, sizes: Any) -> Shape:
    if not isinstance(tensor, Value):
        raise UndecidedError
    # For a weight of unknown shape, one static axis stands for its number of elements.
    source = call.shape(tensor, 1) if tensor.fixed else tensor.shape
    return _complete(call, source, call.numbers(sizes))


@rule("view_as reshape_as expand_as resize_as")
def shape_of_other(call: Call, tensor: Any, other: Any) -> Shape:
    return call.shape(other)


@rule("flatten ravel")
def flatten(call: Call, tensor: Any, start: Any = 0, end: Any = -1) -> Shape:
    shape = call.shape(tensor) or (1,)
    first, last = call.axis(start, len(shape)), call.axis(end, len(shape))
    return (*shape[:first], product(shape[first : last + 1]), *shape[last + 1 :])


@rule("unflatten")
def unflatten(call: Call, tensor: Any, dim: Any, sizes: Any) -> Shape:
    shape = call.shape(tensor)
    axis = call.axis(dim, len(shape))
    return replace(shape, axis, *_complete(call, (shape[axis],), call.numbers(sizes)))


@rule("unsqueeze")
def unsqueeze(call: Call, tensor: Any, dim: Any) -> Shape:
    shape = call.shape(tensor)
    axis = call.axis(dim, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


@rule("squeeze")
def squeeze(call: Call, tensor: Any, dims: Any = None) -> Result:
    shape = call.shape(tensor)
    axes = range(len(shape)) if dims is None or not shape else call.axes(dims, len(shape))
    if not all(isinstance(shape[axis], int) for axis in axes):
        return Value()  # the axis goes in the runs where it is 1, and the others then move
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes or dim != 1)


@rule("transpose swapaxes swapdims mT mH adjoint")
def transpose(call: Call, tensor: Any, dim0: Any = -2, dim1: Any = -1) -> Shape:
    shape = call.shape(tensor)
    a, b = call.axis(dim0, len(shape)), call.axis(dim1, len(shape))
    return replace(replace(shape, a, shape[b]), b, shape[a])


@rule("rot90")
def rotate(call: Call, tensor: Any, turns: Any, dims: Any) -> Shape:
    return transpose(call, tensor, *call.items(dims)) if call.constant(turns) % 2 else call.shape(tensor)


@rule("t numpy_T matrix_H")
def reverse_axes(call: Call, tensor: Any) -> Shape:
    return call.shape(tensor)[::-1]


@rule("permute")
def permute(call: Call, tensor: Any, dims: Any) -> Shape:
    shape = call.shape(tensor)
    return tuple(shape[axis] for axis in call.axes(call.items(dims), len(shape)))


@rule("movedim moveaxis")
def move_axes(call: Call, tensor: Any, source: Any, destination: Any) -> Shape:
    shape = call.shape(tensor)
    moved = dict(zip(call.axes(destination, len(shape)), call.axes(source, len(shape)), strict=True))
    others = (axis for axis in range(len(shape)) if axis not in moved.values())
    return tuple(shape[moved[axis] if axis in moved else next(others)] for axis in range(len(shape)))


@rule("expand broadcast_to")
def expand(call: Call, tensor: Any, sizes: Any) -> Shape:
    target = call.numbers(sizes)
    if all(map(call.sizes.is_non_negative, target)) and isinstance(tensor, Value) and tensor.shape is None:
        return target

    def expanded(dim: Dim, wanted: Dim) -> Dim:
        if wanted == -1 or (isinstance(dim, int) and dim != 1):
            return dim
        return wanted if call.sizes.is_non_negative(wanted) else call.sizes.function_of(dim, wanted)

    return tuple(map(expanded, _with_rank(call.shape(tensor, len(target)), len(target)), target))


@rule("repeat tile")
def repeat(call: Call, tensor: Any, repeats: Any) -> Shape:
    shape, counts = call.shape_of_same_rank(tensor), call.numbers(repeats)
    rank = max(len(shape), len(counts))
    return tuple(a * b for a, b in zip(_with_rank(shape, rank), _with_rank(counts, rank), strict=True))


def _with_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


@rule("cat concat concatenate")
def concatenate(call: Call, tensors: Any, dim: Any = 0) -> Shape:
    shapes = [call.shape_of_same_rank(tensor) for tensor in call.items(tensors)]
    rank = max(map(len, shapes), default=0)
    axis = call.axis(dim, rank)
    # torch skips an empty vector among tensors of a higher rank, and a weight of unknown shape may be one.
    known = [s for s, tensor in zip(shapes, tensors, strict=True) if len(s) == rank and tensor.shape]
    if not known:
        raise UndecidedError
    return replace(_common_shape(known), axis, sum(shape[axis] for shape in shapes if len(shape) == rank))


@rule("atleast_1d atleast_2d atleast_3d")
def at_least(call: Call, tensors: Any) -> list[Shape]:
    rank = int(call.name[-2])
    return [
        _at_least(call.shape(tensor), rank)
        for tensor in (tensors if isinstance(tensors, list) else [tensors])
    ]


def _at_least(shape: Shape, rank: int) -> Shape:
    """A third axis is added last, and the others first."""
    return (*_with_rank(shape, 2), 1) if rank == 3 and len(shape) < 3 else _with_rank(shape, rank)


# The rank that each tensor is first given, and the axis along which they are joined.
_STACKING = {
    "hstack": (1, 1),
    "vstack": (2, 0),
    "row_stack": (2, 0),
    "dstack": (3, 2),
    "column_stack": (2, 1),
}


@rule(" ".join(_STACKING))
def concatenate_padded(call: Call, tensors: Any) -> Shape:
    shapes = list(map(call.shape, call.items(tensors)))
    rank, axis = _STACKING[call.name]
    if call.name == "hstack" and len(shapes[0]) <= 1:
        axis = 0
    if call.name == "column_stack":
        shapes = [shape if len(shape) > 1 else (product(shape), 1) for shape in shapes]
    return concatenate(call, [Value(_at_least(shape, rank)) for shape in shapes], axis)


@rule("stack")
def stack(call: Call, tensors: Any, dim: Any = 0) -> Shape:
    shapes = [call.shape(tensor, call.rank - 1) for tensor in call.items(tensors)]
    shape = _common_shape(shapes)
    axis = call.axis(dim, len(shape) + 1)
    return (*shape[:axis], len(shapes), *shape[axis:])


def _common_shape(shapes: Sequence[Shape]) -> Shape:
    return tuple(map(common, zip(*shapes, strict=False)))


@rule("split unsafe_split split_with_sizes unsafe_split_with_sizes")
def split(call: Call, tensor: Any, sizes: Any, dim: Any = 0) -> list[Shape]:
    shape = call.shape_of_same_rank(tensor)
    axis = call.axis(dim, len(shape))
    if isinstance(sizes, list):
        return [replace(shape, axis, size) for size in call.numbers(sizes)]
    return _pieces(call, shape, axis, call.number(sizes))


@rule("chunk unsafe_chunk")
def chunk(call: Call, tensor: Any, chunks: Any, dim: Any = 0) -> list[Shape]:
    shape = call.shape(tensor)
    axis = call.axis(dim, len(shape))
    return _pieces(call, shape, axis, ceil_div(shape[axis], call.number(chunks)))


def _pieces(call: Call, shape: Shape, axis: int, size: Dim) -> list[Shape]:
    """Any piece may be the last, and so be short: their number can differ from the traced one."""
    remainders = (shape[axis] - size * i for i in range(len(call.outputs)))
    return [replace(shape, axis, call.sizes.minimum(size, remainder)) for remainder in remainders]


@rule("unbind select")
def drop_axis(call: Call, tensor: Any, dim: Any = 0, index: Any = None) -> Shape:
    shape = call.shape(tensor, call.rank + 1)
    axis = call.axis(dim, len(shape))
    if isinstance(index, int):
        call.sizes.needs.append((shape[axis], max(index + 1, -index)))
    return replace(shape, axis)


@rule("meshgrid")
def meshgrid(call: Call, tensors: Any, indexing: Any = "ij") -> Shape:
    shape = tuple(product(call.shape(tensor, 1)) for tensor in call.items(tensors))
    if indexing not in ("ij", "xy"):
        raise UndecidedError
    return shape if indexing == "ij" else shape[:2][::-1] + shape[2:]


@rule("view_as_real")
def view_as_real(call: Call, tensor: Any) -> Shape:
    return (*call.shape(tensor), 2)


@rule("view_as_complex")
def view_as_complex(call: Call, tensor: Any) -> Shape:
    return call.shape(tensor)[:-1]


@rule("pixel_shuffle pixel_unshuffle")
def pixel_shuffle(call: Call, tensor: Any, factor: Any) -> Shape:
    *batch, channels, height, width = call.shape(tensor)
    n = call.number(factor)
    if call.name == "pixel_shuffle":
        return (*batch, channels // (n * n), height * n, width * n)
    return (*batch, channels * n * n, height // n, width // n)
