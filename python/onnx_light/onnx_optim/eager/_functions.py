"""Replaces the calls of a model's functions by their bodies. onnx's inliner loses default attributes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnx import FunctionProto, GraphProto, NodeProto, ValueInfoProto

from .._messages import nested_graphs
from ._conversion import has_changed
from ._fragments import NameMaker, all_nodes, defined_names, renamed, replace_nodes, versions_of


def expand_calls(graph: GraphProto, functions: Iterable[FunctionProto], versions: Mapping[str, int]) -> None:
    """In place. `versions` are the opsets of the model."""
    by_name = {(function.domain, function.name, function.overload): function for function in functions}
    fresh = NameMaker(name for inner in (graph, *nested_graphs(graph.node)) for name in defined_names(inner))

    def callee(node: NodeProto) -> FunctionProto | None:
        return by_name.get((node.domain, node.op_type, node.overload))

    def expand(graph: GraphProto, callers: tuple[int, ...]) -> None:
        def expanded(call: NodeProto, home: GraphProto) -> Iterable[NodeProto] | None:
            if (function := callee(call)) is None:
                return None
            if id(function) in callers:
                raise ValueError(f"function {function.name} calls itself")
            body, own = _body(function, call, fresh), {**versions, **versions_of(function)}
            for node in all_nodes(body):
                if not callee(node) and node.domain in versions and has_changed(node, own, versions):
                    raise ValueError(f"function {function.name} needs another {node.op_type} than its model")
            _bind_attributes(body, function, call)
            expand(body, (*callers, id(function)))
            home.value_info.extend(body.value_info)
            return body.node

        replace_nodes(graph, expanded)

    expand(graph, ())


def _body(function: FunctionProto, call: NodeProto, fresh: NameMaker) -> GraphProto:
    if len(call.input) > len(function.input) or len(call.output) > len(function.output):
        raise ValueError(f"a call of {function.name} has more inputs or outputs than the function")
    outputs = [(formal, name) for formal, name in zip(function.output, call.output, strict=False) if name]
    graph = GraphProto(
        node=function.node,
        input=[ValueInfoProto(name=name) for name in function.input],
        output=[ValueInfoProto(name=formal) for formal, _ in outputs],
        value_info=[info for info in function.value_info if info.name not in function.input],
    )
    omitted = [""] * (len(function.input) - len(call.input))
    return renamed(graph, [*call.input, *omitted], [name for _, name in outputs], fresh)


def _bind_attributes(body: GraphProto, function: FunctionProto, call: NodeProto) -> None:
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}
    for node in list(all_nodes(body)):
        for index, attribute in reversed(list(enumerate(node.attribute))):
            if attribute.ref_attr_name in given:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            elif attribute.ref_attr_name:
                del node.attribute[index]
