"""Chooses the steps of a graph. Holds the recipes that nest others, and those for sequences and optionals."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from . import contents, domains, hazards, layout, networks, scripts, sizes
from .builder import Value, defined_names, free_names, need, renamed
from .scripts import inner_input, subgraph
from .sizes import condition, cut, dim, number, reveal, scalar, size, tensor, vector

DEEPEST = 2


def step(g, recipe=None, x=None):
    """Applies a recipe and offers its tensors, as floats, to later steps. Returns them."""
    recipe = recipe or g.rng.choices(list(WEIGHTS), WEIGHTS.values())[0]
    made = recipe(g, x or tensor(g))
    offered = []
    for value in made if isinstance(made, list) else [made]:
        if value.dtype.kind != "O" and all(max(data.shape, default=0) < 500 for data in value.data.values()):
            offered.append(value if value.dtype == np.float32 else g.op("Cast", value, to=TensorProto.FLOAT))
    g.tensors.extend(value for value in offered if value.rank <= 5)
    return offered


def _chain(g, x):
    """A few steps, each on the result of the last."""
    for _ in range(g.int(1, 3)):
        x = (g.attempt(step, None, x) or [x])[-1]
    return g.op("Identity", x)


def if_(g, x):
    need(g.depth < DEEPEST)
    test = condition(g) if g.chance(0.8) else g.input(1, dtype=bool, below=2)
    blocks, branches = [], {}
    for name in ("then_branch", "else_branch"):
        with g.block() as nodes:
            results = _chain(g, x), g.op("Identity", number(g))
        blocks.append(nodes)
        branches[name] = subgraph(nodes, [], results)
    result, chosen = g.op("If", test, outputs=2, **branches)
    for nodes, taken in zip(blocks, (True, False), strict=True):
        g.reach(nodes, [run for run in result.data if test.data[run].item() == taken])
    g.numbers.append(chosen)
    g.attempt(reveal, chosen)
    return result


def _next_state(g, state, start, count):
    """Only steps that are degenerate on no trip, since later trips cannot be watched."""
    axis = g.axis(state.rank)
    amounts = [0] * 2 * state.rank
    amounts[axis] = g.pick(1, 2, -1, count)
    ways = (
        lambda: g.op("Relu", state),
        lambda: g.op("Add", state, tensor(g)),
        lambda: g.op("Concat", state, g.pick(state, start, start), axis=axis),
        lambda: g.moved(11, "Pad", state, pads=vector(g, amounts)),
        lambda: cut(g, state, *g.pick((1, layout.INT_MAX), (0, -1), (0, 3), (-2, layout.INT_MAX)), axis),
        lambda: g.op("Transpose", state),
        lambda: g.moved(13, "ReduceSum", state, axes=[axis]),
        lambda: g.moved(13, "Unsqueeze", state, axes=[0]),
        lambda: g.op("Identity", tensor(g)),
        lambda: g.op("Compress", state, g.input("K", dtype=bool, below=2), axis=axis),
    )
    return g.pick(*ways)()


def loop(g, x):
    need(g.depth < DEEPEST and all(data.size < 500 for data in x.data.values()))
    trips, first_count = scalar(g, size(g, 0, 3, 6)), number(g, 40)
    going = g.pick(None, True, True, scalar(g, condition(g)))
    items = g.op("SequenceEmpty") if g.opset >= 13 and g.chance(0.4) else None
    carried = [x, first_count, *([items] if items else [])]
    with g.block() as nodes:
        index, proceed = g.constant(0), g.constant(True)
        del nodes[:]  # they are inputs of the body, with these values on the first trip
        state, count, *held = inner = [inner_input(g, value, lambda data: data) for value in carried]
        trip = g.op("Reshape", index, [1])
        again = (
            g.op("Less", index, g.int(0, 3))
            if going is not None and g.chance(0.3)
            else g.op("Identity", proceed)
        )
        updated = [
            _next_state(g, state, x, g.pick(count, trip, first_count)),
            g.op(g.pick("Add", "Add", "Sub", "Max"), count, g.pick([1], [2], trip, dim(g, state, 0))),
            *(g.op("SequenceInsert", sequence, g.pick(x, state)) for sequence in held),
        ]
        scanned = [g.op("Identity", g.pick(x, state, count)) for _ in range(g.int(0, 1))]
    body = subgraph(nodes, [index, proceed, *inner], [again, *updated, *scanned])
    for value in body.input[:2]:
        value.type.tensor_type.shape.SetInParent()
    results = g.op("Loop", trips, going, *carried, outputs=len(updated + scanned), body=body)

    def starts(run):
        return all((v.data[run] if isinstance(v, Value) else v) > 0 for v in (trips, going) if v is not None)

    g.reach(nodes, list(filter(starts, results[0].data)))
    g.numbers.append(results[1])
    g.attempt(reveal, results[1])
    if items:
        g.attempt(_read_sequence, results[2])
    return [results[0], *results[len(updated) :]]


def scan(g, x):
    need(g.depth < DEEPEST and g.opset >= 9)
    axis, start = g.axis(x.rank), tensor(g)
    with g.block() as nodes:
        state = inner_input(g, start, lambda data: data)
        item = g.value(
            x.type,
            {r: np.asarray(d.take(0, axis)) for r, d in x.data.items() if d.ndim == x.rank and d.shape[axis]},
        )
        g.alive = [run for run in g.alive if run in item.data]
        need(g.alive)
        updated = g.op("Add", state, item) if g.chance(0.3) else g.op("Relu", state)
        row = g.pick(layout.unary, layout.broadcast, layout.transpose, layout.reduce, layout.tile)(g, item)
        placed = {"scan_output_axes": g.maybe([g.axis(row.rank + 1)]), "scan_input_directions": g.maybe([1])}
    body = subgraph(nodes, [state, item], [updated, row])
    results = g.op(
        "Scan", start, x, outputs=2, body=body, num_scan_inputs=1, scan_input_axes=[axis], **placed
    )
    g.reach(nodes, results[0].data)
    return results


def function(g, x):
    """Moves a chain into a local function, with some attributes given by the caller or by defaults."""
    need(g.depth < DEEPEST)
    with g.block() as nodes:
        results = [_chain(g, x), g.op("Identity", number(g))]
        alive = g.alive
    operands, names = free_names(nodes), [value.name for value in results]
    formal = {}  # the same names as outside, for other values

    def rename(name):
        return formal.setdefault(name, f"v{len(formal)}")

    parameters = list(map(rename, operands))
    body = [renamed(node, rename) for node in nodes]
    call = helper.make_node(f"F{len(g.values)}", operands, names, domain="local")
    defaults = []
    for attribute in (a for node in body for a in node.attribute if not a.HasField("g") and g.chance(0.25)):
        given = onnx.AttributeProto()
        given.CopyFrom(attribute)
        given.name = f"a{len(call.attribute) + len(defaults)}"
        g.pick(call.attribute, defaults).append(given)
        attribute.CopyFrom(
            onnx.AttributeProto(name=attribute.name, type=given.type, ref_attr_name=given.name)
        )
    signature = ("local", call.op_type, parameters, list(map(rename, names)), body, g.opset_imports())
    g.functions.append(helper.make_function(*signature, [a.name for a in call.attribute], defaults))
    g.nodes.append(call)
    for name in defined_names(nodes) - set(names):
        g.reached[name] = set()
    # A call runs only if its whole body does.
    inner = [g.values[name] for node in nodes for name in node.output]
    runs = set.intersection(*(set(value.data) for value in inner + [g.values[name] for name in operands]))
    for value in results:
        value.data = {run: value.data[run] for run in sorted(runs)}
    g.trace.append(call)
    g.alive = alive
    g.numbers.append(results[1])
    g.attempt(reveal, results[1])
    return results[0]


def _read_sequence(g, items):
    way = g.int(0, 2)
    if way == 0:
        g.numbers.append(g.op("Reshape", g.op("SequenceLength", items), [1]))
        reveal(g, g.numbers[-1])
        return []
    if way == 1:
        return g.op("SequenceAt", items, scalar(g, size(g, -2, 2)))
    return g.op("ConcatFromSequence", items, axis=g.int(-1, 1), new_axis=g.maybe(1))


def sequence(g, x):
    if g.chance(0.4):
        items = g.op("SequenceConstruct", x, *(g.pick(x, tensor(g)) for _ in range(g.int(0, 2))))
    else:
        axis, first = g.axis(x.rank), size(g, 1, 3)
        rest = g.op("Sub", dim(g, x, axis), vector(g, [first]))
        pieces = g.pick(lambda: None, lambda: scalar(g, first), lambda: vector(g, [first, rest]))()
        items = g.op("SplitToSequence", x, pieces, axis=axis, keepdims=g.maybe(0))
    for _ in range(g.int(0, 2)):
        position, way = g.maybe(scalar(g, size(g, -2, 2))), g.int(0, 2)
        if way == 0:
            items = g.op("SequenceInsert", items, tensor(g), position)
        elif way == 1:
            items = g.op("SequenceErase", items, position)
        elif g.opset >= 17:
            with g.block() as nodes:
                item = inner_input(g, x, lambda data: data)
                mapped = g.pick(layout.unary, layout.flatten, layout.broadcast, layout.by_data)(g, item)
            g.reach(nodes, [])
            mapped = mapped[0] if isinstance(mapped, list) else mapped
            items = g.op("SequenceMap", items, body=subgraph(nodes, [item], [mapped]))
    return _read_sequence(g, items)


def optional(g, x):
    held = g.op("Optional", x) if g.chance(0.7) else g.op("Optional", type=x.type)
    present = g.op("OptionalHasElement", g.pick(held, held, x))
    g.numbers.append(g.op("Reshape", g.op("Cast", present, to=TensorProto.INT64), [1]))
    g.attempt(reveal, g.numbers[-1])
    return g.attempt(lambda g: g.op("OptionalGetElement", held)) or []


WEIGHTS = {
    **layout.WEIGHTS,
    **networks.WEIGHTS,
    **domains.WEIGHTS,
    **contents.WEIGHTS,
    **scripts.WEIGHTS,
    **hazards.WEIGHTS,
    **{sizes.arithmetic: 25, if_: 3, loop: 4, scan: 1.5, function: 2, sequence: 4, optional: 1},
}
