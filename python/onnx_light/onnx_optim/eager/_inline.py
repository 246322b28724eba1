"""An existing model as a part of a new graph."""

from __future__ import annotations

import collections

from onnx import ModelProto, TensorProto, helper, numpy_helper
from onnx.shape_inference import InferenceError

from . import _engine
from ._calls import warn_of_lost_ranks
from ._fragments import all_nodes, defined_names, forget_claims, new_model, versions_of
from ._functions import expand_calls
from ._graph import InlinedModel, Node
from ._protos import declaration
from ._schemas import find_schema, may_be_random
from ._types import Type, fits, from_proto
from ._values import constancy, dense, propagate
from ._var import Var, initializer


class Inline:
    """Takes a Var for each input of a model, by position or name, and returns its outputs by name."""

    def __init__(self, model: ModelProto, trusts_declared: bool) -> None:
        graph = model.graph
        self._inputs: dict[str, Type | None] = {info.name: from_proto(info.type) for info in graph.input}
        # All calls share them, so a model that is called twice is stored once.
        self._weights = {tensor.name: initializer(tensor) for tensor in _stored_tensors(model)}
        fragment = _fragment(model, self._weights)
        forget_claims(fragment, trusts_declared)
        self._operator = InlinedModel(fragment, trusts_declared)
        versions = self._operator.versions
        operators = {(node.op_type, node.domain) for node in all_nodes(fragment.graph)}
        schemas = (find_schema(op_type, versions[domain], domain) for op_type, domain in operators)
        self._is_random = any(schema and may_be_random(schema) for schema in schemas)

    def __call__(self, /, *positional: Var, **named: Var) -> dict[str, Var]:
        given = self._bind(positional, named)
        operator, operands = self._operator, self._weights | given
        graph = operator.model.graph
        inputs = tuple(operands[info.name] for info in graph.input)
        listed = (f"{name}: {var.type or '?'}" for name, var in given.items())
        call = f"{operator}({', '.join(listed)})"

        node = Node(operator, inputs, b"", len(graph.output))
        node.is_random = self._is_random
        try:
            _engine.infer(node)
        except InferenceError as error:
            raise InferenceError(f"{call}: {error}") from None
        if not node.is_random and all(map(constancy, inputs)):
            propagate(node)
        if _engine.NO_RANK not in map(_engine.knowledge, inputs):
            warn_of_lost_ranks(node, call, stacklevel=2)
        return {info.name: Var(node, index) for index, info in enumerate(graph.output)}

    def _bind(self, positional: tuple[Var, ...], named: dict[str, Var]) -> dict[str, Var]:
        if len(positional) > len(self._inputs):
            raise TypeError(f"{self._operator} has {len(self._inputs)} inputs, not {len(positional)}")
        given = dict(zip(self._inputs, positional, strict=False))
        for name, var in [*given.items(), *named.items()]:
            if name not in self._inputs:
                raise TypeError(f"{self._operator} has no input {name!r}; it has {list(self._inputs)}")
            if name in given and name in named:
                raise TypeError(f"{self._operator}: {name!r} is given twice")
            if not isinstance(var, Var):
                raise TypeError(f"{self._operator}: {name!r} must be a Var, not {var!r}")
            if not fits(var.type, self._inputs[name]):
                raise TypeError(f"{self._operator}: {name!r} must be {self._inputs[name]}, not {var.type}")
        given |= named
        if missing := [name for name in self._inputs if name not in given and name not in self._weights]:
            raise TypeError(f"{self._operator} needs {missing}")
        return given


def inline(model: ModelProto, *, trust_declared: bool = False) -> Inline:
    """The model as a function of Vars. An input that has an initializer may be left out.

    The outputs are inferred anew from the Vars of each call. With `trust_declared`, the ranks and numbers
    that the model declares fill in what is not derived. The model is copied, and so may change later.
    """
    if not isinstance(model, ModelProto):
        raise TypeError(f"expected a ModelProto, not {type(model).__name__}")
    return Inline(model, trust_declared)


def _stored_tensors(model: ModelProto) -> list[TensorProto]:
    sparse = (numpy_helper.from_array(dense(s), s.values.name) for s in model.graph.sparse_initializer)
    return [*model.graph.initializer, *sparse]


def _fragment(model: ModelProto, weights: dict[str, Var]) -> ModelProto:
    """The model without functions, with inputs for its initializers and only the opsets that it uses."""
    versions = dict(collections.ChainMap(versions_of(model), *map(versions_of, model.functions)))
    fragment = new_model(versions)
    source, graph = model.graph, fragment.graph
    graph.name = source.name
    for field in "input", "output", "value_info", "node":
        getattr(graph, field).extend(getattr(source, field))
    listed = {info.name for info in source.input}
    graph.input.extend(declaration(name, var) for name, var in weights.items() if name not in listed)
    if model.functions:
        expand_calls(graph, model.functions, versions)
    for node in all_nodes(graph):
        if node.domain == "ai.onnx":
            node.ClearField("domain")
        if node.domain not in versions:
            raise ValueError(f"the model uses {node.op_type} but does not import {node.domain or 'ai.onnx'}")
    if not graph.output or not {info.name for info in graph.output}.issubset(defined_names(graph)):
        raise ValueError("the model has no output, or one that nothing computes")
    used = {node.domain for node in all_nodes(graph)}
    del fragment.opset_import[:]
    fragment.opset_import.extend(helper.make_opsetid(domain, versions[domain]) for domain in sorted(used))
    return fragment
