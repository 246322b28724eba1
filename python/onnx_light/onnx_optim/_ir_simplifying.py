"""Simplifies an onnx_ir.Model, and gives the result the tensors and the metadata of the original."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import TypeAlias

import onnx_ir as ir
from onnx import GraphProto, ModelProto, TensorAnnotation
from onnx_ir import serde

from . import _messages
from ._core import Settings
from ._core import simplify as core
from ._ir_encoding import Encoded
from ._ir_types import has_map, set_type
from ._simplifying import evaluate

_Described: TypeAlias = ir.Model | ir.Graph | ir.Function | ir.Node | ir.Value

_MODEL_FIELDS = "producer_name", "producer_version", "domain", "model_version", "device_configurations"
# Where onnx-ir keeps a value's quantization annotation.
_QUANTIZATION = "quant_parameter_tensor_names"
# Appended to a model, it tells the core that there are some.
_IS_QUANTIZED = ModelProto(graph=GraphProto(quantization_annotation=[TensorAnnotation()])).SerializeToString()


def _describe(new: _Described, old: _Described) -> None:
    new.doc_string = old.doc_string
    if old.metadata_props:
        new.metadata_props.update(old.metadata_props)
    for key, item in old.meta.items():
        new.meta[key] = item
        if not old.meta.is_valid(key):
            new.meta.invalidate(key)


def _shard(node: ir.Node, old: ir.Node) -> None:
    """A sharding names the node's own operands."""
    pairs = *zip(old.inputs, node.inputs, strict=False), *zip(old.outputs, node.outputs, strict=False)
    operands = dict(pairs)
    node.device_configurations = tuple(
        dataclasses.replace(
            configuration,
            sharding_specs=tuple(
                dataclasses.replace(spec, value=operands[spec.value])
                for spec in configuration.sharding_specs
                if operands.get(spec.value) is not None
            ),
        )
        for configuration in old.device_configurations
    )


class _Restorer:
    """Replaces the tickets in a simplified model with what they stand for."""

    def __init__(self, source: Encoded) -> None:
        self._source = source
        # For the values of a branch that was inlined.
        counts = Counter(name for _, values in source.graphs for name in values)
        self._unique = {
            name: value for _, values in source.graphs for name, value in values.items() if counts[name] == 1
        }

    def graph(self, graph: ir.Graph | ir.Function) -> None:
        old, values = self._source.graphs[int(graph.doc_string or "")]
        _describe(graph, old)
        if isinstance(graph, ir.Function):
            self._attributes(graph, old.attributes)  # type: ignore[union-attr]
        initializers = graph.initializers.values() if isinstance(graph, ir.Graph) else ()
        for value in dict.fromkeys((*graph.inputs, *initializers)):
            self._value(value, values)
        for node in graph:
            self._node(node, values)

    def _value(self, value: ir.Value, values: Mapping[str, ir.Value], alike: ir.Value | None = None) -> None:
        name = value.name or ""
        old = values.get(name) or self._unique.get(name) or alike
        if value.const_value is not None:
            namesake = None if old is None else old.const_value
            value.const_value = self._source.encoder.original(value.const_value, namesake)
        if old is not None:
            _describe(value, old)
            set_type(value, value.type, value.shape, old)

    def _node(self, node: ir.Node, values: Mapping[str, ir.Value]) -> None:
        old = self._source.nodes[int(node.doc_string)] if node.doc_string else None
        self._attributes(node, old.attributes if old else {})
        if old:
            _describe(node, old)
            _shard(node, old)
            node.version = old.version
        for index, value in enumerate(node.outputs):
            self._value(value, values, old.outputs[index] if old else None)

    def _attributes(self, owner: ir.Node | ir.Function, old: Mapping[str, ir.Attr]) -> None:
        """No edit changes an attribute of a node that keeps its ticket, except inside a subgraph."""
        for name, attribute in list(owner.attributes.items()):
            kind = None if attribute.is_ref() else attribute.type
            if kind in (ir.AttributeType.GRAPH, ir.AttributeType.GRAPHS):
                attribute.doc_string = old[name].doc_string
                for graph in attribute.value if kind == ir.AttributeType.GRAPHS else [attribute.value]:
                    self.graph(graph)
            elif name in old:
                owner.attributes[name] = old[name]
            elif kind == ir.AttributeType.TENSOR:
                owner.attributes[name] = ir.Attr(name, kind, self._source.encoder.original(attribute.value))


def _deserialize(message: ModelProto) -> ir.Model:
    nodes = chain(message.graph.node, *(function.node for function in message.functions))
    graphs = message.graph, *_messages.nested_graphs(nodes)
    for value in (value for graph in graphs for value in (*graph.input, *graph.output, *graph.value_info)):
        if has_map(value.type):
            value.ClearField("type")
    model = serde.deserialize_model(message)
    # onnx-ir writes the types of a function's inputs, but does not read them.
    for body, function in zip(message.functions, model.functions.values(), strict=True):
        inputs = {value.name: value for value in function.inputs}
        for value in body.value_info:
            if value.name in inputs:
                serde.deserialize_value_info_proto(value, inputs[value.name])
    return model


def simplify(model: ir.Model, settings: Settings) -> tuple[ir.Model, bool, str]:
    """Returns a new model, whether it differs, and why it was only annotated, if it was."""
    source = Encoded(model)
    named = [pair for _, values in source.graphs for pair in values.items()]
    is_quantized = any(value.meta.get(_QUANTIZATION) for _, value in named)
    content, obstacle = core.simplify_bytes(
        source.content + _IS_QUANTIZED if is_quantized else source.content,
        source.locating(settings),
        partial(evaluate, complete=source.encoder.complete),
    )
    result = _deserialize(_messages.parse(content))
    _describe(result, model)
    for field in _MODEL_FIELDS:
        setattr(result, field, getattr(model, field))
    restorer = _Restorer(source)
    restorer.graph(result.graph)
    for function in result.functions.values():
        restorer.graph(function)
    is_renamed = any(name != value.name for name, value in named)
    return result, is_renamed or Encoded(result).content != source.content, obstacle
