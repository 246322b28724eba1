"""Rules for users' operators: Python functions, and schemas that are registered with onnx."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple, SupportsIndex, TypeVar

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper
from onnx.shape_inference import InferenceError
from onnx.shape_inference import infer_shapes as _apply_schemas

from ._core import Dim
from ._core import rules as core

Size = int | Dim
_Given = SupportsIndex | Dim | None  # None is a size that is not known
_Dims = Iterable[_Given]
Rule = Callable[["RuleContext"], None]
_SomeRule = TypeVar("_SomeRule", bound=Rule)


class _BrokenConstraint(InferenceError):
    """Ends the inference even outside strict mode."""


class RuleInput(NamedTuple):
    """What is known of a tensor. What is not is None, or `TensorProto.UNDEFINED` for the type."""

    dtype: int
    shape: tuple[Size, ...] | None
    contents: tuple[Size | float, ...] | None  # of a small tensor, in row-major order


class RuleContext:
    """What a rule sees of its node. It and its dims can be used only until the rule returns."""

    def __init__(self, call: core.Call) -> None:
        self._call = call
        self.opset = call.opset()
        """The version at which the node's domain is imported, if it is."""

    @cached_property
    def node(self) -> NodeProto:
        """The node; inside a function, with the attributes of this call."""
        stored, attributes = self._call.node()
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
        return [RuleInput(*known) for known in self._call.inputs()]

    def item(self, index: int) -> RuleInput:
        """What holds for every tensor inside an input that is a sequence, a map or an optional."""
        return RuleInput(*self._call.item(index))

    def length(self, index: int) -> Size:
        """The length of an input that is a sequence; 1 or 0 for whether an optional has a value."""
        return self._call.length(index)

    def set_output(
        self, index: int, dtype: int, shape: _Dims | None = None, contents: _Dims | None = None
    ) -> None:
        """Describes a tensor. `contents` are for a small one of int32 or int64, such as a shape."""
        self._call.set_output(index, dtype, shape, contents)

    def set_sequence(self, index: int, dtype: int, shape: _Dims | None = None, length: _Given = None) -> None:
        """Describes a sequence of tensors. A dim that may differ between them is None."""
        self._call.set_sequence(index, dtype, shape, length)

    def input_type(self, index: int) -> TypeProto:
        """The type of any kind of value, with a `dim_param` for each dim that is no number."""
        return TypeProto.FromString(self._call.input_type(index))

    def set_output_type(self, index: int, value: TypeProto) -> None:
        """Describes any kind of value. A `dim_param` from `input_type` stands for that same dim."""
        self._call.set_output_type(index, value.SerializeToString())

    def require(self, condition: bool, problem: str) -> None:
        """Makes this a bad node unless the condition holds."""
        if not condition:
            raise InferenceError(problem)

    def require_at_most(self, a: _Given, b: _Given) -> None:
        """States that the node cannot run unless `a <= b`."""
        self._call.require_at_most(a, b)

    def assume_at_most(self, a: _Given, b: _Given) -> None:
        """States a bound that holds whenever the node has run, and asks nothing of its inputs."""
        self._call.assume_at_most(a, b)

    def unify(self, a: _Given, b: _Given) -> Size:
        """Returns the simpler of two dims that the node needs to be equal."""
        return self._call.combine("unify", a, b)

    def broadcast(self, a: _Dims, b: _Dims) -> tuple[Size, ...]:
        """Returns the shape that two shapes broadcast to, which the node needs them to."""
        return self._call.broadcast(a, b)

    def max(self, a: _Given, b: _Given) -> Size:
        return self._call.combine("max", a, b)

    def min(self, a: _Given, b: _Given) -> Size:
        return self._call.combine("min", a, b)

    def new_count(self, at_most: _Given = None) -> Size:
        """Returns a new symbol, for a size that depends on the data."""
        return self._call.new_count(at_most)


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


def _run(rule: Rule, call: core.Call) -> str | None:
    """Returns what is wrong with the node. Any other exception ends the inference."""
    try:
        rule(RuleContext(call))
    except Exception as error:
        if isinstance(error, InferenceError) and not isinstance(error, _BrokenConstraint):
            return str(error)
        message = f"in the rule for {call.describe()}: {error}"
        before, error.args = str(error), (message,)
        if str(error) == before:  # its message does not come from its args
            raise RuntimeError(message) from error
        raise
    return None


def find_missing(
    domain: str, op_type: str, opset: int, check_type: bool, fallback: Rule | None
) -> Callable[[core.Call], str | None] | None:
    """Called by the core, once for each operator of a model that has neither a rule nor a function."""
    try:
        return partial(_run, partial(_apply_schema, onnx.defs.get_schema(op_type, opset, domain), check_type))
    except onnx.defs.SchemaError:
        return None if fallback is None else partial(_run, fallback)
