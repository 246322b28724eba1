"""`onnx-light check`: the inferred shapes against those of real runs, and then the outputs."""

from __future__ import annotations

import copy
import random
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from .. import _files, _weights
from .._analysis import Analysis
from .._core import shape_inference as core
from .._messages import nested_graphs
from ..expressions import evaluate_expression
from .outputs import Feeds, compare_outputs
from .runtime import open_session, reason
from .terminal import printable

if TYPE_CHECKING:
    from .._core import Settings

_RUNS = 3
_TRIES = 50
_LARGEST_TRIED = 4096
_MOST_SHOWN = 20
# onnxruntime returns no other element types as arrays.
_NUMPY_TYPES = range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)
_HALF_TYPES = onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16


def _draw_sizes(analysis: Analysis, generator: random.Random) -> dict[str, int] | None:
    """Gives each dim in turn the first size from a random start that breaks no requirement."""
    mentioned = [int(n) for r in analysis.requirements for n in re.findall(r"\b\d+\b", r.condition)]
    sizes: dict[str, int] = {}
    # A label such as `past + seq` comes last, and first tries what it spells.
    for name in sorted(analysis.input_dims, key=lambda name: not name.isidentifier()):
        start = generator.randint(2, 9)
        candidates = [*_spelt_size(name, sizes), *range(start, _LARGEST_TRIED), *mentioned, *range(1, start)]
        size = next((n for n in candidates if not analysis.violations({**sizes, name: n})), None)
        if size is None:
            return None
        sizes[name] = size
    return sizes


def _spelt_size(label: str, sizes: dict[str, int]) -> list[int]:
    try:
        return [max(evaluate_expression(label, sizes), 0)]
    except RuntimeError:
        return []


def _size_choices(analysis: Analysis) -> Iterator[dict[str, int]]:
    generator = random.Random(0)
    seen = []
    for _ in range(_TRIES):
        sizes = _draw_sizes(analysis, generator)
        if sizes is not None and sizes not in seen:
            seen.append(sizes)
            yield sizes


def _unannotated(original: onnx.ModelProto, analysis: Analysis) -> onnx.ModelProto:
    """A copy that takes inputs of any size, and that no annotation sways."""
    model = copy.deepcopy(original)
    for graph in model.graph, *nested_graphs(model.graph.node):
        del graph.value_info[:]
        for output in graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
    for value in model.graph.input:
        if value.name in analysis.inputs and value.type.HasField("tensor_type"):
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
    if dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).random(sizes), dtype)
    # 1 is a valid token, length and mask entry.
    return np.full(sizes, "a" if element == onnx.TensorProto.STRING else 1, dtype)


def _differences(analysis: Analysis, sizes: dict[str, int], results: dict[str, Any]) -> Iterator[str]:
    expected = analysis.evaluate(sizes)
    for name, result in results.items():
        shape, element = expected[name], analysis.dtype(name)
        ran = result.shape
        if shape is not None and (
            len(shape) != len(ran)
            or any(dim not in (None, size) for dim, size in zip(shape, ran, strict=True))
        ):
            yield f"{name}: inferred {list(analysis.shape(name) or ())} = {list(shape)}, ran as {list(ran)}"
        elif element and onnx.helper.tensor_dtype_to_np_dtype(element) != result.dtype:
            yield f"{name}: inferred {onnx.TensorProto.DataType.Name(element).lower()}, ran as {result.dtype}"


def _compare_shapes(
    original: onnx.ModelProto, folder: str, analysis: Analysis
) -> tuple[dict[str, Feeds], bool]:
    """Prints a line for each run. Returns those that succeed, by label, and whether a value differs."""
    names = [row.name for row in analysis.values if row.op_type and analysis.dtype(row.name) in _NUMPY_TYPES]
    if not names:
        raise ValueError("no tensor was inferred, so there is nothing to check")
    model = _unannotated(original, analysis)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    runtime = open_session(model, folder, optimized=False)
    runs = {}
    failed = differing = 0
    for sizes in _size_choices(analysis):
        label = printable(", ".join(f"{name}={size}" for name, size in sizes.items()) or "fixed sizes")
        shapes = analysis.evaluate(sizes)
        feeds = {name: _feed(analysis, name, shapes[name]) for name in analysis.inputs}
        try:
            results = dict(zip(names, runtime.run(names, feeds), strict=True))
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            print(f"{label}: onnxruntime refuses: {reason(error)}")
            failed += 1
        else:
            differences = list(_differences(analysis, sizes, results))
            print(f"{label}: {len(differences)} of {len(names)} values differ")
            for line in differences[:_MOST_SHOWN]:
                print(" ", printable(line))
            runs[label] = feeds
            differing += len(differences)
        if _RUNS in (len(runs), failed):
            break
    if not runs:
        cause = "no run succeeded" if failed else "found no sizes that meet the requirements"
        raise RuntimeError(f"{cause}; choose sizes with --dim")
    return runs, differing > 0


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
