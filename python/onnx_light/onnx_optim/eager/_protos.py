"""Nodes as ONNX messages."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto, helper

from . import _engine
from ._conversion import Converter
from ._fragments import NameMaker, new_model, renamed
from ._graph import Body, Initializer, InlinedModel, Key, Node, Output, ancestors, key
from ._placement import Place, place
from ._types import keeping_dims, to_proto

Names: TypeAlias = dict[Key, str]


def nodes_for(outputs: Iterable[Output], first_serial: int = 0) -> list[Node]:
    """The operators' nodes from that serial on which the outputs need, in order."""

    def follows(output: Output) -> bool:
        return output._node.serial >= first_serial and output._node.operator is not None

    return ancestors((output._node for output in outputs if follows(output)), follows)


def newest_versions(nodes: Iterable[Node]) -> dict[str, int]:
    versions: dict[str, int] = {}
    for node in nodes:
        for domain, version in node.versions().items():
            versions[domain] = max(version, versions.get(domain, 0))
    return versions


def declaration(name: str, output: Output) -> ValueInfoProto:
    """Without formulas, which inference would read as names."""
    type_ = _engine.type_of(output)
    if type_ is None:
        return ValueInfoProto(name=name)
    return helper.make_value_info(name, to_proto(keeping_dims(type_, str.isidentifier)))


def _declarations(names: list[str], values: Iterable[Output | None]) -> Iterator[ValueInfoProto]:
    return (declaration(name, value) for name, value in zip(names, values, strict=False) if name and value)


def model_of_node(node: Node) -> ModelProto:
    """The node alone, with inputs named `in_` and the index of the operand."""
    assert node.operator
    # The oldest opset that has the operator as it is, which more runtimes know.
    oldest = {node.operator.domain: node.operator.schema.since_version}
    versions = node.versions() if node.subgraphs or isinstance(node.operator, InlinedModel) else oldest
    model, names = _model_fed(node.operands(), versions)
    for index in range(node.output_count):
        names[node, index] = f"out_{index}"
        model.graph.output.append(declaration(f"out_{index}", Output(node, index)))
    GraphWriter(versions, names.values()).write_node(model.graph, node, names)
    return model


def model_of_branch(branch: Body, versions: Mapping[str, int]) -> ModelProto:
    """The same for one branch of an If, whose operands are its captures."""
    model, names = _model_fed(branch.captures, versions)
    GraphWriter(versions, names.values()).write_body(model.graph, branch, [], names)
    return model


def _model_fed(operands: Iterable[Output | None], versions: Mapping[str, int]) -> tuple[ModelProto, Names]:
    model = new_model(versions)
    names: Names = {}
    for index, operand in enumerate(operands):
        if operand is not None:
            model.graph.input.append(declaration(f"in_{index}", operand))
            names[key(operand)] = f"in_{index}"
    return model, names


