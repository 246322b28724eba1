"""The table of rules.

A rule takes the `Call` and the operator's leading arguments, in schema order. It returns one
result for all outputs, or a list with one for each. A result is a shape, or a `Value` when there is
more to say.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from ..graph import Value
from ..sizes import Shape

Result: TypeAlias = "Shape | Value | list[Shape] | list[Shape | Value]"
_Function = TypeVar("_Function", bound=Callable[..., Result])


@dataclass(frozen=True, slots=True)
class Rule:
    function: Callable[..., Result]
    required_arguments: int
    used_arguments: int | None
    # The shape may depend on a tensor's elements, so static inputs do not make it static.
    reads_data: bool
    may_return_view: bool


RULES: dict[str, Rule] = {}


def rule(
    names: str, *, reads_data: bool = False, may_return_view: bool = True
) -> Callable[[_Function], _Function]:
    """Registers a function for the operators in `names`, and for their in-place and copying forms.

    A name outside `aten` and `prim` is written with its namespace.
    """

    def register(function: _Function) -> _Function:
        parameters = list(inspect.signature(function).parameters.values())[1:]
        named = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_POSITIONAL]
        required = sum(parameter.default is parameter.empty for parameter in named)
        used = len(named) if named == parameters else None
        for name in names.split():
            assert name not in RULES, name
            RULES[name] = Rule(function, required, used, reads_data, may_return_view)
        return function

    return register
