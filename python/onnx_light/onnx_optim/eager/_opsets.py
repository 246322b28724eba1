"""A Python function for each operator, made from its schema on first use."""

from __future__ import annotations

import contextlib
import functools
import inspect
import keyword
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import defs

from ._attributes import annotation
from ._calls import Caller, Override, overrides
from ._graph import is_optional, is_variadic
from ._types import Tensor, Type
from ._var import Var

# Spelt as one word, as numpy and torch do.
_WORDS = re.compile("MatMul|CumSum|CumProd|IsInf|IsNaN|PRelu|QLinear")
_WORD_START = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def _snake_case(op_type: str) -> str:
    name = _WORD_START.sub("_", _WORDS.sub(lambda word: word[0].capitalize(), op_type)).lower()
    return name + "_" * keyword.iskeyword(name)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


class Opset:
    """The operators of one version of a domain, as functions with snake_case names."""

    def __init__(self, version: int, domain: str) -> None:
        self.version = version
        self.domain = domain
        self._op_types = {
            _letters(schema.name): schema.name
            for schema in defs.get_all_schemas_with_history()
            if schema.domain == domain and schema.since_version <= version
        }

    def __getattr__(self, name: str) -> Callable[..., Any]:
        op_type = None if name.startswith("_") or not name.islower() else self._op_types.get(_letters(name))
        if op_type is None:
            raise AttributeError(f"{self!r} has no operator {name!r}", name=name, obj=self)
        schema = self._schema(op_type)
        if schema.deprecated:
            raise AttributeError(f"{op_type} is deprecated since version {schema.since_version}")
        canonical = _snake_case(op_type)
        function = _function(schema, self.version) if name == canonical else getattr(self, canonical)
        setattr(self, name, function)
        return function

    def __dir__(self) -> list[str]:
        current = [op_type for op_type in self._op_types.values() if not self._schema(op_type).deprecated]
        return ["const", "domain", "version", *map(_snake_case, current)]

    def __repr__(self) -> str:
        return f"opset({self.version}, {self.domain or 'ai.onnx'!r})"

    def __reduce__(self) -> tuple[Callable[..., Opset], tuple[int, str]]:
        return opset, (self.version, self.domain)

    def _schema(self, op_type: str) -> defs.OpSchema:
        return defs.get_schema(op_type, self.version, self.domain)

    def const(self, value: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Var:
        """A Constant of whatever numpy makes an array of."""
        constant: Var = self.constant(value=np.asarray(value, None if dtype is None else Tensor(dtype).dtype))
        return constant


def opset(version: int, domain: str = "ai.onnx") -> Opset:
    """The operators that the installed onnx defines for that version of the domain."""
    return _opset(version, "" if domain == "ai.onnx" else domain)


@functools.cache
def _opset(version: int, domain: str) -> Opset:
    known = defs.C.schema_version_map()
    if domain not in known:
        raise ValueError(f"there is no domain {domain!r}; there are {sorted(d or 'ai.onnx' for d in known)}")
    first, last = known[domain]
    if not first <= version <= last:
        raise ValueError(f"{domain or 'ai.onnx'} has versions {first} to {last}, not {version}")
    return Opset(version, domain)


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
    input_names = [formal.name for formal in caller.inputs]
    parameters, inputs = [], []
    for position, formal in enumerate(caller.inputs):
        if is_variadic(formal):
            may_be_empty = formal.min_arity == 0 or any(map(is_optional, caller.inputs[:position]))
            parameters.append(f"{formal.name}: 'Sequence[Var]'" + " = ()" * may_be_empty)
        else:
            parameters.append(
                f"{formal.name}: " + ("'Var | None' = None" if is_optional(formal) else "'Var'")
            )
        inputs.append("*" * is_variadic(formal) + formal.name + ",")

    keywords, values = [], []
    for name, attribute in caller.attributes.items():
        spelt = name + "_" * (name in input_names)
        kind = annotation(attribute)
        if attribute.required:
            keywords.append(f"{spelt}: {kind!r}")
        else:
            kind += " | None" * (caller.defaults[name] is None)
            keywords.append(f"{spelt}: {kind!r} = _defaults[{name!r}]")
        values.append(spelt + ",")
    count = ""
    if schema.min_output != schema.max_output:
        keywords.append("outputs_count: 'int | None' = None")
        count = "outputs_count"

    name = _snake_case(schema.name)
    returned = "tuple[Var, ...]" if caller.has_variadic_output or schema.min_output > 1 else "Var"
    if count and returned == "Var":
        returned = "Var | tuple[Var, ...]"
    signature = ", ".join(parameters + ["*"] * bool(keywords) + keywords)
    body = f"return _call(({' '.join(inputs)}), ({' '.join(values)}), {count})"
    namespace: dict[str, Any] = {"_call": caller.call, "_defaults": caller.defaults, "__name__": __package__}
    source = f"def {name}({signature}) -> {returned!r}: {body}"
    exec(compile(source, f"<{caller.operator}>", "exec", dont_inherit=True), namespace)
    namespace[name].__doc__ = _help(caller)
    namespace[name].schema = schema
    function: Callable[..., Any] = namespace[name]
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
