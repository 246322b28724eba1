"""Variables, as users see them."""

from __future__ import annotations

import numpy as np

from . import _engine
from ._graph import READY, Node, Output
from ._types import Array, Tensor, Type
from ._values import constancy, value_of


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
        if not isinstance(type_ := self.unwrap_type(), Tensor):
            raise TypeError(f"{self} is no tensor")
        return type_

    @property
    def value(self) -> Array | None:
        """The read-only value of a constant tensor, or None. A large one is computed on first use."""
        value = value_of(self)
        if not isinstance(value, np.ndarray):
            return None
        view = value.view()
        view.flags.writeable = False
        return view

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


def argument(type: Type) -> Var:
    """An input of the graph. Dims with equal names are equal, in this argument and in all others."""
    return parameter(type, ())


def parameter(type_: Type, sources: tuple[Output | None, ...]) -> Var:
    """An argument whose dims may be formulas that the sources have."""
    node = Node(None, sources, b"", 1)
    node.declared = (type_,)
    _engine.infer(node)
    return Var(node, 0)
