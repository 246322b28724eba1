"""Takes ModelProto messages to the core and back, without serializing their weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from ._core import Settings
from ._core import shape_inference as core

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

# The core reads the elements of no tensor that has more, except for a list of int64.
_LARGEST_READ = 1024
_LONGEST_LIST_READ = 65536
_TENSOR_HOLDERS = frozenset({"Constant", "If", "Loop", "Scan", "SequenceMap"})


def is_large(tensor: TensorProto) -> bool:
    """Whether inference has no use for its elements."""
    count = math.prod(tensor.dims[:], start=1.0)  # an integer would grow without bound
    return count > _LARGEST_READ and not (
        count <= _LONGEST_LIST_READ and tensor.data_type == TensorProto.INT64 and len(tensor.dims) == 1
    )


def _is_weight(tensor: TensorProto) -> bool:
    return not tensor.data_location and is_large(tensor)


def _without_data(tensor: TensorProto) -> TensorProto:
    if not _is_weight(tensor):
        return tensor
    return TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims)


def _node_without_weights(node: NodeProto) -> NodeProto:
    if node.op_type not in _TENSOR_HOLDERS:
        return node
    if node.op_type == "Constant" and not any(_is_weight(attribute.t) for attribute in node.attribute):
        return node
    light = NodeProto(input=node.input, output=node.output, name=node.name, op_type=node.op_type)
    light.domain, light.overload = node.domain, node.overload
    for attribute in node.attribute:
        if attribute.HasField("t"):
            light.attribute.add(name=attribute.name, type=attribute.type, t=_without_data(attribute.t))
        elif attribute.HasField("g"):
            _copy_without_weights(
                attribute.g, light.attribute.add(name=attribute.name, type=attribute.type).g
            )
        else:
            light.attribute.append(attribute)
    return light


def _copy_without_weights(graph: GraphProto, light: GraphProto) -> None:
    light.node.extend(map(_node_without_weights, graph.node))
    light.initializer.extend(map(_without_data, graph.initializer))
    for sparse in graph.sparse_initializer:
        light.sparse_initializer.add(values=_without_data(sparse.values), dims=sparse.dims)
    light.input.extend(graph.input)
    light.output.extend(graph.output)
    light.value_info.extend(graph.value_info)


def without_weights(model: ModelProto) -> bytes:
    """Serializes what inference needs of the model, with nodes and attributes in their places."""
    light = ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    _copy_without_weights(model.graph, light.graph)
    return light.SerializeToString()


def nested_graphs(nodes: Iterable[NodeProto]) -> Iterator[GraphProto]:
    """The subgraphs of these nodes, at any depth."""
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield attribute.g
                yield from nested_graphs(attribute.g.node)


def parse(model: bytes) -> ModelProto:
    try:
        return ModelProto.FromString(model)
    except DecodeError as error:
        raise ValueError(f"not a valid ONNX model: {error}") from None


def _whole_if_light(model: ModelProto) -> bytes | None:
    if core.seems_heavy(model.graph):
        return None
    try:
        return model.SerializeToString()
    except EncodeError:  # over 2 GB, in weights that the guess missed
        return None


def serialize(model: ModelProto) -> bytes:
    """Serializes at least what inference needs, in the cheaper way."""
    try:
        return _whole_if_light(model) or without_weights(model)
    except UnicodeDecodeError:  # protobuf parses names that are not UTF-8, but does not let them be set
        return model.SerializeToString()


def reorder(messages: RepeatedCompositeFieldContainer[Any], places: list[int]) -> None:
    """Moves each message to its place, and removes those whose place is -1."""
    held = list(messages)  # keeps their ids valid
    place_of = dict(zip(map(id, held), places, strict=True))
    messages.sort(key=lambda message: place_of[id(message)])
    del messages[: places.count(-1)]


def annotate(model: ModelProto, settings: Settings) -> None:
    """Annotates in place. An error leaves the model as it was."""
    if model.HasField("graph"):
        apply(core.infer_changes(serialize(model), settings), model)


def apply(changes: core.Changes, model: ModelProto) -> None:
    """Only what changes is written, since a message never frees the memory of what it replaces."""
    graphs, functions = changes
    for index, function in functions.items():
        model.functions[index].ParseFromString(function)
    for way, inputs, outputs, kept, added, places in graphs:
        graph = model.graph
        for node, attribute in way:
            graph = graph.node[node].attribute[attribute].g
        # Written one by one, so that references to these messages stay part of the model.
        for index, value in inputs:
            graph.input[index].ParseFromString(value)
        for index, value in outputs:
            graph.output[index].ParseFromString(value)
        del graph.value_info[kept:]
        graph.MergeFromString(added)
        if places:
            reorder(graph.value_info, places)


def annotated(model: ModelProto, settings: Settings | None) -> ModelProto:
    """Returns an annotated copy."""
    if model.HasField("graph") and (whole := _whole_if_light(model)):
        return parse(core.infer_bytes(whole, settings))
    result = ModelProto()
    result.CopyFrom(model)
    annotate(result, settings or Settings())
    return result
