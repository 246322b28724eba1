"""Which axes of each tensor in a torch graph, or an ONNX model, can vary.

An axis is reported static only if it has one size in every run that succeeds. Importing this
package does not import torch.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .adapters import fx, jit, nnef
from .axis_map import AxisMap
from .graph import Graph
from .propagation import propagate
from .request import DynamicAxes, check_axis, find_input, resolve

__all__ = ["compute_dynamic_axis_map", "size_query_is_dynamic"]


def compute_dynamic_axis_map(ir_graph: Any, dynamic_axes_by_name: DynamicAxes) -> dict[str, set[int]]:
    """Maps each tensor's name to the axes whose size may vary.

    `ir_graph` is a traced module or a TorchScript graph, an exported program or its fx graph, a
    torch-to-nnef IR graph, or an ONNX `ModelProto`. `dynamic_axes_by_name` has the form
    `{"x": {0: "batch"}}`; axes that share a label have the same size.

    Raises `ValueError` for an input or an axis that the graph does not have.
    """
    if hasattr(ir_graph, "opset_import"):
        from .adapters import onnx_model  # imports onnx

        return onnx_model.axis_map(ir_graph, dynamic_axes_by_name)
    if hasattr(ir_graph, "op_nodes"):
        return _analyse(nnef.convert(ir_graph), nnef.by_name(ir_graph, dynamic_axes_by_name))
    graph = getattr(ir_graph, "graph", ir_graph)
    if hasattr(graph, "findAllNodes"):
        inlined = jit.InlinedGraph(graph, ir_graph)
        return inlined.with_outer_names(_analyse(inlined.convert(), dynamic_axes_by_name))
    if hasattr(graph, "node_copy"):
        axis_map = _analyse(fx.convert(graph, ir_graph), dynamic_axes_by_name)
        axis_map.graph_id = fx.graph_id(graph)
        return axis_map
    raise TypeError(
        "expected a traced module, an exported program, the graph of either, a torch-to-nnef IR graph "
        f"or an ONNX ModelProto, not {type(ir_graph).__name__}"
    )


def size_query_is_dynamic(dynamic_axis_map: Mapping[str, set[int]], input_node: Any, axis: int) -> bool:
    """Whether `input_node.size(axis)` may vary. A tensor that the map does not have counts as dynamic.

    `input_node` is the graph's own value object, or its name.
    """
    name, traced_rank, graph_id = _identify(input_node)
    rank = None
    if isinstance(dynamic_axis_map, AxisMap):
        if graph_id is not None and graph_id != dynamic_axis_map.graph_id:
            inlined = dynamic_axis_map.inlined
            return inlined is None or size_query_is_dynamic(inlined, input_node, axis)
        if isinstance(input_node, str) and name not in dynamic_axis_map:
            name = find_input(name, dynamic_axis_map.inputs) or name
        rank = dynamic_axis_map.ranks.get(name)
    elif axis >= 0:
        return name not in dynamic_axis_map or axis in dynamic_axis_map[name]
    else:
        rank = traced_rank
    if name not in dynamic_axis_map:
        return True
    if rank is None:
        return bool(dynamic_axis_map[name])
    return check_axis(name, axis, rank) in dynamic_axis_map[name]


def _analyse(graph: Graph, request: DynamicAxes) -> AxisMap:
    ranks = {
        variable.name: None if variable.traced_shape is None else len(variable.traced_shape)
        for variable in graph.inputs
        if variable.is_tensor
    }
    axis_map = AxisMap(ranks)
    axis_map.record_all(propagate(graph, resolve(request, ranks)))
    return axis_map


def _identify(node: Any) -> tuple[str, int | None, tuple[str, ...] | None]:
    """A value's name, its traced rank, and the graph that it belongs to."""
    if isinstance(node, str):
        return node, None, None
    if hasattr(node, "debugName"):
        variable, graph_id = jit.variable_of(node), jit.graph_id(node.node().owningBlock())
    elif hasattr(node, "all_input_nodes"):
        variable, graph_id = fx.variable_of(node.name, node.meta.get("val")), fx.graph_id(node.graph)
    else:
        shape = getattr(node, "shape", None)
        return getattr(node, "name", ""), None if shape is None else len(shape), None
    return variable.name, None if variable.traced_shape is None else len(variable.traced_shape), graph_id
