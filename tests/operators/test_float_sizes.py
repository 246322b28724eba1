"""Sizes that pass through floating point: a formula holds up to 2^24, or 2^20 for an image's side."""

import numpy as np
import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import assert_sound

from .cases import exact, inferred, model_of

SIZE_LIMIT, SIDE_LIMIT = 2**24, 2**20


def sizes_up_to(limit, **others):
    return [{"n": n, **others} for n in (0, 1, 2, 3, 10, 21, 40, limit - 2, limit - 1, limit)]


def through_float(steps, constants="", shape="n", to=1):
    """`y` is as long as `steps` makes `r` from `f`, which is the last dim as a float."""
    return (
        f"bool[{shape}] x, {constants} | s = Shape<start=-1>(x) f = Cast<to={to}>(s) {steps} "
        "size = Cast<to=7>(r) y = ConstantOfShape<value=bool[1]{1}>(size)"
    )


def resized(shape, scale):
    scales = "1, " * shape.count(",") + str(scale)
    return f'uint8[{shape}] x, float[{shape.count(",") + 1}] s = {{{scales}}} | y = Resize(x, "", s)'


@pytest.mark.parametrize(
    ("scale", "formula"),
    [(1 / 3, "n//3"), (0.1, "n//10"), (0.8, "4*n//5"), (1.2, "6*n//5"), (1.5, "3*n//2"), (3, "3*n")],
)
def test_a_scale_is_a_fraction_for_the_side_of_an_image(scale, formula):
    sizes = [{"n": n} for n in (*range(10, 41), *range(SIDE_LIMIT - 5, SIDE_LIMIT + 1))]
    assert exact(resized("1,1,1,n", scale), sizes=sizes)["y"][-1] == formula


@pytest.mark.parametrize(("scale", "formula"), [(0.5, "n//2"), (1, "n"), (2, "2*n")])
def test_a_power_of_two_scales_any_size(scale, formula):
    assert exact(resized("1,1,n", scale), sizes=[{"n": 7}, {"n": SIZE_LIMIT - 1}])["y"][-1] == formula


@pytest.mark.parametrize(
    ("shape", "scale"), [("1,1,n", 3), ("1,1,n", 1.5), ("1,1,1,n", 17), ("1,1,1,n", 0.7)]
)
def test_a_scale_that_rounds_within_the_limit_has_no_formula(shape, scale):
    sizes = [{"n": 10}, {"n": 5_600_001 if shape == "1,1,n" else SIDE_LIMIT - 1}]
    assert assert_sound(model_of(resized(shape, scale)), sizes)["y"][-1] == "unk__0"


def test_a_product_in_float_is_known_only_for_the_side_of_an_image():
    steps, three = "r = Mul(f, k)", "float k = {3}"
    assert exact(through_float(steps, three, "1,1,1,n"), sizes=sizes_up_to(SIDE_LIMIT))["y"] == ("3*n",)
    assert assert_sound(model_of(through_float(steps, three)), [{"n": 5_600_001}])["y"] == ("unk__0",)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (resized("1,1,1,n", 3), SIDE_LIMIT),
        (resized("1,1,1,n", 2), SIZE_LIMIT),
        (through_float("r = Mul(f, k)", "float k = {0.5}"), SIZE_LIMIT),
    ],
)
def test_a_size_past_the_limit_of_a_formula_is_reported(text, limit):
    analysis = analyze(model_of(text))
    assert not analysis.violations({"n": limit})
    assert analysis.violations({"n": limit + 1})


def test_a_double_holds_what_a_float_does_not():
    text = through_float("r = Mul(f, k)", "double k = {3}", to=11)
    assert exact(text, sizes=sizes_up_to(SIZE_LIMIT))["y"] == ("3*n",)


def test_a_half_holds_small_numbers_and_no_open_size():
    root = "r = Sqrt(f)"
    assert exact(through_float(root, shape="25", to=10))["y"] == (5,)
    assert inferred(through_float("r = Identity(f)", to=10))["y"] == ("unk__0",)
    assert inferred(through_float("r = Identity(f)", shape="2049", to=10))["y"] == ("unk__0",)


@pytest.mark.parametrize("hop", [2, 3, 5, 6, 7, 160, 320, 441])
def test_a_whole_number_added_to_a_ratio_has_a_formula_only_if_it_always_holds(hop):
    steps = "ratio = Div(f, hop) more = Add(ratio, one) r = Ceil(more)"
    text = through_float(steps, f"float hop = {{{hop}}}, float one = {{1}}")
    n = np.arange(SIZE_LIMIT + 1, dtype=np.int32)
    computed = np.ceil(n.astype(np.float32) / np.float32(hop) + np.float32(1))
    holds = np.array_equal(computed, (n + hop - 1) // hop + 1)
    has_formula = assert_sound(model_of(text), sizes_up_to(SIZE_LIMIT))["y"] != ("unk__0",)
    assert holds or not has_formula
    assert has_formula or hop not in (5, 160, 320)


def test_rounding_to_a_multiple_sends_ties_to_the_even_side():
    text = through_float("ratio = Div(f, k) near = Round(ratio) r = Mul(near, k)", "float k = {8}")
    exact(text, sizes=[{"n": n} for n in (*range(34), SIZE_LIMIT - 4)])


def test_a_product_has_a_limit_only_where_it_was_read_as_a_size():
    text = (
        "float[a,b] x, int64[1] rest = {-1} | flat = Reshape(x, rest) read = Shape(flat) "
        "s = Shape(x) product = ReduceProd(s) "
    )
    for source, size in [("read", "a*b"), ("product", "unk__0")]:
        tail = f"f = Cast<to=1>({source}) n = Cast<to=7>(f) y = ConstantOfShape(n)"
        assert assert_sound(model_of(text + tail))["y"] == (size,)


def test_a_batch_that_is_recovered_from_windows_by_float_division():
    found = exact(
        "float[batch,49,3] x, int64[2] rows = {-1, 3}, float[1] windows = {49}, int64[2] each = {49, 3} | "
        "flat = Reshape(x, rows) n = Shape<end=1>(flat) real = Cast<to=1>(n) ratio = Div(real, windows) "
        "whole = Cast<to=7>(ratio) target = Concat<axis=0>(whole, each) y = Reshape(flat, target)"
    )
    assert found["y"] == ("batch", 49, 3)
