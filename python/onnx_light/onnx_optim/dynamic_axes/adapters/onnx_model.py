"""ONNX models, whose shapes the C++ engine infers."""

from __future__ import annotations

from typing import Any

from ... import _messages
from ...shape_inference import analyze
from ..axis_map import AxisMap
from ..request import DynamicAxes, resolve

_Dims = list[int | str | None]


def axis_map(model: Any, request: DynamicAxes) -> AxisMap:
    inputs = {value.name: _declared_dims(value) for value in model.graph.input}
    ranks = {name: None if dims is None else len(dims) for name, dims in inputs.items()}
    replaced: dict[str, _Dims] = {}
    for name, labels in resolve(request, ranks).items():
        dims = replaced[name] = inputs[name] or []
        for axis, label in labels.items():
            if not isinstance(dims[axis], str):
                # Axes with one label are equal, unless their declared sizes show that they are not.
                dims[axis] = f"{label}@{dims[axis]}"
    analysis = analyze(_without_annotations(model), input_shapes=replaced)
    result = AxisMap(inputs)
    for name in analysis.names:
        # The engine gives a number for an input axis at which the model only runs with one size.
        shape = inputs.get(name) or analysis.shape(name)
        if shape is not None:
            result.record(name, (isinstance(dim, int) for dim in shape))
    return result


def _without_annotations(model: Any) -> Any:
    """A weightless copy. The engine falls back on declared shapes, which may be left over from tracing."""
    bare = _messages.parse(_messages.without_weights(model))
    for value in bare.graph.output:
        value.ClearField("type")
    for body in (bare.graph, *bare.functions):
        _clear_annotations(body)
    return bare


def _clear_annotations(body: Any) -> None:
    body.ClearField("value_info")
    for node in body.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                for value in (*attribute.g.input, *attribute.g.output):
                    value.ClearField("type")
                _clear_annotations(attribute.g)


def _declared_dims(value: Any) -> _Dims | None:
    tensor_type = value.type.tensor_type
    if not tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor_type.shape.dim
    ]
