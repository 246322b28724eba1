"""The shapes inside branches, bodies and functions, in every trip and call."""

import contextlib

from oracle import RunError, Runner, evaluate, strip_annotations
from oracle.judge import written_dims


def watched(model):
    from onnx_light.onnx_optim.shape_inference import analyze

    return {
        graph.path: [name for name in graph.names if graph.dtype(name)] for graph in analyze(model).graphs
    }


def inner_shapes(model, tensors, feeds):
    """For each feed, the set of (path, name, shape); empty if the model does not run in one piece."""
    from onnx_light.onnx_optim.command.tracing import Trace

    model, found = strip_annotations(model), [set() for _ in feeds]
    trace = Trace(model, tensors)
    with contextlib.suppress(RunError):
        runner = Runner(model)
        for shapes, feed in zip(found, feeds, strict=True):
            with contextlib.suppress(RunError):
                shapes.update(trace.read(runner.compute(feed)[trace.output]))
    return found


def _claims(graph, path=""):
    for value in (*graph.input, *graph.output, *graph.value_info):
        yield (path, value.name), written_dims(value.type)
    for index, node in enumerate(graph.node):
        for given in node.attribute:
            if given.HasField("g"):
                yield from _claims(given.g, f"{path}/{node.op_type}{index}.{given.name}")


def wrong_inside(annotated, analysis, sizes, shapes):
    """The first of these real shapes that the annotations or the analysis contradict, in words."""
    claims = dict(_claims(annotated.graph))
    evaluated = {graph.path: graph.evaluate(sizes) for graph in analysis.graphs}
    for path, name, shape in sorted(shapes):
        for claim in claims.get((path, name)), evaluated[path][name]:
            dims = [evaluate(dim, sizes) if isinstance(dim, str) else dim for dim in claim or ()]
            if claim is not None and (
                len(dims) != len(shape) or any(a not in (None, b) for a, b in zip(dims, shape, strict=True))
            ):
                return f"{path} {name} is {claim}, and ran as {shape} with {sizes}"
    return None
