"""Operators that pick elements, some of them by the data."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from ..call import Call, UndecidedError
from ..graph import Kind, Value
from ..sizes import Dim, Shape, ceil_div, is_static, product
from .layout import replace
from .registry import rule

# torch writes the open end of a slice as the largest int64. No tensor is even half as long.
_UNBOUNDED = 2**62


@rule("slice")
def slice_(call: Call, tensor: Any, dim: Any = 0, start: Any = None, end: Any = None, step: Any = 1) -> Shape:
    shape = call.shape_of_same_rank(tensor)
    axis = call.axis(dim, len(shape))
    size, stride = shape[axis], call.number(step)
    bounds = (0 if start is None else call.number(start), size if end is None else call.number(end))
    first, last = _position(call, bounds[0], size), _position(call, bounds[1], size)
    if not is_static(size) and any(bound not in (0, size) for bound in (first, last)):
        call.sizes.allows_for_small_inputs = True
    if first is None or last is None:
        return replace(shape, axis, call.sizes.function_of(size, stride, *bounds))
    return replace(shape, axis, ceil_div(call.sizes.maximum(last - first, 0), stride))


def _position(call: Call, bound: Dim, size: Dim) -> Dim | None:
    """A slice's bound, clamped and counted from the front. None if its sign is not known."""
    if isinstance(bound, int):
        if bound == 0 or bound <= -_UNBOUNDED:
            return 0
        if bound >= _UNBOUNDED:
            return size
        if bound < 0:
            return call.sizes.maximum(size + bound, 0)
    return call.sizes.minimum(bound, size) if call.sizes.is_non_negative(bound) else None


@rule("tensor_split", reads_data=True)
def tensor_split(call: Call, tensor: Any, sections: Any, dim: Any = 0) -> list[Shape]:
    if isinstance(sections, list):
        return [slice_(call, tensor, dim, *bounds) for bounds in pairwise([None, *sections, None])]
    shape = call.shape(tensor)
    axis = call.axis(dim, len(shape))
    count = call.number(sections)
    return [replace(shape, axis, call.sizes.function_of(shape[axis], count)) for _ in call.outputs]


@rule("hsplit vsplit dsplit")
def split_named_axis(call: Call, tensor: Any, sections: Any) -> list[Shape]:
    return tensor_split(call, tensor, sections, {"h": min(call.rank - 1, 1), "v": 0, "d": 2}[call.name[0]])


@rule("narrow")
def narrow(call: Call, tensor: Any, dim: Any, start: Any, length: Any) -> Shape:
    shape = call.shape_of_same_rank(tensor)
    return replace(shape, call.axis(dim, len(shape)), call.number(length))


@rule("index _unsafe_index", reads_data=True)
def index(call: Call, tensor: Any, indices: Any) -> Shape:
    picked: list[int] = []
    index_shapes: list[Shape] = []
    axis = 0
    for item in call.items(indices):
        width = 1
        if item is not None:
            shape = call.shape(item)
            if item.kind is Kind.MASK and shape:
                width, shape = len(shape), (call.sizes.symbol(),)
            elif item.kind is not Kind.INTEGER:
                raise UndecidedError
            picked += range(axis, axis + width)
            index_shapes.append(shape)
        axis += width
    if not picked:
        raise UndecidedError
    block = call.sizes.broadcast_shapes(index_shapes)
    source = call.shape(tensor, call.rank - len(block) + len(picked))
    kept = tuple(dim for axis, dim in enumerate(source) if axis not in picked)
    # The indices' axes replace the indexed ones if those are adjacent, and otherwise come first.
    position = picked[0] if picked[-1] - picked[0] < len(picked) else 0
    return kept[:position] + block + kept[position:]


@rule("index_select")
def index_select(call: Call, tensor: Any, dim: Any, indices: Any) -> Shape:
    shape = call.shape_of_same_rank(tensor)
    return replace(shape, call.axis(dim, len(shape)), product(call.shape(indices, 1)))


