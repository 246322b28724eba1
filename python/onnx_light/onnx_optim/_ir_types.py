"""Writes inferred types and shapes to the values of an onnx_ir.Model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import onnx_ir as ir
from onnx import TypeProto
from onnx_ir import serde

from ._core import Settings
from ._core import shape_inference as core
from ._ir_encoding import Encoded

_DATA_TYPES = {int(dtype): dtype for dtype in ir.DataType}


def has_map(message: TypeProto) -> bool:
    """onnx-ir has no type for maps."""
    kind = message.WhichOneof("value")
    return (
        has_map(getattr(message, kind).elem_type)
        if kind in ("sequence_type", "optional_type")
        else kind == "map_type"
    )


def _decode(given: core.IrType) -> tuple[Callable[[], ir.TypeProtocol | None], ir.Shape | None]:
    """Values can share a frozen shape, but no type: setting a value's dtype edits its type."""
    if isinstance(given, tuple):
        dtype, dims = given
        return partial(ir.TensorType, _DATA_TYPES[dtype]), None if dims is None else ir.Shape(
            dims, frozen=True
        )
    message = TypeProto.FromString(given)
    if has_map(message):
        message.Clear()
    return partial(serde.deserialize_type_proto_for_type, message), serde.deserialize_type_proto_for_shape(
        message
    )


def set_type(value: ir.Value, type_: ir.TypeProtocol | None, shape: ir.Shape | None, old: ir.Value) -> None:
    """With the denotations that `old` has."""
    if type_ is not None and old.type is not None:
        type_.denotation = old.type.denotation
    if shape is not None and old.shape is not None and len(shape) == len(old.shape):
        denotations = list(map(old.shape.get_denotation, range(len(shape))))
        if any(denotations):
            shape = ir.Shape(shape, denotations, frozen=True)
    value.type, value.shape = type_, shape


def annotate(model: ir.Model, settings: Settings) -> bool:
    """Returns whether anything changed. An error leaves the model as it was."""
    encoded = Encoded(model)
    inputs = set(model.graph.inputs)  # one that is also an output stays as it is declared
    modified = False
    for given, values in core.infer_ir_types(encoded.content, encoded.graphs, encoded.locating(settings)):
        make_type, shape = _decode(given)
        for value in values:
            type_ = make_type()
            if value.type is None and value.shape is None:
                value.type, value.shape = type_, shape
                modified |= type_ is not None
            elif value not in inputs and (value.type != type_ or value.shape != shape):
                set_type(value, type_, shape, value)
                modified = True
    return modified
