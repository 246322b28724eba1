"""The operators' schemas: onnx's, onnxruntime's, and those made up for operators that have none."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, Final

from onnx import AttributeProto, defs
from onnx.defs import OpSchema

# The domains of the standard, and of onnxruntime.
STANDARD: Final = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training")
CONTRIB: Final = ("com.microsoft", "com.microsoft.nchwc")

_KINDS = {
    kind: getattr(OpSchema.AttrType, name) for name, kind in AttributeProto.AttributeType.items() if kind
}


def canonical(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def is_optional(formal: OpSchema.FormalParameter) -> bool:
    return formal.option == OpSchema.FormalParameterOption.Optional


def is_variadic(formal: OpSchema.FormalParameter) -> bool:
    return formal.option == OpSchema.FormalParameterOption.Variadic


def may_be_random(schema: OpSchema) -> bool:
    return "seed" in schema.attributes or schema.name == "Dropout"


def schemas_of(domain: str, version: int) -> dict[str, OpSchema]:
    """By operator, the newest schema up to that version."""
    schemas = [*_contrib_schemas(domain), *defs.get_all_schemas_with_history()]
    fitting = (schema for schema in schemas if schema.domain == domain and schema.since_version <= version)
    return {schema.name: schema for schema in sorted(fitting, key=lambda schema: schema.since_version)}


def find_schema(op_type: str, version: int, domain: str) -> OpSchema | None:
    if defs.has(op_type, version, domain):
        return defs.get_schema(op_type, version, domain)
    fitting = (s for s in _contrib_schemas(domain) if s.name == op_type and s.since_version <= version)
    return max(fitting, key=lambda schema: schema.since_version, default=None)


def made_up_schema(
    op_type: str,
    domain: str,
    version: int,
    *,
    inputs: Iterable[str],
    outputs: Iterable[str],
    attributes: Mapping[str, int],
) -> OpSchema:
    """Any input may be omitted. `attributes` has their kinds. Nothing checks the type constraint."""
    optional = OpSchema.FormalParameterOption.Optional
    return OpSchema(
        op_type,
        domain,
        version,
        inputs=[OpSchema.FormalParameter(name, "T", param_option=optional) for name in inputs],
        outputs=[OpSchema.FormalParameter(name, "T") for name in outputs],
        attributes=[OpSchema.Attribute(name, _KINDS[kind]) for name, kind in attributes.items()],
        type_constraints=[("T", ["tensor(float)"], "")],
    )


@functools.cache
def _contrib_schemas(domain: str) -> list[OpSchema]:
    if domain not in CONTRIB or not find_spec("onnxruntime"):
        return []
    from onnxruntime.capi import onnxruntime_pybind11_state as runtime

    # Some builds leave them out.
    schemas: list[Any] = getattr(runtime, "get_all_operator_schema", list)()
    return [_from_onnxruntime(schema) for schema in schemas if schema.domain == domain]


def _from_onnxruntime(schema: Any) -> OpSchema:
    def parameter(formal: Any) -> OpSchema.FormalParameter:
        option = getattr(OpSchema.FormalParameterOption, formal.option.name)
        return OpSchema.FormalParameter(formal.name, formal.typeStr, formal.description, param_option=option)

    def attribute(given: Any) -> OpSchema.Attribute:
        if (default := AttributeProto.FromString(given._default_value)).type:
            return OpSchema.Attribute(given.name, default, given.description)
        return OpSchema.Attribute(
            given.name, _KINDS[int(given.type)], given.description, required=given.required
        )

    return OpSchema(
        schema.name,
        schema.domain,
        schema.since_version,
        schema.doc or "",
        inputs=list(map(parameter, schema.inputs)),
        outputs=list(map(parameter, schema.outputs)),
        attributes=list(map(attribute, schema.attributes.values())),
        type_constraints=[(c.type_param_str, c.allowed_type_strs, "") for c in schema.type_constraints],
    )
