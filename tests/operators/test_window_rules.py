"""Convolutions, pools and resizing."""

import pytest
from oracle import assert_sound

from .cases import each, exact

WINDOWS = [
    "strides=[1]",
    "strides=[2], pads=[1,2]",
    "strides=[3], dilations=[2]",
    'strides=[2], auto_pad="SAME_LOWER"',
    'strides=[2], auto_pad="VALID"',
]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convolutions(op, window):
    exact(f"float[N,2,H] x, float[2,2,3] w | y = {op}<{window}>(x, w)")


@pytest.mark.parametrize(
    "window", [*WINDOWS, "strides=[2], ceil_mode=1", "strides=[4], pads=[1,1], ceil_mode=1"]
)
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(op, window):
    exact(f"float[N,2,H] x | y = {op}<kernel_shape=[3], {window}>(x)", 22)


@each(
    "float[N,4,H,W] x, float[6,2,2,3] w | y = Conv<group=2, strides=[1,2]>(x, w)",
    "float[N,4,H] x, float[4,3,K] w | y = ConvTranspose<group=2, strides=[2], output_padding=[1]>(x, w)",
    "float[N,1,3] x, float[1,1,3] w | y = ConvTranspose<strides=[2], output_shape=[6]>(x, w)",
    "uint8[N,1,H,W] x, uint8[2,1,2,2] w | y = ConvInteger(x, w)",
    (
        "float[N,2,H] x | p, at = MaxPool<kernel_shape=[2], strides=[2]>(x) "
        "y = MaxUnpool<kernel_shape=[2], strides=[2]>(p, at)",
        9,
        22,
    ),
    "float[N,C,H,W] x | high = GlobalMaxPool(x) y = GlobalAveragePool(x)",
    ("float[N,C,H,W] x | y = Upsample<scales=[1.0,1.0,2.0,1.5]>(x)", 7),
    ("float[N,C,H,W] x, float[4] k = {1,1,2,3} | y = Upsample(x, k)", 9),
    ("float[N,C,H,W] x, float[4] k = {1,1,0.5,2} | y = Resize(x, k)", 10),
    ("float[N,C,H,W] x, float[0] no = {}, float[4] k = {1,1,0.25,1.5} | y = Resize(x, no, k)", 11, 13),
    "float[N,H,W] x, float[A,B] like | s = Shape(like) y = Resize<axes=[2,1]>(x, , , s)",
    "float[N,4,6] x, int64[2] box = {3,3} | "
    'y = Resize<axes=[1,2], keep_aspect_ratio_policy="not_larger">(x, , , box)',
)
def test_against_onnxruntime(text, opset):
    exact(text, opset)


def test_same_padding_does_not_need_the_size_of_the_kernel():
    text = 'float[1,1,L] x, float[2,1,K] w | y = Conv<auto_pad="SAME_LOWER", strides=[STRIDE]>(x, w)'
    # An empty kernel hangs onnxruntime unless the input is empty too.
    sizes = [{"L": 0, "K": 0}, *({"L": n, "K": k} for n in (1, 2, 5) for k in (1, 2, 7))]
    for stride in "12":
        exact(text.replace("STRIDE", stride), sizes=sizes)


@pytest.mark.parametrize("axes", ["-1,0", "1,-2", "-2,-1"])
@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
@pytest.mark.parametrize("box", ["7,2", "2,7", "7,14", "14,7"])
def test_an_axis_from_the_back_changes_the_scale_of_the_others(axes, policy, box):
    call = f'Resize<axes=[{axes}], keep_aspect_ratio_policy="{policy}">(x, "", "", box)'
    assert_sound(f"(float[7,7] x) => (y) <int64[2] box = {{{box}}}> {{ y = {call} }}")


def test_a_quantized_same_convolution_with_an_empty_kernel():
    text = """(uint8[2,3,6,1] x, uint8[2,3,N,2] w) => (y) <float s = {0.5}, uint8 z = {0}> {
        y = QLinearConv<auto_pad="SAME_UPPER", strides=[3,1]>(x, s, z, w, s, z, s, z) }"""
    assert_sound(text, [{"N": 0}, {"N": 2}])
