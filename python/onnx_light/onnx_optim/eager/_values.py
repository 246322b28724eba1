"""The values of constant variables."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, SparseTensorProto, helper, numpy_helper

from . import _engine
from ._backends import chosen_backends
from ._graph import DEFERRED, READY, VARIABLE, Body, InlinedModel, Key, Node, Output, ancestors, key
from ._protos import model_of_branch, model_of_node
from ._types import Absent, Array, Optional, Sequence, Tensor, Type, Value, fits


def constancy(output: Output) -> int:
    return READY if _engine.knowledge(output) == _engine.CONTENTS else output._node.constancy


def propagate(node: Node) -> None:
    """For a new node that is not random and has constant operands: computes what is cheap and may help."""
    least = min((constancy(operand) for operand in node.operands() if operand is not None), default=READY)
    known = min(knowledge for _, knowledge in node.results)
    if _is_literal(node) or (known == _engine.CONTENTS and least == READY):
        node.constancy = READY
        return
    node.constancy = min(least, DEFERRED)
    # Nothing bounds the time that a loop or a whole model takes.
    is_quick = not node.subgraphs and not isinstance(node.operator, InlinedModel)
    if least == READY and known == _engine.SMALL and is_quick:
        value_of(Output(node, 0), computes=True)


def value_of(output: Output, computes: bool = False) -> Value | None:
    """None if it is no constant, or a backend fails. `computes` runs the node whatever the engine knows."""
    target = output._node
    found: dict[Key, Value | None] = {}

    def is_missing(operand: Output) -> bool:
        node, index = operand._node, operand._index
        if node.values:
            found[node, index] = node.values[index]
        elif _engine.knowledge(operand) == _engine.CONTENTS:
            found[node, index] = _engine.contents(operand)
        return found.get((node, index)) is None and node.constancy != VARIABLE

    if not is_missing(output) and not computes:
        return found.get(key(output))
    nodes = ancestors([target], is_missing)
    uses = collections.Counter((key(o)) for n in nodes for o in n.operands() if o is not None)
    for node in nodes:
        keys = [None if operand is None else key(operand) for operand in node.operands()]
        # What only the other branch uses may well have failed.
        branch = _taken_branch(node, found)
        fed = list(map(key, branch.captures)) if branch else keys
        if any(found.get(needed) is None for needed in fed if needed):
            continue
        values = _compute(node, [found[needed] if needed else None for needed in fed], branch)
        # Large values on the way are let go as soon as they have served.
        for served in filter(None, keys):
            uses[served] -= 1
            if not uses[served]:
                found.pop(served, None)
        if values:
            found.update(((node, index), value) for index, value in enumerate(values))
            _keep(node, values, node is target)
    return found.get(key(output))


def _taken_branch(node: Node, found: Mapping[Key, Value | None]) -> Body | None:
    if not node.subgraphs or "then_branch" not in node.subgraphs.bodies or node.value_rule:
        return None
    condition = node.inputs[0] and found.get(key(node.inputs[0]))
    if not isinstance(condition, np.ndarray) or condition.size != 1:
        return None
    return node.subgraphs.bodies["then_branch" if condition.item() else "else_branch"]


def _keep(node: Node, values: list[Value], is_wanted: bool) -> None:
    known = min(knowledge for _, knowledge in node.results)
    if not is_wanted and known < _engine.SMALL:
        return
    node.values = values
    node.constancy = READY
    if known == _engine.SMALL and not _is_literal(node):
        node.is_folded = True
        _engine.infer(node)


def _is_literal(node: Node) -> bool:
    return node.operator is not None and node.operator.standard_name == "Constant"


def _compute(node: Node, operands: list[Value | None], branch: Body | None) -> list[Value] | None:
    types = [_engine.type_of(Output(node, index)) for index in range(node.output_count)]
    if node.value_rule:
        results = node.value_rule([None if isinstance(value, Absent) else value for value in operands])
        if not (values := _conformed(results, types)):
            raise ValueError(
                f"the values that replace {node.operator} do not fit {', '.join(map(str, types))}"
            )
        return values
    if _is_literal(node):
        return _conformed([_literal(NodeProto.FromString(node.attributes).attribute[0])], types)
    if not all(isinstance(type_, Tensor | Sequence | Optional) for type_ in types):
        return None
    given = [_engine.type_of(operand) for operand in node.operands() if operand is not None]
    for backend in chosen_backends(any(isinstance(type_, Optional) for type_ in types + given)):
        try:
            feeds = {f"in_{i}": _as_feed(value) for i, value in enumerate(operands) if value is not None}
            model = model_of_branch(branch, node.versions()) if branch else model_of_node(node)
            if values := _conformed(backend(model, feeds), types):
                return values
        except NotImplementedError:
            continue
        except Exception:
            return None
    return None


def _literal(attribute: AttributeProto) -> object:
    if attribute.type == AttributeProto.TENSOR:
        return numpy_helper.to_array(attribute.t)
    if attribute.type == AttributeProto.SPARSE_TENSOR:
        return dense(attribute.sparse_tensor)
    return helper.get_attribute_value(attribute)


def dense(sparse: SparseTensorProto) -> Array:
    values, indices = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
    array = np.full(tuple(sparse.dims), "" if values.dtype == object else 0, values.dtype)
    array[np.unravel_index(indices, array.shape) if indices.ndim == 1 else tuple(indices.T)] = values
    return array


def _as_feed(value: Value) -> Any:
    """A copy, since some of the reference's operators write to their inputs."""
    if isinstance(value, list):
        return list(map(_as_feed, value))
    if isinstance(value, Absent):
        return None
    return value.astype(object if value.dtype.kind == "U" else value.dtype)


def _conformed(results: list[Any], types: list[Type | None]) -> list[Value] | None:
    """The results in the inferred element types, or None if they contradict the inferred shapes."""
    values = [_conformed_value(result, type_) for result, type_ in zip(results, types, strict=False)]
    fitting = [value for value in values if value is not None]
    return fitting if len(fitting) == len(types) else None


def _conformed_value(result: Any, type_: Type | None) -> Value | None:
    if isinstance(type_, Optional):
        return Absent.ABSENT if result is None else _conformed_value(result, type_.elem_type)
    if isinstance(type_, Sequence) and isinstance(type_.elem_type, Tensor) and isinstance(result, list):
        items = [_conformed_array(item, type_.elem_type) for item in result]
        arrays = [item for item in items if item is not None]
        return arrays if len(arrays) == len(items) else None
    return _conformed_array(result, type_) if isinstance(type_, Tensor) else None


def _conformed_array(result: Any, tensor: Tensor) -> Array | None:
    if tensor.dtype.kind == "U":
        texts = np.array(result, object)
        items = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in texts.flat]
        array = np.array(items, str).reshape(texts.shape)
    else:
        array = np.asarray(result).astype(tensor.dtype, copy=False)
    return array if fits(Tensor(tensor.dtype, array.shape), tensor) else None
