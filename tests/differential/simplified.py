"""Runs each graph beside its simplified form."""

import warnings

import onnx
from oracle import ours

from . import variants
from .cases import all_nodes, extract
from .harm import feeds_of, isolated_harm, repeatable_trials
from .isolation import Died


def _simplified(model):
    """The result, whether it has fewer nodes, and whether simplifying it again changes it."""
    from onnx_light.onnx_optim.simplify import NotSimplifiedWarning, simplify

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotSimplifiedWarning)
        result = simplify(model)
        before, after = (
            sum(n.op_type != "Constant" for n in all_nodes(m.graph.node)) for m in (model, result)
        )
        return result, after < before, simplify(result) != result


def _problem(in_runtime, original, source, feeds, counts):
    try:
        result, is_smaller, changes_again = in_runtime(_simplified, source)
    except Died:
        return "simplify crashes or hangs"
    except Exception as error:
        return f"simplify raises {error!r}"
    counts["simplified models run beside their originals"] += 1
    counts["simplified models with fewer nodes"] += is_smaller
    names = [
        [[value.name for value in side] for side in (m.graph.input, m.graph.output)] for m in (source, result)
    ]
    if names[0] != names[1]:
        return "the inputs or outputs have other names"
    harm = isolated_harm(in_runtime, original, result, feeds)
    if harm and isolated_harm(in_runtime, original, ours(source), feeds):
        counts["simplified models that annotating alone harms too"] += 1
        return None
    problem = harm or (changes_again and "it changes again")
    return problem and f"{problem}\n{onnx.printer.to_text(result)}"


def simplifying_problem(in_runtime, case, seed, counts):
    """What goes wrong, and the smallest model that shows it; None if nothing does."""
    good = next(iter(repeatable_trials(case)), None)
    if not good:
        return None
    for _, original, source, feeds in variants.forms(case, good, seed, feeds_of(case)):
        if not (problem := _problem(in_runtime, original, source, feeds, counts)):
            continue
        for node in original.graph.node if source is original else ():
            part = extract(original, node.output)
            given = [
                {value.name: feed[value.name] for value in part.graph.input if value.name in feed}
                for feed in feeds
            ]
            if smaller := _problem(in_runtime, part, part, given, counts):
                return smaller, part
        return problem, source
    return None
