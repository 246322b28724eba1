"""The IR graph of torch-to-nnef, read by duck typing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..graph import WHOLE_MODULE, Graph, Node, Variable, kind_of, scalar_in
from ..request import DynamicAxes, find_input


def variable_of(data_node: Any) -> Variable:
    shape = getattr(data_node, "shape", None)
    kind = kind_of(getattr(data_node, "dtype", None))
    return Variable(getattr(data_node, "name", ""), None if shape is None else tuple(shape), kind)


def by_name(ir_graph: Any, request: DynamicAxes) -> DynamicAxes:
    """Callers know an input by its `export_name`, while the map's keys are `name`s."""
    names = {getattr(tensor, "export_name", tensor.name): tensor.name for tensor in _tensors(ir_graph.inputs)}
    return {names.get(find_input(name, names), name): axes for name, axes in request.items()}


def convert(ir_graph: Any) -> Graph:
    graph = Graph(inputs=list(map(variable_of, _tensors(ir_graph.inputs))))
    variables = {variable.name: variable for variable in graph.inputs}
    operators = list(ir_graph.op_nodes)
    results = [list(map(variable_of, _tensors(op.outputs))) for op in operators]
    # The operators come in any order. Here are the nodes that wait for each tensor not yet computed.
    waiting: dict[Variable, list[tuple[Node, list[Variable]]]] = {}
    for outputs in results:
        for output in outputs:
            variables[output.name], waiting[output] = output, []

    def arguments_of(items: Any, needs: list[Variable]) -> list[Any]:
        arguments = []
        for item in items:
            if hasattr(item, "shape"):
                # A computed tensor may have `data` too: that is only the traced value.
                item = variables.get(item.name) or add_weight(item)
                if item in waiting:
                    needs.append(item)
            else:
                item = getattr(item, "data", item)
                if isinstance(item, (list, tuple)):
                    item = arguments_of(item, needs)
                elif hasattr(item, "shape"):
                    item = variable_of(item)
            arguments.append(item)
        return arguments

    def add_weight(tensor: Any) -> Variable:
        variable = variables[tensor.name] = variable_of(tensor)
        data = getattr(tensor, "data", None)
        if data is not None:
            is_constant = not variable.traced_shape and not getattr(tensor, "module_attr", False)
            graph.weights.append((variable, scalar_in(data) if is_constant else None))
        return variable

    for op, outputs in zip(operators, results, strict=True):
        needs: list[Variable] = []
        arguments = arguments_of(op.inputs, needs)
        if op.kind.startswith(WHOLE_MODULE):
            arguments.insert(0, getattr(op, "op_ref", None))
        ready = [((op.kind, arguments, outputs), needs)]
        while ready:
            node, needs = ready.pop()
            while needs and needs[-1] not in waiting:
                needs.pop()
            if needs:
                waiting[needs[-1]].append((node, needs))
                continue
            graph.nodes.append(node)
            for output in node[2]:
                ready += waiting.pop(output)
    if waiting:
        raise ValueError(f"the graph has a cycle, on which {next(iter(waiting)).name!r} depends")
    return graph


def _tensors(items: Any) -> Iterator[Any]:
    """The tensors among data nodes, and inside those that are lists."""
    for item in items:
        if hasattr(item, "shape"):
            yield item
        elif isinstance(getattr(item, "data", None), list | tuple):
            yield from _tensors(item.data)
