"""Python values as attributes. Each is a NodeProto with that one attribute, so joining bytes lists them."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable
from types import UnionType
from typing import Any, TypeAlias

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, TypeProto, numpy_helper
from onnx.defs import OpSchema

from ._types import Type, element_type, to_proto

Encoder: TypeAlias = Callable[[Any], bytes]

_LONGEST_REMEMBERED = 16
# The integer attributes that hold an element type.
_ELEMENT_TYPES = (
    "dtype",
    "output_datatype",
    "output_dtype",
    "precision",
    "softmax_precision",
    "stash_type",
    "to",
)


def _integer(value: Any) -> int:
    return element_type(value) if isinstance(value, type | np.dtype) else operator.index(value)


def _element_type(value: Any) -> int:
    return element_type(value) if isinstance(value, str) else _integer(value)


def _real(value: Any) -> float:
    if not isinstance(value, float | int | numbers.Real):
        raise TypeError(f"{value!r} is no number")
    return float(value)


def _text(value: Any) -> bytes:
    if not isinstance(value, str | bytes):
        raise TypeError(f"{value!r} is no string")
    return value.encode() if isinstance(value, str) else bytes(value)


def to_tensor(value: Any) -> TensorProto:
    return value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))


def _type(value: Any) -> TypeProto:
    return value if isinstance(value, TypeProto) else to_proto(value)


def _list_of(convert: Callable[[Any], object]) -> Callable[[Any], object]:
    def convert_all(values: Any) -> object:
        if isinstance(values, str | bytes):
            raise TypeError(f"{values!r} is no list")
        return list(map(convert, values))

    return convert_all


# An attribute's field, how a value is converted, and the annotation in signatures.
_Form: TypeAlias = tuple[str, Callable[[Any], object], str]
_KINDS: dict[int, _Form] = {
    AttributeProto.INT: ("i", _integer, "int"),
    AttributeProto.FLOAT: ("f", _real, "float"),
    AttributeProto.STRING: ("s", _text, "str"),
    AttributeProto.INTS: ("ints", _list_of(operator.index), "Iterable[int]"),
    AttributeProto.FLOATS: ("floats", _list_of(_real), "Iterable[float]"),
    AttributeProto.STRINGS: ("strings", _list_of(_text), "Iterable[str]"),
    AttributeProto.TENSOR: ("t", to_tensor, "ArrayLike | TensorProto"),
    AttributeProto.SPARSE_TENSOR: ("sparse_tensor", lambda value: value, "SparseTensorProto"),
    AttributeProto.TYPE_PROTO: ("tp", _type, "Type"),
    AttributeProto.GRAPH: ("g", lambda value: value, "GraphProto"),
    AttributeProto.TENSORS: ("tensors", _list_of(to_tensor), "Iterable[ArrayLike]"),
    AttributeProto.SPARSE_TENSORS: ("sparse_tensors", list, "Iterable[SparseTensorProto]"),
    AttributeProto.TYPE_PROTOS: ("type_protos", _list_of(_type), "Iterable[Type]"),
    AttributeProto.GRAPHS: ("graphs", list, "Iterable[GraphProto]"),
}


_PYTHON_TYPES: dict[int, type | UnionType] = {
    AttributeProto.INT: numbers.Integral | type | np.dtype,
    AttributeProto.FLOAT: numbers.Real,
    AttributeProto.STRING: str | bytes,
    AttributeProto.TENSOR: np.ndarray | TensorProto,
    AttributeProto.GRAPH: GraphProto,
    AttributeProto.TYPE_PROTO: Type | TypeProto,
}
_LISTS: dict[int, int] = {
    AttributeProto.INT: AttributeProto.INTS,
    AttributeProto.FLOAT: AttributeProto.FLOATS,
    AttributeProto.STRING: AttributeProto.STRINGS,
    AttributeProto.TENSOR: AttributeProto.TENSORS,
}


def _form(name: str, kind: int) -> _Form:
    if kind == AttributeProto.INT and name in _ELEMENT_TYPES:
        return "i", _element_type, "DTypeLike | int"
    return _KINDS[kind]


def kind_of(attribute: OpSchema.Attribute) -> int:
    return int(attribute.type)  # type: ignore[call-overload, no-any-return]


def kind_of_value(name: str, value: Any) -> int:
    """For an attribute without a schema. An array is a tensor, and an empty list one of integers."""
    if isinstance(value, list | tuple | range):
        kinds = {kind_of_value("", item) for item in value} or {AttributeProto.INT}
        if kinds == {AttributeProto.INT, AttributeProto.FLOAT}:
            return AttributeProto.FLOATS
        if len(kinds) == 1 and (kind := _LISTS.get(kinds.pop())):
            return kind
    for kind, types in _PYTHON_TYPES.items():
        if isinstance(value, types):
            return kind
    raise TypeError(f"attribute {name!r} cannot hold {value!r}")


def annotation(attribute: OpSchema.Attribute) -> str:
    return _form(attribute.name, kind_of(attribute))[2]


@functools.cache
def encoder(name: str, kind: int) -> Encoder:
    """Raises TypeError or ValueError for a value that does not fit."""
    field, convert, _ = _form(name, kind)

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
