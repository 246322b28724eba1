"""The process's one native engine.

It is only a cache of what the nodes say: when it has dropped its table to free what dead variables
took, the nodes that are still in use are inferred again.
"""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING, Final

import numpy as np
from onnx import NodeProto, TypeProto, helper, numpy_helper

from .._core.eager import Engine
from ._graph import Node, Output, ancestors, imports_of
from ._types import Array, Tensor, Type, from_proto, to_proto

if TYPE_CHECKING:
    from .._core.eager import Handle, Result

# The native `Knowledge`.
NO_RANK: Final = 0
SMALL: Final = 2
CONTENTS: Final = 3

_engine = Engine()
_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child process has no thread left to release the lock.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def knowledge(output: Output) -> int:
    return output._node.results[output._index][1]


def infer(node: Node) -> None:
    """Sets the node's results, or raises InferenceError."""
    with _lock:
        _engine.collect_garbage()
        if not _try_infer(node, True):
            _refresh([operand._node for operand in node.operands() if operand is not None])
            _try_infer(node, True)


def type_of(output: Output) -> Type | None:
    with _lock:
        return _parsed(_engine.type_of(_fresh_handle(output)))


def contents(output: Output) -> Array | None:
    """The value, if the engine has followed every element."""
    with _lock:
        handle = _fresh_handle(output)
        if knowledge(output) != CONTENTS:
            return None
        elements = _engine.contents(handle)
        tensor = _parsed(_engine.type_of(handle))
    assert isinstance(tensor, Tensor)
    # The engine does not tell 0.0 from -0.0.
    if tensor.dtype.kind not in "biu" and 0 in elements:
        return None
    return np.array(elements, tensor.dtype).reshape(tensor.shape)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=1024)
def _parsed(type_proto: bytes) -> Type | None:
    return from_proto(TypeProto.FromString(type_proto)) if type_proto else None


def _fresh_handle(output: Output) -> Handle:
    _engine.collect_garbage()
    if _is_stale(output._node):
        _refresh([output._node])
    return output._node.results[output._index][0]


def _is_stale(node: Node) -> bool:
    return _engine.is_stale(node.results[0][0])


def _refresh(nodes: list[Node]) -> None:
    for node in ancestors(filter(_is_stale, nodes), lambda operand: _is_stale(operand._node)):
        # A node that was accepted stays so, even if more has become known of its inputs since.
        _try_infer(node, False)


def _try_infer(node: Node, strict: bool) -> bool:
    """Fails only if an operand is stale."""
    subgraphs, operator = node.subgraphs, node.operator
    operands = node.operands() if subgraphs else node.inputs
    handles = [None if operand is None else operand._node.results[operand._index][0] for operand in operands]
    if operator is None or node.declared or node.is_folded:
        results = _given_results(node, handles)
    else:
        message, imports = operator.header(node.output_count) + node.attributes, operator.imports
        if subgraphs:
            message, imports = message + subgraphs.attributes, imports_of(subgraphs.versions)
        results = _engine.infer(imports, message, handles, len(node.inputs), strict)
    if results is None:
        return False
    node.results = results
    return True


def _given_results(node: Node, sources: list[Handle | None]) -> tuple[Result, ...] | None:
    if node.is_folded:
        return tuple(_constant(np.asarray(value)) for value in node.values or ())
    defined = [_engine.define(to_proto(type_).SerializeToString(), sources) for type_ in node.declared or ()]
    return None if None in defined else tuple(filter(None, defined))


def _constant(value: Array) -> Result:
    attribute = helper.make_attribute("value", numpy_helper.from_array(value))
    node = NodeProto(op_type="Constant", output=["output"], attribute=[attribute])
    results = _engine.infer(imports_of({}), node.SerializeToString(), [], 0, True)
    assert results
    return results[0]
