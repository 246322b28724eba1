"""Values by name, inferred one node at a time."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias

from onnx import ModelProto, NodeProto

from . import _messages
from ._core import Settings
from ._core import context as core

_Shape: TypeAlias = tuple[int | str | None, ...] | None
_GivenShape: TypeAlias = Iterable[SupportsIndex | str | None] | None


class _Members(enum.EnumMeta):
    if TYPE_CHECKING:  # type checkers cannot see members that the core lists

        def __getattr__(cls, name: str) -> TensorType: ...


class TensorType(enum.IntEnum, metaclass=_Members):
    """A tensor's element type, equal to its number in `onnx.TensorProto`, or the type of a container.

    The members are those of the C++ enum. The lowest byte is the outermost level of a type, and the next
    ones are what that holds.
    """

    _ignore_ = "member number"
    for member, number in core.named_types().items():
        vars()[member] = number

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
        object.__setattr__(self, "shape", core.checked_shape(shape))
        object.__setattr__(self, "item_shape", core.checked_shape(item_shape))


class ShapesContext(core.Context):
    """Values by name, inferred one node at a time or for a whole model.

    A dim whose text reads as arithmetic is a formula, and any other text is a name. What is known of the
    elements of small tensors goes from node to node.
    """

    def set(self, name: str, tensor: OptimTensor) -> None:
        """Adds or replaces a value."""
        if not isinstance(tensor, OptimTensor):
            raise TypeError(f"expected an OptimTensor, not {type(tensor).__name__}")
        self._set(name, tensor.dtype, tensor.shape, tensor.item_shape)

    def get(self, name: str) -> OptimTensor:
        """Raises KeyError for a missing name."""
        return OptimTensor(*self._get(name))

    def compute_shape_node(self, node: NodeProto) -> None:
        """Sets the outputs of any node, as whole-model inference would.

        Raises KeyError for a missing input and ValueError for a node that cannot run, and then changes
        nothing.
        """
        self._infer(_serialized(node))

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
        """Replaces the values, the opset versions and the functions with the model's."""
        if not isinstance(model, ModelProto | bytes):
            raise TypeError(f"expected a ModelProto or bytes, not {type(model).__name__}")
        settings = Settings(
            check_type=check_type,
            strict=strict_mode,
            trust_declared=trust_declared,
            trust_defaults=trust_defaults,
            dims=dims,
            input_shapes=input_shapes,
        )
        self._infer_model(model if isinstance(model, bytes) else _messages.serialize(model), settings)

    __setitem__ = set
    __getitem__ = get
    __contains__ = core.Context.has

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __copy__(self) -> ShapesContext:
        copy = ShapesContext()
        copy._copy_from(self)
        return copy

    def __deepcopy__(self, memo: object) -> ShapesContext:
        return self.__copy__()


def _serialized(node: NodeProto) -> bytes:
    if not isinstance(node, NodeProto):
        raise TypeError(f"expected a NodeProto, not {type(node).__name__}")
    return node.SerializeToString()


def compute_ml_node(op_type: str, context: ShapesContext, node: NodeProto, inputs: Sequence[str]) -> None:
    context._infer_ml(op_type, _serialized(node), inputs)
