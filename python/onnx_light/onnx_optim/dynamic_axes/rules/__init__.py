"""The operators' rules, a module for each family."""

from __future__ import annotations

from functools import cache

from . import (
    elementwise,
    factories,
    indexing,
    layers,
    layout,
    linear_algebra,
    products,
    recurrent,
    reductions,
    scalars,
    spectra,
    whole_modules,
)
from .registry import RULES, Rule

__all__ = [
    "RESHAPES_IN_PLACE",
    "RULES",
    "Rule",
    "elementwise",
    "factories",
    "find_rule",
    "indexing",
    "layers",
    "layout",
    "linear_algebra",
    "products",
    "recurrent",
    "reductions",
    "scalars",
    "spectra",
    "whole_modules",
]

RESHAPES_IN_PLACE = frozenset(
    f"aten::{name}"
    for name in (
        *("squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_"),
        *("resize_", "resize_as_", "as_strided_", "set_", "set_data"),
    )
)

_AUGMENTED_ASSIGNMENTS = {f"__i{name}__": f"__{name}__" for name in ("and", "or", "xor", "lshift", "rshift")}


@cache
def find_rule(operator: str) -> tuple[str, Rule | None, bool]:
    """The name under which an operator's rule stands, the rule, and whether the call is in place."""
    namespace, _, name = operator.partition("::")
    if namespace not in ("aten", "prim"):
        return name, RULES.get(operator), False
    in_place = name in _AUGMENTED_ASSIGNMENTS or (name.endswith("_") and not name.endswith("__"))
    if in_place:
        name = _AUGMENTED_ASSIGNMENTS.get(name, name[:-1])
    if name not in RULES:
        name = name.removesuffix("_copy")
    return name, RULES.get(name), in_place
