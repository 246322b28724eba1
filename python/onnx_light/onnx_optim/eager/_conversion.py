"""Nodes under newer opsets than their own."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto, helper, version_converter

from .._messages import nested_graphs
from ..shape_inference import infer_shapes
from ._fragments import NameMaker, all_nodes, new_model, renamed, replace_nodes
from ._schemas import STANDARD, find_schema

# From these versions on, the operators have only gained attributes and types.
_EXTENDED = {
    ("", "Constant"): 1,
    ("", "Identity"): 1,
    ("", "If"): 1,
    ("", "Loop"): 1,
    ("", "Scan"): 9,
    ("ai.onnx.ml", "LabelEncoder"): 2,
    ("ai.onnx.ml", "TreeEnsembleClassifier"): 1,
    ("ai.onnx.ml", "TreeEnsembleRegressor"): 1,
}


def has_changed(node: NodeProto, own: Mapping[str, int], versions: Mapping[str, int]) -> bool:
    """Whether a node of its own opsets may be invalid in the others, or mean something else."""
    old, new = own[node.domain], versions[node.domain]
    if old == new:
        return False
    before, after = (find_schema(node.op_type, version, node.domain) for version in (old, new))
    if before is None or after is None:
        # onnxruntime has put some operators into the standard's domain, and never changes them.
        return node.domain not in STANDARD
    if before.since_version == after.since_version:
        return False
    oldest = min(before.since_version, after.since_version)
    return after.deprecated or oldest < _EXTENDED.get((node.domain, node.op_type), math.inf)


class Converter:
    """Takes nodes to one set of opsets, or raises ValueError."""

    def __init__(self, versions: Mapping[str, int], fresh: NameMaker) -> None:
        self._versions = versions
        self._fresh = fresh

    def must_convert(self, node: NodeProto, own: Mapping[str, int]) -> bool:
        return has_changed(node, own, self._versions)

    def convert_node(
        self, node: NodeProto, own: Mapping[str, int], values: Mapping[str, ValueInfoProto]
    ) -> list[NodeProto]:
        """The nodes that do the same. `values` declares its inputs and outputs."""
        domain, version = node.domain, self._versions[node.domain]
        problem = (
            f"{node.op_type} of {domain or 'ai.onnx'} {own[domain]} cannot be converted to opset {version}, "
            "which the graph also uses"
        )
        if domain or any(nested_graphs([node])):
            raise ValueError(problem)
        model = new_model({"": own[""]})
        model.graph.node.append(node)
        inputs, outputs = (list(dict.fromkeys(filter(None, names))) for names in (node.input, node.output))
        model.graph.input.extend(values.get(name, ValueInfoProto(name=name)) for name in inputs)
        model.graph.output.extend(values.get(name, ValueInfoProto(name=name)) for name in outputs)
        try:
            graph = version_converter.convert_version(model, version).graph
        except (RuntimeError, version_converter.ConvertError) as error:
            raise ValueError(f"{problem}: {error}") from None
        graph = renamed(graph, inputs, outputs, self._fresh)
        return [
            *(helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer),
            *graph.node,
        ]

    def convert_graph(
        self, graph: GraphProto, own: Mapping[str, int], inputs: Iterable[ValueInfoProto]
    ) -> None:
        """In place, for a graph whose names are unique across its subgraphs.

        It goes node by node, since onnx's converter fails on many subgraphs and on foreign operators.
        """
        if not any(self.must_convert(node, own) for node in all_nodes(graph)):
            return
        model = new_model(own)
        model.graph.MergeFrom(graph)
        model.graph.input.extend({info.name: info for info in inputs}.values())
        values = _declarations(infer_shapes(model))
        replace_nodes(
            graph, lambda n, _: self.convert_node(n, own, values) if self.must_convert(n, own) else None
        )


def _declarations(model: ModelProto) -> dict[str, ValueInfoProto]:
    values = {}
    for graph in model.graph, *nested_graphs(model.graph.node):
        values.update(
            {t.name: helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in graph.initializer}
        )
        values.update({info.name: info for info in (*graph.input, *graph.value_info, *graph.output)})
    return values
