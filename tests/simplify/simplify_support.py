"""Simplifies a model, and runs the result beside it."""

from collections import Counter

import numpy as np
import onnx
from differential.cases import all_nodes
from onnx_light.onnx_optim.simplify import simplify
from oracle import RunError, Runner, make_feeds, parse
from oracle.asserts import spread_of_sizes
from oracle.harm import find_harm
from oracle.runtime import input_symbols


def feeds_for(model, sizes):
    """Floats are all different, so that an element in the wrong place shows."""
    feeds, random = make_feeds(model, sizes), np.random.default_rng(0)
    for name, array in feeds.items():
        if array.dtype.kind == "f" and name not in sizes:
            feeds[name] = np.asarray(random.uniform(1, 2, array.shape), array.dtype)
    return feeds


def _is_promised(runner, sizes):
    try:
        runner.run(sizes)
    except RunError:
        return False
    return True


def simplified(model, sizes=None, *, opset=21, **options):
    """The result, which must behave as the model does at all of these sizes at which that runs."""
    model = parse(model, opset) if isinstance(model, str) else model
    runner = Runner(model)
    working = [
        entry for entry in sizes or spread_of_sizes(input_symbols(model)) if _is_promised(runner, entry)
    ]
    assert working, "no run succeeded"
    result = simplify(model, **options)
    harm = find_harm(model, result, [feeds_for(model, entry) for entry in working])
    assert not harm, f"{harm}\n{onnx.printer.to_text(result)}"
    for side in ("input", "output"):
        assert [v.name for v in getattr(result.graph, side)] == [v.name for v in getattr(model.graph, side)]
    assert simplify(result) == result
    return result


def operators(model):
    """Those of all graphs and functions but Constant, sorted and joined by spaces."""
    nodes = all_nodes([*model.graph.node, *(node for function in model.functions for node in function.node)])
    return " ".join(sorted(Counter(node.op_type for node in nodes if node.op_type != "Constant").elements()))


def operand(model, op_type, index):
    """The initializer that the first such node reads, as a list."""
    name = next(node for node in model.graph.node if node.op_type == op_type).input[index]
    return next(onnx.numpy_helper.to_array(t).tolist() for t in model.graph.initializer if t.name == name)
