"""The graph under the variables. Only its users hold a node, so what is dropped is freed at once."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, TypeAlias

from onnx import ModelProto, NodeProto, TensorProto, defs, helper
from onnx.defs import OpSchema

from ._fragments import versions_of
from ._schemas import STANDARD, is_optional, is_variadic, made_up_schema

if TYPE_CHECKING:
    from .._core.eager import Result
    from ._types import Type, Value

# Whether the outputs of a node are constants: no; yes, but costly to compute; yes, and cheap or at hand.
VARIABLE: Final = 0
DEFERRED: Final = 1
READY: Final = 2

# The operators whose optional outputs follow from their attributes and inputs, not from their use.
IMPLIED_OUTPUTS: Final = ("Attention", "BatchNormalization")

# Inputs are older than their nodes, so this is a topological order.
next_serial = itertools.count().__next__


def imports_of(versions: Mapping[str, int]) -> bytes:
    opsets = [helper.make_opsetid(domain, version) for domain, version in sorted(versions.items())]
    return ModelProto(opset_import=opsets).SerializeToString()


class Operator:
    """An operator as one opset has it."""

    def __init__(self, schema: OpSchema, version: int) -> None:
        self.schema = schema
        self.name = schema.name
        self.domain = schema.domain
        # Other domains may use the same names for other operators.
        self.standard_name = self.name if self.domain in STANDARD else None
        self.version = version
        self.versions = {self.domain: version}  # what a model that has it must import
        self._outputs = schema.outputs
        self.imports = imports_of(self.versions)
        self.header = functools.lru_cache(maxsize=16)(self._header)

    def output_name(self, index: int) -> str:
        formal = self._outputs[min(index, len(self._outputs) - 1)]
        return f"{formal.name.rstrip('.')}_{index}" if is_variadic(formal) else formal.name

    def may_omit_output(self, index: int) -> bool:
        """Whether the node is known to do the same without it."""
        if not self.standard_name or self.standard_name in IMPLIED_OUTPUTS:
            return False
        return index < len(self._outputs) and is_optional(self._outputs[index])

    def _header(self, output_count: int) -> bytes:
        """A NodeProto with neither inputs nor attributes."""
        outputs = map(self.output_name, range(output_count))
        return NodeProto(op_type=self.name, domain=self.domain, output=outputs).SerializeToString()

    def __str__(self) -> str:
        return f"{self.domain or 'ai.onnx'}@{self.schema.since_version}::{self.name}"


class Initializer(Operator):
    """A Constant that is stored in the graph, and so belongs to no opset."""

    def __init__(self) -> None:
        super().__init__(defs.get_schema("Constant"), defs.onnx_opset_version())
        self.versions = {}

    def __str__(self) -> str:
        return "initializer"


class InlinedModel(Operator):
    """A whole model, which has neither functions nor initializers."""

    def __init__(self, model: ModelProto, trusts_declared: bool) -> None:
        outputs = [info.name for info in model.graph.output]
        super().__init__(made_up_schema("Inline", "", 1, inputs=(), outputs=outputs, attributes={}), 1)
        self.model = model
        self.trusts_declared = trusts_declared
        self.serialized = model.SerializeToString()
        self.versions = versions_of(model)

    def __str__(self) -> str:
        return f"inline({self.model.graph.name!r})"


class Output:
    """One output of a node."""

    __slots__ = ("_index", "_node")

    def __init__(self, node: Node, index: int) -> None:
        self._node = node
        self._index = index


@dataclass(frozen=True)
class Body:
    """A subgraph. Its nodes are those that its results need and that were made while it was traced."""

    parameters: tuple[Output, ...]
    results: tuple[Output, ...]
    first_serial: int
    captures: tuple[Output, ...]  # the older values that it uses


@dataclass(frozen=True)
class Subgraphs:
    """What a control-flow node has besides inputs and attributes."""

    bodies: Mapping[str, Body]
    captures: tuple[Output, ...]  # those of all the bodies
    versions: Mapping[str, int]  # the newest opset of each domain, in the node and its bodies
    attributes: bytes  # the bodies as the engine reads them


class Node:
    """An operator's call, or without an operator an argument."""

    # Few nodes have these, and the rest should not pay for setting them.
    subgraphs: Subgraphs | None = None
    declared: tuple[Type, ...] | None = None  # types that are given, not inferred
    default: TensorProto | None = None  # of an argument
    values: list[Value] | None = None
    value_rule: Callable[[list[Value | None]], list[object]] | None = None
    is_folded = False  # inference takes `values` as constants
    is_random = False

    results: tuple[Result, ...]

    def __init__(
        self,
        operator: Operator | None,
        inputs: tuple[Output | None, ...],
        attributes: bytes,
        output_count: int,
    ) -> None:
        self.operator = operator
        self.inputs = inputs
        self.attributes = attributes  # a NodeProto with nothing else
        self.output_count = output_count
        self.serial = next_serial()
        self.constancy = VARIABLE

    def versions(self) -> Mapping[str, int]:
        """The newest opset of each domain that it uses."""
        assert self.operator
        return self.subgraphs.versions if self.subgraphs else self.operator.versions

    def operands(self) -> tuple[Output | None, ...]:
        return self.inputs + self.subgraphs.captures if self.subgraphs else self.inputs


Key: TypeAlias = tuple[Node, int]


def key(output: Output) -> Key:
    return output._node, output._index


def ancestors(roots: Iterable[Node], follows: Callable[[Output], bool]) -> list[Node]:
    """The roots and all nodes that can be reached through operands that `follows` accepts, oldest first."""
    seen = set(roots)
    stack = list(seen)
    while stack:
        for operand in stack.pop().operands():
            if operand is not None and operand._node not in seen and follows(operand):
                seen.add(operand._node)
                stack.append(operand._node)
    return sorted(seen, key=lambda node: node.serial)
