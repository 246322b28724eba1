"""Arithmetic on sizes. A number is an int64[1] value computed from shapes."""

import numpy as np
from onnx import TensorProto, numpy_helper

from .builder import LONG, Value, need

FACTORS = (0.5, 0.25, 1.5, 2.0, 3.0, 0.75, 1.0, 0.7, 0.1, 1 / 3, 1.1, 2.5, 0.3, 7.0, -0.5, -1.5)


def tensor(g, rank=None, least=0):
    """A float tensor: usually a recent one, so that chains grow long."""
    fitting = [x for x in g.tensors if x.rank >= least and rank in (None, x.rank)]
    if fitting and g.chance(0.85):
        return g.pick(*fitting[-2:]) if g.chance(0.6) else g.pick(*fitting)
    rank = g.int(max(least, 1), max(least, 3)) if rank is None else rank
    fresh = g.input(*(g.symbol() if g.chance(0.7) else g.pick(1, 1, 2, 3, 4, 6) for _ in range(rank)))
    g.tensors.append(fresh)
    return fresh


def cut(g, x, start, end, axis=0):
    return g.moved(10, "Slice", x, starts=[start], ends=[end], axes=[axis])


def dim(g, x, axis):
    axis %= x.rank
    way = g.int(0, 3)
    if way == 0 and g.opset >= 15:
        return g.op("Shape", x, start=g.pick(axis, axis - x.rank), end=axis + 1)
    shape = g.op("Shape", x)
    if way == 1:
        return cut(g, shape, axis, axis + 1)
    if way == 2:
        return g.moved(13, "Unsqueeze", g.op("Gather", shape, axis), axes=[0])
    return g.op("Gather", shape, [g.pick(axis, axis - x.rank)])


def scalar(g, number):
    if not isinstance(number, Value):
        return number
    return g.op("Gather", number, 0) if g.chance() else g.moved(13, "Squeeze", number, axes=[0])


def vector(g, entries):
    """Of ints and numbers."""
    if not any(isinstance(entry, Value) for entry in entries):
        return list(entries)
    return g.op("Concat", *(e if isinstance(e, Value) else [e] for e in entries), axis=0)


def filled(g, entries, value=None):
    """A tensor with these dims, of float zeros unless a value is given."""
    fill = None if value is None else numpy_helper.from_array(np.array([value]))
    dims = vector(g, entries)
    need(not isinstance(dims, Value) or all(d.prod(dtype=float) < 1e7 for d in dims.data.values()))
    return g.op("ConstantOfShape", dims, value=fill)


def _within(number, limit):
    return limit is None or all((abs(data) <= limit).all() for data in number.data.values())


def number(g, limit=None):
    """A computed number, no further from 0 than the limit in any run."""
    fitting = [n for n in g.numbers if _within(n, limit)]
    if fitting and g.chance(0.8):
        return g.pick(*fitting[-2:]) if g.chance(0.6) else g.pick(*fitting)
    x = tensor(g, least=1)
    made = dim(g, x, g.axis(x.rank))
    g.numbers.append(made)
    if not _within(made, limit):
        return g.op("Min", made, [limit]) if g.chance() else g.op("Mod", made, [limit + 1])
    return made


def size(g, low, high, limit=40):
    """An int in the range, or a number, which may be anything within the limit."""
    if g.chance():
        return g.int(low, high)
    if g.chance(0.4):
        g.attempt(compute)
    return number(g, limit)


def _operand(g):
    return number(g) if g.chance(0.45) else [g.pick(-7, -3, -2, -1, 0, 1, 1, 2, 2, 3, 4, 5, 8)]


def _divide(g, kind, a, b, **attributes):
    """An integer division by zero would kill the process."""
    if isinstance(b, Value) and not all(data.all() for data in b.data.values()):
        b = g.op("Max", b, [1]) if g.chance() else g.op("Add", g.op("Abs", b), [g.int(1, 2)])
    need(b != [0])
    return g.op(kind, a, b, **attributes)


