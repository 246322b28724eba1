"""Runs a model of one node, in onnx's reference implementation or in onnxruntime."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias

import numpy as np
from onnx import ModelProto

Backend: TypeAlias = Callable[[ModelProto, Mapping[str, Any]], list[Any]]
BackendName: TypeAlias = Literal["reference", "onnxruntime", "none"]


def _reference(model: ModelProto, feeds: Mapping[str, Any]) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        return list(ReferenceEvaluator(model).run(None, dict(feeds)))


def _onnxruntime(model: ModelProto, feeds: Mapping[str, Any]) -> list[Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return list(session.run(None, feeds))


_BACKENDS: dict[BackendName, tuple[Backend, ...]] = {
    "reference": (_reference, _onnxruntime),
    "onnxruntime": (_onnxruntime,),
    "none": (),
}
_chosen: BackendName = "reference"


def set_value_backend(name: BackendName) -> BackendName:
    """Chooses, for all threads, what computes the values that the engine does not follow.

    "reference" is `onnx.reference`, with onnxruntime for the operators that it lacks. The others are
    "onnxruntime" and "none". Returns the previous choice.
    """
    global _chosen
    if name not in _BACKENDS:
        raise ValueError(f"there is no backend {name!r}; there are {', '.join(map(repr, _BACKENDS))}")
    previous, _chosen = _chosen, name
    return previous


def installed_backend() -> Backend:
    """onnxruntime if it is there, whatever has been chosen."""
    return _onnxruntime if find_spec("onnxruntime") else _reference


def chosen_backends(for_optionals: bool) -> list[Backend]:
    """Each stands in for those before it. The reference does not tell an optional from a sequence."""
    return [backend for backend in _BACKENDS[_chosen] if not (for_optionals and backend is _reference)]
