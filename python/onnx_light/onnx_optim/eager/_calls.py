"""What happens when an operator's function is called."""

from __future__ import annotations

import contextvars
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from onnx import AttributeProto, helper
from onnx.defs import OpSchema
from onnx.shape_inference import InferenceError

from . import _engine
from ._attributes import Encoder, encoder, kind_of
from ._bodies import Inputs, attach_bodies
from ._engine import CONTENTS, NO_RANK
from ._graph import IMPLIED_OUTPUTS, Node, Operator
from ._schemas import is_optional, is_variadic, may_be_random
from ._types import Tensor, Type
from ._values import propagate
from ._var import InferenceWarning, Var


@dataclass(frozen=True)
class Override:
    types: Callable[..., Type | Iterable[Type]] | None
    values: Callable[..., Any] | None


# By domain and operator name.
Overrides: TypeAlias = Mapping[tuple[str, str], Override]
overrides: contextvars.ContextVar[Overrides | None] = contextvars.ContextVar("overrides", default=None)


def _default(attribute: OpSchema.Attribute) -> object:
    if attribute.default_value.type == AttributeProto.UNDEFINED:
        return None
    value = helper.get_attribute_value(attribute.default_value)
    if isinstance(value, list):
        return tuple(item.decode() if isinstance(item, bytes) else item for item in value)
    return value.decode() if isinstance(value, bytes) else value