class GraphWriter:
    """Writes nodes under one set of opsets, with names that are unique across all subgraphs."""

    def __init__(self, versions: Mapping[str, int], reserved: Iterable[str] = ()) -> None:
        self._fresh = NameMaker(reserved)
        self._converter = Converter(versions, self._fresh)
        # The nodes of which we know more than inference of the model would find.
        self._informed: set[Node] = set()
        # The older nodes that go into a body which is still to be written.
        self._sunk: dict[Place, list[Node]] = {}

    def write_graph(
        self, graph: GraphProto, outputs: Mapping[str, Output], nodes: list[Node], names: Names
    ) -> None:
        """`names` has the graph's inputs, and what it sees of the graphs around it."""
        own = {node for node in nodes if not isinstance(node.operator, Initializer)}
        for name, output in outputs.items():
            if output._node in own:
                names.setdefault(key(output), name)
        used = {key(operand) for node in nodes for operand in node.operands() if operand is not None}
        staying, sunk = place(nodes, outputs.values())
        self._sunk.update(sunk)
        for node in staying:
            if isinstance(node.operator, Initializer):
                graph.initializer.append(NodeProto.FromString(node.attributes).attribute[0].t)
                names[node, 0] = graph.initializer[-1].name = self._fresh(
                    graph.initializer[-1].name or "weight"
                )
                continue
            self._name_outputs(node, names, used)
            self.write_node(graph, node, names)
            if self._is_informed(node):
                self._informed.add(node)
                named = [(names[node, index], Output(node, index)) for index in range(node.output_count)]
                graph.value_info.extend(declaration(n, o) for n, o in named if n and n not in outputs)
        for name, output in outputs.items():
            if (source := self._name_of(output, names)) != name:
                graph.node.add(
                    op_type="Identity", input=[source], output=[name], name=self._fresh("Identity")
                )
            graph.output.append(declaration(name, output))

    def write_node(self, graph: GraphProto, node: Node, names: Names) -> None:
        operator = node.operator
        assert operator
        outputs = [names[node, index] for index in range(node.output_count)]
        while not outputs[-1]:
            outputs.pop()
        inputs = ["" if operand is None else self._name_of(operand, names) for operand in node.inputs]
        if isinstance(operator, InlinedModel):
            part = renamed(operator.model.graph, inputs, outputs, self._fresh)
            self._converter.convert_graph(part, operator.versions, _declarations(inputs, node.inputs))
            graph.node.extend(part.node)
            graph.value_info.extend(info for info in part.value_info if info.name not in outputs)
            return
        proto = graph.node.add(
            op_type=operator.name, input=inputs, output=outputs, name=self._fresh(operator.name)
        )
        proto.MergeFromString(node.attributes)
        if operator.domain:
            proto.domain = operator.domain
        if node.subgraphs:
            self.write_bodies(proto, node, node.subgraphs.bodies, names)
        if self._converter.must_convert(proto, operator.versions):
            results = (Output(node, index) for index in itertools.count())
            values = itertools.chain(_declarations(inputs, node.inputs), _declarations(outputs, results))
            converted = self._converter.convert_node(proto, operator.versions, {v.name: v for v in values})
            del graph.node[-1]
            graph.node.extend(converted)

    def write_bodies(self, proto: NodeProto, node: Node, bodies: Mapping[str, Body], outer: Names) -> None:
        for attribute, body in bodies.items():
            graph = proto.attribute.add(name=attribute, type=AttributeProto.GRAPH).g
            graph.name = self._fresh(attribute)
            self.write_body(graph, body, self._sunk.pop((node, attribute), []), outer)

    def write_body(self, graph: GraphProto, body: Body, sunk: list[Node], outer: Names) -> None:
        # Only what is older is taken from outside, even if a variable left the body and is used there.
        older = [*body.captures, *(o for node in sunk for o in node.operands() if o is not None)]
        inside = set(sunk)
        names = {key(output): self._name_of(output, outer) for output in older if output._node not in inside}
        for parameter in body.parameters:
            names[key(parameter)] = self._fresh("parameter")
            graph.input.append(declaration(names[key(parameter)], parameter))
        results = {self._fresh("result"): result for result in body.results}
        self.write_graph(graph, results, sunk + nodes_for(body.results, body.first_serial), names)

    def _name_outputs(self, node: Node, names: Names, used: set[Key]) -> None:
        operator = node.operator
        assert operator
        for index in range(node.output_count):
            if (node, index) not in names:
                is_kept = (node, index) in used or not operator.may_omit_output(index)
                names[node, index] = self._fresh(operator.output_name(index)) if is_kept else ""

    @staticmethod
    def _name_of(output: Output, names: Names) -> str:
        if key(output) not in names:
            raise KeyError(
                f"an argument of type {_engine.type_of(output)} is needed, but it is neither among the "
                "inputs nor a parameter of a body around its use"
            )
        return names[key(output)]

    def _is_informed(self, node: Node) -> bool:
        # What an inlined model declares of its outputs is written only this way.
        if node.is_folded or node.declared or isinstance(node.operator, InlinedModel):
            return True
        return any(operand and operand._node in self._informed for operand in node.operands())
