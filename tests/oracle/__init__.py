"""Judges inferred types and shapes by what onnxruntime really computes.

    assert_exact("(float[N,3] x) => (y) { y = Transpose(x) }")
    assert_exact(text, sizes=[{"N": 0}, {"N": 5, "axis": [1]}], opset=13)
    assert_sound("(float[N] x) => (y) { y = NonZero(x) }")

An entry of `sizes` gives symbols their sizes and, by their names, inputs their values.
"""

from .asserts import assert_exact, assert_sound, parse
from .engines import ENGINES, Engine, ours
from .formulas import evaluate
from .judge import Judgement, judge, written_shapes
from .runtime import Run, RunError, Runner, Tensor, make_feeds, strip_annotations

__all__ = [
    "ENGINES",
    "Engine",
    "Judgement",
    "Run",
    "RunError",
    "Runner",
    "Tensor",
    "assert_exact",
    "assert_sound",
    "evaluate",
    "judge",
    "make_feeds",
    "ours",
    "parse",
    "strip_annotations",
    "written_shapes",
]
