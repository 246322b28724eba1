"""Variables, as users see them."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import AttributeProto, TensorProto

from . import _engine
from ._attributes import encoder, to_tensor
from ._graph import READY, Initializer, Node, Output
from ._types import Array, Optional, Sequence, Tensor, Type, Value, fits
from ._values import constancy, propagate, value_of

_INITIALIZER = Initializer()


class InferenceWarning(Warning):
    """An operator's output has no known type or rank, although its inputs have."""


class Var(Output):
    """A value in a graph that is being built. It comes from `argument` or from an operator."""

    __slots__ = ()

    @property
    def type(self) -> Type | None:
        """None if not even the element type is known."""
        return _engine.type_of(self)

    def unwrap_type(self) -> Type:
        """The type; raises TypeError if there is none."""
        if (type_ := self.type) is None:
            raise TypeError(f"the type of {self} is unknown")
        return type_

    def unwrap_tensor(self) -> Tensor:
        """The type; raises TypeError unless it is a tensor's."""
        return self.unwrap_type().unwrap_tensor()

    def unwrap_sequence(self) -> Sequence:
        """The type; raises TypeError unless it is a sequence's."""
        return self.unwrap_type().unwrap_sequence()

    def unwrap_optional(self) -> Optional:
        """The type; raises TypeError unless it is an optional's."""
        return self.unwrap_type().unwrap_optional()

    @property
    def value(self) -> Array | Any | None:
        """A constant's read-only array, or for a sequence a list of them; otherwise None.

        A large one is computed on first use. An optional has the value of what it holds.
        """
        return _shown(value_of(self))

    def _get_value(self) -> Any:
        """As `value`, but raises ValueError if there is none. None is then an empty optional."""
        if (value := value_of(self)) is None:
            raise ValueError(f"{self} has no value")
        return _shown(value)

    def __repr__(self) -> str:
        operator = self._node.operator
        source = f"{operator}->{operator.output_name(self._index)}" if operator else "argument"
        value = self.value if constancy(self) == READY else None
        return f"<Var from {source} of {self.type or '?'}{'' if value is None else f' = {value}'}>"

    # A variable never changes, and a copy of an argument would be another argument.
    def __copy__(self) -> Var:
        return self

    def __deepcopy__(self, memo: object) -> Var:
        return self


def _shown(value: Value | None) -> Any:
    if isinstance(value, list):
        return list(map(_shown, value))
    if not isinstance(value, np.ndarray):
        return None
    view = value.view()
    view.flags.writeable = False
    return view


def as_array(value: npt.ArrayLike, dtype: npt.DTypeLike | None) -> Array:
    return np.asarray(value, None if dtype is None else Tensor(dtype).dtype)


def argument(type: Type, *, default: npt.ArrayLike | None = None) -> Var:
    """An input of the graph. Dims with equal names are equal, in this argument and in all others.

    A tensor with a default need not be fed. It is no constant, since it still can be.
    """
    var = parameter(type, ())
    if default is not None:
        array = as_array(default, type.unwrap_tensor().dtype)
        if not fits(given := Tensor(array.dtype, array.shape), type):
            raise ValueError(f"a default of {given} does not fit {type}")
        var._node.default = to_tensor(array)
    return var


def initializer(value: npt.ArrayLike | TensorProto, dtype: npt.DTypeLike | None = None) -> Var:
    """A constant that the model stores as an initializer. A TensorProto may have external data."""
    if isinstance(value, TensorProto) and dtype is not None:
        raise TypeError("a TensorProto has its own element type")
    tensor = value if isinstance(value, TensorProto) else to_tensor(as_array(value, dtype))
    node = Node(_INITIALIZER, (), encoder("value", AttributeProto.TENSOR)(tensor), 1)
    _engine.infer(node)
    if tensor.data_location != TensorProto.EXTERNAL:
        propagate(node)
    return Var(node, 0)


def parameter(type_: Type, sources: tuple[Output | None, ...]) -> Var:
    """An argument whose dims may be formulas that the sources have."""
    node = Node(None, sources, b"", 1)
    node.declared = (type_,)
    _engine.infer(node)
    return Var(node, 0)
