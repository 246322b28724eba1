"""Gives every value of an ONNX model a type, and dims that are formulas of the input dims."""

from __future__ import annotations

import os

from onnx import ModelProto
from onnx.checker import ValidationError
from onnx.shape_inference import GraphInferencer, InferenceContext, InferenceError

from . import _files, _messages
from ._analysis import Analysis, GraphAnalysis, analyze
from ._context import OptimTensor, ShapesContext, TensorType
from ._core import Dim, Settings
from ._core import shape_inference as _core
from ._cost import Cost, NodeCost
from ._fragments import infer_function_output_types, infer_node_outputs
from ._rules import RuleContext, RuleInput, register_rule, unregister_rule

__all__ = [
    "Analysis",
    "Cost",
    "Dim",
    "GraphAnalysis",
    "GraphInferencer",
    "InferenceContext",
    "InferenceError",
    "InvalidModelFile",
    "NodeCost",
    "OptimTensor",
    "RuleContext",
    "RuleInput",
    "ShapesContext",
    "TensorType",
    "analyze",
    "infer_function_output_types",
    "infer_node_outputs",
    "infer_shapes",
    "infer_shapes_model",
    "infer_shapes_path",
    "register_rule",
    "unregister_rule",
]


class InvalidModelFile(ValidationError, ValueError):
    """The path leads to no model that can be read."""


def _settings(
    check_type: bool, strict: bool, trust_declared: bool | None, trust_defaults: bool | None
) -> Settings | None:
    """None stands for the defaults, since making them takes a tenth of a small model's time."""
    if check_type is False and strict is False and trust_declared is None and trust_defaults is None:
        return None
    return Settings(
        check_type=check_type, strict=strict, trust_declared=trust_declared, trust_defaults=trust_defaults
    )


def infer_shapes(
    model: ModelProto | bytes,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> ModelProto:
    """Returns an annotated copy of the model.

    `check_type` raises on a broken type constraint, and `strict_mode` on any bad node or provably
    false annotation. Tensor contents are followed whatever `data_prop` says.

    `trust_declared` says whether shapes that the model declares fill in what is not derived; by
    default only those do that nothing else can speak for. `trust_defaults` says whether the value
    of an initializer that is also an input is used; by default it is only before IR 4.
    """
    settings = _settings(check_type, strict_mode, trust_declared, trust_defaults)
    if isinstance(model, ModelProto):
        return _messages.annotated(model, settings)
    if isinstance(model, bytes):
        return _messages.parse(_core.infer_bytes(model, settings))
    advice = (
        " For Model paths (str or os.PathLike), use infer_shapes_path()."
        if isinstance(model, str | os.PathLike)
        else ""
    )
    raise TypeError(f"infer_shapes takes a ModelProto or bytes, not {type(model).__name__}.{advice}")


def infer_shapes_model(
    model: ModelProto,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> None:
    """Like `infer_shapes`, but annotates in place, so the weights are not even copied."""
    if not isinstance(model, ModelProto):
        raise TypeError(f"infer_shapes_model takes a ModelProto, not {type(model).__name__}")
    _messages.annotate(
        model, _settings(check_type, strict_mode, trust_declared, trust_defaults) or Settings()
    )


def infer_shapes_path(
    model_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str] = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    trust_declared: bool | None = None,
    trust_defaults: bool | None = None,
) -> None:
    """Like `infer_shapes`, from file to file; in place without an `output_path`.

    Raises PermissionError for an output that is a symbolic link, is read-only or holds the model's
    external data, and ValueError for a text format that would lose something.
    """
    settings = _settings(check_type, strict_mode, trust_declared, trust_defaults)
    source, target = os.fspath(model_path), os.fspath(output_path)
    if not isinstance(source, str) or not isinstance(target, str):
        raise TypeError("infer_shapes_path takes paths as str or PathLike, not as bytes")
    try:
        _files.infer_file(source, target or source, settings or Settings())
    except _files.LossyFormat:
        raise
    except ValueError as error:
        raise InvalidModelFile(f"{source}: {error}") from error
    except OSError as error:
        if os.path.isfile(source) and os.access(source, os.R_OK):
            raise
        raise InvalidModelFile(f"{source}: {error.strerror}") from error
