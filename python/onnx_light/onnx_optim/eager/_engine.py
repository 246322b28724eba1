"""The nodes' way to the core, which keeps a session for each connected graph."""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING, Final

import numpy as np
from onnx import NodeProto, TypeProto, helper, numpy_helper

from .._core import eager as core
from ._graph import InlinedModel, Node, Output, imports_of
from ._types import Array, Tensor, Type, from_proto, to_proto

if TYPE_CHECKING:
    from .._core.eager import Result

# The native `Knowledge`.
NO_RANK: Final = 0
SMALL: Final = 2
CONTENTS: Final = 3

# Other threads run while a user's rule does, and must not add to its graph.
_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child process has no thread left to release the lock.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def knowledge(output: Output) -> int:
    return output._node.results[output._index][1]


def infer(node: Node) -> None:
    """Sets the node's results, or raises InferenceError."""
    subgraphs, operator = node.subgraphs, node.operator
    operands = node.operands() if subgraphs else node.inputs
    handles = [None if operand is None else operand._node.results[operand._index][0] for operand in operands]
    with _lock:
        if node.is_folded:
            node.results = tuple(_constant(np.asarray(value)) for value in node.values or ())
        elif operator is None or node.declared:
            types = (to_proto(type_).SerializeToString() for type_ in node.declared or ())
            node.results = tuple(core.define(type_, handles) for type_ in types)
        elif type(operator) is InlinedModel:
            node.results = core.infer_model(operator.serialized, handles, operator.trusts_declared)
        else:
            message, imports = operator.header(node.output_count) + node.attributes, operator.imports
            if subgraphs:
                message, imports = message + subgraphs.attributes, imports_of(subgraphs.versions)
            node.results = core.infer(imports, message, handles, len(node.inputs))


def type_of(output: Output) -> Type | None:
    return _parsed(core.type_of(output._node.results[output._index][0]))


def contents(output: Output) -> Array | None:
    """The value, if the engine has followed every element."""
    handle, known = output._node.results[output._index]
    if known != CONTENTS:
        return None
    elements, tensor = core.contents(handle), type_of(output)
    assert isinstance(tensor, Tensor)
    # The engine does not tell 0.0 from -0.0.
    if tensor.dtype.kind not in "biu" and 0 in elements:
        return None
    return np.array(elements, tensor.dtype).reshape(tensor.shape)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=1024)
def _parsed(type_proto: bytes) -> Type | None:
    return from_proto(TypeProto.FromString(type_proto))


def _constant(value: Array) -> Result:
    attribute = helper.make_attribute("value", numpy_helper.from_array(value))
    node = NodeProto(op_type="Constant", output=["output"], attribute=[attribute])
    return core.infer(imports_of({}), node.SerializeToString(), [], 0)[0]
