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

# Where the search ends, as it must for a need that no size meets.
_LARGEST_LEAST_SIZE = 1024


class Sizes(SizeTable):
    """The symbols and formulas of one analysis."""

    def __init__(self) -> None:
        super().__init__()
        # Sizes without which a run fails, each with the least that it can be.
        self.needs: list[tuple[Dim, int]] = []
        # Whether a formula would be simpler if the inputs were known not to be small.
        self.allows_for_small_inputs = False

    def least_size(self, symbol: _core.Dim) -> int:
        """No run succeeds in which `symbol` is smaller."""
        least, (name,) = 0, symbol.symbols
        for dim, bound in dict.fromkeys(self.needs):
            if isinstance(dim, int) or dim.symbols != [name]:
                continue
            while least < _LARGEST_LEAST_SIZE and (size := dim.evaluate({name: least})) is not None:
                if size >= bound:
                    break
                least += 1
        return least

    def function_of(self, *operands: Dim) -> Dim:
        """A size that only `operands` decide, in a way that no formula states."""
        return self.symbol(static=all(map(is_static, operands)))

    def broadcast_shapes(self, shapes: Sequence[Shape]) -> Shape:
        result: Shape = ()
        for shape in shapes:
            if len(shape) > len(result):
                result, shape = shape, result
            if not shape or shape == result:
                continue
            dims = list(result)
            for axis, dim in enumerate(shape, len(result) - len(shape)):
                if dim != 1 and dim != dims[axis]:
                    dims[axis] = dim if dims[axis] == 1 else self.broadcast((dims[axis], dim))
            result = tuple(dims)
        return result


def ceil_div(a: Dim, b: Dim) -> Dim:
    return (a + (b - 1)) // b


def common(dims: Sequence[Dim]) -> Dim:
    """One of several sizes that an operator needs to be equal: a static one if there is any."""
    return next(filter(is_static, dims), dims[0])
