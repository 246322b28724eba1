"""Recipes that move, pick and combine elements. Each takes the builder and a tensor of any type."""

import math

import numpy as np
from onnx import TensorProto

from .builder import need
from .sizes import condition, cut, dim, filled, number, reveal, scalar, size, tensor, vector

INT_MAX, INT_MIN = 2**63 - 1, -(2**63)
_UNARY = """Abs Neg Relu Sigmoid Tanh Exp Erf Floor Ceil Round Sign Softplus Softsign Elu Selu Celu LeakyRelu
HardSigmoid HardSwish Mish Gelu Sin Cos Atan Sinh Asinh IsNaN IsInf Identity Shrink ThresholdedRelu Softmax
LogSoftmax Hardmax Swish Clip Dropout EyeLike Det Trilu"""
_BINARY = "Add Add Sub Mul Mul Max Min Sum Mean Equal Less Greater GreaterOrEqual PRelu"
_REDUCTIONS = "Sum Sum Mean Max Min Prod L1 L2 SumSquare LogSumExp"


def other(g, x, rank=None):
    """A second operand of the same type."""
    y = tensor(g, rank)
    return y if x.dtype == y.dtype else g.op("Cast", y, to=x.type.tensor_type.elem_type)


def resized(g, x, axis, length):
    """A tensor like x, but for the length of one axis."""
    return filled(g, [length if a == axis % x.rank else dim(g, x, a) for a in range(x.rank)], x.dtype.type(1))


def unary(g, x):
    return g.op(g.pick(*_UNARY.split()), x)


def cast(g, x):
    return g.op(
        "Cast", x, to=g.pick(*map(TensorProto.DataType.Value, ("INT32", "BOOL", "DOUBLE", "UINT8", "INT64")))
    )


def broadcast(g, x):
    kind = g.pick(*_BINARY.split(), "Where")
    if kind == "Where":
        return g.op(kind, g.op("Cast", tensor(g), to=TensorProto.BOOL), x, other(g, x))
    operands = [x, other(g, x)] + [other(g, x)] * (kind in ("Max", "Min", "Sum", "Mean") and g.chance())
    g.rng.shuffle(operands)
    # onnxruntime's kernel takes a slope of a higher rank, but its own inference then misleads it.
    need(kind != "PRelu" or operands[0].rank >= operands[1].rank)
    return g.op(kind, *operands)


def broadcast_with_part(g, x):
    """A tensor meets a slice, a padding or a computed length of itself, as position tables do."""
    part = g.pick(slice_, pad, tile, lambda g, x: resized(g, x, g.axis(x.rank), size(g, 0, 3)))(g, x)
    return g.op("Add", *g.rng.sample([x, part], 2))


def transpose(g, x):
    need(x.rank)
    return g.op("Transpose", x, perm=g.maybe(g.rng.sample(range(x.rank), x.rank)))


def flatten(g, x):
    return g.op("Flatten", x, axis=g.int(-x.rank if g.opset >= 11 else 0, x.rank))


def squeeze(g, x):
    return g.moved(13, "Squeeze", x, axes=g.axes(x.rank, 1) if g.chance(0.8) else None)


def unsqueeze(g, x):
    count = g.int(1, 2)
    need(x.rank + count <= 5)
    return g.moved(13, "Unsqueeze", x, axes=g.axes(x.rank + count, count))


def reshape(g, x):
    target = [g.pick(0, x.shape[axis]) if g.chance(0.25) else dim(g, x, axis) for axis in range(x.rank)]
    way, at = g.int(0, 4), g.int(0, max(x.rank - 1, 0))
    if way == 0 and x.rank > 1:
        at = min(at, x.rank - 2)
        target[at : at + 2] = [g.op("Mul", dim(g, x, at), dim(g, x, at + 1))]
    elif way == 1 and x.rank:
        parts = g.int(2, 4)
        target[at : at + 1] = g.rng.sample([parts, g.op("Div", dim(g, x, at), [parts])], 2)
    elif way == 2:
        g.rng.shuffle(target)
    elif way == 3:
        target = [size(g, 0, 4) for _ in range(g.int(1, 3))]
    else:
        target = [*target[:at], *[1] * g.int(0, 1), -1]
    if target and -1 not in target and g.chance(0.8 if way == 3 else 0.4):
        target[g.int(0, len(target) - 1)] = -1
    return g.op("Reshape", x, vector(g, target), allowzero=g.pick(None, None, 1) if g.opset >= 14 else None)


def _bound(g):
    return (
        g.pick(INT_MAX, INT_MIN, -INT_MAX, 2**31 - 1, -(2**31), 10**9) if g.chance(0.25) else size(g, -7, 7)
    )


def slice_(g, x):
    axes = g.axes(x.rank, g.pick(1, 1, 1, 2))
    if g.opset < 10:
        return g.op("Slice", x, starts=g.ints(len(axes), -6, 4), ends=g.ints(len(axes), -4, 9), axes=axes)
    steps = [g.pick(1, 1, 1, 2, 3, -1, -1, -2, -3, size(g, 1, 9)) for _ in axes]
    starts = [0 if g.chance(0.25) else _bound(g) for _ in axes]
    bounds = [vector(g, entries) for entries in (starts, [_bound(g) for _ in axes])]
    return g.op(
        "Slice", x, *bounds, axes if g.chance(0.9) else None, vector(g, steps) if g.chance(0.6) else None
    )