class Caller:
    """Makes the nodes of one operator."""

    def __init__(self, schema: OpSchema, version: int) -> None:
        self.operator = Operator(schema, version)
        self.inputs = schema.inputs
        self.attributes = dict(sorted(schema.attributes.items()))
        self.defaults = {name: _default(attribute) for name, attribute in self.attributes.items()}
        self.has_variadic_output = is_variadic(schema.outputs[-1])
        # Only the standard tells what the parameters of a subgraph are. Other operators take a GraphProto.
        standard_name = self.operator.standard_name
        graphs = [name for name, a in self.attributes.items() if kind_of(a) == AttributeProto.GRAPH]
        self.bodies = graphs if standard_name else []
        self._encoders: list[tuple[str, object, Encoder]] = [
            (
                name,
                self.defaults[name],
                (lambda _: b"") if name in self.bodies else encoder(name, kind_of(a)),
            )
            for name, a in self.attributes.items()
        ]
        self._required = {name for name, attribute in self.attributes.items() if attribute.required}
        self._optional = list(map(is_optional, self.inputs))
        self._min_inputs = schema.min_input
        self._is_seeded = may_be_random(schema)
        # 0 where the number depends on the call.
        is_counted = self.has_variadic_output or standard_name in IMPLIED_OUTPUTS
        usual_count = len(schema.outputs) if standard_name else max(schema.min_output, 1)
        self.output_count = 0 if is_counted else usual_count

    def call(
        self, inputs: Inputs, values: tuple[Any, ...], count: int | None = None
    ) -> Var | tuple[Var, ...]:
        """`values` are those of all the attributes, by name."""
        is_constant = has_ranks = True
        for index, var in enumerate(inputs):
            if type(var) is Var:
                knowledge = var._node.results[var._index][1]
                if not var._node.constancy and knowledge != CONTENTS:
                    is_constant = False
                if knowledge == NO_RANK:
                    has_ranks = False
            elif var is not None or not self._optional[min(index, len(self._optional) - 1)]:
                raise TypeError(f"{self.operator.name}: {self._input_name(index)} must be a Var, not {var!r}")
        while inputs and inputs[-1] is None and len(inputs) > self._min_inputs:
            inputs = inputs[:-1]

        node = Node(self.operator, inputs, self._encode(values) if values else b"", self.output_count)
        if count is not None or not node.output_count:
            node.output_count = self._count_outputs(inputs, values, count)
        if self.bodies:
            self._trace(node, inputs, values)
        if (changed := overrides.get()) and (
            override := changed.get((self.operator.domain, self.operator.name))
        ):
            self._apply(override, node, inputs, values)
        self._infer(node, inputs)

        if self._is_seeded:
            node.is_random = self._is_random(inputs, values)
        if is_constant and not node.is_random:
            propagate(node)
        for _, knowledge in node.results:
            if knowledge == NO_RANK and has_ranks:
                warn_of_lost_ranks(node, self._describe(inputs), stacklevel=3)
                break
        if node.output_count == 1 and not self.has_variadic_output:
            return Var(node, 0)
        return tuple(Var(node, index) for index in range(node.output_count))

    def _infer(self, node: Node, inputs: Inputs) -> None:
        try:
            _engine.infer(node)
        except InferenceError as error:
            raise InferenceError(f"{self._describe(inputs)}: {error}") from None

    def _encode(self, values: tuple[Any, ...]) -> bytes:
        encoded = b""
        for (name, default, encode), value in zip(self._encoders, values):  # noqa: B905
            if value is not None and value is not default:
                try:
                    encoded += encode(value)
                except (TypeError, ValueError) as error:
                    raise TypeError(f"{self.operator.name}: attribute {name!r} is invalid: {error}") from None
            elif value is None and name in self._required:
                raise TypeError(f"{self.operator.name}: attribute {name!r} is required")
        return encoded

    def _by_name(self, values: tuple[Any, ...]) -> dict[str, Any]:
        return dict(zip(self.attributes, values, strict=True))

    def _count_outputs(self, inputs: Inputs, values: tuple[Any, ...], count: int | None) -> int:
        """0 if a body will tell."""
        name, schema = self.operator.name, self.operator.schema
        if count is None:
            if self.bodies:
                return 0
            count = _implied_output_count(self.operator.standard_name, inputs, self._by_name(values))
        if count is None:
            problem = "the number of outputs is unknown, so give it as outputs_count"
            if self.operator.standard_name == "Split" and len(inputs) > 1:
                raise InferenceError(f"{self._describe(inputs)}: {problem}")
            raise TypeError(f"{name}: {problem}")
        if not max(schema.min_output, 1) <= count <= schema.max_output:
            raise InferenceError(f"{self._describe(inputs)}: it cannot have {count} outputs")
        return count

    def _trace(self, node: Node, inputs: Inputs, values: tuple[Any, ...]) -> None:
        functions = {
            name: f for name, f in self._by_name(values).items() if name in self.bodies and f is not None
        }
        for name, function in functions.items():
            if not callable(function):
                raise TypeError(f"{self.operator.name}: {name} must be a callable, not {function!r}")
        try:
            if functions:
                attach_bodies(node, inputs, functions)
        except InferenceError as error:
            message = f"{self._describe(inputs)}: {error}"
            raise InferenceError(message).with_traceback(error.__traceback__) from None

    def _apply(self, override: Override, node: Node, inputs: Inputs, values: tuple[Any, ...]) -> None:
        attributes = self._by_name(values)
        if override.types:
            types = override.types(*inputs, **attributes)
            node.declared = tuple(types) if isinstance(types, Iterable) else (types,)
            if len(node.declared) != node.output_count:
                raise ValueError(f"{self.operator.name} has {node.output_count} outputs, not {types}")
        if compute := override.values:
            input_count, is_single = len(inputs), node.output_count == 1

            def value_rule(operands: list[Any]) -> list[object]:
                results = compute(*operands[:input_count], **attributes)
                return [results] if is_single else list(results)

            node.value_rule = value_rule
            if not node.declared:
                # Only the types, so that the engine's own idea of the values is forgotten.
                self._infer(node, inputs)
                node.declared = tuple(Var(node, index).unwrap_type() for index in range(node.output_count))

    def _is_random(self, inputs: Inputs, values: tuple[Any, ...]) -> bool:
        if self.operator.standard_name != "Dropout":
            return True
        if not self._by_name(values).get("is_test", 1):
            return True
        training = inputs[2] if len(inputs) > 2 else None
        return training is not None and (training.value is None or bool(training.value.any()))

    def _input_name(self, index: int) -> str:
        position = min(index, len(self.inputs) - 1)
        formal = self.inputs[position]
        return f"{formal.name}[{index - position}]" if is_variadic(formal) else formal.name

    def _describe(self, inputs: Inputs) -> str:
        listed = (
            f"{self._input_name(i)}: {var.type or '?'}" for i, var in enumerate(inputs) if var is not None
        )
        return f"{self.operator}({', '.join(listed)})"


def warn_of_lost_ranks(node: Node, call: str, stacklevel: int) -> None:
    assert node.operator
    outputs = [Var(node, index) for index in range(node.output_count)]
    if vague := [output for output in outputs if _engine.knowledge(output) == NO_RANK]:
        listed = ", ".join(f"{node.operator.output_name(v._index)}: {v.type or '?'}" for v in vague)
        warnings.warn(f"{call}: the rank is unknown of {listed}", InferenceWarning, stacklevel=stacklevel + 1)


def _implied_output_count(name: str | None, inputs: Inputs, attributes: Mapping[str, Any]) -> int | None:
    if name == "BatchNormalization":
        return 3 if attributes.get("training_mode") else 1
    if name == "Attention":
        has_past = len(inputs) > 4 and inputs[4] is not None
        return 3 if has_past else 1
    if name != "Split":
        return None
    if attributes.get("split") is not None:
        return len(attributes["split"])
    match inputs[1].type if len(inputs) > 1 and inputs[1] is not None else None:
        case Tensor(shape=(int(count),)):
            return count
    return attributes.get("num_outputs")
