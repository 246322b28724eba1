"""The loops and branches that exporters write for scripted code."""

import numpy as np
from onnx import TensorProto, helper

from . import layout
from .builder import Value, need
from .sizes import condition, cut, dim, number, reveal, scalar, size, vector


def subgraph(nodes, inputs, outputs):
    return helper.make_graph(nodes, "body", [v.info() for v in inputs], [v.info() for v in outputs])


def inner_input(g, like, first):
    """An input of a body, with the data of the first trip."""
    return g.value(like.type, {run: first(data) for run, data in like.data.items()})


def _branches(g, test, if_true, if_false):
    blocks, graphs = [], {}
    for name, make in (("then_branch", if_true), ("else_branch", if_false)):
        with g.block() as nodes:
            result = make()
        blocks.append(nodes)
        graphs[name] = subgraph(nodes, [], [result])
    result = g.op("If", test, **graphs)
    for nodes, taken in zip(blocks, (True, False), strict=True):
        g.reach(nodes, [run for run in result.data if test.data[run].item() == taken])
    return result


def squeeze_if_one(g, x):
    """A tensor of one of two ranks, and what may restore its rank or need one."""
    axis = g.axis(x.rank)
    test = g.op("Equal", dim(g, x, axis), [1]) if g.chance(0.8) else g.input(1, dtype=bool, below=2)
    y = _branches(g, test, lambda: g.moved(13, "Squeeze", x, axes=[axis]), lambda: g.op("Identity", x))
    if g.chance(0.3):
        short = g.op("Less", g.op("Reshape", g.op("Size", g.op("Shape", y)), [1]), [x.rank])
        return _branches(g, short, lambda: g.moved(13, "Unsqueeze", y, axes=[0]), lambda: g.op("Neg", y))
    uses = (layout.broadcast, layout.concat, layout.transpose, layout.reshape, layout.pad, layout.reduce)
    return g.attempt(g.pick(squeeze_if_one, *uses), y) or y


def short_circuit(g, x):
    """`a or b`, `a and b` and their like, as the condition of a crop."""
    ways = [lambda: g.op("Identity", [g.chance()]), lambda: g.op("Identity", condition(g))]
    test = _branches(g, condition(g), *g.rng.sample(ways, 2))
    g.attempt(reveal, g.op("Cast", test, to=TensorProto.INT64))
    end, axis = vector(g, [size(g, -2, 4)]), g.axis(x.rank)
    return _branches(g, test, lambda: g.op("Slice", x, [0], end, [axis]), lambda: g.op("Identity", x))


def _compare(g, counter, bound, rising):
    if g.chance(0.3):
        counter, bound = (g.op("Cast", value, to=TensorProto.FLOAT) for value in (counter, bound))
    kinds = ("Less", "LessOrEqual") if rising else ("Greater", "GreaterOrEqual")
    return scalar(g, g.op(g.pick(*kinds), counter, bound))


def _piece(g, x, axis, position, width):
    piece = g.op("Slice", x, position, g.op("Add", position, [width]), [axis])
    way = g.int(0, 4)
    if way == 0:
        return g.op("Concat", piece, piece, axis=axis)
    return cut(g, piece, 1, layout.INT_MAX, axis) if way == 1 else piece


def counted_loop(g, x):
    """Walks along an axis while a counter compares with a bound, and collects what it passes."""
    need(g.opset >= 13 and g.depth < 2 and all(data.size < 500 for data in x.data.values()))
    axis, stride, rising = g.axis(x.rank), g.int(1, 4), g.chance(0.8)
    length = dim(g, x, axis) if g.chance(0.7) else number(g, 20)
    start = g.op("Identity", vector(g, [g.pick(0, 0, size(g, -2, 3, 9))]))
    start, bound = (start, length) if rising else (length, start)
    chunks = scalar(g, g.op("Div", g.op("Add", length, [stride - 1]), [stride]))
    limit = g.pick(None, layout.INT_MAX, chunks, chunks, g.int(0, 4), scalar(g, number(g, 9)))
    is_counted = isinstance(limit, Value) and g.chance(0.6)
    going = True if is_counted else g.pick(True, _compare(g, start, bound, rising))
    grown = g.pick(x, cut(g, x, 0, 0, axis))
    carried = [start, grown, g.op("Neg", grown), g.op("SequenceEmpty")]
    parts = g.op("SplitToSequence", x, stride, axis=axis) if is_counted and g.chance(0.4) else None
    with g.block() as nodes:
        index, proceed = g.constant(0), g.constant(True)
        del nodes[:]  # they are inputs of the body, with these values on the first trip
        counter, one, twin, items = inner = [inner_input(g, value, lambda data: data) for value in carried]
        position = counter if g.chance() else g.op("Mul", g.op("Reshape", index, [1]), [stride])
        piece = g.op("SequenceAt", parts, index) if parts else _piece(g, x, axis, position, g.pick(stride, 1))
        step = g.pick([stride], [stride], g.op("Max", dim(g, piece, axis), [1]))
        advanced = g.op("Add" if rising else "Sub", counter, step)
        again = g.op("Identity", proceed) if is_counted else _compare(g, advanced, bound, rising)
        if g.chance(0.2):
            again = g.op("And", again, g.pick(proceed, scalar(g, condition(g, counter))))
        updated = [
            advanced,
            g.op("Concat", one, g.pick(piece, cut(g, one, -1, layout.INT_MAX, axis)), axis=axis),
            g.op("Concat", twin, g.pick(piece, cut(g, twin, -2, layout.INT_MAX, axis)), axis=axis),
            g.op("SequenceInsert", items, piece),
            g.op("Identity", counter),
        ]
    body = subgraph(nodes, [index, proceed, *inner], [again, *updated])
    for value in body.input[:2]:
        value.type.tensor_type.shape.SetInParent()
    last, *grown, items, seen = g.op("Loop", limit, going, *carried, outputs=len(updated), body=body)
    g.reach(nodes, [run for run, data in seen.data.items() if data.size])
    g.numbers.append(last)
    g.attempt(reveal, last)
    joined = g.attempt(lambda g: g.op("ConcatFromSequence", items, axis=g.pick(axis, axis, 0)))
    return [*grown, *([joined] if joined else [])]


def one_mask(g, x):
    """Counts a mask in several ways, and uses the counts as sizes."""
    masks = [g.op("Greater", x, g.constant(np.array(1, x.dtype)))]
    ways = (
        lambda mask: g.op("Cast", mask, to=g.pick(TensorProto.BOOL, TensorProto.INT32, TensorProto.FLOAT)),
        lambda mask: g.op("Reshape", mask, [-1]),
        lambda mask: g.op("Transpose", mask),
        lambda mask: g.op("Not", mask),
        lambda mask: g.op("Add", mask, mask),
        lambda mask: g.op("Concat", mask, mask, axis=0),
    )
    masks += filter(None, (g.attempt(lambda g: g.pick(*ways)(g.pick(*masks))) for _ in range(3)))
    total = g.op("ReduceSum", g.op("Cast", g.pick(*masks), to=TensorProto.INT64))
    g.numbers.append(g.op("Reshape", total, [1]))
    g.attempt(reveal, g.numbers[-1])
    return [g.op("NonZero", g.pick(*masks)) for _ in range(2)]


WEIGHTS = {squeeze_if_one: 3, short_circuit: 1.5, counted_loop: 5, one_mask: 1.5}
