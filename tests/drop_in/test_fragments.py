import inspect

import numpy as np
import onnx
import pytest
from onnx import TypeProto, defs, helper, numpy_helper
from onnx.checker import ValidationError
from onnx_light.onnx_optim import shape_inference
from onnx_light.onnx_optim.shape_inference import (
    InferenceError,
    infer_function_output_types,
    infer_node_outputs,
)


def floats(*dims):
    return helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, dims)


def infer(text, data=None, opset=21, **types):
    node = onnx.parser.parse_node(text)
    return infer_node_outputs(defs.get_schema(node.op_type, opset), node, types, data)


@pytest.mark.parametrize(
    "name", ["infer_shapes", "infer_shapes_path", "infer_node_outputs", "infer_function_output_types"]
)
def test_signatures_are_onnx_s(name):
    def positional(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(shape_inference) == positional(onnx.shape_inference)


def test_named_dims_give_formulas_and_others_stay_unnamed():
    assert infer("y = Concat<axis = 0>(a, b)", a=floats("N", None), b=floats(2, None)) == {
        "y": floats("2+N", None)
    }
    assert infer("y = Flatten<axis = 0>(a)", a=floats(None, 2)) == {"y": floats(1, None)}


def test_data_is_used():
    data = {"s": numpy_helper.from_array(np.array([-1, 2]))}
    assert infer("y = Reshape(x, s)", data, x=floats("N", 6), s=helper.make_tensor_type_proto(7, [2])) == {
        "y": floats("3*N", 2)
    }


def test_the_schema_gives_the_version():
    assert infer("y = Unsqueeze<axes = [0]>(x)", opset=11, x=floats("N")) == {"y": floats(1, "N")}


def test_subgraphs_see_the_other_types():
    text = "y = If(c) <then_branch = t () => (r) { r = Neg(x) }, else_branch = e () => (r) { r = Abs(x) }>"
    assert infer(text, c=helper.make_tensor_type_proto(9, []), x=floats("N")) == {"y": floats("N")}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("y = Add(a, absent)", KeyError),
        ("y = Add(a)", ValidationError),
        ("y = Add(a, whole)", ValidationError),
        ("y = Concat(a, a)", ValidationError),
        ("y = Add(a, b)", InferenceError),
    ],
)
def test_errors_are_those_of_onnx(text, error):
    node = onnx.parser.parse_node(text)
    types = {"a": floats(2), "b": floats(3), "whole": helper.make_tensor_type_proto(7, [2])}
    for function in infer_node_outputs, onnx.shape_inference.infer_node_outputs:
        with pytest.raises(error):
            function(defs.get_schema(node.op_type), node, types)


def test_function():
    function = onnx.parser.parse_function("""<domain: "my", opset_import: ["" : 21]>
        F <axis> (x, low) => (y, z) {
        c = Clip(x, low)  y = Concat<axis: int = @axis>(c, x)  z = my.Unknown(y) }""")
    axis = [helper.make_attribute("axis", 1)]
    assert infer_function_output_types(function, [floats(None, "N"), TypeProto()], axis) == [
        floats(None, "2*N"),
        TypeProto(),
    ]
    with pytest.raises(InferenceError, match="Concat"):
        infer_function_output_types(function, [floats("N")], axis)
    with pytest.raises(InferenceError, match="Clip"):
        infer_function_output_types(function, [floats(1, 1), helper.make_tensor_type_proto(7, [])], axis)
