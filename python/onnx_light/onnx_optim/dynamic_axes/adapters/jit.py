"""TorchScript graphs, as `torch.jit.trace` makes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..axis_map import AxisMap
from ..graph import RENAME, Graph, Kind, Variable, kind_of, scalar_in

_NUMBER_KINDS = {
    "IntType": Kind.INTEGER,
    "SymIntType": Kind.INTEGER,
    "FloatType": Kind.OTHER,
    "BoolType": Kind.OTHER,
    "NumberType": Kind.UNKNOWN,
}
_UNPACKS = ("prim::ListUnpack", "prim::TupleUnpack")


def variable_of(value: Any) -> Variable:
    value_type = value.type()
    type_kind = value_type.kind()
    if type_kind == "TensorType":
        sizes = value_type.sizes()
        return Variable(
            value.debugName(), None if sizes is None else tuple(sizes), kind_of(value_type.dtype())
        )
    if type_kind in _NUMBER_KINDS:
        return Variable(value.debugName(), (), _NUMBER_KINDS[type_kind], is_tensor=False)
    return Variable(value.debugName(), is_tensor=False)


def graph_id(block: Any) -> tuple[str, ...]:
    return tuple(value.debugName() for value in block.outputs())


class InlinedGraph:
    """A copy of a graph with its calls to submodules inlined. Copying renumbers the values."""

    def __init__(self, graph: Any, module: Any) -> None:
        import torch

        self._outer = graph
        self._module = module if isinstance(module, torch.nn.Module) else None
        self._graph = graph.copy()
        # Inlining replaces values, but keeps the graph's outputs up to date.
        self._outer_names = []
        for outer, copied in zip(_values(graph), list(_values(self._graph)), strict=True):
            if outer.type().kind() == "TensorType":
                self._outer_names.append(outer.debugName())
                self._graph.registerOutput(copied)
        torch._C._jit_pass_inline(self._graph)

    def convert(self) -> Graph:
        return _Converter(self._graph, self._module).graph

    def with_outer_names(self, inlined: AxisMap) -> AxisMap:
        """The map of the inlined copy, under the names of the graph that the caller holds."""
        outer_id, names = graph_id(self._outer), graph_id(self._graph)
        inlined.graph_id = names[: len(outer_id)]
        outer = AxisMap(inlined.inputs, outer_id)
        outer.inlined = inlined
        for outer_name, name in zip(self._outer_names, names[len(outer_id) :], strict=True):
            if name in inlined:
                outer[outer_name] = set(inlined[name])
            if name in inlined.ranks:
                outer.ranks[outer_name] = inlined.ranks[name]
        return outer


class _Converter:
    def __init__(self, graph: Any, module: Any) -> None:
        self.graph = Graph()
        # By `Value.unique()`: what a node receives for the value, and the Python object behind it.
        self._arguments: dict[int, Any] = {}
        self._objects: dict[int, Any] = {}
        self._weights_are_fixed = graph.findNode("prim::SetAttr") is None
        for value in graph.inputs():
            if value.type().kind() == "ClassType":
                self._objects[value.unique()] = module if value.offset() == 0 else None
            self._add_input(value)
        for node in graph.nodes():
            self._add_node(node)

    def _define(self, value: Any) -> Variable:
        variable = self._arguments[value.unique()] = variable_of(value)
        return variable

    def _argument(self, value: Any) -> Any:
        return self._arguments[value.unique()]

    def _arguments_of(self, node: Any) -> list[Any]:
        return [self._argument(node.inputsAt(i)) for i in range(node.inputsSize())]

    def _add_input(self, value: Any) -> None:
        """The tensors inside a tuple or a list are inputs of their own."""
        self.graph.inputs.append(self._define(value))
        for use in value.uses():
            if use.user.kind() in _UNPACKS:
                for item in use.user.outputs():
                    self._add_input(item)

    def _add_node(self, node: Any) -> None:
        kind = node.kind()
        if kind == "prim::Constant":
            self._add_constant(node.output())
        elif kind == "prim::GetAttr" and self._weights_are_fixed:
            self._add_attribute(node)
        elif kind in ("prim::ListConstruct", "prim::TupleConstruct"):
            self._add_container(node.output(), self._arguments_of(node))
        elif kind in _UNPACKS:
            self._add_unpack(node)
        else:
            self._add_call(node, kind)

    def _add_constant(self, value: Any) -> None:
        constant = value.toIValue()
        if isinstance(constant, list | tuple):
            items = [Variable(f"{value.debugName()}[]") if hasattr(c, "shape") else c for c in constant]
            self._add_container(value, items)
        elif hasattr(constant, "shape"):
            self._add_weight(value, constant, scalar_in(constant))
        elif value.type().kind() == "TensorType":
            # torch unwraps the tensors that stand for Python numbers.
            self._add_weight(value, None, constant if isinstance(constant, int | float) else None)
        else:
            self._arguments[value.unique()] = constant

    def _add_attribute(self, node: Any) -> None:
        value, owner = node.output(), self._objects.get(node.input().unique())
        attribute = None if owner is None else getattr(owner, node.s("name"))
        if value.type().kind() == "TensorType":
            self._add_weight(value, attribute, None)
        else:
            self._objects[value.unique()] = attribute
            self._define(value)

    def _add_weight(self, value: Any, tensor: Any, number: int | float | None) -> None:
        variable = self._define(value)
        if tensor is not None:
            variable.traced_shape, variable.kind = tuple(tensor.shape), kind_of(tensor.dtype)
        self.graph.weights.append((variable, number))

    def _add_container(self, value: Any, items: list[Any]) -> None:
        if value.type().kind() == "ListType" and any(_may_edit_list(use.user) for use in value.uses()):
            self._define(value)
        else:
            self._arguments[value.unique()] = items

    def _add_unpack(self, node: Any) -> None:
        outputs = _outputs(node)
        if not outputs or outputs[0].unique() in self._arguments:
            return  # defined with the input or the call that they come from
        items = self._argument(node.input())
        if not isinstance(items, list):
            self.graph.nodes.append((node.kind(), [items], list(map(self._define, outputs))))
            return
        for value, item in zip(outputs, items, strict=True):
            if isinstance(item, Variable):
                self.graph.nodes.append((RENAME, [item], [self._define(value)]))
            else:
                self._arguments[value.unique()] = item

    def _add_call(self, node: Any, kind: str) -> None:
        arguments = self._arguments_of(node)
        values = _outputs(node)
        outputs = list(map(self._define, values))
        if len(values) == 1 and outputs[0].traced_shape is None and not outputs[0].is_tensor:
            # The pieces of a split have names, and traced shapes, only where they are unpacked.
            users = [use.user for use in values[0].uses()]
            if len(users) == 1 and users[0].kind() in _UNPACKS:
                outputs = list(map(self._define, users[0].outputs()))
        if kind in ("prim::If", "prim::Loop"):
            arguments += self._captured_by(node)
        elif kind.startswith("aten::") and not kind.endswith("_") and "!" in node.schema():
            kind += ".out"  # its arguments do not stand where the rule expects them
        self.graph.nodes.append((kind, arguments, outputs))

    def _captured_by(self, node: Any) -> list[Any]:
        """The outer values that a branch or a loop reads. Its writes to them become nodes."""
        captured = []
        for inner in _nested_nodes(node):
            outer = [self._argument(v) for v in inner.inputs() if v.unique() in self._arguments]
            captured += outer
            if inner.kind().endswith("_") and outer:
                self.graph.nodes.append((inner.kind(), outer, []))
        return captured


def _may_edit_list(user: Any) -> bool:
    kind = user.kind()
    return kind not in _UNPACKS and (not kind.startswith("aten::") or "[](" in user.schema())


def _outputs(node: Any) -> list[Any]:
    """Several times faster than `node.outputs()`, whose iterator ends with a C++ exception."""
    return [node.outputsAt(i) for i in range(node.outputsSize())]


def _values(graph: Any) -> Iterator[Any]:
    yield from graph.inputs()
    for node in graph.nodes():
        yield from _outputs(node)


def _nested_nodes(node: Any) -> Iterator[Any]:
    for block in node.blocks():
        for inner in block.nodes():
            yield inner
            yield from _nested_nodes(inner)
        yield block.returnNode()
