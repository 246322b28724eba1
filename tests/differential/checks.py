"""Holds an engine to the promise on one seed after another."""

import traceback
from collections import Counter
from dataclasses import dataclass, field

import onnx
from oracle import ENGINES, Tensor, judge, ours
from oracle.judge import written_dims

from . import bodies, hazards, variants
from .builder import defined_names
from .cases import all_nodes, extract, generate, really_runs
from .costs import cost_problem
from .harm import feeds_of, isolated_harm, repeatable_trials
from .isolation import Died, Isolated
from .simplified import simplifying_problem


@dataclass
class Fault:
    kind: str
    message: str
    model: onnx.ModelProto
    trial: int | None = None  # it counts only if the model, in one piece, runs in this trial
    part: onnx.ModelProto | None = None  # what has to run instead, where the whole model cannot
    seed: int = 0

    def __str__(self):
        return f"seed {self.seed}: {self.kind}: {self.message}\n{onnx.printer.to_text(self.model)}"


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    operators: Counter = field(default_factory=Counter)  # by (operator, verdict)
    faults: list[Fault] = field(default_factory=list)


def _operator(node):
    return "a local function" if node.domain == "local" else f"{node.domain}.{node.op_type}".lstrip(".")


def _producers(model):
    return {name: _operator(node) for node in all_nodes(model.graph.node) for name in node.output}


def _first_wrong(annotated, run):
    judgement = judge(annotated, [run])
    return next(((name, judgement.reasons[name]) for name in judgement.having("wrong")), (None, None))


def _wrong_value(case, annotated, infer):
    """The fault at the first wrong value, on the smallest model that shows it."""
    order = list(_producers(case.model))
    found = [(*_first_wrong(annotated, trial.run), index) for index, trial in enumerate(case.trials)]
    name, reason, index = min((entry for entry in found if entry[0]), key=lambda entry: order.index(entry[0]))
    run, kind = case.trials[index].run, f"wrong {_producers(case.model)[name]}"
    part = extract(case.model, [name])
    if _first_wrong(infer(part), run)[0]:
        return Fault(kind, f"{name} {reason}", part, index)
    working = extract(case.model, [n for n in run.values if n in defined_names(case.model.graph.node)])
    if _first_wrong(infer(working), run)[0]:
        return Fault(kind + " beside other nodes", f"{name} {reason}", working, index)
    return Fault(kind + " once the model is cut", f"{name} {reason}", case.model, index, working)


def _shrunk(model, is_faulty):
    """The first node whose own part of the model is faulty, and that part; or else the whole model."""
    for node in model.graph.node:
        if node.op_type != "Constant" and is_faulty(part := extract(model, node.output)):
            return _operator(node), part
    return "several nodes", model


def _refusal(infer, model, **options):
    try:
        infer(model, **options)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _changes_again(infer, model):
    once = infer(model)
    return infer(once) != once


def _wrong_when_unsorted(case, infer):
    unsorted = onnx.ModelProto()
    unsorted.CopyFrom(case.model)
    unsorted.graph.node.reverse()
    judgement = judge(infer(unsorted), [trial.run for trial in case.trials if trial.outcome == "succeeded"])
    return judgement.explain(judgement.having("wrong")[:1])


def _check_analysis(case, tally):
    from onnx_light.onnx_optim.shape_inference import analyze

    def violations(model, sizes):
        symbols = {dim.dim_param for value in model.graph.input for dim in value.type.tensor_type.shape.dim}
        return analyze(model).violations({name: size for name, size in sizes.items() if name in symbols})

    analysis, producers = analyze(case.model), _producers(case.model)
    for index, trial in enumerate(case.trials):
        sizes = trial.run.sizes
        if trial.outcome == "failed":
            tally.counts["failed runs that the requirements reject"] += bool(analysis.violations(sizes))
        if trial.outcome != "succeeded":
            continue
        if analysis.violations(sizes):
            operator, part = _shrunk(case.model, lambda model, sizes=sizes: violations(model, sizes))
            return Fault(
                f"false requirement of {operator}", f"{violations(part, sizes)} with {sizes}", part, index
            )
        tally.counts["shapes evaluated"] += len(trial.run.values)
        if wrong := _wrong_evaluation(analysis, trial):
            return Fault(f"wrong evaluation of {producers[wrong[0]]}", wrong[1], case.model, index)
        if problem := cost_problem(case.model, analysis, trial):
            return Fault("wrong cost", problem, case.model, index)
    return None


