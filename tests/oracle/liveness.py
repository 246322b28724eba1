"""The memory that a run needs, from the tensors that it really had."""

import math

import onnx

from .runtime import Tensor, subgraphs

_PACKED_BITS = {"INT4": 4, "UINT4": 4, "FLOAT4E2M1": 4, "INT2": 2, "UINT2": 2}


def bytes_of(value):
    """Of a value of a Run. None for strings and maps."""
    if value is None or isinstance(value, list):
        sizes = [bytes_of(item) for item in value or []]
        return None if None in sizes else sum(sizes)
    if not isinstance(value, Tensor) or (value.dtype == onnx.TensorProto.STRING and all(value.shape)):
        return None
    width = 8 * onnx.helper.tensor_dtype_to_np_dtype(value.dtype).itemsize
    bits = _PACKED_BITS.get(onnx.TensorProto.DataType.Name(value.dtype), width)
    return -(-math.prod(value.shape) * bits // 8)


def _reads(node):
    yield from node.input
    for graph in subgraphs(node):
        yield from (output.name for output in graph.output)
        for inner in graph.node:
            yield from _reads(inner)


def alive_bytes(graph, values):
    """For each node in file order: the inputs and computed values that it or a later node has a use for."""
    born = {value.name: 0 for value in graph.input}
    for tensor in graph.initializer:
        born.pop(tensor.name, None)
    last = {}
    for index, node in enumerate(graph.node):
        last |= dict.fromkeys(_reads(node), index)
        born |= {name: index for name in node.output if name and node.op_type != "Constant"}
    last |= {output.name: len(graph.node) for output in graph.output}
    return [
        sum(bytes_of(values[name]) for name, first in born.items() if first <= index <= last.get(name, first))
        for index in range(len(graph.node))
    ]
