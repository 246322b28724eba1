"""Rules for users' operators: Python functions, and schemas that are registered with onnx."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper
from onnx.shape_inference import InferenceError
from onnx.shape_inference import infer_shapes as _apply_schemas

from ._core import Dim
from ._core import rules as core

Size = int | Dim
Rule = Callable[["RuleContext"], None]
_SomeRule = TypeVar("_SomeRule", bound=Rule)


class _BrokenConstraint(InferenceError):
    """Ends the inference even outside strict mode."""


class RuleInput(NamedTuple):
    """What is known of a tensor. What is not is None, or `TensorProto.UNDEFINED` for the type."""

    dtype: int
    shape: tuple[Size, ...] | None
    contents: tuple[Size | float, ...] | None  # of a small tensor, in row-major order


class RuleContext(core.Context):
    """What a rule sees of its node. It and its dims can be used only until the rule returns."""

    @cached_property
    def node(self) -> NodeProto:
        """The node; inside a function, with the attributes of this call."""
        stored, attributes = self._node()
        node = NodeProto.FromString(stored)
        del node.attribute[:]
        for name, content in attributes:
            node.attribute.append(AttributeProto.FromString(content))
            node.attribute[-1].name = name
        return node

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """By name, as `onnx.helper.get_attribute_value` gives them."""
        return {attribute.name: helper.get_attribute_value(attribute) for attribute in self.node.attribute}

    @cached_property
    def inputs(self) -> list[RuleInput]:
        """Nothing is known of an omitted input, or of one that is no tensor."""
        return [RuleInput(*known) for known in self._inputs()]

    def item(self, index: int) -> RuleInput:
        """What holds for every tensor inside an input that is a sequence, a map or an optional."""
        return RuleInput(*self._item(index))

    def input_type(self, index: int) -> TypeProto:
        """The type of any kind of value, with a `dim_param` for each dim that is no number."""
        return TypeProto.FromString(self._input_type(index))

    def set_output_type(self, index: int, value: TypeProto) -> None:
        """Describes any kind of value. A `dim_param` from `input_type` stands for that same dim."""
        self._set_output_type(index, value.SerializeToString())

    def require(self, condition: bool, problem: str) -> None:
        """Makes this a bad node unless the condition holds."""
        if not condition:
            raise InferenceError(problem)


def register_rule(domain: str, op_type: str, since: int = 0) -> Callable[[_SomeRule], _SomeRule]:
    """Makes the decorated function an operator's rule, from the opset `since` up to its next user's rule."""

    def register(rule: _SomeRule) -> _SomeRule:
        core.register(domain, op_type, since, partial(_run, rule))
        return rule

    return register


def unregister_rule(domain: str, op_type: str, since: int = 0) -> None:
    """Undoes `register_rule`. Raises KeyError if there is nothing to undo."""
    if not core.register(domain, op_type, since, None):
        raise KeyError((domain, op_type))


def _add_input(graph: onnx.GraphProto, name: str, value: TypeProto, known: RuleInput) -> None:
    """Gives onnx the contents too: numbers as data, and symbolic sizes as what it has propagated."""
    dtype, shape, contents = known
    is_sizes = dtype == TensorProto.INT64 and shape is not None and len(shape) == 1
    if shape is not None and contents is not None and not any(isinstance(item, Dim) for item in contents):
        graph.initializer.append(helper.make_tensor(name, dtype, shape, contents))  # type: ignore[arg-type]
    elif is_sizes and contents is not None:
        dims = [
            item if isinstance(item, int) else None if "?" in str(item) else str(item) for item in contents
        ]
        graph.input.append(helper.make_tensor_value_info(f"{name}.shaped", dtype, dims))
        graph.node.append(helper.make_node("Shape", [f"{name}.shaped"], [name]))
        return
    graph.input.add(name=name, type=value)


def _apply_schema(schema: onnx.defs.OpSchema, check_type: bool, op: RuleContext) -> None:
    """Has onnx run the schema's function, whose context only onnx can make, on a model of this node."""
    versions = {"": onnx.defs.onnx_opset_version(), schema.domain: op.opset or schema.since_version}
    imports = [helper.make_opsetid(*entry) for entry in versions.items()]
    model = onnx.ModelProto(ir_version=onnx.IR_VERSION, opset_import=imports)
    for name, index in {name: index for index, name in enumerate(op.node.input) if name}.items():
        _add_input(model.graph, name, op.input_type(index), op.inputs[index])
    model.graph.node.append(op.node)
    model.graph.output.extend(ValueInfoProto(name=name) for name in op.node.output if name)
    # An input without a type is not this node's fault, nor is an outer value that its subgraph misses.
    is_whole = all(value.type.WhichOneof("value") for value in model.graph.input) and not any(
        attribute.HasField("g") for attribute in op.node.attribute
    )
    try:
        outputs = _apply_schemas(model, check_type, is_whole, True).graph.output
    except InferenceError as error:
        if not check_type:
            raise
        _apply_schemas(model, False, is_whole, True)  # raises, unless only the types were at fault
        raise _BrokenConstraint(str(error)) from None
    for index, output in zip((i for i, name in enumerate(op.node.output) if name), outputs, strict=True):
        op.set_output_type(index, output.type)


def _run(rule: Rule, call: core.Context) -> str | None:
    """Returns what is wrong with the node. Any other exception ends the inference."""
    try:
        rule(RuleContext(call))
    except Exception as error:
        if isinstance(error, InferenceError) and not isinstance(error, _BrokenConstraint):
            return str(error)
        message = f"in the rule for {call._describe()}: {error}"
        before, error.args = str(error), (message,)
        if str(error) == before:  # its message does not come from its args
            raise RuntimeError(message) from error
        raise
    return None


def find_missing(
    domain: str, op_type: str, opset: int, check_type: bool, fallback: Rule | None
) -> core.Runner | None:
    """Called by the core, once for each operator of a model that has neither a rule nor a function."""
    try:
        return partial(_run, partial(_apply_schema, onnx.defs.get_schema(op_type, opset, domain), check_type))
    except onnx.defs.SchemaError:
        return None if fallback is None else partial(_run, fallback)
