"""Graphs that become part of another: what is believed of them, and their names."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy

from onnx import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    helper,
)

from .._core import eager as core
from .._messages import nested_graphs
from ._schemas import STANDARD, canonical

# For the Identity nodes of a graph that has no other standard operator.
_DEFAULT_OPSET = 17


def new_model(versions: Mapping[str, int]) -> ModelProto:
    opsets = [helper.make_opsetid(*item) for item in sorted({"": _DEFAULT_OPSET, **versions}.items())]
    ir_version = max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4)
    model = ModelProto(ir_version=ir_version, opset_import=opsets, producer_name="onnx-light")
    model.graph.name = "main"
    return model


def all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    for inner in graph, *nested_graphs(graph.node):
        yield from inner.node


def replace_nodes(
    graph: GraphProto, replacement: Callable[[NodeProto, GraphProto], Iterable[NodeProto] | None]
) -> None:
    """At any depth. `replacement` gets a node and the graph that has it, and returns None to keep it."""
    # Inner graphs come first, since the nodes that hold them are then copied.
    for inner in reversed([graph, *nested_graphs(graph.node)]):
        replacements = [replacement(node, inner) for node in inner.node]
        if any(nodes is not None for nodes in replacements):
            pairs = zip(inner.node, replacements, strict=True)
            nodes = [deepcopy(node) for old, new in pairs for node in ([old] if new is None else new)]
            del inner.node[:]
            inner.node.extend(nodes)


def versions_of(importer: ModelProto | FunctionProto) -> dict[str, int]:
    return {canonical(entry.domain): entry.version for entry in importer.opset_import}


class NameMaker:
    """Makes a new name of a stem."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._numbers = itertools.count()

    def __call__(self, stem: str) -> str:
        while (name := f"{stem}_{next(self._numbers)}") in self._taken:
            pass
        return name


def forget_claims(model: ModelProto, trusts_declared: bool) -> None:
    """Declared shapes may be left over from other inputs, and their names mean other sizes to the caller.

    Numbers and ranks stay where they are trusted, nothing else can tell them, or a runtime goes by them.
    """
    with_rules = {d: core.operators_with_rules(d, version) for d, version in versions_of(model).items()}

    def forget(graph: GraphProto, kept_inputs: int, keeps_outputs: bool) -> None:
        kept = {info.name for info in graph.input[:kept_inputs]}
        kept.update(info.name for info in graph.output if keeps_outputs)
        for node in graph.node:
            if trusts_declared or node.op_type not in with_rules[node.domain]:
                kept.update(node.output)
            is_foreign = node.domain not in STANDARD
            for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
                # A loop's counter and condition are scalars or lists of one, as its body declares them.
                forget(body, len(body.input) if is_foreign else 2 * (node.op_type == "Loop"), is_foreign)
        for info in *graph.input, *graph.output, *graph.value_info:
            _forget_shape(info.type, info.name in kept)
        believed = [info for info in graph.value_info if info.name in kept]
        del graph.value_info[:]
        graph.value_info.extend(believed)

    forget(model.graph, 0, False)


def _forget_shape(type_: TypeProto, keeps_numbers: bool) -> None:
    match type_.WhichOneof("value"):
        case "sequence_type" | "optional_type" as kind:
            _forget_shape(getattr(type_, kind).elem_type, keeps_numbers)
        case "tensor_type" if keeps_numbers:
            for dim in type_.tensor_type.shape.dim:
                if dim.dim_param:
                    dim.ClearField("dim_param")
        case "tensor_type":
            type_.tensor_type.ClearField("shape")


def renamed(graph: GraphProto, inputs: list[str], outputs: list[str], fresh: NameMaker) -> GraphProto:
    """A copy that reads and writes these names, has fresh ones inside, and lists no inputs or outputs."""
    copy = deepcopy(graph)
    names = {"": "", **{info.name: name for info, name in zip(copy.input, inputs, strict=True)}}
    computed = {name for node in copy.node for name in node.output}
    for info, name in zip(copy.output, outputs, strict=True):
        if info.name in computed:
            names.setdefault(info.name, name)
    del copy.input[:]
    _rename(copy, names, fresh)
    for info, name in zip(copy.output, outputs, strict=True):
        if info.name != name:
            copy.node.add(op_type="Identity", input=[info.name], output=[name], name=fresh("Identity"))
    del copy.output[:]
    return copy


def _given(graph: GraphProto) -> list[ValueInfoProto | TensorProto]:
    return [*graph.input, *graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)]


def defined_names(graph: GraphProto) -> list[str]:
    return [*(item.name for item in _given(graph)), *(name for node in graph.node for name in node.output)]


def _rename(graph: GraphProto, own: dict[str, str], fresh: NameMaker, *outer: dict[str, str]) -> None:
    own.update({name: fresh(name) for name in defined_names(graph) if name and name not in own})
    names = collections.ChainMap(own, *outer)
    # Files may declare values that they no longer have.
    for index in reversed([i for i, info in enumerate(graph.value_info) if info.name not in names]):
        del graph.value_info[index]
    for item in itertools.chain(_given(graph), graph.output, graph.value_info):
        item.name = names[item.name]
    for node in graph.node:
        node.name = fresh(node.name or node.op_type)
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names[name] for name in node.output]
        for attribute in node.attribute:
            for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                _rename(body, {}, fresh, own, *outer)
