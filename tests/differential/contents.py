"""Sends a small table of sizes through the operators that move or reduce elements, and shows the result."""

import math

import numpy as np
from onnx import TensorProto

from .builder import need
from .sizes import filled, number, scalar, size, vector

_SHAPES = ([1], [2], [3], [4], [2, 2], [2, 3], [3, 1], [1, 2, 2], [1, 4, 1, 2], [1, 1, 2, 4])
_TYPES = ("INT64", "INT64", "INT64", "INT32", "FLOAT", "FLOAT", "DOUBLE", "UINT32", "UINT8")
_REDUCTIONS = ("Sum", "Prod", "Max", "Min", "Mean", "L1", "SumSquare")
_MOST_SHOWN = 24


def _like(g, x, data):
    return g.constant(np.asarray(data, x.dtype))


def _table(g, shape, to):
    entries = [number(g, 60) if g.chance(0.4) else g.int(-2, 5) for _ in range(math.prod(shape))]
    return g.op("Cast", g.op("Reshape", vector(g, entries), list(shape)), to=to)


def _other(g, x, shape):
    return _table(g, shape, x.type.tensor_type.elem_type)


def _indices(g, shape, length):
    need(length)
    return np.array(g.ints(math.prod(shape), -length, length - 1), np.int64).reshape(shape)


def _coordinates(g, x, batch=0):
    depth = g.int(1, x.rank - batch)
    rows = (*x.shape[:batch], g.int(1, 2))
    return np.stack([_indices(g, rows, length) for length in x.shape[batch : batch + depth]], -1)


def reduce(g, x):
    kind = "Reduce" + g.pick(*_REDUCTIONS)
    since = 13 if kind == "ReduceSum" else 18
    return g.moved(since, kind, x, attributes={"keepdims": g.int(0, 1)}, axes=g.maybe(g.axes(x.rank)))


def search(g, x):
    axis, way = g.axis(x.rank), g.int(0, 4)
    if way == 0:
        kind = g.pick("ArgMax", "ArgMin")
        return g.op(kind, x, axis=axis, keepdims=g.int(0, 1), select_last_index=g.maybe(1))
    if way == 1:
        return g.pick(*g.op("TopK", x, [g.int(1, 2)], axis=axis, largest=g.int(0, 1), outputs=2))
    if way == 2:
        axis = g.maybe(axis)
        keeps = [g.chance(0.7) for _ in range(math.prod(x.shape) if axis is None else x.shape[axis])]
        return g.op("Compress", x, keeps, axis=axis)
    return g.op("NonZero", x) if way == 3 else g.op("Unique", x, sorted=g.int(0, 1))


def accumulate(g, x):
    return g.op("CumSum", x, g.axis(x.rank), exclusive=g.maybe(1), reverse=g.maybe(1))


def gather(g, x):
    axis, way = g.axis(x.rank), g.int(0, 3)
    if way == 0:
        return g.op("Gather", x, _indices(g, g.pick((), (2,), (2, 1)), x.shape[axis]), axis=axis)
    if way == 1:
        return g.op("Gather", x, g.op("Mod", number(g), [max(x.shape[axis], 1)]), axis=axis)
    if way == 2:
        return g.op("GatherElements", x, _indices(g, x.shape, x.shape[axis]), axis=axis)
    batch = g.int(0, min(x.rank - 1, 1))
    return g.op("GatherND", x, _coordinates(g, x, batch), batch_dims=batch or None)


def scatter(g, x):
    reduction = g.pick(None, None, "add", "mul", "max", "min")
    if g.chance():
        rows = _coordinates(g, x)
        updates = _other(g, x, (*rows.shape[:-1], *x.shape[rows.shape[-1] :]))
        return g.op("ScatterND", x, rows, updates, reduction=reduction)
    axis, shape = g.axis(x.rank), [g.int(1, max(length, 1)) for length in x.shape]
    indices = _indices(g, shape, x.shape[axis])
    return g.op("ScatterElements", x, indices, _other(g, x, shape), axis=axis, reduction=reduction)


def pad(g, x):
    if g.chance(0.2):
        return g.op("CenterCropPad", x, g.ints(x.rank, 1, 4))
    mode = g.pick("constant", "constant", "edge", "reflect", "wrap")
    amounts = [g.pick(0, 0, 1, 2, -1 if mode == "constant" else 1) for _ in range(2 * x.rank)]
    need(all(x.shape))
    return g.op("Pad", x, amounts, g.maybe(_like(g, x, 7)), mode=mode)


