"""Lays a crash at the right door when a changed model is run beside its original."""

import re

from oracle.harm import find_harm

from .cases import all_nodes
from .isolation import Died

MOST_FEEDS = 4
_QUANTIZED_PRODUCT = re.compile("MatMulInteger|QLinearMatMul|QuantizeMatMul|QGemm")


def repeatable_trials(case):
    """The successful ones, but for those in which a quantized product of nothing leaves its result unset."""
    products = [node for node in all_nodes(case.model.graph.node) if _QUANTIZED_PRODUCT.search(node.op_type)]

    def is_repeatable(trial):
        operands = (trial.run.values.get(name) for node in products for name in node.input)
        return not any(0 in getattr(operand, "shape", ()) for operand in operands)

    return [trial for trial in case.trials if trial.outcome == "succeeded" and is_repeatable(trial)]


def feeds_of(case):
    return [trial.feeds for trial in repeatable_trials(case)][:MOST_FEEDS]


def isolated_harm(in_runtime, original, changed, feeds):
    try:
        return in_runtime(find_harm, original, changed, feeds)
    except Died:
        try:
            in_runtime(find_harm, original, original, feeds)
        except Died:
            return None
    return "onnxruntime crashes or hangs"
