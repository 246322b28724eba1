"""Variables as a model."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

from onnx import ModelProto, helper

from ..shape_inference import infer_shapes
from ._graph import key
from ._protos import GraphWriter, Names, new_model, newest_versions, nodes_for
from ._types import Tensor, to_proto
from ._var import InferenceWarning, Var


def build(inputs: Mapping[str, Var], outputs: Mapping[str, Var]) -> ModelProto:
    """The annotated model that computes the outputs from the inputs, which are arguments."""
    _check_interface(inputs, outputs)
    nodes = nodes_for(outputs.values())
    versions = newest_versions(nodes)
    model = new_model(versions)
    names: Names = {}
    for name, var in inputs.items():
        if (first := names.setdefault(key(var), name)) != name:
            raise ValueError(f"inputs {first!r} and {name!r} are the same argument")
        model.graph.input.append(helper.make_value_info(name, to_proto(var.unwrap_type())))
    GraphWriter(versions, [*inputs, *outputs]).write_graph(model.graph, outputs, nodes, names)
    # What the model declares was inferred here, in part from values that only a backend computes.
    return infer_shapes(model, trust_declared=True)


def _check_interface(inputs: Mapping[str, Var], outputs: Mapping[str, Var]) -> None:
    if not outputs:
        raise ValueError("a model needs an output")
    for name, var in [*inputs.items(), *outputs.items()]:
        if not isinstance(name, str) or not isinstance(var, Var):
            raise TypeError(f"expected a name and a Var, not {name!r} and {type(var).__name__}")
        if not name:
            raise ValueError("a name cannot be empty")
        if inputs.get(name, var) is not var:
            raise ValueError(f"{name!r} names both an input and a different output")
        type_ = var.type
        if type_ is None or (isinstance(type_, Tensor) and type_.shape is None):
            message = f"the rank of {name!r} is unknown, so onnx.checker will refuse the model"
            warnings.warn(message, InferenceWarning, stacklevel=3)
    for name, var in inputs.items():
        if var._node.operator:
            raise ValueError(f"input {name!r} is no argument: it comes from {var._node.operator}")