def _wrong_evaluation(analysis, trial):
    shapes = analysis.evaluate(trial.run.sizes)
    for name, value in trial.run.values.items():
        shape = shapes.get(name)
        if shape is None or not isinstance(value, Tensor):
            continue
        if len(shape) != len(value.shape) or any(
            a not in (None, b) for a, b in zip(shape, value.shape, strict=True)
        ):
            return name, f"{name} evaluates to {shape}, ran as {value.shape} with {trial.run.sizes}"
    return None


def _wrong_in_variants(case, good, tally):
    """What a file declares, and what its defaults are, must not sway the result."""
    from onnx_light.onnx_optim.shape_inference import analyze

    model, runs = case.model, [trial.run for trial in case.trials]
    for kind, variant in (
        ("stale declarations", variants.traced(model, case.trials[good], case.trials)),
        ("overridden defaults", variants.overridden(model)[0]),
    ):
        judgement = judge(ours(variant), runs)
        tally.counts[f"graphs with {kind}"] += 1
        if wrong := judgement.having("wrong"):
            return Fault(f"wrong with {kind}", judgement.explain(wrong[:1]), variant, good, model)
    fixed = ours(variants.static(model, case.trials[good]))
    judgement = judge(fixed, [case.trials[good].run])
    if wrong := judgement.having("wrong"):
        return Fault("wrong at fixed sizes", judgement.explain(wrong[:1]), fixed, good, model)
    freed = analyze(fixed, input_shapes={value.name: written_dims(value.type) for value in model.graph.input})
    tally.counts["graphs with replaced input shapes"] += 1
    for index, trial in enumerate(case.trials):
        if trial.outcome == "succeeded" and (wrong := _wrong_evaluation(freed, trial)):
            return Fault("wrong with replaced input shapes", wrong[1], fixed, index, model)
    return None


def _runs_whole(model, trial):
    """Strict mode also refuses a branch that only the data keeps from running, and a body without items."""
    maps = (node.output[0] for node in model.graph.node if node.op_type == "SequenceMap")
    return not hazards.has_dead_branch(model) and all(trial.run.values.get(name) for name in maps)


def _first_fault(case, engine, annotations_only, tally):
    infer, model = ENGINES[engine], case.model
    if error := _refusal(infer, model):
        operator, part = _shrunk(model, lambda part: _refusal(infer, part))
        return Fault(f"raised at {operator}", error, part)
    annotated = infer(model)
    judgement, producers = judge(annotated, [trial.run for trial in case.trials]), _producers(model)
    for name, verdict in judgement.verdicts.items():
        tally.operators[producers[name], verdict] += 1
    if judgement.having("wrong"):
        return _wrong_value(case, annotated, infer)
    if annotations_only:
        return None
    if _changes_again(infer, model):
        operator, part = _shrunk(model, lambda part: _changes_again(infer, part))
        return Fault(f"second inference changes {operator}", "", part)
    if wrong := _wrong_when_unsorted(case, infer):
        return Fault("wrong once the nodes are reversed", wrong, model)
    good = next((index for index, trial in enumerate(case.trials) if trial.outcome == "succeeded"), None)
    strictly = {"strict_mode": True, "check_type": True}
    if (
        good is not None
        and _runs_whole(model, case.trials[good])
        and (error := _refusal(infer, model, **strictly))
    ):
        operator, part = _shrunk(model, lambda part: _refusal(infer, part, **strictly))
        return Fault(
            f"strict mode refuses {operator}", f"{error}; ran with {case.trials[good].run.sizes}", part, good
        )
    return _check_analysis(case, tally) or (None if good is None else _wrong_in_variants(case, good, tally))


def _check(case, engine, annotations_only):
    tally = Tally()
    try:
        return _first_fault(case, engine, annotations_only, tally), tally
    except Exception:
        return Fault("raised in a later check", traceback.format_exc(), case.model), tally


