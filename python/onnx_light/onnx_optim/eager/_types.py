"""The types of variables, and their TypeProtos."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt
from onnx import TensorProto, TensorShapeProto, TypeProto, helper

Dim: TypeAlias = int | str | None
Array: TypeAlias = npt.NDArray[Any]


class Absent(enum.Enum):
    """The value of an empty optional, since None stands for a value that is not known."""

    ABSENT = enum.auto()


Value: TypeAlias = Array | list[Array] | Absent


def element_type(dtype: npt.DTypeLike) -> int:
    """The number that TensorProto.DataType has for a numpy or Python type."""
    if dtype is None:
        raise TypeError("None is no element type")
    given = np.dtype(np.int64 if dtype is int else dtype)
    if given.kind in "OSU":
        return int(TensorProto.STRING)
    try:
        return int(helper.np_dtype_to_tensor_dtype(given))
    except (KeyError, ValueError):
        raise TypeError(f"ONNX has no element type for {given}") from None


def numpy_type(number: int) -> np.dtype[Any]:
    return np.dtype(str) if number == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(number)


def _name(dtype: np.dtype[Any]) -> str:
    return "str" if dtype.kind == "U" else dtype.name


def _checked_dim(dim: Dim) -> Dim:
    if dim is None or isinstance(dim, str):
        return None if dim in ("", "?", "-1") else dim
    if operator.index(dim) < 0:
        raise ValueError(f"a size cannot be negative: {dim}; an unknown one is None")
    return operator.index(dim)


class _Kind:
    """Each of these methods returns the type itself, or raises TypeError if it is of another kind."""

    def unwrap_tensor(self) -> Tensor:
        return self._as(Tensor)

    def unwrap_sequence(self) -> Sequence:
        return self._as(Sequence)

    def unwrap_optional(self) -> Optional:
        return self._as(Optional)

    def _as(self, kind: type[_K]) -> _K:
        if not isinstance(self, kind):
            raise TypeError(f"{self} is no {kind.__name__.lower()}")
        return self


_K = TypeVar("_K", bound=_Kind)


@dataclass(frozen=True, init=False, repr=False)
class Tensor(_Kind):
    """A tensor type. A dim is a size, a name or None, and a shape of None has no known rank.

    Python's `float`, `int` and `str` stand for float64, int64 and string.
    """

    dtype: np.dtype[Any]
    shape: tuple[Dim, ...] | None

    def __init__(self, dtype: npt.DTypeLike, shape: Iterable[Dim] | None = None) -> None:
        if isinstance(shape, str):
            raise TypeError(f"a shape is a tuple of dims, such as ({shape!r},)")
        object.__setattr__(self, "dtype", numpy_type(element_type(dtype)))
        object.__setattr__(self, "shape", None if shape is None else tuple(map(_checked_dim, shape)))

    def __repr__(self) -> str:
        return f"Tensor(dtype={_name(self.dtype)}, shape={self.shape})"

    def __str__(self) -> str:
        dims = ("...",) if self.shape is None else self.shape
        return _name(self.dtype) + "".join(f"[{'?' if dim is None else dim}]" for dim in dims)


@dataclass(frozen=True)
class Sequence(_Kind):
    """Any number of values of one type."""

    elem_type: Type

    def __str__(self) -> str:
        return f"[{self.elem_type}]"


@dataclass(frozen=True)
class Optional(_Kind):
    """A value that may be absent."""

    elem_type: Type

    def __str__(self) -> str:
        return f"{self.elem_type}?"


@dataclass(frozen=True, init=False)
class Map(_Kind):
    """A map from integers or strings to values of one type."""

    key_dtype: np.dtype[Any]
    elem_type: Type

    def __init__(self, key_dtype: npt.DTypeLike, elem_type: Type) -> None:
        object.__setattr__(self, "key_dtype", numpy_type(element_type(key_dtype)))
        object.__setattr__(self, "elem_type", elem_type)

    def __str__(self) -> str:
        return f"{{{_name(self.key_dtype)}: {self.elem_type}}}"


Type: TypeAlias = Tensor | Sequence | Optional | Map


def to_proto(type_: Type) -> TypeProto:
    match type_:
        case Tensor():
            return helper.make_tensor_type_proto(element_type(type_.dtype), type_.shape)
        case Sequence():
            return helper.make_sequence_type_proto(to_proto(type_.elem_type))
        case Optional():
            return helper.make_optional_type_proto(to_proto(type_.elem_type))
        case Map():
            return helper.make_map_type_proto(element_type(type_.key_dtype), to_proto(type_.elem_type))
    raise TypeError(f"expected a Tensor, Sequence, Optional or Map, not {type_!r}")


def from_proto(proto: TypeProto) -> Type | None:
    """None if it lacks an element type, or is of a kind that Vars cannot have."""
    match proto.WhichOneof("value"):
        case "sequence_type" if element := from_proto(proto.sequence_type.elem_type):
            return Sequence(element)
        case "optional_type" if element := from_proto(proto.optional_type.elem_type):
            return Optional(element)
        case "map_type" if element := from_proto(proto.map_type.value_type):
            return Map(numpy_type(proto.map_type.key_type), element)
        case "tensor_type" if (tensor := proto.tensor_type).elem_type:
            dims = map(_dim_from_proto, tensor.shape.dim)
            return Tensor(numpy_type(tensor.elem_type), dims if tensor.HasField("shape") else None)
    return None


def _dim_from_proto(dim: TensorShapeProto.Dimension) -> Dim:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param


def fits(a: Type | None, b: Type | None) -> bool:
    """Whether one value could have both types. A name may stand for any size, and None for any type."""
    if a is None or b is None:
        return True
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        return replace(a, elem_type=b.elem_type) == b and fits(a.elem_type, b.elem_type)
    if not isinstance(a, Tensor) or not isinstance(b, Tensor) or a.dtype != b.dtype:
        return False
    if a.shape is None or b.shape is None:
        return True
    return len(a.shape) == len(b.shape) and all(
        x == y for x, y in zip(a.shape, b.shape, strict=True) if isinstance(x, int) and isinstance(y, int)
    )


def keeping_dims(type_: Type, keeps: Callable[[str], bool]) -> Type:
    """The type with its sizes, and only those names and formulas that `keeps` accepts."""
    if not isinstance(type_, Tensor):
        return replace(type_, elem_type=keeping_dims(type_.elem_type, keeps))
    if type_.shape is None:
        return type_
    return Tensor(type_.dtype, [None if isinstance(d, str) and not keeps(d) else d for d in type_.shape])