def pad(g, x):
    need(x.rank)
    mode = {"mode": g.pick(None, None, None, "edge", "reflect", "wrap")}
    axes = g.maybe(g.axes(x.rank)) if g.opset >= 18 else None
    amounts = [size(g, -2, 3, 20) if g.chance(0.4) else 0 for _ in range(2 * (len(axes) if axes else x.rank))]
    if axes:
        return g.op("Pad", x, vector(g, amounts), None, axes, **mode)
    return g.moved(11, "Pad", x, attributes=mode, pads=vector(g, amounts))


def concat(g, x):
    axis = g.axis(x.rank)
    more = [
        g.pick(lambda: x, lambda: other(g, x, x.rank), lambda: resized(g, x, axis, size(g, 0, 3)))()
        for _ in "ab"
    ]
    operands = [x, *more[: g.int(1, 2)]]
    g.rng.shuffle(operands)
    return g.op("Concat", *operands, axis=axis)


def split(g, x):
    axis, count = g.axis(x.rank), g.int(1, 4)
    if g.chance():
        return g.op("Split", x, outputs=count, axis=axis, num_outputs=count if g.opset >= 18 else None)
    first = size(g, 0, 3)
    rest = g.op("Sub", dim(g, x, axis), vector(g, [first])) if g.chance(0.7) else size(g, 0, 4)
    return g.moved(13, "Split", x, 2, {"axis": axis}, split=vector(g, g.rng.sample([first, rest], 2)))


def tile(g, x):
    repeats = g.ints(x.rank, 1, 2)
    repeats[g.axis(x.rank)] = size(g, 0, 3, 13)
    return g.op("Tile", x, vector(g, repeats))


def expand(g, x):
    if g.chance(0.3):
        return g.op("Expand", x, g.op("Shape", tensor(g)))
    target = vector(g, [g.pick(1, 1, -1, size(g, 0, 3, 21)) for _ in range(g.int(1, 3))])
    if g.chance(0.6):  # torch's way to keep a dim
        ones = filled(g, [g.op("Shape", target)], np.int64(1))
        target = g.op("Where", g.op("Equal", target, g.op("Mul", ones, -1)), ones, target)
    return g.op("Expand", x, target)


def range_(g, _):
    step = g.pick(1, 1, 2, 3, -1, -2, size(g, 1, 5))
    operands = [scalar(g, entry) for entry in (g.pick(0, size(g, -4, 6)), size(g, -4, 9), step)]
    if g.chance(0.3):
        to = g.pick(TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32)
        operands = [g.op("Cast", operand, to=to) for operand in operands]
        if to != TensorProto.INT32 and g.chance():
            operands[2] = g.constant(g.pick(0.5, 1.5, 0.1, 0.3, 0.7, -0.25), operands[2].dtype)
    return g.op("Range", *operands)


def constant_of_shape(g, x):
    return filled(g, [size(g, 0, 4, 25) for _ in range(g.int(0, 3))], x.dtype.type(2))


def _indices(g, *dims):
    return filled(g, dims, np.int64(g.pick(0, 0, -1, 1)))


def gather(g, x):
    ways = (
        lambda: g.int(-3, 2),
        lambda: g.ints(g.int(0, 3), -2, 2),
        lambda: number(g),
        lambda: g.op("Range", 0, scalar(g, number(g, 40)), 1),
        lambda: g.input(*(g.symbol() for _ in range(g.int(0, 2))), dtype=g.pick(np.int32, np.int64), below=1),
    )
    return g.op("Gather", x, g.pick(*ways)(), axis=g.axis(x.rank))


def elements(g, x):
    axis = g.axis(x.rank)
    indices = _indices(g, *(dim(g, x, a) if g.chance(0.6) else size(g, 1, 2, 21) for a in range(x.rank)))
    if g.chance():
        return g.op("GatherElements", x, indices, axis=axis)
    updates = g.op("Cast", indices, to=x.type.tensor_type.elem_type)
    return g.op("ScatterElements" if g.opset >= 11 else "Scatter", x, indices, updates, axis=axis)


def by_coordinates(g, x):
    need(x.rank)
    batch = g.int(0, x.rank - 1) if g.opset >= 12 and g.chance(0.4) else 0
    lead = [dim(g, x, a) if g.chance(0.8) else number(g, 21) for a in range(batch)]
    indices = _indices(g, *lead, *(size(g, 0, 3) for _ in range(g.int(0, 1))), g.int(1, x.rank - batch))
    picked = g.op("GatherND", x, indices, batch_dims=batch or None)
    return picked if batch or g.chance() else g.op("ScatterND", x, indices, g.op("Add", picked, picked))


