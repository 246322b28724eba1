"""Values by name, inferred one node at a time."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import SupportsIndex, TypeAlias

from onnx import ModelProto, NodeProto

from . import _messages
from ._core import Settings
from ._core import context as core

_Shape: TypeAlias = tuple[int | str | None, ...] | None
_GivenShape: TypeAlias = Iterable[SupportsIndex | str | None] | None


class TensorType(enum.IntEnum):
    """A tensor's element type, equal to its number in `onnx.TensorProto`, or the type of a container."""

    kUndefined = 0
    kFloat = 1
    kUint8 = 2
    kInt8 = 3
    kUint16 = 4
    kInt16 = 5
    kInt32 = 6
    kInt64 = 7
    kString = 8
    kBool = 9
    kFloat16 = 10
    kDouble = 11
    kUint32 = 12
    kUint64 = 13
    kComplex64 = 14
    kComplex128 = 15
    kBfloat16 = 16
    kFloat8e4m3fn = 17
    kFloat8e4m3fnuz = 18
    kFloat8e5m2 = 19
    kFloat8e5m2fnuz = 20
    kUint4 = 21
    kInt4 = 22
    kFloat4e2m1 = 23
    kFloat8e8m0 = 24
    kUint2 = 25
    kInt2 = 26
    kFloat6e2m3 = 27
    kFloat6e3m2 = 28

    # The lowest byte is the outermost level of a type, and the next ones are what that holds.
    kSequence = 0x80
    kOptional = 0x81
    kSparse = 0x82
    kMap = 0xC0
    kMapInt64Float = kFloat << 8 | kMap | kInt64
    kMapInt64Double = kDouble << 8 | kMap | kInt64
    kMapInt64String = kString << 8 | kMap | kInt64
    kMapStringFloat = kFloat << 8 | kMap | kString
    kMapStringDouble = kDouble << 8 | kMap | kString
    kMapStringInt64 = kInt64 << 8 | kMap | kString
    kSeqMapInt64Float = kMapInt64Float << 8 | kSequence
    kSeqMapStringFloat = kMapStringFloat << 8 | kSequence

    @classmethod
    def _missing_(cls, value: object) -> TensorType | None:
        """Containers nest, so most of them have no member of their own."""
        if not isinstance(value, int) or not 0 <= value < 2**64:
            return None
        unnamed = int.__new__(cls, value)
        unnamed._value_, unnamed._name_ = value, core.type_name(value)
        return unnamed

    @classmethod
    def sequence_of(cls, item: int) -> TensorType:
        return cls(item << 8 | cls.kSequence)

    @classmethod
    def optional_of(cls, item: int) -> TensorType:
        return cls(item << 8 | cls.kOptional)

    @classmethod
    def map_of(cls, key: int, value: int) -> TensorType:
        return cls(value << 8 | cls.kMap | key)


def _as_dim(dim: SupportsIndex | str | None) -> int | str | None:
    if dim is None or isinstance(dim, str):
        return None if dim == "?" else dim
    if isinstance(dim, bool):
        raise TypeError("a dim is an integer, a string or None, not a bool")
    size = operator.index(dim)
    if size.bit_length() > 63:
        raise ValueError(f"the dim {size} does not fit in 64 bits")
    return size


def _as_shape(dims: _GivenShape) -> _Shape:
    if isinstance(dims, str | bytes):
        raise TypeError(f"a shape is a sequence of dims, not {dims!r}")
    return None if dims is None else tuple(map(_as_dim, dims))


@dataclass(frozen=True, init=False)
class OptimTensor:
    """What is known of a value. A dim is a number, a formula or None, and a shape without a rank is None.

    The shape of a sequence is its length, and a map or an optional has the shape `()`; the tensors inside
    them have `item_shape`.
    """

    dtype: TensorType
    shape: _Shape
    item_shape: _Shape

    def __init__(self, dtype: int, shape: _GivenShape = None, item_shape: _GivenShape = None) -> None:
        object.__setattr__(self, "dtype", TensorType(operator.index(dtype)))
        object.__setattr__(self, "shape", _as_shape(shape))
        object.__setattr__(self, "item_shape", _as_shape(item_shape))


class ShapesContext:
    """Values by name, inferred one node at a time or for a whole model.

    A dim whose text reads as arithmetic is a formula, and any other text is a name. What is known of the
    elements of small tensors goes from node to node.
    """

    def __init__(self) -> None:
        self._values = core.Values()

    def set(self, name: str, tensor: OptimTensor) -> None:
        """Adds or replaces a value."""
        if not isinstance(tensor, OptimTensor):
            raise TypeError(f"expected an OptimTensor, not {type(tensor).__name__}")
        self._values.set(name, tensor.dtype, tensor.shape, tensor.item_shape)

    def has(self, name: str) -> bool:
        return self._values.has(name)

    def get(self, name: str) -> OptimTensor:
        """Raises KeyError for a missing name."""
        return OptimTensor(*self._values.get(name))

    def names(self) -> list[str]:
        """In alphabetical order."""
        return self._values.names()

    def set_opset_version(self, domain: str, version: int) -> None:
        """A domain without a version has its newest."""
        self._values.set_opset(domain, version)

    def compute_shape_node(self, node: NodeProto) -> None:
        """Sets the outputs of any node, as whole-model inference would.

        Raises KeyError for a missing input and ValueError for a node that cannot run, and then changes
        nothing.
        """
        self._values.infer(_serialized(node))

    def compute_shape_model(
        self,
        model: ModelProto | bytes,
        *,
        check_type: bool = False,
        strict_mode: bool = False,
        trust_declared: bool | None = None,
        trust_defaults: bool | None = None,
        dims: Mapping[str, int | str] | None = None,
        input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    ) -> None:
        """Replaces the values and the opset versions with those of the model's main graph."""
        if not isinstance(model, ModelProto | bytes):
            raise TypeError(f"expected a ModelProto or bytes, not {type(model).__name__}")
        self._values = core.Values(
            model if isinstance(model, bytes) else _messages.serialize(model),
            Settings(
                check_type=check_type,
                strict=strict_mode,
                trust_declared=trust_declared,
                trust_defaults=trust_defaults,
                dims=dims,
                input_shapes=input_shapes,
            ),
        )

    __setitem__ = set
    __getitem__ = get
    __contains__ = has

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __copy__(self) -> ShapesContext:
        copy = ShapesContext()
        copy._values = core.Values(self._values)
        return copy

    def __deepcopy__(self, memo: object) -> ShapesContext:
        return self.__copy__()


def _serialized(node: NodeProto) -> bytes:
    if not isinstance(node, NodeProto):
        raise TypeError(f"expected a NodeProto, not {type(node).__name__}")
    return node.SerializeToString()


def compute_ml_node(op_type: str, context: ShapesContext, node: NodeProto, inputs: Sequence[str]) -> None:
    context._values.infer_ml(op_type, _serialized(node), inputs)
