"""Recipes in which we know more than onnx's own inference, which may then stumble over our annotations."""

import numpy as np
from onnx import helper

from .builder import need, renamed
from .sizes import tensor

DEAD = "dead"


def _veiled(g, x):
    """The same tensor, of which onnx no longer knows the dims."""
    return g.op("Reshape", x, g.op("Mul", g.op("Shape", x), [1]))


def _mostly_fixed(g):
    return g.input("N", *g.ints(g.int(1, 3), 1, 7))


def veil(g, x):
    from .recipes import step

    return step(g, None, _veiled(g, g.pick(x, _mostly_fixed(g))))


def dead_branch(g, x):
    """A branch that never runs, and whose nodes were made for another tensor."""
    from .recipes import step

    need(g.depth == 0)
    hidden, other = _veiled(g, g.pick(x, _mostly_fixed(g))), g.pick(tensor(g), _mostly_fixed(g))
    if g.chance():
        hidden = (g.attempt(step, None, hidden) or [hidden])[-1]
    with g.block() as dead:
        made = step(g, None, other)
        need(made)
        result = g.op("Identity", made[-1])
    with g.block() as live:
        kept = g.op("Identity", hidden)
    misfit = [renamed(node, lambda name: hidden.name if name == other.name else name) for node in dead]
    chosen = g.op(
        "If",
        g.input(1, dtype=np.bool_, below=1),
        then_branch=helper.make_graph(misfit, DEAD, [], [result.info()]),
        else_branch=helper.make_graph(live, "live", [], [kept.info()]),
    )
    g.reach(dead, [])
    g.reach(live, chosen.data)
    return chosen


WEIGHTS = {veil: 10, dead_branch: 4}


def has_dead_branch(model):
    return any(attribute.g.name == DEAD for node in model.graph.node for attribute in node.attribute)
