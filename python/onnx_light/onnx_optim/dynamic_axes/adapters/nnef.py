"""The IR graph of torch-to-nnef, read by duck typing."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

from ..graph import Graph, Node, Variable, kind_of, scalar_in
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
    operators = list(ir_graph.op_nodes)
    producers = {tensor.name: i for i, op in enumerate(operators) for tensor in _tensors(op.outputs)}
    seen = {variable.name for variable in graph.inputs}
    order: TopologicalSorter[int] = TopologicalSorter()
    for i, op in enumerate(operators):
        needs = []
        for tensor in _tensors(op.inputs):
            if tensor.name in producers:
                # Such a tensor may have `data` too: that is only the traced value.
                needs.append(producers[tensor.name])
            elif tensor.name not in seen and getattr(tensor, "data", None) is not None:
                seen.add(tensor.name)
                number = None if getattr(tensor, "module_attr", False) else scalar_in(tensor.data)
                graph.weights.append((variable_of(tensor), number))
        order.add(i, *needs)
    for i in order.static_order():
        op = operators[i]
        outputs = list(map(variable_of, _tensors(op.outputs)))
        graph.nodes.append(Node(op.kind, list(map(_argument, op.inputs)), outputs))
    return graph


def _argument(item: Any) -> Any:
    if hasattr(item, "shape"):
        return variable_of(item)
    if isinstance(item, list | tuple):
        return list(map(_argument, item))
    return _argument(item.data) if hasattr(item, "data") else item


def _tensors(items: Any) -> Iterator[Any]:
    """The tensors among data nodes, and inside those that are lists."""
    for item in items:
        if hasattr(item, "shape"):
            yield item
        elif isinstance(getattr(item, "data", None), list | tuple):
            yield from _tensors(item.data)
