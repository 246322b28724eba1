"""A Python function for each operator, made from its schema on first use."""

from __future__ import annotations

import contextlib
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy.typing as npt
from onnx import defs

from .._core import eager as core
from ._attributes import kind_of_value
from ._calls import Caller, Override, overrides
from ._schemas import CONTRIB, STANDARD, canonical, made_up_schema, schemas_of
from ._signatures import Signature, snake_case
from ._types import Type
from ._var import Var, as_array


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


class Opset:
    """The operators of one version of a domain, as functions with snake_case names."""

    def __init__(self, version: int, domain: str) -> None:
        self.version = version
        self.domain = domain
        self._list_operators()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        may_exist = name.islower() and not name.startswith("_")
        if may_exist and self.domain not in STANDARD and _letters(name) not in self._op_types:
            self._list_operators()  # it may have been registered since
        if not may_exist or (op_type := self._op_types.get(_letters(name))) is None:
            raise AttributeError(f"{self!r} has no operator {name!r}", name=name, obj=self)
        schema = self._schemas.get(op_type)
        if schema and schema.deprecated:
            raise AttributeError(f"{op_type} is deprecated since version {schema.since_version}")
        function: Callable[..., Any]
        if name != snake_case(op_type):
            function = getattr(self, snake_case(op_type))
        elif schema:
            function = _function(schema, self.version)
        else:
            function = _function_without_schema(op_type, self.domain, self.version)
        setattr(self, name, function)
        return function

    def __dir__(self) -> list[str]:
        deprecated = {name for name, schema in self._schemas.items() if schema.deprecated}
        current = [snake_case(op_type) for op_type in self._op_types.values() if op_type not in deprecated]
        return ["const"] * (not self.domain) + ["domain", "version", *current]

    def __repr__(self) -> str:
        return f"opset({self.version}, {self.domain or 'ai.onnx'!r})"

    def __reduce__(self) -> tuple[Callable[..., Opset], tuple[int, str]]:
        return opset, (self.version, self.domain)

    def _list_operators(self) -> None:
        self._schemas = schemas_of(self.domain, self.version)
        with_rules = () if self.domain in STANDARD else core.operators_with_rules(self.domain, self.version)
        self._op_types = {_letters(snake_case(name)): name for name in (*sorted(with_rules), *self._schemas)}

    def const(self, value: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Var:
        """A Constant of whatever numpy makes an array of."""
        constant: Var = self.constant(value=as_array(value, dtype))
        return constant


def opset(version: int, domain: str = "ai.onnx") -> Opset:
    """The operators of that version of a domain: onnx's, onnxruntime's, or one of your own."""
    domain = canonical(domain)
    # Users may register their operators anew.
    return (_shared_opset if domain in STANDARD + CONTRIB else _new_opset)(version, domain)


def _new_opset(version: int, domain: str) -> Opset:
    if domain in STANDARD + CONTRIB:
        first, last = defs.C.schema_version_map().get(domain, (1, 1))
        if not first <= version <= last:
            raise ValueError(f"{domain or 'ai.onnx'} has versions {first} to {last}, not {version}")
    operators = Opset(version, domain)
    if version < 1 or not operators._op_types:
        raise ValueError(f"no operator of {domain!r} has a schema or a rule for version {version}")
    return operators


_shared_opset = functools.cache(_new_opset)


def serve_opset(namespace: dict[str, Any], version: int, domain: str) -> None:
    """Gives a module, by its globals, the functions of an opset. Each is made when it is first used."""

    def names() -> list[str]:
        return [name for name in dir(opset(version, domain)) if name not in ("domain", "version")]

    def get(name: str) -> object:
        if name == "__all__":
            return names()
        if name.startswith("_"):
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        try:
            return namespace.setdefault(name, getattr(opset(version, domain), name))
        except ValueError as error:
            raise AttributeError(f"the installed onnx is too old: {error}") from None

    namespace.update(__getattr__=get, __dir__=names)


@contextlib.contextmanager
def override(
    function: Callable[..., Any],
    *,
    types: Callable[..., Type | Iterable[Type]] | None = None,
    values: Callable[..., Any] | None = None,
) -> Iterator[None]:
    """Replaces the rules of one operator, for the calls that this thread makes inside the block.

    `types` is given the input Vars, and `values` their arrays; both get all attributes as keywords.
    Each returns one result, or one for each output if there are several.
    """
    schema = getattr(function, "schema", None)
    if schema is None:
        raise TypeError(f"{function!r} is no operator's function")
    token = overrides.set({**(overrides.get() or {}), (schema.domain, schema.name): Override(types, values)})
    try:
        yield
    finally:
        overrides.reset(token)


def _function(schema: defs.OpSchema, version: int) -> Callable[..., Any]:
    """Compiled from source, as dataclasses are: Python then binds the arguments far faster than we could."""
    caller = Caller(schema, version)
    signature = Signature(caller, lambda name: f"_defaults[{name!r}]")
    name, takes_count = signature.name, signature.takes_count
    parameters = ", ".join(signature.parameters(*["outputs_count: int | None = None"] * takes_count))
    returned = "tuple[Var, ...]" if caller.has_variadic_output or schema.min_output > 1 else "Var"
    if takes_count and returned == "Var":
        returned = "Var | tuple[Var, ...]"
    inputs = "".join(f"{passed}, " for passed in signature.inputs.values())
    values = "".join(f"{passed}, " for passed in signature.attributes.values())
    body = f"return _call(({inputs}), ({values}), {'outputs_count' * takes_count})"
    source = f"from __future__ import annotations\ndef {name}({parameters}) -> {returned}: {body}"
    namespace: dict[str, Any] = {"_call": caller.call, "_defaults": caller.defaults, "__name__": __package__}
    exec(compile(source, f"<{caller.operator}>", "exec"), namespace)
    namespace[name].__doc__ = _help(caller)
    namespace[name].schema = schema
    function: Callable[..., Any] = namespace[name]
    return function


def _function_without_schema(op_type: str, domain: str, version: int) -> Callable[..., Any]:
    """For an operator that has only a rule, and so takes whatever it is given."""

    @functools.lru_cache(maxsize=64)
    def caller(input_count: int, output_count: int, *kinds: tuple[str, int]) -> Caller:
        inputs = [f"input_{index}" for index in range(input_count)]
        outputs = [f"output_{index}" for index in range(output_count)]
        schema = made_up_schema(
            op_type, domain, version, inputs=inputs, outputs=outputs, attributes=dict(kinds)
        )
        return Caller(schema, version)

    def function(*inputs: Var | None, outputs_count: int = 1, **attributes: Any) -> Var | tuple[Var, ...]:
        if outputs_count < 1:
            raise ValueError(f"{op_type} cannot have {outputs_count} outputs")
        given = {name: value for name, value in sorted(attributes.items()) if value is not None}
        kinds = ((name, kind_of_value(name, value)) for name, value in given.items())
        return caller(len(inputs), outputs_count, *kinds).call(inputs, tuple(given.values()))

    function.__name__ = function.__qualname__ = snake_case(op_type)
    function.__doc__ = f"{domain}::{op_type}. Inputs are positional, and attributes are keywords."
    function.schema = caller(0, 1).operator.schema  # type: ignore[attr-defined]
    return function


def _help(caller: Caller) -> str:
    schema = caller.operator.schema
    lines = [f"{caller.operator}", "", inspect.cleandoc(schema.doc or "")]
    sections: dict[str, list[tuple[str, str]]] = {
        "Inputs": [(f"{formal.name} ({formal.type_str})", formal.description) for formal in schema.inputs],
        "Attributes": [(name, attribute.description) for name, attribute in caller.attributes.items()],
        "Outputs": [(f"{formal.name} ({formal.type_str})", formal.description) for formal in schema.outputs],
        "Types": [(c.type_param_str, ", ".join(c.allowed_type_strs)) for c in schema.type_constraints],
    }
    for title, entries in sections.items():
        lines += ["", f"{title}:"] if entries else []
        for name, text in entries:
            lines.append(textwrap.fill(f"{name}: {text}", 100, initial_indent="  ", subsequent_indent="    "))
    return "\n".join(lines)
