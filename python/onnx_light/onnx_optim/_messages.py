"""Takes ModelProto messages to the core and back, without serializing their weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.message import DecodeError, EncodeError
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto

from ._core import Settings
from ._core import shape_inference as core

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

_Item = TypeVar("_Item")

# The core reads the elements of no tensor that has more, except for a list of int64.
_LARGEST_READ = 1024
_LONGEST_LIST_READ = 65536
# Leaving the weights out takes about as long as serializing this many elements.
_ELEMENTS_PER_CALL = 50_000
_ELEMENTS_PER_NODE = 2_000
# More than this would cost memory.
_MOST_SERIALIZED = 1_000_000
_TENSOR_HOLDERS = frozenset({"Constant", "If", "Loop", "Scan", "SequenceMap"})
_GRAPH = AttributeProto.GRAPH
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def _sample(items: Sequence[_Item], count: int) -> Sequence[_Item]:
    """`count` of the items, spread so that no repeating pattern of layers hides from them."""
    size = len(items)
    return items[:] if size <= count else [items[int(i * _GOLDEN_RATIO % 1 * size)] for i in range(count)]


# A slice of a repeated field is quicker to go through than the field, which ends in an exception.
def _element_count(tensor: TensorProto) -> float:
    return math.prod(tensor.dims[:], start=1.0)  # an integer would grow without bound


def is_large(tensor: TensorProto) -> bool:
    """Whether inference has no use for its elements."""
    count = _element_count(tensor)
    return count > _LARGEST_READ and not (
        count <= _LONGEST_LIST_READ and tensor.data_type == TensorProto.INT64 and len(tensor.dims) == 1
    )


def _is_weight(tensor: TensorProto) -> bool:
    return not tensor.data_location and is_large(tensor)


def _inline_elements(graph: GraphProto, enough: int, in_haste: bool) -> float:
    """Estimates how many tensor elements the graph holds, up to `enough`. A wrong guess costs only time.

    Looking at every node would cost as much as the inference, so those are sampled. In haste, the
    initializers are too, and a graph that has any is taken to keep its weights there.
    """
    total = 0.0
    stored = graph.initializer
    if count := len(stored):
        if stored[0].data_location:  # the weights are in other files
            return total
        tensors = _sample(stored, 8 + count // 16) if in_haste else stored
        scale = count / len(tensors)
        for tensor in tensors:
            if tensor.data_location:
                return total
            total += _element_count(tensor) * scale
            if total >= enough:
                return total
        if in_haste or total > _ELEMENTS_PER_CALL:
            return total
    nodes = graph.node
    count = min(len(nodes), 4 + len(nodes) // (64 if in_haste else 16))
    for node in _sample(nodes, count):
        for attribute in node.attribute[:] if node.op_type in _TENSOR_HOLDERS else ():
            if attribute.type == _GRAPH:
                total += _inline_elements(attribute.g, enough, in_haste) * len(nodes) / count
            elif attribute.t.data_location:
                return total
            else:
                total += _element_count(attribute.t) * len(nodes) / count
            if total >= enough:
                return total
    return total


def _is_heavy(graph: GraphProto, in_haste: bool) -> bool:
    enough = min(_ELEMENTS_PER_CALL + _ELEMENTS_PER_NODE * len(graph.node), _MOST_SERIALIZED)
    return _inline_elements(graph, enough, in_haste) >= enough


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


def _whole_if_light(model: ModelProto, in_haste: bool = False) -> bytes | None:
    if _is_heavy(model.graph, in_haste):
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
    """Returns an annotated copy. That copies the weights anyway, so overlooking them costs less here."""
    if model.HasField("graph") and (whole := _whole_if_light(model, in_haste=True)):
        return parse(core.infer_bytes(whole, settings))
    result = ModelProto()
    result.CopyFrom(model)
    annotate(result, settings or Settings())
    return result
