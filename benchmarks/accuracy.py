"""Accuracy and time of each engine on real models, and the chart of one against the other."""

import contextlib
import logging
import statistics
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from oracle import ENGINES, Engine, Run, RunError, Runner, judge, make_feeds
from oracle.harm import find_harm

from . import chart, models
from .timing import best_time, duration, print_header, print_row

Feed = dict[str, np.ndarray]


class Result(NamedTuple):
    verdicts: Counter[str]
    seconds: float | None  # None if the engine raised
    is_harmed: bool = False

    @property
    def exact(self) -> float:
        return 100 * self.verdicts["exact"] / self.verdicts.total()

    def __str__(self) -> str:
        if self.seconds is None:
            return "raised"
        wrong = f", {self.verdicts['wrong']} wrong" if self.verdicts["wrong"] else ""
        return f"{self.exact:.1f}%{wrong}{', harmed' * self.is_harmed}, {duration(self.seconds)}"


def _feeds(model: onnx.ModelProto) -> list[Feed]:
    def mask(sizes: models.Sizes) -> dict[str, object]:
        inputs = [value for value in model.graph.input if value.name == "attention_mask"]
        return {v.name: np.ones([sizes[d.dim_param] for d in v.type.tensor_type.shape.dim]) for v in inputs}

    return [make_feeds(model, sizes, mask) for sizes in models.SIZES]


def _runs(model: onnx.ModelProto, feeds: list[Feed]) -> list[Run]:
    """Tracing may have baked in sizes, at which the other runs fail."""
    runner, runs = Runner(model), []
    for feed in feeds:
        with contextlib.suppress(RunError):
            runs.append(runner.record(feed, runner.compute(feed)))
    return runs


def _measure(engine: Engine, model: onnx.ModelProto, feeds: list[Feed], runs: list[Run]) -> Result:
    try:
        annotated = engine(model)
    except Exception:  # the peers raise all kinds
        return Result(Counter(unknown=1), None)
    is_harmed = find_harm(model, annotated, feeds) is not None
    return Result(judge(annotated, runs).counts(), best_time(partial(engine, model)), is_harmed)


def _compare(names: Iterable[str]) -> list[chart.Point]:
    results: dict[str, dict[str, Result]] = {engine: {} for engine in ENGINES}
    print_header("model", "nodes", "runs", *ENGINES)
    for name in names:
        model = models.load(name)
        feeds = _feeds(model)
        runs = _runs(model, feeds)
        for engine in ENGINES:
            results[engine][name] = _measure(ENGINES[engine], model, feeds, runs)
        print_row(name, len(model.graph.node), len(runs), *(results[engine][name] for engine in ENGINES))

    print()
    print_header("engine", "mean exact", "values wrong", "models harmed", "raised", "time against onnx")
    points = []
    for engine, by_model in results.items():
        ratios = [
            result.seconds / reference
            for name, result in by_model.items()
            if name != "minilm" and result.seconds and (reference := results["onnx"][name].seconds)
        ]
        point = chart.Point(
            engine,
            statistics.geometric_mean(ratios),
            statistics.mean(result.exact for result in by_model.values()),
            sum(result.verdicts["wrong"] for result in by_model.values()),
        )
        harmed = sum(result.is_harmed for result in by_model.values())
        raised = sum(result.seconds is None for result in by_model.values())
        print_row(engine, f"{point.exact:.1f}%", point.wrong, harmed, raised, f"{point.time:.3g}x")
        points.append(point)
    return points


def main() -> None:
    logging.disable(logging.WARNING)
    print("The share of values whose type and dims are exact, the values that are wrong, and CPU time.")
    print("Mean time is geometric, over the models that the engine finishes, but for minilm.\n")
    path = models.CACHE / "accuracy.svg"
    chart.draw(_compare(models.MAKERS), path)
    print(f"\nThe chart is in {path}\n\nHard models:\n")
    _compare(models.HARD_MAKERS)