def reduce(g, x):
    kind = "Reduce" + g.pick(*_REDUCTIONS.split())
    since = 13 if kind == "ReduceSum" else 18
    attributes = {"keepdims": g.maybe(0), "noop_with_empty_axes": g.maybe(1) if g.opset >= since else None}
    return g.moved(
        since, kind, x, attributes=attributes, axes=g.axes(x.rank) if g.chance(0.75) else g.maybe([])
    )


def along_axis(g, x):
    axis, way = g.axis(x.rank), g.int(0, 2)
    if way == 0:
        return g.op(g.pick("ArgMax", "ArgMin"), x, axis=axis, keepdims=g.maybe(0))
    if way == 1:
        return g.op("CumSum", x, axis, exclusive=g.maybe(1), reverse=g.maybe(1))
    if g.opset < 10:
        return g.op("TopK", x, outputs=2, axis=axis, k=g.int(1, 3))
    k = vector(g, [size(g, 0, 3)])
    return g.op("TopK", x, g.op("Min", k, dim(g, x, axis)) if g.chance() else k, outputs=2, axis=axis)


def one_hot(g, x):
    need(x.rank < 4)
    depth = size(g, 1, 4, 21)
    depth = scalar(g, depth) if g.chance() else vector(g, [depth])
    return g.op(
        "OneHot", g.op("Cast", x, to=TensorProto.INT64), depth, [0.0, 1.0], axis=g.maybe(g.axis(x.rank + 1))
    )


def crop_or_pad(g, x):
    axes = g.axes(x.rank)
    return g.op("CenterCropPad", x, vector(g, [size(g, 1, 6, 21) for _ in axes]), axes=axes)


def reverse_sequence(g, x):
    need(x.rank > 1)
    batch = g.int(0, 1)
    return g.op(
        "ReverseSequence",
        x,
        filled(g, [dim(g, x, batch)], np.int64(1)),
        batch_axis=batch,
        time_axis=1 - batch,
    )


def by_data(g, x):
    way = g.int(0, 3)
    if way == 0:
        hits = g.op("NonZero", x)
        return g.op("GatherND", x, g.op("Transpose", hits)) if g.chance() else hits
    if way == 1:
        return g.op("Unique", x, outputs=g.int(1, 4), axis=g.maybe(g.axis(x.rank)), sorted=g.maybe(0))
    if way == 2:
        mask = g.pick(
            lambda: g.input(g.symbol(), dtype=bool, below=2),
            lambda: condition(g),
            lambda: [True, False, True],
        )
        return g.op("Compress", x, mask(), axis=g.maybe(g.axis(x.rank)))
    batch, boxes = g.pick(1, g.symbol()), g.symbol()
    limit = g.maybe(vector(g, [size(g, 0, 4)]))
    return g.op(
        "NonMaxSuppression", g.input(batch, boxes, 4), g.input(batch, g.pick(1, 2), boxes), limit, [0.5]
    )


def by_input_value(g, x):
    """Sizes that the caller gives as values."""
    given = g.input(1, dtype=np.int64)
    g.numbers.append(given)
    return g.pick(slice_, reshape, expand, tile, pad, range_)(g, x)


_ON_CONTENTS = (
    *(
        transpose,
        flatten,
        squeeze,
        unsqueeze,
        reshape,
        slice_,
        slice_,
        pad,
        concat,
        split,
        tile,
        expand,
        gather,
    ),
    *(elements, by_coordinates, reduce, reduce, along_axis, range_, constant_of_shape, by_data, cast, unary),
    lambda g, x: g.op(g.pick("Add", "Sub", "Mul", "Max"), x, g.op("Transpose", x)),
    lambda g, x: g.op("MatMul", x, g.op("Transpose", x)),
)


def contents(g, _):
    """Sends a small table of numbers through the other recipes, and reveals some of what comes out."""
    shape = g.pick([3], [4], [2, 2], [2, 3], [3, 1], [1, 2, 2])
    entries = [number(g, 200) if g.chance() else g.int(-3, 6) for _ in range(math.prod(shape))]
    table = g.op("Reshape", vector(g, entries), shape)
    for _ in range(g.int(1, 3)):
        made = g.attempt(g.pick(*_ON_CONTENTS), table) or table
        table = g.op("Cast", g.pick(*made) if isinstance(made, list) else made, to=TensorProto.INT64)
    flat = g.op("Reshape", table, [-1])
    need(flat.shape[0])
    for index in g.rng.sample(range(flat.shape[0]), min(flat.shape[0], 3)):
        g.numbers.append(
            g.op("Gather", flat, [index]) if g.chance() else g.op("ReduceSum", cut(g, flat, index, INT_MAX))
        )
        g.attempt(reveal, g.numbers[-1])
    return []


WEIGHTS = {
    **dict.fromkeys((cast, flatten, squeeze, one_hot, crop_or_pad, reverse_sequence, by_input_value), 1),
    **dict.fromkeys((unary, transpose, unsqueeze, tile, constant_of_shape, elements, by_coordinates), 2),
    **dict.fromkeys((concat, split, expand, range_, gather, reduce, along_axis, by_data, pad), 3),
    **dict.fromkeys((broadcast, broadcast_with_part, reshape, slice_, contents), 6),
}
