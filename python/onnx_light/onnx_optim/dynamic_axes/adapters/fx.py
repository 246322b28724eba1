"""The fx graphs of `torch.export`."""

from __future__ import annotations

import operator
from typing import Any

from ..graph import RENAME, Graph, Kind, Variable, kind_of

# Python's arithmetic on sizes, under the names of its aten equivalents.
_SIZE_FUNCTIONS = {
    **{name: name for name in ("add", "sub", "mul", "neg", "abs", "pow", "floor", "ceil", "trunc")},
    "floordiv": "floor_divide",
    "truediv": "true_divide",
    "mod": "remainder",
    "sym_max": "maximum",
    "sym_min": "minimum",
    "sym_int": "Int",
    "sym_float": "Float",
}
_SIZE_MODULES = ("_operator", "math", "torch")

# Operators that only run a subgraph in another mode, and the position of that subgraph.
_WRAPPERS = {"wrap_with_set_grad_enabled": 1, "wrap_with_autocast": 4}

_NUMBER_KINDS = {"int": Kind.INTEGER, "SymInt": Kind.INTEGER} | dict.fromkeys(
    ("float", "SymFloat", "bool", "SymBool"), Kind.OTHER
)


def variable_of(name: str, example: Any) -> Variable:
    if hasattr(example, "shape"):
        # `int(size)` would specialise a symbolic size in the caller's program.
        shape = tuple(size if isinstance(size, int) else None for size in example.shape)
        return Variable(name, shape, kind_of(example.dtype))
    kind = _NUMBER_KINDS.get(type(example).__name__)
    return Variable(name, is_tensor=False) if kind is None else Variable(name, (), kind, is_tensor=False)


def graph_id(graph: Any) -> tuple[str, ...]:
    return tuple(node.name for node in graph.output_node().all_input_nodes)


def convert(graph: Any, program: Any) -> Graph:
    """`program` tells weights from inputs if it is an exported program."""
    result = Graph()
    signature = getattr(program, "graph_signature", None)
    placeholders = []
    for node in graph.find_nodes(op="placeholder"):
        if "val" not in node.meta:
            raise ValueError(f"the fx graph records no shape for {node.name!r}: make it with torch.export")
        example = node.meta["val"]
        variable = variable_of(node.name, example)
        placeholders.append(variable)
        if variable.is_tensor and signature is not None and node.name not in signature.user_inputs:
            result.weights.append((variable, None))
            continue
        result.inputs.append(variable)
        if variable.is_tensor:
            sizes = enumerate(example.shape)
            result.symbolic_axes[node.name] = {i: str(n) for i, n in sizes if not isinstance(n, int)}
    _Converter(result, "").add_graph(graph, placeholders)
    return result


class _Converter:
    def __init__(self, result: Graph, prefix: str) -> None:
        self._result = result
        self._prefix = prefix
        self._arguments: dict[Any, Any] = {}

    def add_graph(self, graph: Any, inputs: list[Any]) -> Any:
        """Returns the graph's outputs."""
        self._arguments.update(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
        for node in graph.nodes:
            if node.op not in ("placeholder", "output"):
                self._arguments[node] = self._add_node(node)
        return self._argument(graph.output_node().args[0])

    def _argument(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self._argument(item) for item in argument]
        return self._arguments[argument] if hasattr(argument, "all_input_nodes") else argument

    def _add_node(self, node: Any) -> Any:
        name, example = self._prefix + node.name, node.meta.get("val")
        if node.op == "get_attr":
            variable = variable_of(name, _attribute(node))
            if variable.is_tensor:
                self._result.weights.append((variable, None))
            return variable
        position = _WRAPPERS.get(getattr(node.target, "__name__", ""))
        if position is not None:
            subgraph = _attribute(node.args[position]).graph
            inputs = self._argument(node.args[position + 1 :])
            return _Converter(self._result, f"{name}/").add_graph(subgraph, inputs)
        if isinstance(example, list | tuple):
            outputs = [variable_of(f"{name}[{i}]", item) for i, item in enumerate(example)]
        else:
            outputs = [variable_of(name, example)]
        self._result.nodes.append((*self._call(node, outputs), outputs))
        return outputs if isinstance(example, list | tuple) else outputs[0]

    def _call(self, node: Any, outputs: list[Variable]) -> tuple[str, list[Any]]:
        target, arguments = node.target, self._argument(node.args)
        if target is operator.getitem and isinstance(arguments[0], list) and len(outputs) == 1:
            return RENAME, [arguments[0][arguments[1]]]
        schema = getattr(target, "_schema", None)
        if schema is not None:
            for parameter in schema.arguments[len(arguments) :]:
                arguments.append(self._argument(node.kwargs.get(parameter.name, parameter.default_value)))
            return schema.name + (".out" if "out" in node.kwargs else ""), arguments
        name = getattr(target, "__name__", str(target))
        on_sizes = getattr(target, "__module__", None) in _SIZE_MODULES and name in _SIZE_FUNCTIONS
        if on_sizes and not outputs[0].is_tensor:
            return f"aten::{_SIZE_FUNCTIONS[name]}", arguments
        return f"python::{name}", arguments


def _attribute(node: Any) -> Any:
    module = node.graph.owning_module
    return node.meta.get("val") if module is None else operator.attrgetter(node.target)(module)