def binary(g, a):
    a, b = (a, _operand(g)) if g.chance(0.7) else (_operand(g), a)
    kind = g.pick("Add", "Sub", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max")
    if kind in ("Div", "Mod"):
        return _divide(g, kind, a, b, fmod=g.pick(None, None, 1) if kind == "Mod" else None)
    return g.op(kind, a, b)


def unary(g, a):
    kind = g.pick(
        "Neg", "Neg", "Abs", "Abs", "Sign", "Relu", "Clip", "Pow", "Identity", "BitwiseNot", "BitwiseAnd"
    )
    if kind == "Clip":
        return g.op(kind, a, g.maybe(scalar(g, size(g, -3, 4))), g.maybe(scalar(g, size(g, 0, 8))))
    if kind in ("Pow", "BitwiseAnd"):
        return g.op(kind, a, [g.int(0, 3)])
    return g.op(kind, a)


def condition(g, a=None):
    """A bool[1] that depends on sizes."""
    a = a or number(g)
    if g.chance(0.15):
        return g.op("Cast", a, to=TensorProto.BOOL)
    holds = g.op(g.pick("Equal", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"), a, _operand(g))
    if g.chance(0.25):
        return g.op(g.pick("And", "Or", "Xor", "Equal"), holds, condition(g))
    return g.op("Not", holds) if g.chance(0.25) else holds


def choice(g, a):
    if g.chance(0.3):
        return g.op("Cast", condition(g, a), to=TensorProto.INT64)
    return g.op("Where", condition(g, a), *g.rng.sample([a if g.chance() else number(g), _operand(g)], 2))


def narrowed(g, a):
    """Through another type, where it may wrap or round."""
    name = g.pick(
        "INT32", "INT32", "INT32", "UINT8", "INT8", "INT16", "UINT16", "UINT32", "FLOAT16", "DOUBLE"
    )
    other = g.op("Cast", a, to=TensorProto.DataType.Value(name))
    if g.chance() and name != "FLOAT16":  # onnxruntime computes halves as floats, skipping roundings
        other = g.op(g.pick("Add", "Sub", "Mul", "Div"), other, g.constant([g.int(1, 5)], other.dtype))
    return g.op("CastLike", other, a) if g.chance(0.1) else g.op("Cast", other, to=TensorProto.INT64)


def in_floats(g, a):
    to = g.pick(TensorProto.FLOAT, TensorProto.FLOAT, TensorProto.DOUBLE)
    real = g.op("Cast", a, to=to)
    for _ in range(g.int(1, 3)):
        kind = g.pick(
            "Mul", "Mul", "Div", "Div", "Add", "Sub", "Max", "Min", "Floor", "Ceil", "Round", "Neg", "Sqrt"
        )
        if kind in ("Floor", "Ceil", "Round", "Neg", "Sqrt"):
            real = g.op(kind, real)
        else:
            other = (
                g.op("Cast", number(g), to=to)
                if g.chance(0.2)
                else g.constant([g.pick(*FACTORS)], real.dtype)
            )
            real = g.op(kind, real, other)
    if g.chance(0.6):
        real = g.op(g.pick("Floor", "Ceil", "Ceil", "Round"), real)
    return g.op("Cast", real, to=TensorProto.INT64)


def idiom(g, a):
    """What exporters write, and what simplifiers love to get almost right."""
    k = [g.pick(2, 3, 4, 8, -2, -3)] if g.chance(0.8) else g.op("Max", number(g), [1])
    way = g.int(0, 6)
    if way == 0:
        return g.op("Mod", g.op("Sub", k, g.op("Mod", a, k)), k)
    if way == 1:
        return g.op("Mul", g.op("Div", g.op("Sub", g.op("Add", a, k), [1]), k), k)
    if way == 2:
        return g.op("Neg", g.op("Div", g.op("Neg", a), k))
    if way == 3:
        return g.op("Sub", a, g.op("Mul", g.op("Div", a, k), k))
    if way == 4:
        return g.op("Div", g.op("Add", g.op("Div", a, k), _operand(g)), [g.pick(2, 3, -2)])
    if way == 5:
        return g.op(g.pick("Div", "Mod"), g.op("Add", g.op("Mul", a, k), _operand(g)), k)
    b = binary(g, a)
    return g.op(g.pick("Add", "Sub", "Mul"), g.op("Max", a, b), g.op("Min", a, b))


def whole_shape(g, _):
    x = tensor(g)
    if g.chance(0.3):
        return g.op("Reshape", g.op("Size", x), [1])
    bounds = {"start": g.maybe(g.int(-5, 4)), "end": g.maybe(g.int(-4, 5))} if g.opset >= 15 else {}
    shape = g.op("Shape", x, **bounds)
    if g.chance():
        shape = binary(g, shape)
    return g.op(
        g.pick("ReduceProd", "ReduceProd", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean"), shape
    )


def through_range(g, _):
    """An element or a reduction of a list that is too long to have contents."""
    if g.chance(0.3):
        items = filled(g, [number(g, 40)], np.int64(g.pick(0, 1, 3)))
        if g.chance():
            items = g.op("Reshape", g.op("Transpose", g.op("NonZero", items)), [-1])
    else:
        bounds = (g.pick(0, size(g, -4, 6)), number(g, 40), g.pick(1, 1, 2, -1, -3))
        items = g.op("Range", *(scalar(g, bound) for bound in bounds))
    for _ in range(g.int(0, 2)):
        if g.chance(0.3):
            items = g.op("Slice", items, *([g.int(-6, 6)] for _ in "ab"), [0], [g.pick(1, 2, -1)])
        else:
            items = g.op(g.pick("Add", "Sub", "Mul"), *g.rng.sample([items, g.pick(items, _operand(g))], 2))
    if g.chance(0.2):
        g.op("Gather", tensor(g, least=1), items)
    if g.chance():
        return g.op("Gather", items, vector(g, [size(g, -2, 1)]))
    return g.op(g.pick("ReduceSum", "ReduceMax", "ReduceMin"), items)


def long_dim(g, _):
    return dim(g, g.input(LONG, 0), 0)


def compute(g, _=None):
    """One more number."""
    steps = (binary, unary, choice, narrowed, in_floats, idiom, whole_shape, through_range, long_dim)
    made = g.rng.choices(steps, (10, 2, 3, 1.5, 3, 3, 1.5, 2, 0.7))[0](g, number(g))
    need(all(data.shape == (1,) for data in made.data.values()))
    g.numbers.append(made)
    return made


def reveal(g, made):
    """Shows a number as a dim of an empty tensor. Without an offset, it must not be negative."""
    return filled(g, [g.op("Add", made, [1000]) if g.chance(0.7) else made, 0])


def arithmetic(g, _):
    for _ in range(g.int(1, 4)):
        if made := g.attempt(compute):
            g.attempt(reveal, made)
    return []
