"""Sizes as formulas: the expression engine, plus what a torch graph adds to it.

The engine takes every symbol to be at least 0. A symbol is *static* when it stands for one number
that the graph does not show, such as the width of a weight.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from .. import expressions

_Text: TypeAlias = "int | str"
_Operation: TypeAlias = Callable[[_Text, _Text], _Text]

# A longer formula becomes a symbol, so the cost of an operator does not grow with the graph's depth.
_LONGEST_FORMULA = 200


class Formula:
    """An integer that is not a known number. Equal formulas are the same object."""

    __slots__ = ("broadcast_of", "clamp_of", "factors", "non_negative", "sizes", "static", "text")

    def __init__(self, sizes: Sizes, text: str, static: bool) -> None:
        self.sizes = sizes
        self.text = text
        self.static = static
        self.non_negative = "-" not in text
        self.factors: tuple[Dim, ...] = (self,)
        self.broadcast_of: frozenset[Formula] = frozenset((self,))
        self.clamp_of: Formula | None = None

    def __repr__(self) -> str:
        return self.text

    def __add__(self, other: Dim) -> Dim:
        return self if other == 0 else self.sizes.apply(expressions.dim_add, self, other)

    __radd__ = __add__

    def __sub__(self, other: Dim) -> Dim:
        return self if other == 0 else self.sizes.apply(expressions.dim_sub, self, other)

    def __rsub__(self, other: Dim) -> Dim:
        return self.sizes.apply(expressions.dim_sub, other, self)

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        result = self.sizes.apply(expressions.dim_mul, self, other)
        if isinstance(result, Formula) and len(result.factors) == 1:
            result.factors = self.factors + _factors(other)
        return result

    __rmul__ = __mul__

    def __floordiv__(self, other: Dim) -> Dim:
        return self if other == 1 else self.sizes.apply(expressions.dim_div, self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return self.sizes.apply(expressions.dim_div, other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self.sizes.apply(expressions.dim_mod, self, other)

    def __rmod__(self, other: Dim) -> Dim:
        return self.sizes.apply(expressions.dim_mod, other, self)


Dim: TypeAlias = "int | Formula"
Shape: TypeAlias = "tuple[Dim, ...]"


class Sizes:
    """The symbols and formulas of one analysis."""

    def __init__(self) -> None:
        self._formulas: dict[str, Formula] = {}
        self._results: dict[tuple[_Operation, Dim, Dim], Dim] = {}
        self._broadcasts: dict[frozenset[Formula], Formula] = {}

    def symbol(self, *, static: bool = False) -> Formula:
        """A new size."""
        name = f"s{len(self._formulas)}"
        formula = self._formulas[name] = Formula(self, name, static)
        return formula

    def integer(self, *, static: bool = False, non_negative: bool = False) -> Dim:
        """A new integer. One of unknown sign is a difference, as symbols cannot be negative."""
        symbol = self.symbol(static=static)
        return symbol if non_negative else symbol - self.symbol(static=static)

    def function_of(self, *operands: Dim) -> Formula:
        """A size that only `operands` decide, in a way that no formula states."""
        return self.symbol(static=all(map(is_static, operands)))

    def apply(self, operation: _Operation, a: Dim, b: Dim) -> Dim:
        key = (operation, a, b)
        if key not in self._results:
            self._results[key] = self._compute(operation, a, b)
        return self._results[key]

    def _compute(self, operation: _Operation, a: Dim, b: Dim) -> Dim:
        non_negative = operation is not expressions.dim_sub and is_non_negative(a) and is_non_negative(b)
        try:
            text = operation(_text(a), _text(b))
        except RuntimeError:  # overflow, or division by zero
            text = None
        if isinstance(text, int):
            return text
        if text is None or len(text) > _LONGEST_FORMULA:
            return self.integer(static=is_static(a) and is_static(b), non_negative=non_negative)
        if text not in self._formulas:
            static = all(self._formulas[name].static for name in expressions.parse_expression_tokens(text))
            self._formulas[text] = Formula(self, text, static)
        formula = self._formulas[text]
        formula.non_negative |= non_negative
        return formula

    def maximum(self, a: Dim, b: Dim) -> Dim:
        if isinstance(a, int) and isinstance(b, int):
            return max(a, b)
        if a == b or (b == 0 and is_non_negative(a)):
            return a
        result = self.apply(expressions.dim_max, a, b)
        if isinstance(result, Formula):
            result.non_negative |= is_non_negative(a) or is_non_negative(b)
        return result

    def minimum(self, a: Dim, b: Dim) -> Dim:
        if isinstance(a, int) and isinstance(b, int):
            return min(a, b)
        if a == b:
            return a
        result = self.apply(expressions.dim_min, a, b)
        size, limit = (b, a) if isinstance(a, int) else (a, b)
        clamps = isinstance(limit, int) and limit >= 1 and result is not size
        if clamps and isinstance(result, Formula) and isinstance(size, Formula):
            result.clamp_of = size
        return result

    def quotient(self, dividends: Iterable[Dim], divisors: Iterable[Dim]) -> Dim:
        """The exact quotient of two products. Shared factors cancel before they are multiplied out."""
        above = [factor for dim in dividends for factor in _factors(dim)]
        below = []
        for dim in divisors:
            for factor in _factors(dim):
                if factor != 0 and factor in above:
                    above.remove(factor)
                else:
                    below.append(factor)
        dividend, divisor = product(above), product(below)
        return dividend if divisor == 1 else self.apply(expressions.dim_exact_div, dividend, divisor)

    def broadcast(self, dims: Iterable[Dim]) -> Dim:
        """The size of one axis after broadcasting. Any symbol may be 1, so none wins over another."""
        formulas = []
        for dim in dims:
            if isinstance(dim, Formula):
                formulas.append(dim)
            elif dim != 1:
                return dim
        if not formulas:
            return 1
        if formulas.count(formulas[0]) == len(formulas):
            return formulas[0]
        operands = frozenset().union(*(formula.broadcast_of for formula in formulas))
        # Wherever n broadcasts with min(n, limit), as with a sliced table of positions, the result is n.
        operands = frozenset(operand for operand in operands if operand.clamp_of not in operands)
        if len(operands) == 1:
            return next(iter(operands))
        if operands not in self._broadcasts:
            self._broadcasts[operands] = self.function_of(*operands)
            self._broadcasts[operands].broadcast_of = operands
        return self._broadcasts[operands]

    def broadcast_shapes(self, shapes: Sequence[Shape]) -> Shape:
        if shapes and shapes.count(shapes[0]) == len(shapes):
            return shapes[0]
        rank = max(map(len, shapes), default=0)
        padded = ((1,) * (rank - len(shape)) + shape for shape in shapes)
        return tuple(map(self.broadcast, zip(*padded, strict=True)))


def is_static(dim: Dim) -> bool:
    return isinstance(dim, int) or dim.static


def is_non_negative(dim: Dim) -> bool:
    return dim >= 0 if isinstance(dim, int) else dim.non_negative


def product(dims: Iterable[Dim]) -> Dim:
    return math.prod(dims)


def ceil_div(a: Dim, b: Dim) -> Dim:
    return (a + (b - 1)) // b


def common(dims: Sequence[Dim]) -> Dim:
    """One of several sizes that an operator needs to be equal: a static one if there is any."""
    return next(filter(is_static, dims), dims[0])


def _factors(dim: Dim) -> tuple[Dim, ...]:
    return (dim,) if isinstance(dim, int) else dim.factors


def _text(dim: Dim) -> _Text:
    return dim if isinstance(dim, int) else dim.text
