"""The walk: carries shapes, as formulas of the dynamic input axes, from node to node."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from .call import Call, UndecidedError, UnknownRankError, Value, values_in
from .graph import RENAME, Graph, Kind, Node, Variable
from .rules import RESHAPES_IN_PLACE, Rule, find_rule
from .sizes import Dim, Shape, Sizes, is_static


def propagate(graph: Graph, labels: Mapping[str, Mapping[int, str]]) -> list[tuple[Variable, Value]]:
    """What is known of each tensor, when the labelled input axes may take any size."""
    walk = _Walk()
    for variable, number in graph.weights:
        walk.add_weight(variable, number)
    identities = _identities(graph, labels)
    for variable in graph.inputs:
        walk.add_input(variable, identities.get(variable.name, {}))
    for node in graph.nodes:
        walk.visit(node)
    return [(variable, value) for variable, value in walk.known.values() if variable.is_tensor]


def _identities(graph: Graph, labels: Mapping[str, Mapping[int, str]]) -> dict[str, dict[int, Hashable]]:
    """A key for each dynamic input axis. Axes are equal if both the caller and the capture say so."""
    label_of_symbol = {
        symbol: labels[name][axis]
        for name, symbols in graph.symbolic_axes.items()
        for axis, symbol in symbols.items()
        if axis in labels.get(name, {})
    }
    identities: dict[str, dict[int, Hashable]] = {}
    for variable in graph.inputs:
        named, symbols = labels.get(variable.name, {}), graph.symbolic_axes.get(variable.name, {})
        identities[variable.name] = {
            axis: (named.get(axis) or label_of_symbol.get(symbols[axis]), symbols.get(axis, traced))
            for axis, traced in enumerate(variable.traced_shape or ())
            if axis in named or axis in symbols
        }
    return identities


class _Walk:
    def __init__(self) -> None:
        self.known: dict[str, tuple[Variable, Value]] = {}
        self._sizes = Sizes()
        self._input_symbols: dict[Hashable, Dim] = {}
        self._reshaped: set[Value] = set()
        # The result of an in-place call is the same tensor as its first argument.
        self._overwritten_by: dict[Value, Value] = {}

    def add_weight(self, variable: Variable, number: int | float | None) -> None:
        value = Value(self._traced_shape(variable), variable.kind, fixed=True)
        if isinstance(number, float):
            value.contents = self._sizes.symbol(static=True, non_negative=number >= 0)
        elif number is not None:
            value.contents = int(number)
        self.known[variable.name] = variable, value

    def add_input(self, variable: Variable, identities: Mapping[int, Hashable]) -> None:
        def size(axis: int, traced: int | None) -> Dim:
            if traced is not None and axis not in identities:
                return traced
            return self._input_symbols.setdefault(identities[axis], self._sizes.symbol())

        value = Value(kind=variable.kind, fixed=variable.is_tensor and variable.traced_shape is None)
        if variable.traced_shape is not None:
            value.shape = tuple(size(axis, traced) for axis, traced in enumerate(variable.traced_shape))
        self.known[variable.name] = variable, value

    def visit(self, node: Node) -> None:
        arguments = [self._look_up(argument) for argument in node.arguments]
        if node.operator == RENAME:
            self._rename(node.outputs[0], arguments[0])
            return
        name, rule, in_place = find_rule(node.operator)
        if node.outputs:
            values = self._apply(rule, Call(name, in_place, node.outputs, self._sizes), arguments)
            if values is None:
                values = self._without_rule(node, rule, arguments)
            for variable, value in zip(node.outputs, values, strict=True):
                self.known[variable.name] = variable, value
        if in_place or rule is None or rule.may_return_view:
            self._forget_overwritten(node, arguments, in_place)

    def _look_up(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return [self._look_up(item) for item in argument]
        if not isinstance(argument, Variable):
            return argument
        entry = self.known.get(argument.name)
        if entry is None or entry[1] in self._reshaped:
            # A name that is read both before and after a change of shape has no one shape.
            entry = self.known[argument.name] = argument, Value()
        return entry[1]

    def _rename(self, variable: Variable, source: Any) -> None:
        if isinstance(source, int):
            source = Value((), Kind.INTEGER, int(source))
        self.known[variable.name] = variable, source if isinstance(source, Value) else Value()

    def _apply(self, rule: Rule | None, call: Call, arguments: list[Any]) -> list[Value] | None:
        if rule is None or len(arguments) < rule.required_arguments:
            return None
        try:
            result = rule.function(call, *arguments[: rule.used_arguments])
        except UndecidedError:
            return None
        except UnknownRankError:
            return [Value(None, output.kind) for output in call.outputs]
        results = result if isinstance(result, list) else [result] * len(call.outputs)
        if len(results) != len(call.outputs):
            return None
        return list(map(self._settle, call.outputs, results))

    def _settle(self, variable: Variable, result: Shape | Value) -> Value:
        """Takes from the trace the sizes of the axes that a rule proved static."""
        if isinstance(result, Value):
            return result
        traced = variable.traced_shape
        if traced is None or result == traced:
            return Value(result, variable.kind)
        if len(result) != len(traced):
            return Value(None, variable.kind)
        return Value(tuple(map(self._settle_size, result, traced)), variable.kind)

    def _settle_size(self, dim: Dim, traced: int | None) -> Dim:
        if isinstance(dim, int):
            # A trace that was inlined from another one recorded other sizes: trust neither number.
            return dim if traced in (dim, None) else self._sizes.symbol()
        self._sizes.note_non_negative(dim)
        return traced if traced is not None and is_static(dim) else dim

    def _without_rule(self, node: Node, rule: Rule | None, arguments: list[Any]) -> list[Value]:
        inputs = list(values_in(arguments))
        if rule is not None and not rule.reads_data and all(map(_cannot_vary, inputs)):
            return [Value(self._traced_shape(out), out.kind, fixed=out.is_tensor) for out in node.outputs]
        # `squeeze` has a rule. The rank of any other aten result follows from those of the inputs.
        rank_holds = node.operator.startswith("aten::") and all(
            value.shape is not None or value.fixed for value in inputs
        )
        return [
            Value(tuple(self._sizes.symbol() for _ in out.traced_shape), out.kind)
            if out.traced_shape is not None and (rank_holds or not out.is_tensor)
            else Value(None, out.kind)
            for out in node.outputs
        ]

    def _traced_shape(self, variable: Variable) -> Shape | None:
        if variable.traced_shape is None:
            return None
        return tuple(self._sizes.symbol(static=True) if n is None else n for n in variable.traced_shape)

    def _forget_overwritten(self, node: Node, arguments: list[Any], in_place: bool) -> None:
        """Drops what is known of the tensors that the node may write to, or hand out a view of."""
        count = 1 if node.operator.startswith("aten::") else len(arguments)
        results = [self.known[output.name][1] for output in node.outputs]
        for variable, value in zip(node.arguments[:count], arguments, strict=False):
            if not isinstance(variable, Variable) or not variable.is_tensor or value in results:
                continue
            while True:
                value.contents = None
                if node.operator in RESHAPES_IN_PLACE:
                    self._reshaped.add(value)
                if value not in self._overwritten_by:
                    break
                value = self._overwritten_by[value]
            if in_place and results:
                self._overwritten_by[value] = results[0]


def _cannot_vary(value: Value) -> bool:
    """Whether an argument is the same in every run, as far as it can decide a shape."""
    if value.contents is not None:
        return is_static(value.contents)
    may_be_a_size = value.shape == () or (value.shape == (1,) and value.kind is Kind.INTEGER)
    return value.has_static_shape and not may_be_a_size
