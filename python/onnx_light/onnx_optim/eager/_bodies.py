"""Traces the callables that stand for subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from onnx import NodeProto, helper
from onnx.shape_inference import InferenceError

from ._graph import Body, Node, Subgraphs, key, next_serial
from ._protos import GraphWriter, newest_versions, nodes_for
from ._types import Optional, Sequence, Tensor, Type, numpy_type
from ._var import Var, parameter

Function: TypeAlias = Callable[..., Var | Iterable[Var]]
Inputs: TypeAlias = tuple[Var | None, ...]


def attach_bodies(node: Node, inputs: Inputs, functions: Mapping[str, Function]) -> None:
    """Gives the node its subgraphs and the number of outputs that they imply."""
    operator = node.operator
    assert operator
    bodies = {name: _trace_for(node, inputs, function) for name, function in functions.items()}
    captures = tuple({key(c): c for body in bodies.values() for c in body.captures}.values())
    inner = [n for body in bodies.values() for n in nodes_for(body.results, body.first_serial)]
    versions = newest_versions([node, *inner])
    proto = NodeProto()
    names = {key(capture): str(index) for index, capture in enumerate(captures, len(inputs))}
    GraphWriter(versions).write_bodies(proto, node, bodies, names)
    node.subgraphs = Subgraphs(bodies, captures, versions, proto.SerializeToString())
    node.is_random = any(n.is_random for n in inner)
    node.serial = next_serial()
    if not node.output_count:
        node.output_count = max(len(body.results) for body in bodies.values()) - (operator.name == "Loop")
    if node.output_count < 1:
        raise InferenceError("the body gives no output")


def _trace(function: Function, types: Iterable[Type], inputs: Inputs) -> tuple[Body, tuple[Var, ...]]:
    first_serial = next_serial()
    parameters = tuple(parameter(type_, inputs) for type_ in types)
    returned = function(*parameters)
    results = tuple(returned) if isinstance(returned, Iterable) else (returned,)
    if not all(isinstance(result, Var) for result in results):
        raise TypeError(f"a body returns Vars, not {returned!r}")
    used = [*results, *(o for n in nodes_for(results, first_serial) for o in n.operands() if o is not None)]
    captures = {key(output): output for output in used if output._node.serial < first_serial}
    return Body(parameters, results, first_serial, tuple(captures.values())), results


def _trace_for(node: Node, inputs: Inputs, function: Function) -> Body:
    assert node.operator
    name = node.operator.name
    if name == "Loop":
        return _trace_loop(function, inputs)
    given = [var for var in inputs if var is not None]
    attributes = {
        a.name: helper.get_attribute_value(a) for a in NodeProto.FromString(node.attributes).attribute
    }
    types: list[Type] = []
    if name == "Scan" and node.operator.schema.since_version == 8:
        batched = [_without_axis(var.unwrap_tensor(), 0) for var in inputs[1:] if var is not None]
        types = _scan_parameters(batched, attributes)
    elif name == "Scan":
        types = _scan_parameters([var.unwrap_tensor() for var in given], attributes)
    elif name == "SequenceMap":
        types = [t.elem_type if isinstance(t, Sequence) else t for t in map(Var.unwrap_type, given)]
    elif name == "FlexAttention":
        types = [_attention_scores(given[0].unwrap_tensor(), given[1].unwrap_tensor(), attributes)]
    elif name != "If":
        raise NotImplementedError(f"the parameters of a subgraph of {name} are unknown")
    return _trace(function, types, inputs)[0]


def _trace_loop(function: Function, inputs: Inputs) -> Body:
    """Traces again, with less known of the carried values, until their types hold in every trip."""
    carried = [var.unwrap_type() for var in inputs[2:] if var is not None]
    while True:
        body, results = _trace(function, [Tensor(np.int64, ()), Tensor(bool, ()), *carried], inputs)
        if len(results) <= len(carried):
            raise InferenceError(f"the body must return a condition and {len(carried)} carried values")
        following = map(Var.unwrap_type, results[1:])
        widened = [_common_type(*pair) for pair in zip(carried, following, strict=False)]
        if widened == carried:
            return body
        carried = widened


def _common_type(a: Type, b: Type) -> Type:
    if isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype:
        if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
            return Tensor(a.dtype)
        return Tensor(a.dtype, [x if x == y else None for x, y in zip(a.shape, b.shape, strict=True)])
    if not isinstance(a, Tensor) and not isinstance(b, Tensor) and type(a) is type(b):
        return replace(a, elem_type=_common_type(a.elem_type, b.elem_type))
    if isinstance(a, Optional):  # it may come back as what it holds
        return Optional(_common_type(a.elem_type, b))
    raise InferenceError(f"a carried value of type {a} comes back as {b}")


def _without_axis(tensor: Tensor, axis: int) -> Tensor:
    if tensor.shape is None:
        return tensor
    if not -len(tensor.shape) <= axis < len(tensor.shape):
        raise InferenceError(f"{tensor} has no axis {axis} to scan")
    dims = list(tensor.shape)
    del dims[axis]
    return Tensor(tensor.dtype, dims)


def _scan_parameters(inputs: list[Tensor], attributes: Mapping[str, Any]) -> list[Type]:
    scanned = attributes["num_scan_inputs"]
    if not 0 < scanned <= len(inputs):
        raise InferenceError("num_scan_inputs does not fit the inputs")
    axes = attributes.get("scan_input_axes", [0] * scanned)
    if len(axes) != scanned:
        raise InferenceError("there must be one axis for each scanned input")
    return [*inputs[:-scanned], *map(_without_axis, inputs[-scanned:], axes)]


def _attention_scores(query: Tensor, keys: Tensor, attributes: Mapping[str, Any]) -> Tensor:
    precision = attributes.get("softmax_precision")
    dtype = numpy_type(precision) if precision else np.float64 if query.dtype == np.float64 else np.float32
    q, k = (t.shape if t.shape and len(t.shape) == 4 else (None,) * 4 for t in (query, keys))
    return Tensor(dtype, (*q[:3], k[2]))
