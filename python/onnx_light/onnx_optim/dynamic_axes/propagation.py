"""The walk: carries shapes, as formulas of the dynamic input axes, from node to node."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from .. import _core
from .call import Call, UndecidedError, UnknownRankError
from .graph import RENAME, Graph, Kind, Value, Variable, values_in
from .rules import RESHAPES_IN_PLACE, Rule, find_rule
from .sizes import Dim, Shape, Sizes, is_static

# The shapes of what may have contents.
_SCALAR = ((), None)


def propagate(graph: Graph, labels: Mapping[str, Mapping[int, str]]) -> list[Variable]:
    """The tensors, with what is known of each when the labelled input axes may take any size."""
    identities = _identities(graph, labels)
    walk = _Walk(graph, identities, {})
    if walk.sizes.allows_for_small_inputs:
        # `x[:, :1]` has one column if some node, even a later one, refuses an `x` without any.
        least_sizes = {key: walk.sizes.least_size(symbol) for key, symbol in walk.input_symbols.items()}
        if any(least_sizes.values()):
            for variable in walk.defined:
                variable.shape, variable.contents, variable.fixed = None, None, False
            walk = _Walk(graph, identities, least_sizes)
    return [variable for variable in walk.defined if variable.is_tensor]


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
    def __init__(
        self,
        graph: Graph,
        identities: Mapping[str, Mapping[int, Hashable]],
        least_sizes: Mapping[Hashable, int],
    ) -> None:
        self.sizes = Sizes()
        self.input_symbols: dict[Hashable, _core.Dim] = {}
        self.defined: list[Variable] = []
        self._nodes = graph.nodes
        # The shapes that need no more settling against a traced one.
        self._settled: dict[tuple[Shape, Any], Shape] = {}
        # Variables that are one tensor, such as the result of an in-place call and its first argument.
        self._aliases: dict[Variable, list[Variable]] = {}
        self._last_reads: dict[Variable, int] = {}
        self._add_weights(graph.weights)
        for variable in graph.inputs:
            self._add_input(variable, identities[variable.name], least_sizes)
        self._visit_nodes()

    def _add_weights(self, weights: list[tuple[Variable, int | float | None]]) -> None:
        for variable, number in weights:
            variable.shape, variable.fixed = self._traced_shape(variable), True
            if isinstance(number, float):
                variable.contents = self.sizes.symbol(static=True, non_negative=number >= 0)
            elif number is not None:
                variable.contents = int(number)
            self.defined.append(variable)

    def _add_input(
        self, variable: Variable, identities: Mapping[int, Hashable], least_sizes: Mapping[Hashable, int]
    ) -> None:
        def size(axis: int, traced: int | None) -> Dim:
            if traced is not None and axis not in identities:
                return traced
            key = identities[axis]
            if key not in self.input_symbols:
                self.input_symbols[key] = self.sizes.symbol()
            return self.input_symbols[key] + least_sizes.get(key, 0)

        variable.fixed = variable.is_tensor and variable.traced_shape is None
        if variable.traced_shape is not None:
            variable.shape = tuple(size(axis, traced) for axis, traced in enumerate(variable.traced_shape))
        self.defined.append(variable)

    def _visit_nodes(self) -> None:
        # One long loop, since a call of a method costs as much as a simple rule.
        call, defined, settled = Call(self.sizes), self.defined, self._settled
        for position, (operator, arguments, outputs) in enumerate(self._nodes):
            defined += outputs
            name, rule, in_place = find_rule(operator)
            result = None
            if rule is not None and outputs and len(arguments) >= rule.required_arguments:
                call.name, call.in_place, call.outputs = name, in_place, outputs
                try:
                    result = rule.function(call, *arguments[: rule.used_arguments])
                except UndecidedError:
                    pass
                except UnknownRankError:
                    result = Value()
            elif operator == RENAME:
                self._rename(outputs[0], arguments[0])
                continue

            if type(result) is tuple:
                for output in outputs:
                    output.shape = settled.get((result, output.traced_shape)) or self._settle(result, output)
            elif isinstance(result, Value):
                for output in outputs:
                    self._assign(output, result)
            elif isinstance(result, list) and len(result) == len(outputs):
                for output, item in zip(outputs, result, strict=True):
                    value = item if isinstance(item, Value) else Value(self._settle(item, output))
                    self._assign(output, value)
            else:
                self._without_rule(operator, rule, arguments, outputs)

            if in_place or rule is None:
                for argument in arguments[:1] if operator.startswith("aten::") else arguments:
                    self._forget_overwritten(argument, position, in_place)
            elif rule.may_return_view and arguments and getattr(arguments[0], "shape", None) in _SCALAR:
                self._forget_overwritten(arguments[0], position, in_place)

    def _rename(self, variable: Variable, source: Any) -> None:
        if isinstance(source, int):
            source = Value((), Kind.INTEGER, int(source))
        self._assign(variable, source if isinstance(source, Value) else Value())

    def _assign(self, variable: Variable, value: Value) -> None:
        variable.shape, variable.contents, variable.fixed = value.shape, value.contents, value.fixed
        if value.kind is not Kind.UNKNOWN:
            variable.kind = value.kind
        if isinstance(value, Variable):
            self._add_alias(variable, value)

    def _add_alias(self, variable: Variable, source: Variable) -> None:
        self._aliases[variable] = aliases = self._aliases.setdefault(source, [source])
        aliases.append(variable)

    def _settle(self, shape: Shape, variable: Variable) -> Shape | None:
        """Takes from the trace the sizes of the axes that a rule proved static."""
        traced = variable.traced_shape
        if traced is not None and shape != traced:
            if len(shape) != len(traced):
                return None
            shape = tuple(map(self._settle_size, shape, traced))
        self._settled[shape, traced] = shape
        return shape

    def _settle_size(self, dim: Dim, traced: int | None) -> Dim:
        if isinstance(dim, int):
            # A trace that was inlined from another one recorded other sizes: trust neither number.
            return dim if traced in (dim, None) else self.sizes.symbol()
        self.sizes.note_non_negative(dim)
        return traced if traced is not None and is_static(dim) else dim

    def _without_rule(
        self, operator: str, rule: Rule | None, arguments: list[Any], outputs: list[Variable]
    ) -> None:
        inputs = list(values_in(arguments))
        is_fixed = rule is not None and not rule.reads_data and all(map(_cannot_vary, inputs))
        # `squeeze` has a rule. The rank of any other aten result follows from those of the inputs.
        rank_holds = operator.startswith("aten::") and all(
            value.shape is not None or value.fixed for value in inputs
        )
        for output in outputs:
            output.fixed = is_fixed and output.is_tensor
            if is_fixed:
                output.shape = self._traced_shape(output)
            elif output.traced_shape is not None and (rank_holds or not output.is_tensor):
                output.shape = tuple(self.sizes.symbol() for _ in output.traced_shape)

    def _traced_shape(self, variable: Variable) -> Shape | None:
        traced: Any = variable.traced_shape
        if traced is not None and None in traced:
            return tuple(self.sizes.symbol(static=True) if n is None else n for n in traced)
        return traced

    def _forget_overwritten(self, tensor: Any, position: int, in_place: bool) -> None:
        """Drops what is known of a tensor that the node may write to, or hand out a view of."""
        if not isinstance(tensor, Variable) or not tensor.is_tensor:
            return
        operator, _, outputs = self._nodes[position]
        aliases = self._aliases.get(tensor, [tensor])
        if aliases[-1] in outputs:
            return
        if tensor.shape in _SCALAR:
            for alias in aliases:
                alias.contents = None
        if operator in RESHAPES_IN_PLACE:
            # A name that is read both before and after a change of shape has no one shape.
            for alias in aliases:
                if self._last_read(alias) > position:
                    self._assign(alias, Value())
        if in_place and outputs:
            self._add_alias(outputs[0], tensor)

    def _last_read(self, variable: Variable) -> int:
        if not self._last_reads:
            for position, (_, arguments, _) in enumerate(self._nodes):
                self._last_reads.update(dict.fromkeys(values_in(arguments), position))
        return self._last_reads.get(variable, -1)


def _cannot_vary(value: Value) -> bool:
    """Whether an argument is the same in every run, as far as it can decide a shape."""
    if value.contents is not None:
        return is_static(value.contents)
    may_be_a_size = value.shape == () or (value.shape == (1,) and value.kind is Kind.INTEGER)
    return value.has_static_shape and not may_be_a_size
