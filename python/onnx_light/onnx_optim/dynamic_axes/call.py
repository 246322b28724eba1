"""What is known of a value, and what a rule can ask about the call that it handles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .graph import Value, Variable
from .sizes import Dim, Shape, Sizes


class UndecidedError(Exception):
    """A rule met a form that it cannot decide."""


class UnknownRankError(Exception):
    """An argument that can decide the result's rank, such as an axis, is not a constant."""


class Call:
    """Each method raises `UndecidedError` when its argument is not known well enough."""

    __slots__ = ("in_place", "name", "outputs", "sizes")

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        # The walk sets these for each node.
        self.name = ""
        self.in_place = False
        self.outputs: Sequence[Variable] = ()

    @property
    def rank(self) -> int:
        """The traced rank of the first output. It holds in every run if the inputs' ranks do."""
        shape = self.outputs[0].traced_shape
        if shape is None:
            raise UndecidedError
        return len(shape)

    def shape(self, tensor: Any, rank: int | None = None) -> Shape:
        """A weight whose shape the graph omits is taken to have `rank` axes, of static sizes."""
        if isinstance(tensor, Value):
            if tensor.shape is not None:
                return tensor.shape
            if tensor.fixed and rank is not None:
                return tuple(self.sizes.symbol(static=True) for _ in range(rank))
        raise UndecidedError

    def shape_of_same_rank(self, tensor: Any) -> Shape:
        """The shape of an input that has the output's rank, or broadcasts to it."""
        if isinstance(tensor, Value) and tensor.shape is not None:
            return tensor.shape
        return self.shape(tensor, self.rank)

    def number(self, argument: Any) -> Dim:
        """The number that an argument holds. One that depends on data is a new dynamic integer."""
        if type(argument) is int:
            return argument
        if isinstance(argument, int):
            return int(argument)
        if isinstance(argument, float):
            return self.sizes.symbol(static=True, non_negative=argument >= 0)
        if not isinstance(argument, Value):
            raise UndecidedError
        return self.sizes.symbol(non_negative=False) if argument.contents is None else argument.contents

    def numbers(self, argument: Any) -> Shape:
        if not isinstance(argument, list):
            raise UndecidedError
        return tuple([item if type(item) is int else self.number(item) for item in argument])

    def items(self, argument: Any) -> list[Any]:
        if not isinstance(argument, list):
            raise UndecidedError
        return argument

    def constant(self, argument: Any) -> int:
        number = argument if isinstance(argument, int) else self.number(argument)
        if not isinstance(number, int):
            raise UnknownRankError
        return number

    def axis(self, argument: Any, rank: int) -> int:
        axis = argument if type(argument) is int else self.constant(argument)
        if not -rank <= axis < rank:
            raise UndecidedError
        return axis % rank

    def axes(self, argument: Any, rank: int) -> list[int]:
        return [self.axis(item, rank) for item in (argument if isinstance(argument, list) else [argument])]

    def per_axis(self, argument: Any, count: int) -> Shape:
        """A stride, a padding or the like, where one number stands for all `count` axes."""
        numbers = self.numbers(argument if isinstance(argument, list) else [argument])
        if len(numbers) not in (1, count):
            raise UndecidedError
        return numbers if len(numbers) == count else numbers * count