def rearrange(g, x):
    axis = g.axis(x.rank)
    ways = (
        lambda: g.op("Trilu", x, g.maybe(scalar(g, size(g, -1, 1, 3))), upper=g.int(0, 1)),
        lambda: g.op("DepthToSpace", x, blocksize=2, mode=g.pick("DCR", "CRD")),
        lambda: g.op("SpaceToDepth", x, blocksize=2),
        lambda: g.op("Tile", x, g.ints(x.rank, 1, 2)),
        lambda: g.op("ReverseSequence", x, g.ints(x.shape[0], 1, 2), batch_axis=0, time_axis=1),
        lambda: g.op("MatMul", x, _other(g, x, g.pick(x.shape[-1:], (x.shape[-1], 2)))),
        lambda: g.op("Add", x, g.op("EyeLike", x, k=g.int(-1, 1))),
        lambda: g.op("Slice", x, start := g.op("Mod", number(g), [2]), g.op("Add", start, [1]), [axis]),
    )
    return g.pick(*ways)()


def one_hot(g, x):
    need(g.opset >= 11)  # before, the standard forbids a negative index, and strict mode refuses it
    if g.chance():
        return g.op("OneHot", _indices(g, (2,), 3), 3, _other(g, x, [2]), axis=g.int(-1, 1))
    return g.op("OneHot", g.op("Cast", x, to=TensorProto.INT64), 2, [3, 5])


def elementwise(g, x):
    other = _other(g, x, g.pick([1], x.shape)) if g.chance() else _like(g, x, g.pick(0, 1, 3, 4, 7))
    ways = (
        lambda: g.op(g.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mean", "Sub", "Mul"), x, other),
        lambda: g.op("BitShift", x, _like(g, x, g.int(0, 3)), direction=g.pick("LEFT", "RIGHT")),
        lambda: g.op(g.pick("BitwiseNot", "Neg", "Abs"), x),
        lambda: g.op("Round", g.op("Div", x, _like(g, x, g.pick(2, 4, 3)))),
        lambda: g.op("Clip", x, min=g.maybe(0.0), max=3.0),
        lambda: g.op("Less", g.op("Div", x, _like(g, x, 3)), other),
    )
    return g.pick(*ways)()


def long_list(g, x):
    """Ranges and filled tensors whose length is a formula, alone or joined, and a few of their elements."""
    to = x.type.tensor_type.elem_type

    def piece():
        if g.chance(0.3):
            return g.op("Cast", filled(g, [number(g, 20)], np.int64(g.int(0, 3))), to=to)
        bounds = [g.pick(0, size(g, -3, 3, 9)), number(g, 20), g.pick(1, 1, 2, -1)]
        if g.chance():
            return g.op("Cast", g.op("Range", *(scalar(g, bound) for bound in bounds)), to=to)
        return g.op("Range", *(g.op("Cast", scalar(g, bound), to=to) for bound in bounds))

    steps = (
        lambda items: g.op("Concat", *g.rng.sample([items, g.pick(piece(), _other(g, x, [2]))], 2), axis=0),
        lambda items: g.op(g.pick("Add", "Sub", "Mul"), items, _other(g, x, [1])),
        lambda items: g.op("Neg", items),
        lambda items: g.op("Slice", items, [g.int(-3, 2)], [g.int(-2, 9)], [0], [g.pick(1, 2, -1)]),
        lambda items: g.pick(*g.op("Split", items, num_outputs=2, outputs=2)),
        lambda items: accumulate(g, items),
    )
    items = piece()
    for _ in range(g.int(0, 2)):
        items = g.pick(*steps)(items)
    return reduce(g, items) if g.chance(0.3) else g.op("Gather", items, [g.int(-2, 2), g.pick(0, -1)])


def table(g, _):
    x = _table(g, g.pick(*_SHAPES), TensorProto.DataType.Value(g.pick(*_TYPES)))
    steps = (reduce, search, accumulate, gather, scatter, pad, rearrange, one_hot, elementwise, long_list)
    for _ in range(g.int(1, 4)):
        made = g.attempt(g.pick(*steps), x) if x.rank and all(x.shape) else None
        x = made if made and len({data.shape for data in made.data.values()}) == 1 else x
    # Each element becomes a dim of one empty tensor.
    flat = g.op("Reshape", g.op("Cast", x, to=TensorProto.INT64), [-1])
    shown = g.op("Abs", flat) if g.chance(0.2) else g.op("Add", flat, [100])
    for start in range(0, min(flat.shape[0], _MOST_SHOWN), 4):
        part = g.moved(10, "Slice", shown, starts=[start], ends=[start + 4], axes=[0])
        g.attempt(lambda g, part=part: g.op("ConstantOfShape", g.op("Concat", [0], part, axis=0)))
    return []


WEIGHTS = {table: 12}
