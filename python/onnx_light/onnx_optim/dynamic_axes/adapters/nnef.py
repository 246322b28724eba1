"""The IR graph of torch-to-nnef, read by duck typing."""

from __future__ import annotations

from typing import Any

from ..graph import WHOLE_MODULE, Graph, Variable, kind_of, scalar_in
from ..request import DynamicAxes, find_input

_PLAIN = frozenset((int, bool, float, str, type(None)))
_SEQUENCES = (list, tuple)


def _variable_of(tensor: Any) -> Variable:
    shape = tensor.shape
    return Variable(tensor.name, None if shape is None else tuple(shape), kind_of(tensor.dtype))


def by_name(ir_graph: Any, request: DynamicAxes) -> DynamicAxes:
    """Callers know an input by its `export_name`, while the map's keys are `name`s."""
    names = {getattr(tensor, "export_name", tensor.name): tensor.name for tensor in _tensors(ir_graph.inputs)}
    return {names.get(find_input(name, names), name): axes for name, axes in request.items()}


def convert(ir_graph: Any) -> Graph:
    graph = Graph(inputs=_variables_in(ir_graph.inputs))
    variables = {variable.name: variable for variable in graph.inputs}
    calls = [(op, _variables_in(op.outputs)) for op in reversed(ir_graph.op_nodes)]
    # The operators come in any order. These tensors are not computed yet, and those calls wait for them.
    waiting: dict[str, tuple[Any, ...]] = {output.name: () for _, outputs in calls for output in outputs}
    missing: list[str] = []

    def arguments_of(items: Any) -> list[Any]:
        arguments = []
        for item in items:
            if hasattr(item, "shape"):
                item = variables.get(item.name) or first_met(item)
            elif type(item := getattr(item, "data", item)) not in _PLAIN:
                if not isinstance(item, _SEQUENCES):
                    item = Variable("") if hasattr(item, "shape") else item
                elif type(item) is tuple or not _PLAIN.issuperset(map(type, item)):
                    item = arguments_of(item)
            arguments.append(item)
        return arguments

    def first_met(tensor: Any) -> Variable | None:
        # A computed tensor may have `data` too: that is only the traced value.
        if tensor.name in waiting:
            missing.append(tensor.name)
            return None
        variable = variables[tensor.name] = _variable_of(tensor)
        if (data := tensor.data) is not None:
            is_constant = not variable.traced_shape and not getattr(tensor, "module_attr", False)
            graph.weights.append((variable, scalar_in(data) if is_constant else None))
        return variable

    while calls:
        op, outputs = call = calls.pop()
        arguments = arguments_of(op.inputs)
        if missing:
            waiting[missing[-1]] += (call,)
            missing.clear()
            continue
        if op.kind.startswith(WHOLE_MODULE):
            arguments.insert(0, getattr(op, "op_ref", None))
        graph.nodes.append((op.kind, arguments, outputs))
        for output in outputs:
            variables[output.name] = output
            calls += waiting.pop(output.name, ())[::-1]
    if waiting:
        raise ValueError(f"the graph has a cycle, on which {next(iter(waiting))!r} depends")
    return graph


def _variables_in(items: Any) -> list[Variable]:
    if len(items) == 1 and hasattr(items[0], "shape"):
        return [_variable_of(items[0])]
    return list(map(_variable_of, _tensors(items)))


def _tensors(items: Any) -> list[Any]:
    """The tensors among data nodes, and inside those that are lists."""
    tensors = []
    for item in items:
        if hasattr(item, "shape"):
            tensors.append(item)
        elif isinstance(getattr(item, "data", None), _SEQUENCES):
            tensors += _tensors(item.data)
    return tensors
