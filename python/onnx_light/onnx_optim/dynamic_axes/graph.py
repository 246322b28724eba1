"""The form that every adapter gives to its graph, and that the rules work on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any, TypeAlias

from .sizes import Dim, Shape, is_static


class Kind(Enum):
    """What the rules need to know of an element type."""

    INTEGER = "integer"  # wide enough to compute sizes exactly
    MASK = "mask"  # selects elements when used as an index
    OTHER = "other"
    UNKNOWN = "unknown"


@cache
def kind_of(dtype: object) -> Kind:
    if dtype is None:
        return Kind.UNKNOWN
    name = str(dtype).removeprefix("torch.")
    if name in ("int64", "int32"):
        return Kind.INTEGER
    return Kind.MASK if name in ("bool", "uint8") else Kind.OTHER


@dataclass(slots=True, eq=False)
class Value:
    """What is known of a tensor or a number."""

    # None when the rank is unknown, or may differ between runs.
    shape: Shape | None = None
    kind: Kind = Kind.UNKNOWN
    # The number in a scalar. A float is a symbol, which only tells its sign and whether it varies.
    contents: Dim | None = None
    # The shape is the same in every run, even if it is not known.
    fixed: bool = False

    @property
    def has_static_shape(self) -> bool:
        return self.fixed if self.shape is None else all(map(is_static, self.shape))


class Variable(Value):
    """A tensor, a Python number or some other object, as the capture recorded it.

    A graph has one object for each. The walk writes into it what it learns, so rules get it as it stands.
    """

    __slots__ = ("is_tensor", "name", "traced_shape")

    def __init__(
        self,
        name: str,
        traced_shape: tuple[int | None, ...] | None = None,
        kind: Kind = Kind.UNKNOWN,
        is_tensor: bool = True,
    ) -> None:
        self.name = name
        self.traced_shape = traced_shape
        self.kind = kind
        self.is_tensor = is_tensor
        self.shape = self.contents = None
        self.fixed = False


# One call: the operator, its positional arguments, which are variables, Python constants and lists of
# both, and its outputs.
Node: TypeAlias = tuple[str, list[Any], list[Variable]]


@dataclass(slots=True)
class Graph:
    inputs: list[Variable] = field(default_factory=list)
    # Weights and constants, whose shapes never vary, with the number that a constant scalar holds.
    weights: list[tuple[Variable, int | float | None]] = field(default_factory=list)
    # Producers come before their consumers.
    nodes: list[Node] = field(default_factory=list)
    # The input axes that the capture itself left symbolic: input name, axis, symbol.
    symbolic_axes: dict[str, dict[int, str]] = field(default_factory=dict)


# The operator through which an adapter gives a second name to a value.
RENAME = "rename"
# The namespace of the modules that torch-to-nnef keeps whole. The module is the call's first argument.
WHOLE_MODULE = "wired_custom::"


def values_in(arguments: Sequence[Any]) -> Iterator[Variable]:
    for argument in arguments:
        if isinstance(argument, Variable):
            yield argument
        elif isinstance(argument, list):
            yield from values_in(argument)


def scalar_in(tensor: Any) -> int | float | None:
    """The number in a constant tensor of rank 0."""
    number = tensor.item() if len(tensor.shape) == 0 else None
    return number if isinstance(number, int | float) else None
