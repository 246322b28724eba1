"""ONNX models, whose shapes the C++ engine infers."""

from __future__ import annotations

from typing import Any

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
    analysis = analyze(model, input_shapes=replaced, trust_declared=False)
    result = AxisMap(inputs)
    for name in analysis.names:
        # The engine gives a number for an input axis at which the model only runs with one size.
        shape = inputs.get(name) or analysis.shape(name)
        if shape is not None:
            result.record(name, (isinstance(dim, int) for dim in shape))
    return result


def _declared_dims(value: Any) -> _Dims | None:
    tensor_type = value.type.tensor_type
    if not tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor_type.shape.dim
    ]
