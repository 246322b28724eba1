"""What one model says and another does not, however each of them encodes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import ModelProto, TensorProto, numpy_helper

_DATA_FIELDS = {"raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data"}


def _elements(tensor: TensorProto) -> bytes | None:
    """The numbers of a tensor, whichever field holds them; None if they cannot be decoded."""
    if tensor.data_location or tensor.data_type == TensorProto.STRING:
        return None
    try:
        return numpy_helper.to_array(tensor).tobytes()
    except (ValueError, TypeError, KeyError):
        return None


def _are_equal(a: Any, b: Any) -> bool:
    # As text, NaN equals itself, and the two zeros differ.
    return bool(repr(a) == repr(b) if isinstance(a, float) else a == b)


def _differences(a: Message, b: Message) -> Iterator[str]:
    if a.SerializeToString() == b.SerializeToString():
        return
    kind = a.DESCRIPTOR.name
    if len(UnknownFieldSet(a)):
        yield f"unknown fields of {kind}"
    fields = dict.fromkeys(field for message in (a, b) for field, _ in message.ListFields())
    if isinstance(a, TensorProto) and isinstance(b, TensorProto) and (elements := _elements(a)) is not None:
        fields = {field: None for field in fields if field.name not in _DATA_FIELDS}
        if elements != _elements(b):
            yield f"the exact values of tensor {a.name!r}"
    for field in fields:
        ours, theirs = getattr(a, field.name), getattr(b, field.name)
        if isinstance(ours, Message | str | bytes | int | float):
            # Elsewhere, a field that is absent means what its default does.
            presence_matters = field.containing_oneof or field.name == "shape"
            is_alike = not presence_matters or a.HasField(field.name) == b.HasField(field.name)
            ours, theirs = [ours], [theirs]
        else:
            is_alike = len(ours) == len(theirs)
        if is_alike and field.message_type:
            for pair in zip(ours, theirs, strict=True):
                yield from _differences(*pair)
        elif not (is_alike and all(map(_are_equal, ours, theirs))):
            yield f"{kind}.{field.name}"


def differences(model: ModelProto, other: ModelProto) -> list[str]:
    """Names each kind of field once, and each tensor whose values differ."""
    return list(dict.fromkeys(_differences(model, other)))
