"""Where onnxruntime and the standard give a node different sizes, neither is written."""

import pytest
from oracle import ours, written_shapes

from .cases import exact, inferred, model_of

FAR = 2**63 - 1
CROP = 'coordinate_transformation_mode="tf_crop_and_resize"'

# Each has the size at which they differ, in the last axis of y.
DISPUTED = {
    "slice backwards to the far end": (
        f"float[H] x, int64[1] back = {{-1}}, int64[1] end = {{{FAR}}} | y = Slice(x, back, end, , back)",
        4,
    ),
    "valid pool with ceil_mode": (
        'float[1,1,H] x | y = MaxPool<auto_pad="VALID", ceil_mode=1, kernel_shape=[2], strides=[2]>(x)',
        5,
    ),
    "same pool with dilation": (
        'float[1,1,H] x | y = MaxPool<auto_pad="SAME_UPPER", dilations=[2], kernel_shape=[3]>(x)',
        8,
    ),
    "same transposed convolution with a short kernel": (
        'float[1,1,H] x, float[1,1,1] w | y = ConvTranspose<auto_pad="SAME_UPPER", strides=[3]>(x, w)',
        3,
    ),
    "inexact scale": ("float[H] x, float[1] k = {0.7} | y = Resize(x, , k)", 10),
    "cropped resize": (
        f"float[H] x, float[2] r = {{0,0.5}}, float[1] k = {{2}} | y = Resize<{CROP}>(x, r, k)",
        4,
    ),
}


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("name", DISPUTED)
def test_stays_open(name, is_static):
    text, size = DISPUTED[name]
    shapes = exact(text.replace("H]", f"{size}]") if is_static else text, sizes=[{"H": size}], but=["y"])
    assert shapes["y"][-1] == "unk__0"


def test_nonzero_of_a_scalar():
    assert exact("float x | y = NonZero(x)", feeds={"x": 1}, but=["y"])["y"] == ("unk__0", "unk__1")


def test_chunks_of_one_without_keepdims():
    text = "float[N,3] x, int64 one = {1} | y = SplitToSequence<keepdims=0>(x, one)"
    assert exact(text, but=["y"])["y"] is None


def test_parts_that_do_not_fit():
    shapes = written_shapes(ours(model_of("float[5] x | a, b, c, d = Split<num_outputs=4>(x)")))
    assert all(shapes[name][0].startswith("unk__") for name in "abcd")


def test_the_standard_decides_what_onnxruntime_refuses():
    text = 'float[1,1,H] x, float[1,1,3] w | y = Conv<auto_pad="SAME_UPPER", dilations=[2]>(x, w)'
    assert inferred(text)["y"] == (1, 1, "H")


@pytest.mark.parametrize(
    ("text", "opset", "size"),
    [
        (
            f"float[2] x, int64[1] a = {{-5}}, int64[1] b = {{{-FAR}}}, int64[1] c = {{-1}} | "
            f"y = Slice(x, a, b, , c)",
            21,
            1,
        ),
        (
            "float[1,1,3] x, float[1,1,3] w | "
            'y = ConvTranspose<auto_pad="SAME_UPPER", strides=[2], output_padding=[1]>(x, w)',
            21,
            6,
        ),
        ("float[1,1,6] x | y = MaxPool<ceil_mode=1, kernel_shape=[1], strides=[3]>(x)", 18, 2),
    ],
)
def test_a_fault_of_another_tool_is_no_dispute(text, opset, size):
    """The size is written as text where onnx's checker would refuse the number."""
    assert int(exact(text, opset)["y"][-1]) == size