def run_seeds(seeds, engine="onnx-light", annotations_only=False, simplify_only=False):
    """The runtime and the engine each have a process, so a crash is laid at the right door."""
    total, in_runtime, in_engine = Tally(), Isolated(), Isolated()
    for seed in seeds:
        try:
            case = in_runtime(generate, seed)
        except Died:
            total.counts["graphs that crashed onnxruntime"] += 1
            continue
        total.counts["graphs"] += 1
        for trial in case.trials:
            total.counts[f"runs {trial.outcome}"] += 1
            total.counts["shapes compared"] += len(trial.run.values.keys() - trial.run.excused)
        if engine == "onnx-light" and not annotations_only:
            problem = simplifying_problem(in_runtime, case, seed, total.counts)
            total.faults += [Fault("harm by simplify", *problem, seed=seed)] if problem else []
        if simplify_only:
            continue
        try:
            fault, tally = in_engine(_check, case, engine, annotations_only or engine != "onnx-light")
        except Died:
            fault, tally = Fault("crash", "the engine crashed or hung", case.model), Tally()
        if fault and fault.trial is not None and not _confirmed(in_runtime, fault, case):
            total.counts["graphs that onnxruntime runs only node by node"] += 1
            continue
        if engine == "onnx-light":
            fault = fault or _inner_fault(in_runtime, case, tally) or _harm(in_runtime, case, seed, tally)
        total.counts += tally.counts
        total.operators += tally.operators
        if fault:
            fault.seed = seed
            total.faults.append(fault)
    in_runtime.pool.shutdown()
    in_engine.pool.shutdown()
    return total


def _inner_fault(in_runtime, case, tally):
    from onnx_light.onnx_optim.shape_inference import analyze

    trials = [trial for trial in case.trials if trial.outcome == "succeeded"]
    if not trials or not (tensors := bodies.watched(case.model)):
        return None
    try:
        found = in_runtime(bodies.inner_shapes, case.model, tensors, [trial.feeds for trial in trials])
    except Died:
        return None
    model = variants.traced(case.model, trials[0], case.trials)
    annotated, analysis = ours(model), analyze(model)
    for trial, shapes in zip(trials, found, strict=True):
        tally.counts["shapes compared inside bodies"] += len(shapes)
        if wrong := bodies.wrong_inside(annotated, analysis, trial.run.sizes, shapes):
            return Fault("wrong inside a body", wrong, model)
    return None


def _has_two_ranks(model):
    from onnx_light.onnx_optim.shape_inference import analyze

    ranks = {}
    for graph in analyze(model).graphs:
        for index, name in enumerate(graph.outputs if graph.path.endswith("_branch") else ()):
            if (shape := graph.shape(name)) is not None:
                ranks.setdefault((graph.path.rpartition(".")[0], index), set()).add(len(shape))
    return any(len(found) > 1 for found in ranks.values())


def _harm(in_runtime, case, seed, tally):
    good = next(iter(repeatable_trials(case)), None)
    if not good:
        return None
    for form, original, source, given in variants.forms(case, good, seed, feeds_of(case)):
        tally.counts["annotated models run beside their originals"] += 1
        harm = isolated_harm(in_runtime, original, ours(source), given)
        if harm and "Field 'shape'" in harm and _has_two_ranks(source):
            tally.counts["declared ranks dropped, since branches differ in theirs"] += 1
        elif harm:
            return _least_harm(in_runtime, original, source, given) or Fault("harm" + form, harm, source)
    return None


def _least_harm(in_runtime, original, source, feeds):
    """The fault of the first node whose own part of the model is harmed."""
    for node in original.graph.node if source is original else ():
        part = extract(original, node.output)
        given = [{value.name: feed[value.name] for value in part.graph.input} for feed in feeds]
        if node.op_type != "Constant" and (harm := isolated_harm(in_runtime, part, ours(part), given)):
            return Fault(f"harm at {_operator(node)}", harm, ours(part))
    return None


def _confirmed(in_runtime, fault, case):
    try:
        return in_runtime(really_runs, fault.part or fault.model, case.trials[fault.trial])
    except Died:
        return False
