"""A seed's graph and what onnxruntime does with it. Nothing here knows the engine."""

import contextlib
from dataclasses import dataclass
from types import SimpleNamespace

import onnx
from oracle import Run, RunError, Runner
from oracle.degenerate import outside_promise
from oracle.runtime import describe, input_symbols, subgraphs

from . import recipes, sizes
from .builder import Builder, defined_names, free_names


@dataclass
class Trial:
    """One set of sizes. Its run holds the values whose own part of the graph works."""

    run: Run
    feeds: dict
    outcome: str  # of the whole graph: succeeded, degenerate, failed or abandoned


@dataclass
class Case:
    model: onnx.ModelProto
    trials: list[Trial]


def all_nodes(nodes):
    for node in nodes:
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)
        yield node


def extract(model, names):
    """The part of a model that these values depend on."""
    wanted, nodes = set(names), []
    for node in reversed(model.graph.node):
        if wanted & defined_names([node]):
            nodes.insert(0, node)
            wanted.update(free_names([node]))
    used = set().union(*(free_names([node]) for node in nodes))
    declared = {output.name: output for output in model.graph.output}
    graph = onnx.helper.make_graph(
        nodes,
        "graph",
        [value for value in model.graph.input if value.name in used],
        [
            declared.get(name, onnx.ValueInfoProto(name=name))
            for node in nodes
            if used.isdisjoint(node.output)
            for name in node.output
        ],
        [tensor for tensor in model.graph.initializer if tensor.name in used],
    )
    called, functions = list(all_nodes(nodes)), []
    for function in reversed(model.functions):  # a function comes after those that it calls
        if any(node.op_type == function.name for node in called):
            functions.insert(0, function)
            called += all_nodes(function.node)
    domains = {"", *(node.domain for node in called), *(["local"] if functions else [])}
    imports = [entry for entry in model.opset_import if functions or entry.domain in domains]
    return onnx.helper.make_model(
        graph, ir_version=model.ir_version, opset_imports=imports, functions=functions
    )


def _grow(g):
    """Some graphs dwell on a few recipes, so that these meet their own results."""
    favourites = g.rng.choices(list(recipes.WEIGHTS), recipes.WEIGHTS.values(), k=2)
    favourites = g.pick([None], [None, *favourites], [None, sizes.arithmetic, favourites[0]])
    for _ in range(g.int(4, 10)):
        g.attempt(recipes.step, g.pick(*favourites))


def _trial(g, model, index):
    data = {name: value.data[index] for name, value in g.values.items() if index in value.data}
    worked = [node for node in g.trace if node.output[0] in data]
    excused = outside_promise(SimpleNamespace(node=worked, input=g.inputs, initializer=[]), data)
    present = defined_names(model.graph.node)
    names = [n for node in worked for n in node.output if n in present and index in g.reached.get(n, [index])]
    run = Run(
        {s: g.sizes[index][s] for s in input_symbols(model)}, {n: describe(data[n]) for n in names}, excused
    )
    if index in g.alive:
        outcome = "degenerate" if excused else "succeeded"
    else:
        outcome = "abandoned" if index in g.abandoned else "failed"
    return Trial(run, {value.name: data[value.name] for value in model.graph.input}, outcome)


def generate(seed):
    g = Builder(seed)
    _grow(g)
    whole = g.model(onnx.helper.make_graph(g.nodes, "graph", g.inputs, [], g.initializers), g.functions)
    model = extract(whole, [name for node in g.nodes if node.op_type != "Constant" for name in node.output])
    return Case(model, [_trial(g, model, index) for index in range(len(g.sizes))])


def really_runs(model, trial):
    """Whether this model, in one piece, does what its nodes did one by one.

    It may not: onnxruntime checks more when it loads a model than its kernels do.
    """
    with contextlib.suppress(RunError):
        values = Runner(model).compute({value.name: trial.feeds[value.name] for value in model.graph.input})
        return all(
            describe(data) == trial.run.values.get(name, describe(data)) for name, data in values.items()
        )
    return False
