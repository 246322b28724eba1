"""One node or one function, inferred apart from any model."""

from __future__ import annotations

from collections.abc import Sequence

import onnx
from onnx import (
    AttributeProto,
    FunctionProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
)
from onnx.shape_inference import infer_node_outputs as _apply_schema

from ._core import fragments as core
from ._messages import is_large


def infer_node_outputs(
    schema: onnx.defs.OpSchema,
    node: NodeProto,
    input_types: dict[str, TypeProto],
    input_data: dict[str, TensorProto] | None = None,
    input_sparse_data: dict[str, SparseTensorProto] | None = None,
    opset_imports: list[OperatorSetIdProto] | None = None,
    ir_version: int = onnx.IR_VERSION,
) -> dict[str, TypeProto]:
    """Returns the type of each output. A dim that is no formula of the inputs' dims has no name.

    Raises ValidationError if the node breaks its schema, and InferenceError if it cannot run on
    these shapes. The node's subgraphs see all of `input_types`.
    """
    types = {name: value.SerializeToString() for name, value in input_types.items()}
    tensors = {}
    for name in node.input[:]:  # a slice is faster to go through
        if name and name not in types:
            raise KeyError(name)
        if input_data and name in input_data and not is_large(input_data[name]):
            tensors[name] = input_data[name].SerializeToString()
    imports = {opset.domain: opset.version for opset in opset_imports} if opset_imports else {}
    outputs = core.infer_node(
        node.SerializeToString(), types, tensors, schema.domain, schema.since_version, imports
    )
    if outputs is None:  # the caller's own schema, which brings its own function
        return _apply_schema(
            schema, node, input_types, input_data, input_sparse_data, opset_imports, ir_version
        )
    return dict(zip(node.output[:], map(TypeProto.FromString, outputs), strict=False))


def infer_function_output_types(
    function: FunctionProto, input_types: Sequence[TypeProto], attributes: Sequence[AttributeProto]
) -> list[TypeProto]:
    """Returns the type of each output, or raises InferenceError. An empty type is an omitted input."""
    outputs = core.infer_function(
        function.SerializeToString(),
        [value.SerializeToString() for value in input_types],
        [attribute.SerializeToString() for attribute in attributes],
    )
    return [TypeProto.FromString(output) for output in outputs]
