"""Variables as a model."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Mapping

from onnx import ModelProto, helper

from ..shape_inference import infer_shapes
from . import _engine
from ._fragments import new_model
from ._graph import key
from ._protos import GraphWriter, Names, newest_versions, nodes_for
from ._types import to_proto
from ._var import InferenceWarning, Var


def build(
    inputs: Mapping[str, Var], outputs: Mapping[str, Var], *, drop_unused_inputs: bool = False
) -> ModelProto:
    """The annotated model that computes the outputs from the inputs, which are arguments.

    Raises KeyError if an argument is needed that is not among them.
    """
    _check_interface(inputs, outputs)
    nodes = nodes_for(outputs.values())
    if drop_unused_inputs:
        used = {o._node for o in itertools.chain(outputs.values(), *(node.operands() for node in nodes)) if o}
        inputs = {name: var for name, var in inputs.items() if var._node in used}
    _warn_of_unknown_ranks({**inputs, **outputs})
    versions = newest_versions(nodes)
    model = new_model(versions)
    names: Names = {}
    for name, var in inputs.items():
        if (first := names.setdefault(key(var), name)) != name:
            raise ValueError(f"inputs {first!r} and {name!r} are the same argument")
        model.graph.input.append(helper.make_value_info(name, to_proto(var.unwrap_type())))
        if var._node.default:
            model.graph.initializer.append(var._node.default)
            model.graph.initializer[-1].name = name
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
    for name, var in inputs.items():
        if var._node.operator:
            raise TypeError(f"input {name!r} is no argument: it comes from {var._node.operator}")


def _warn_of_unknown_ranks(interface: Mapping[str, Var]) -> None:
    for name, var in interface.items():
        if _engine.knowledge(var) == _engine.NO_RANK:
            message = f"the rank of {name!r} is unknown, so onnx.checker will refuse the model"
            warnings.warn(message, InferenceWarning, stacklevel=3)
