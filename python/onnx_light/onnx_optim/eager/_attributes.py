"""Python values as attributes. Each is a NodeProto with that one attribute, so joining bytes lists them."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto, numpy_helper
from onnx.defs import OpSchema

from ._types import element_type, to_proto

Encoder: TypeAlias = Callable[[Any], bytes]

_LONGEST_REMEMBERED = 16


def _integer(value: Any) -> int:
    return element_type(value) if isinstance(value, type | np.dtype) else operator.index(value)


def _real(value: Any) -> float:
    if not isinstance(value, float | int | numbers.Real):
        raise TypeError(f"{value!r} is no number")
    return float(value)


def _text(value: Any) -> bytes:
    if not isinstance(value, str | bytes):
        raise TypeError(f"{value!r} is no string")
    return value.encode() if isinstance(value, str) else bytes(value)


def _tensor(value: Any) -> TensorProto:
    return value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))


def _type(value: Any) -> TypeProto:
    return value if isinstance(value, TypeProto) else to_proto(value)


def _list_of(convert: Callable[[Any], object]) -> Callable[[Any], object]:
    def convert_all(values: Any) -> object:
        if isinstance(values, str | bytes):
            raise TypeError(f"{values!r} is no list")
        return list(map(convert, values))

    return convert_all


# For each kind of attribute: its field, how a value is converted, and the annotation in signatures.
_KINDS: dict[int, tuple[str, Callable[[Any], object], str]] = {
    AttributeProto.INT: ("i", _integer, "int"),
    AttributeProto.FLOAT: ("f", _real, "float"),
    AttributeProto.STRING: ("s", _text, "str"),
    AttributeProto.INTS: ("ints", _list_of(operator.index), "Iterable[int]"),
    AttributeProto.FLOATS: ("floats", _list_of(_real), "Iterable[float]"),
    AttributeProto.STRINGS: ("strings", _list_of(_text), "Iterable[str]"),
    AttributeProto.TENSOR: ("t", _tensor, "ArrayLike"),
    AttributeProto.SPARSE_TENSOR: ("sparse_tensor", lambda value: value, "SparseTensorProto"),
    AttributeProto.TYPE_PROTO: ("tp", _type, "Type"),
    AttributeProto.GRAPH: ("g", lambda value: value, "Callable[..., Iterable[Var]]"),
}


def kind_of(attribute: OpSchema.Attribute) -> int:
    return int(attribute.type)  # type: ignore[call-overload, no-any-return]


def annotation(attribute: OpSchema.Attribute) -> str:
    return _KINDS[kind_of(attribute)][2]


@functools.cache
def encoder(name: str, kind: int) -> Encoder:
    """Raises TypeError or ValueError for a value that does not fit."""
    field, convert, _ = _KINDS[kind]

    def encode(value: Any) -> bytes:
        node = NodeProto()
        node.attribute.add(name=name, type=kind, **{field: convert(value)})
        return node.SerializeToString()

    # Protobuf takes as long over an attribute as the engine does over a node, and most attributes recur.
    remembered = functools.lru_cache(maxsize=256, typed=True)(encode)

    def encode_ints(values: Any) -> bytes:
        items = tuple(map(operator.index, values))
        return remembered(items) if len(items) <= _LONGEST_REMEMBERED else encode(items)

    def encode_real(value: Any) -> bytes:
        return remembered(value) if value else encode(value)  # the cache takes -0.0 for 0.0

    if kind in (AttributeProto.INT, AttributeProto.STRING):
        return remembered
    faster: dict[int, Encoder] = {AttributeProto.INTS: encode_ints, AttributeProto.FLOAT: encode_real}
    return faster.get(kind, encode)
