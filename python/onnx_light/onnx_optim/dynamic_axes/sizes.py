"""Sizes, as numbers and the core's dims.

A *static* symbol stands for one number that the graph does not show, such as the width of a weight.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod as product
from typing import TypeAlias

from .. import _core
from .._core.sizes import SizeTable, is_static

__all__ = ["Dim", "Shape", "Sizes", "ceil_div", "common", "is_static", "product"]

Dim: TypeAlias = int | _core.Dim
Shape: TypeAlias = tuple[Dim, ...]


class Sizes(SizeTable):
    """The symbols and formulas of one analysis."""

    def function_of(self, *operands: Dim) -> Dim:
        """A size that only `operands` decide, in a way that no formula states."""
        return self.symbol(static=all(map(is_static, operands)))

    def broadcast_shapes(self, shapes: Sequence[Shape]) -> Shape:
        if shapes and shapes.count(shapes[0]) == len(shapes):
            return shapes[0]
        rank = max(map(len, shapes), default=0)
        padded = ((1,) * (rank - len(shape)) + shape for shape in shapes)
        return tuple(map(self.broadcast, zip(*padded, strict=True)))


def ceil_div(a: Dim, b: Dim) -> Dim:
    return (a + (b - 1)) // b


def common(dims: Sequence[Dim]) -> Dim:
    """One of several sizes that an operator needs to be equal: a static one if there is any."""
    return next(filter(is_static, dims), dims[0])
