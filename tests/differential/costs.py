"""Holds the cost model to the tensors of real runs, and its formulas to its numbers."""

from oracle.liveness import alive_bytes, bytes_of
from oracle.runtime import describe


def _disagrees(said, is_bound, real):
    return isinstance(said, int) and real is not None and (said < real if is_bound else said != real)


def _against_the_run(model, cost, values, has_inner):
    for node, own in zip(model.graph.node, cost.nodes, strict=True):
        real = 0 if node.op_type == "Constant" else bytes_of([values[name] for name in node.output if name])
        if _disagrees(own.written_bytes, own.is_bound, real):
            return f"{own.name} writes {real} bytes, not {own.written_bytes}"
    if not has_inner and not cost.partial:
        real = max(alive_bytes(model.graph, values), default=None)
        if _disagrees(cost.peak_bytes, "peak_bytes" in cost.bounds, real):
            return f"the peak is {real}, not {cost.peak_bytes}"
    return None


def _against_the_numbers(formulas, numbers, sizes):
    for name, formula in formulas.figures.items():
        value = formula if formula is None or isinstance(formula, int) else formula.evaluate(sizes)
        number = numbers.figures[name]
        is_comparable = isinstance(number, int) and name not in formulas.partial | numbers.bounds
        if is_comparable and _disagrees(value, name in formulas.bounds, number):
            return f"{name} is {number}, but its formula {formula} gives {value}"
    return None


def cost_problem(model, analysis, trial):
    sizes = trial.run.sizes
    values = {name: describe(data) for name, data in trial.feeds.items()} | trial.run.values
    if any(name not in values for node in model.graph.node for name in node.output if name):
        return None
    # A dim without a name is left free, and so is taken to be at least 1.
    if any(dim.startswith("unk__") for dim in analysis.input_dims) and not all(sizes.values()):
        return None
    plain, reusing = analysis.cost(sizes, reuse=False), analysis.cost(sizes)
    problem = _against_the_run(model, plain, values, bool(analysis.graphs))
    if not plain.partial and _disagrees(
        plain.peak_bytes, True, reusing.peak_bytes if isinstance(reusing.peak_bytes, int) else None
    ):
        problem = problem or f"reuse raises the peak from {plain.peak_bytes} to {reusing.peak_bytes}"
    for reuse, numbers in ((False, plain), (True, reusing)) if all(sizes.values()) else ():
        problem = problem or _against_the_numbers(analysis.cost(reuse=reuse), numbers, sizes)
    return problem and f"{problem}, with {sizes}"
