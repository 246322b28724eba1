"""Accuracy and time of each engine on real models, and the chart of one against the other."""

import logging
import statistics
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from oracle import ENGINES, Engine, Run, Runner, judge

from . import chart, models
from .timing import best_time, duration, print_header, print_row


class Result(NamedTuple):
    verdicts: Counter[str]
    seconds: float | None  # None if the engine raised

    @property
    def exact(self) -> float:
        return 100 * self.verdicts["exact"] / self.verdicts.total()

    def __str__(self) -> str:
        if self.seconds is None:
            return "raised"
        wrong = f", {self.verdicts['wrong']} wrong" if self.verdicts["wrong"] else ""
        return f"{self.exact:.1f}%{wrong}, {duration(self.seconds)}"


def _runs(model: onnx.ModelProto) -> list[Run]:
    def mask(sizes: models.Sizes) -> dict[str, object]:
        inputs = [value for value in model.graph.input if value.name == "attention_mask"]
        return {v.name: np.ones([sizes[d.dim_param] for d in v.type.tensor_type.shape.dim]) for v in inputs}

    runner = Runner(model)
    return [runner.run(sizes, mask) for sizes in models.SIZES]


def _measure(engine: Engine, model: onnx.ModelProto, runs: list[Run]) -> Result:
    try:
        annotated = engine(model)
    except Exception:  # the peers raise all kinds
        return Result(Counter(unknown=1), None)
    return Result(judge(annotated, runs).counts(), best_time(partial(engine, model)))


def main() -> None:
    logging.disable(logging.WARNING)
    loaded = {name: models.load(name) for name in models.MAKERS}
    results: dict[str, dict[str, Result]] = {engine: {} for engine in ENGINES}
    print("The share of values whose type and dims are exact, the values that are wrong, and CPU time.\n")
    print_header("model", "nodes", *ENGINES)
    for name, model in loaded.items():
        runs = _runs(model)
        for engine in ENGINES:
            results[engine][name] = _measure(ENGINES[engine], model, runs)
        print_row(name, len(model.graph.node), *(results[engine][name] for engine in ENGINES))

    print("\nTime is a geometric mean over the models that the engine finishes, but for minilm.\n")
    print_header("engine", "mean exact", "values wrong", "raised", "time against onnx")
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
        raised = sum(result.seconds is None for result in by_model.values())
        print_row(engine, f"{point.exact:.1f}%", point.wrong, raised, f"{point.time:.3g}x")
        points.append(point)
    path = models.CACHE / "accuracy.svg"
    chart.draw(points, path)
    print(f"\nThe chart is in {path}")