@rule("gather")
def gather(call: Call, tensor: Any, dim: Any, indices: Any) -> Shape:
    return call.shape_of_same_rank(indices)


@rule("take")
def take(call: Call, tensor: Any, indices: Any) -> Shape:
    return call.shape_of_same_rank(indices)


@rule("take_along_dim")
def take_along_dim(call: Call, tensor: Any, indices: Any, dim: Any = None) -> Shape:
    shape = call.shape(indices)
    if dim is None:
        return (product(shape),)
    axis = call.axis(dim, len(shape))
    return call.sizes.broadcast_shapes([replace(call.shape_of_same_rank(tensor), axis, 1), shape])


@rule("embedding")
def embedding(call: Call, table: Any, indices: Any) -> Shape:
    return call.shape(indices) + call.shape(table, 2)[1:]


@rule("embedding_bag _embedding_bag _embedding_bag_forward_only", reads_data=True)
def embedding_bag(call: Call, table: Any, indices: Any, offsets: Any, *options: Any) -> list[Shape | Value]:
    # After scale_grad_by_freq, mode, sparse and per_sample_weights comes include_last_offset.
    bags = call.shape(offsets, 1)[0] - (call.constant(options[4]) if len(options) > 4 else 0)
    # The other outputs serve the gradient, and their shapes depend on whether one is wanted.
    return [(bags, call.shape(table, 2)[1]), *(Value() for _ in call.outputs[1:])]


@rule("searchsorted")
def searchsorted(call: Call, boundaries: Any, values: Any) -> Shape:
    return call.shape_of_same_rank(values) if call.rank else ()


@rule("one_hot", reads_data=True)
def one_hot(call: Call, tensor: Any, classes: Any = -1) -> Shape:
    count = call.number(classes)
    return (*call.shape(tensor), count if call.sizes.is_non_negative(count) else call.sizes.symbol())


@rule("nonzero argwhere", reads_data=True)
def nonzero(call: Call, tensor: Any) -> Shape:
    return (call.sizes.symbol(), len(call.shape(tensor)))


@rule("nonzero_numpy masked_select bincount", reads_data=True)
def vector_of_any_length(call: Call) -> Shape:
    return (call.sizes.symbol(),)


@rule("repeat_interleave", reads_data=True)
def repeat_interleave(call: Call, tensor: Any, repeats: Any, dim: Any, output_size: Any = None) -> Shape:
    shape = call.shape(tensor)
    if dim is None:
        shape, dim = (product(shape),), 0
    axis = call.axis(dim, len(shape))
    if isinstance(repeats, Value) and repeats.contents is None:
        return replace(shape, axis, call.sizes.symbol() if output_size is None else call.number(output_size))
    return replace(shape, axis, shape[axis] * call.number(repeats))


@rule("diagonal")
def diagonal(call: Call, tensor: Any, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Shape:
    shape, shift = call.shape(tensor), call.constant(offset)
    rows, columns = call.axes([dim1, dim2], len(shape))
    length = call.sizes.minimum(shape[rows] + min(shift, 0), shape[columns] - max(shift, 0))
    others = (dim for axis, dim in enumerate(shape) if axis not in (rows, columns))
    return (*others, call.sizes.maximum(length, 0))


@rule("unfold")
def unfold(call: Call, tensor: Any, dim: Any, size: Any, step: Any) -> Shape:
    shape, window = call.shape(tensor), call.number(size)
    axis = call.axis(dim, len(shape))
    return (*replace(shape, axis, (shape[axis] - window) // call.number(step) + 1), window)


@rule("diff")
def diff(
    call: Call, tensor: Any, n: Any = 1, dim: Any = -1, prepend: Any = None, append: Any = None
) -> Shape:
    shape, order = call.shape(tensor), call.constant(n)
    if order == 0:
        return shape
    axis = call.axis(dim, len(shape))
    length = sum(call.shape(part, len(shape))[axis] for part in (prepend, tensor, append) if part is not None)
    return replace(shape, axis, call.sizes.maximum(length - order, 0))
