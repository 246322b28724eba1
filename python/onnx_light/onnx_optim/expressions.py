"""Dims as text: parsing, simplifying, comparing, evaluating and renaming formulas such as `2*batch//batch`.

Every name stands for an integer that is at least 0. Arithmetic is Python's, on 64 bits: a division by zero
or an overflow raises RuntimeError.
"""

# ruff: noqa: F405
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ._core import expressions as _core
from ._core.expressions import *  # noqa: F403

__all__ = [
    "BinOp",
    "BinOpKind",
    "Call",
    "CompareResult",
    "Constant",
    "DimRange",
    "DimType",
    "ExpressionComparison",
    "Name",
    "Node",
    "SimplifyResult",
    "UnaryOp",
    "UnaryOpKind",
    "compare_expressions",
    "dim_add",
    "dim_div",
    "dim_exact_div",
    "dim_max",
    "dim_min",
    "dim_mod",
    "dim_mul",
    "dim_multi_mul",
    "dim_ranges_from_expressions",
    "dim_sub",
    "dim_to_string",
    "evaluate_expression",
    "kDimInfinity",
    "kMaxNesting",
    "parse",
    "parse_expression_tokens",
    "rename_dynamic_dimensions",
    "rename_dynamic_expression",
    "rename_expression",
    "simplify_expression",
    "simplify_result_to_string",
    "simplify_two_expressions",
    "unparse",
]

DimType: TypeAlias = int | str
SimplifyResult: TypeAlias = int | str


class ExpressionComparison(NamedTuple):
    """How one expression relates to another, and the second minus the first."""

    result: CompareResult
    difference: SimplifyResult


class DimRange(NamedTuple):
    """Both ends are included."""

    lower: DimType
    upper: DimType


def compare_expressions(expr1: str, expr2: str) -> ExpressionComparison:
    """What can be proved of `expr1` against `expr2` at all values of their names."""
    return ExpressionComparison(*_core._compare(expr1, expr2))


def dim_ranges_from_expressions(
    equalities: Sequence[tuple[str, str]], tokens: Sequence[str] | None = None
) -> dict[str, DimRange]:
    """The range of each name that is a side of an equality, alone or floor-divided by numbers.

    `a == d//5` puts `a` at `d//5`, and `d` between `5*a` and `4+5*a`. Any `tokens` limit the names.
    """
    ranges = _core._dim_ranges(equalities, tokens or ())
    return {name: DimRange(*ranges[name]) for name in sorted(ranges)}
