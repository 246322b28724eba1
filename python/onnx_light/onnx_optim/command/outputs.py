"""The second half of `onnx-light check`: the annotated model's outputs against the original's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx

from .._messages import nested_graphs
from .runtime import open_session, reason
from .terminal import printable

Feeds = dict[str, Any]
# A run's outputs by name, or why there are none.
_Outcome = dict[str, Any] | Exception

_RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}
# Of an output's largest number. Annotations enable fusions, which round differently.
_ROUNDING = 1e-3
_HALF_ROUNDING = 2e-2
# Of what optimizing changes in the original, which is much more in a quantized model.
_NOISE_FACTOR = 4


def _fix_seeds(model: onnx.ModelProto) -> None:
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    nodes += [node for graph in nested_graphs(nodes) for node in graph.node]
    for seed, node in enumerate(nodes):
        if node.domain not in ("", "ai.onnx") or any(given.name == "seed" for given in node.attribute):
            continue
        if node.op_type in _RANDOM:
            node.attribute.append(onnx.helper.make_attribute("seed", float(seed)))
        elif node.op_type == "Dropout" and len(node.input) > 2:  # only its training mode is random
            node.attribute.append(onnx.helper.make_attribute("seed", seed))


def _outcomes(
    model: onnx.ModelProto, folder: str, runs: Mapping[str, Feeds], optimized: bool
) -> Iterator[_Outcome]:
    try:
        session = open_session(model, folder, optimized=optimized)
    except Exception as error:  # onnxruntime's exceptions share no narrower base
        yield from (RuntimeError(f"does not load: {reason(error)}") for _ in runs)
        return
    names = [output.name for output in session.get_outputs()]
    for feeds in runs.values():
        try:
            yield dict(zip(names, session.run(names, feeds), strict=True))
        except Exception as error:
            yield RuntimeError(f"does not run: {reason(error)}")


def _distance(a: Any, b: Any) -> float:
    """The largest difference as a share of the largest number; infinite for any other than of floats."""
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        a, b = np.array(list(a.values())), np.array([b[key] for key in a])
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return max(map(_distance, a, b), default=0)
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return 0 if a is b else np.inf
    if (a.shape, a.dtype) != (b.shape, b.dtype):
        return np.inf
    if a.dtype.kind != "f":
        return 0 if np.array_equal(a, b) else np.inf
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return np.inf
    pair = np.array([a[finite], b[finite]], np.float64)
    return float(np.abs(pair[0] - pair[1]).max(initial=0) / (np.abs(pair).max(initial=0) or 1))


def _findings(
    expected: dict[str, Any], otherwise: _Outcome, actual: _Outcome, rounding: float
) -> Iterator[str]:
    """`otherwise` is what the original gives at the other level of optimization."""
    if isinstance(actual, Exception):
        yield f"the annotated model {actual}"
        return
    for name, value in expected.items():
        other = value if isinstance(otherwise, Exception) else otherwise[name]
        noise = _NOISE_FACTOR * _distance(value, other)
        distance = min(_distance(value, actual[name]), _distance(other, actual[name]))
        if distance > max(rounding, noise if noise < 1 else 0):
            yield f"{name}: is not the original's"


def compare_outputs(
    original: onnx.ModelProto,
    annotated: onnx.ModelProto,
    folder: str,
    runs: Mapping[str, Feeds],
    *,
    has_halves: bool,
) -> bool:
    """Prints a line for each level of optimization, and returns whether annotating did harm."""
    _fix_seeds(original)
    _fix_seeds(annotated)
    rounding = _HALF_ROUNDING if has_halves else _ROUNDING
    expected = {optimized: list(_outcomes(original, folder, runs, optimized)) for optimized in (False, True)}
    is_harmed = False
    for optimized, outcomes in expected.items():
        level = f"optimizations {'on' if optimized else 'off'}"
        if all(isinstance(outcome, Exception) for outcome in outcomes):
            print(f"{level}: the original {outcomes[0]}")
            continue
        findings: dict[str, str] = {}
        actual = _outcomes(annotated, folder, runs, optimized)
        for label, theirs, otherwise, ours in zip(
            runs, outcomes, expected[not optimized], actual, strict=True
        ):
            for finding in (
                () if isinstance(theirs, Exception) else _findings(theirs, otherwise, ours, rounding)
            ):
                findings.setdefault(finding, label)
        print(f"{level}: the annotated model {'differs from' if findings else 'agrees with'} the original")
        for finding, label in findings.items():
            print(f"  {label}: {printable(finding)}")
        is_harmed |= bool(findings)
    return is_harmed
