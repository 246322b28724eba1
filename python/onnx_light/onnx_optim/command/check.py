"""`onnx-light check`: the inferred shapes against those of real runs, and then the outputs."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from .. import _files, _weights
from .._analysis import Analysis, GraphAnalysis
from .._core import shape_inference as core
from .._messages import nested_graphs
from .outputs import Feeds, compare_outputs
from .runtime import open_session, reason
from .terminal import printable
from .tracing import Trace

if TYPE_CHECKING:
    from .._core import Settings

_Shapes = dict[str, tuple[int | None, ...] | None]
_RUNS = 3
_MOST_SHOWN = 20
# onnxruntime returns no other element types as arrays.
_NUMPY_TYPES = range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)
_HALF_TYPES = onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16


def _unannotated(original: onnx.ModelProto, analysis: Analysis) -> onnx.ModelProto:
    """A copy that takes inputs of any size, and that no annotation sways."""
    model = copy.deepcopy(original)
    for graph in model.graph, *nested_graphs(model.graph.node):
        del graph.value_info[:]
        for output in graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
    inputs = set(analysis.inputs)
    for value in model.graph.input:
        if value.name in inputs and value.type.HasField("tensor_type"):
            rank = len(analysis.shape(value.name) or ())
            value.CopyFrom(
                onnx.helper.make_tensor_value_info(
                    value.name, value.type.tensor_type.elem_type, [None] * rank
                )
            )
    return model


def _feed(analysis: Analysis, name: str, shape: tuple[int | None, ...] | None) -> np.typing.NDArray[Any]:
    element = analysis.dtype(name)
    if element is None or shape is None:
        raise ValueError(f"input '{name}' is no tensor of known rank; give its shape with --input")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
    sizes = [size or 0 for size in shape]
    if (given := analysis.contents(name)) is not None:
        return np.array(given, dtype).reshape(sizes)
    if dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).random(sizes), dtype)
    # 1 is a valid token, length and mask entry.
    return np.full(sizes, "a" if element == onnx.TensorProto.STRING else 1, dtype)


def _differences(graph: GraphAnalysis, shapes: _Shapes, name: str, ran: tuple[int, ...]) -> Iterator[str]:
    shape = shapes[name]
    if shape is not None and (
        len(shape) != len(ran) or any(a not in (None, b) for a, b in zip(shape, ran, strict=True))
    ):
        inferred = f"{list(graph.shape(name) or ())} = {list(shape)}"
        yield f"{graph.path} {name}: inferred {inferred}, ran as {list(ran)}".lstrip()


class _Watch:
    """The model in onnxruntime, giving every tensor of its main graph and the shapes of all others."""

    def __init__(self, original: onnx.ModelProto, folder: str, analysis: Analysis) -> None:
        self._analysis = analysis
        self._graphs = {graph.path: graph for graph in analysis.graphs}
        self._names = [
            row.name for row in analysis.values if row.op_type and analysis.dtype(row.name) in _NUMPY_TYPES
        ]
        inner = {
            path: [row.name for row in graph.values if row.op_type and graph.dtype(row.name)]
            for path, graph in self._graphs.items()
        }
        if not self._names and not any(inner.values()):
            raise ValueError("no tensor was inferred, so there is nothing to check")
        model = _unannotated(original, analysis)
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._names)
        self._trace = Trace(model, inner) if inner else None
        self._session = open_session(model, folder, optimized=False)

    def run(self, feeds: Feeds) -> list[Any]:
        return list(self._session.run(None, feeds))

    def compare(self, sizes: dict[str, int], results: list[Any]) -> tuple[int, list[str]]:
        """Returns how many values were seen, and a line for each that differs."""
        analysis, lines = self._analysis, []
        shapes = analysis.evaluate(sizes)
        for name, result in zip(self._names, results, strict=False):
            element = analysis.dtype(name) or 0
            if onnx.helper.tensor_dtype_to_np_dtype(element) != result.dtype:
                lines.append(f"{name}: inferred {analysis.value(name).type}, ran as {result.dtype}")
            else:
                lines += _differences(analysis, shapes, name, result.shape)
        seen: dict[tuple[str, str], list[str]] = {}
        evaluated = functools.cache(lambda path: self._graphs[path].evaluate(sizes))
        for path, name, ran in self._trace.read(results[-1]) if self._trace else ():
            if not seen.get((path, name)):
                seen[path, name] = list(_differences(self._graphs[path], evaluated(path), name, ran))
        return len(self._names) + len(seen), lines + [line for own in seen.values() for line in own]


def _compare_shapes(
    original: onnx.ModelProto, folder: str, analysis: Analysis
) -> tuple[dict[str, Feeds], bool]:
    """Prints a line for each run. Returns those that succeed, by label, and whether a value differs."""
    watch = _Watch(original, folder, analysis)
    runs: dict[str, Feeds] = {}
    tried = []
    differs = False
    # A model may need two dims to be equal without our knowing.
    for are_equal in False, True:
        for sizes in [] if runs else analysis._native.test_sizes(_RUNS, are_equal):
            if sizes in tried:
                continue
            tried.append(sizes)
            label = printable(", ".join(f"{name}={size}" for name, size in sizes.items()) or "fixed sizes")
            shapes = analysis.evaluate(sizes)
            feeds = {name: _feed(analysis, name, shapes[name]) for name in analysis.inputs}
            try:
                results = watch.run(feeds)
            except Exception as error:  # onnxruntime's exceptions share no narrower base
                print(f"{label}: onnxruntime refuses: {reason(error)}")
                continue
            count, differences = watch.compare(sizes, results)
            print(f"{label}: {len(differences)} of {count} values differ")
            for line in differences[:_MOST_SHOWN]:
                print(" ", printable(line))
            runs[label] = feeds
            differs |= bool(differences)
    if not runs:
        cause = "no run succeeded" if tried else "found no sizes that meet the requirements"
        raise RuntimeError(f"{cause}; choose sizes with --dim")
    return runs, differs


def check(path: str, analysis: Analysis, settings: Settings) -> int:
    """Returns 1 if a shape or an output differs, and raises if no run succeeds."""
    content = _files.read_model(path)
    original, folder = _weights.located(path, content)
    runs, is_wrong = _compare_shapes(original, folder, analysis)
    if settings.changes_inputs:  # as it stands, it may refuse these sizes
        original = _unannotated(original, analysis)
    annotated, _ = _weights.located(path, core.infer_bytes(content, settings.replace(model_path=path)))
    has_halves = any(analysis.dtype(name) in _HALF_TYPES for name in analysis.names)
    return int(compare_outputs(original, annotated, folder, runs, has_halves=has_halves) or is_wrong)
