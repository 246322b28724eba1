"""Models of one onnxruntime operator, and the ways to check them."""

import re

import onnx
import onnxruntime
import pytest
from oracle import assert_exact, ours, parse, written_shapes

DOMAINS = {
    "": 21,
    "com.microsoft": 1,
    "com.microsoft.nchwc": 1,
    "com.ms.internal.nhwc": 21,
    "org.pytorch.aten": 1,
}
QUANTIZATION = "float s = {0.5}, uint8 z = {1}"


def model_of(inputs, nodes, constants="", domain="com.microsoft"):
    """The last of `nodes`, one a line, is in `domain` and gives the outputs. `_` is an omitted name."""
    *before, last = nodes.split("\n")
    outputs, call = last.split(" = ", 1)
    body = " ".join([*before, f"{outputs} = {domain}{'.' if domain else ''}{call}"])
    named = ", ".join(name for name in outputs.split(", ") if name != "_")
    named = named.replace("qk", "float[] qk")  # onnxruntime cannot infer the type of attention scores
    initializers = f"<{constants}>" if constants else ""
    model = parse(
        f"({inputs}) => ({named}) {initializers} {{ {re.sub(r'(?<=[ (])_(?=[, )])', chr(34) * 2, body)} }}"
    )
    del model.opset_import[:]
    model.opset_import.extend(onnx.helper.make_opsetid(*entry) for entry in DOMAINS.items())
    return model


def strictly(model):
    return ours(model, strict_mode=True)


def exact(inputs, nodes, constants="", *, domain="com.microsoft", sizes=None, feeds=None, but=()):
    """The real kernel agrees with every dim. Returns the written shapes."""
    return assert_exact(model_of(inputs, nodes, constants, domain), sizes, feeds, engine=strictly, but=but)


def described(model):
    """The inferred outputs, as in `float[N,3] int64[]`."""
    annotated = strictly(model)
    shapes = written_shapes(annotated)
    texts = []
    for output in annotated.graph.output:
        dtype = onnx.TensorProto.DataType.Name(output.type.tensor_type.elem_type).lower()
        shape = shapes.get(output.name)
        texts.append(dtype if shape is None else f"{dtype}[{','.join(map(str, shape))}]")
    return re.sub(r"unk__\d+|None", "?", " ".join(texts))


def assert_schema_agrees(model):
    """For operators without a CPU kernel: onnxruntime's schema accepts our annotations at fixed sizes."""
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param:
                dim.dim_value = ord(dim.dim_param) - 60
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.strict_shape_type_inference", "1")
    with pytest.raises(onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented):
        onnxruntime.InferenceSession(strictly(model).SerializeToString(), options, ["CPUExecutionProvider"])
