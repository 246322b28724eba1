"""Holds an engine to the promise on one seed after another."""

import multiprocessing
import signal
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

import onnx
from oracle import ENGINES, Tensor, judge

from .builder import defined_names
from .cases import all_nodes, extract, generate, really_runs
from .optimized import harm_when_optimized

SECONDS_PER_CALL = 10


class Died(Exception):
    """The process crashed or hung."""


def _with_alarm(function, arguments):
    signal.alarm(SECONDS_PER_CALL)
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


class Isolated:
    """Calls functions in another process, since some kernels crash on empty tensors."""

    def __init__(self):
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["onnx", "onnxruntime"])
        self.pool = ProcessPoolExecutor(1, self.context)

    def __call__(self, function, *arguments):
        try:
            return self.pool.submit(_with_alarm, function, arguments).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1, self.context)
            raise Died from None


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
        shapes = analysis.evaluate(sizes)
        for name, value in trial.run.values.items():
            shape = shapes.get(name)
            if shape is None or not isinstance(value, Tensor):
                continue
            tally.counts["shapes evaluated"] += 1
            if len(shape) != len(value.shape) or any(
                a not in (None, b) for a, b in zip(shape, value.shape, strict=True)
            ):
                message = f"{name} evaluates to {shape}, ran as {value.shape} with {sizes}"
                return Fault(f"wrong evaluation of {producers[name]}", message, case.model, index)
    return None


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
    if good is not None and (error := _refusal(infer, model, **strictly)):
        operator, part = _shrunk(model, lambda part: _refusal(infer, part, **strictly))
        return Fault(
            f"strict mode refuses {operator}", f"{error}; ran with {case.trials[good].run.sizes}", part, good
        )
    return _check_analysis(case, tally)


def _check(case, engine, annotations_only):
    tally = Tally()
    try:
        return _first_fault(case, engine, annotations_only, tally), tally
    except Exception:
        return Fault("raised in a later check", traceback.format_exc(), case.model), tally


def run_seeds(seeds, engine="onnx-light", annotations_only=False):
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
        try:
            fault, tally = in_engine(_check, case, engine, annotations_only or engine != "onnx-light")
        except Died:
            fault, tally = Fault("crash", "the engine crashed or hung", case.model), Tally()
        if fault and fault.trial is not None and not _confirmed(in_runtime, fault, case):
            total.counts["graphs that onnxruntime runs only node by node"] += 1
            continue
        fault = fault or _optimized_fault(in_runtime, case, engine)
        total.counts += tally.counts
        total.operators += tally.operators
        if fault:
            fault.seed = seed
            total.faults.append(fault)
    in_runtime.pool.shutdown()
    in_engine.pool.shutdown()
    return total


def _optimized_fault(in_runtime, case, engine):
    try:
        harm = in_runtime(harm_when_optimized, case, engine)
    except Died:
        return None
    return harm and Fault("harm once onnxruntime optimizes", harm, case.model)


def _confirmed(in_runtime, fault, case):
    try:
        return in_runtime(really_runs, fault.part or fault.model, case.trials[fault.trial])
    except Died:
        return False
