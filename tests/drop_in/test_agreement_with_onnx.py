"""Corners in which onnx's inference is the oracle, since no runtime can be."""

import onnx
import pytest
from onnx_light.onnx_optim import shape_inference

BIG = 2**63 - 1
IMAGE = "(float[1,1,4,4] x, float[1,1,3,3] w) => (y)"
MODULES = onnx.shape_inference, shape_inference


def parse(text, opset=21):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "ai.onnx.ml" : 1]> g {text}'
    )


@pytest.mark.parametrize(
    "model",
    [
        parse(f"(float[{BIG}] x) => (y) {{ y = Concat<axis = 0>(x, x) }}"),
        parse(f"(float[2] x) => (y) <int64[1] r = {{{BIG}}}> {{ y = Tile(x, r) }}"),
        parse(f"(float[N] x) => (y) <int64[2] p = {{{BIG}, 1}}> {{ y = Pad(x, p) }}"),
        parse(f"{IMAGE} {{ y = Conv<dilations = [{BIG}, 1]>(x, w) }}"),
        parse(IMAGE + "{ y = MaxPool<kernel_shape = [2, 2], pads = [-1, 0, 0, 0]>(x) }"),
        parse(IMAGE + "{ y = ConvTranspose<output_padding = [-1, 0]>(x, w) }"),
        parse(IMAGE + '{ y = ConvTranspose<auto_pad = "SAME_UPPER", pads = [0, 1, 1, 0]>(x, w) }'),
        parse("() => (y) <int32[1] s = {2}> { y = ConstantOfShape(s) }"),
        parse("(int64[2] x) => (y) { y = ai.onnx.ml.CategoryMapper<cats_int64s = [1]>(x) }"),
        parse("(float[2] x) => (y) { y = Relu(x) }", opset=2**31),
    ],
    ids=lambda model: model.graph.node[0].op_type,
)
def test_both_refuse(model):
    for module in MODULES:
        with pytest.raises(onnx.shape_inference.InferenceError):
            module.infer_shapes(model, strict_mode=True)


@pytest.mark.parametrize(
    "model",
    [
        parse(f"() => (y) <int64 a = {{-{BIG}}}, int64 b = {{{BIG}}}> {{ y = Range(a, b, b) }}"),
        parse(f"(uint8[{BIG}] x) => (y) {{ y = Pack<bits = 5>(x) }}", opset=29),
        parse(f"(float[{BIG}] x) => (y) <int64[2] p = {{1, -1}}> {{ y = Pad(x, p) }}"),
        parse("(float[10] x) => (y, z) { y, z = Split<num_outputs = 3>(x) }"),
    ],
    ids=lambda model: model.graph.node[0].op_type,
)
def test_both_give_the_same_numbers(model):
    theirs, ours = (module.infer_shapes(model, strict_mode=True).graph.output for module in MODULES)
    assert ours == theirs


def test_a_mapped_sequence_keeps_the_sizes_of_its_items():
    model = parse("""(float[A] a, float[B] b) => (y) {
        s = SequenceConstruct(a, b)
        t = SequenceMap<body = twice (x) => (z) { z = Concat<axis = 0>(x, x) }>(s)
        y = ConcatFromSequence<axis = 0>(t) }""")
    assert (
        shape_inference.infer_shapes(model).graph.output[0].type.tensor_type.shape.dim[0].dim_param
        == "2*A+2*B"
    )
