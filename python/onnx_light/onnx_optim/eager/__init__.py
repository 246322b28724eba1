"""Builds ONNX graphs in Python, inferring types, shapes and constant values as each operator is called."""

from onnx.shape_inference import InferenceError

from . import opsets
from ._backends import set_value_backend
from ._build import build
from ._inline import inline
from ._opsets import Opset, opset, override
from ._types import Map, Optional, Sequence, Tensor, Type
from ._var import InferenceWarning, Var, argument, initializer

__all__ = [
    "InferenceError",
    "InferenceWarning",
    "Map",
    "Opset",
    "Optional",
    "Sequence",
    "Tensor",
    "Type",
    "Var",
    "argument",
    "build",
    "initializer",
    "inline",
    "opset",
    "opsets",
    "override",
    "set_value_backend",
]
