"""The form that every adapter gives to its graph, and that the rules work on."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any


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


@dataclass(slots=True)
class Variable:
    """A tensor, a Python number or some other object, as the capture recorded it."""

    name: str
    traced_shape: tuple[int | None, ...] | None = None
    kind: Kind = Kind.UNKNOWN
    is_tensor: bool = True


@dataclass(slots=True)
class Node:
    """One call. `arguments` are positional: variables, Python constants, and lists of both."""

    operator: str
    arguments: list[Any]
    outputs: list[Variable]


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


def scalar_in(tensor: Any) -> int | float | None:
    """The number in a constant tensor of rank 0."""
    number = tensor.item() if len(tensor.shape) == 0 else None
    return number if isinstance(number, int | float) else None
