"""Each rewrite, and the cases beside it in which it would be wrong."""

import numpy as np
import pytest
from onnx import TensorProto
from simplify_support import operand, operators, simplified

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3},
    int64[1] four = {4}, int64[1] minus = {-1}, int64 first = {0}, int64 second = {1}, float unit = {1},
    float nought = {0}>"""
SIZES = "s = Shape(x) a = Gather(s, zero) b = Gather(s, one)"


def graph(inputs, body, outputs="y"):
    return f"({inputs}) => ({outputs}) {CONSTANTS} {{ {body} }}"


def test_a_target_becomes_numbers_and_zeros():
    result = simplified(
        graph("float[A,B,6] x", f"{SIZES} t = Concat<axis=0>(a, b, two, three) y = Reshape(x, t)")
    )
    assert (operators(result), operand(result, "Reshape", 1)) == ("Reshape", [0, 0, 2, 3])


def test_one_entry_of_a_target_becomes_minus_one():
    body = f"{SIZES} n = Mul(a, b) t = Concat<axis=0>(n, two, three) y = Reshape<allowzero=1>(x, t)"
    assert operand(simplified(graph("float[A,B,6] x", body)), "Reshape", 1) == [-1, 2, 3]


def test_no_minus_one_stands_beside_a_dim_that_may_be_zero():
    body = f"{SIZES} n = Mul(b, three) t = Concat<axis=0>(a, n, two) y = Reshape<allowzero=1>(x, t)"
    assert "Shape" in operators(simplified(graph("float[A,B,6] x", body)))


def test_a_later_node_may_prove_that_a_dim_is_not_zero():
    body = f"""{SIZES} n = Mul(b, three) t = Concat<axis=0>(a, n, two) y = Reshape<allowzero=1>(x, t)
        z = Gather(y, first)"""
    assert operators(simplified(graph("float[A,B,6] x", body, "y, z"))) == "Gather Reshape"


def test_a_node_that_no_output_needs_proves_nothing():
    body = f"""{SIZES} n = Mul(b, three) t = Concat<axis=0>(a, n, two) y = Reshape<allowzero=1>(x, t)
        unused = Gather(y, first)"""
    assert "Shape" in operators(simplified(graph("float[A,B,6] x", body)))


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize(
    ("shape", "target", "left"),
    [("A,B", "one, a, b", "Unsqueeze"), ("A,B,1,1", "a, b, one", "Reshape"), ("A,B", "a, b", "Identity")],
)
def test_axes_of_one_need_no_sizes(shape, target, left, opset):
    body = f"{SIZES} t = Concat<axis=0>({target}) y = Reshape(x, t)"
    sizes = [{"A": 2, "B": 3}, {"A": 1, "B": 1}]
    assert operators(simplified(graph(f"float[{shape}] x", body), sizes, opset=opset)) == left


def test_a_chain_of_views_collapses():
    body = (
        "u = Unsqueeze(x, one) f = Flatten<axis=2>(u) t = Concat<axis=0>(zero, two, three) y = Reshape(f, t)"
    )
    assert operators(simplified(graph("float[A,6] x", body))) == "Reshape"


def test_the_two_unsqueezes_of_a_mask_stay():
    result = simplified(graph("float[A,B] x", "u = Unsqueeze(x, one) y = Unsqueeze(u, two)"))
    assert operators(result) == "Unsqueeze Unsqueeze"


@pytest.mark.parametrize(
    "node",
    [
        "Identity(x)",
        "Cast<to=1>(x)",
        "CastLike(x, unit)",
        "Expand(x, s)",
        "Expand(x, one)",
        "Tile(x, ones)",
        "Slice(x, zero, b, one)",
        "Pad(x, zeros)",
        "Transpose<perm=[0,1]>(x)",
        "Transpose(flipped)",
        "Concat<axis=1>(x, empty)",
        "Mul(unit, x)",
        "Div(x, unit)",
        "Dropout(x)",
        "Where(always, x, nought)",
    ],
)
def test_a_node_that_changes_nothing_goes(node):
    body = f"""{SIZES} ones = Concat<axis=0>(one, one) zeros = Concat<axis=0>(zero, zero, zero, zero)
        flipped = Transpose(x) empty = Slice(x, zero, zero, one) always = GreaterOrEqual(a, zero)
        v = {node} y = Relu(v)"""
    assert operators(simplified(graph("float[A,B] x", body))) == "Relu"


@pytest.mark.parametrize(
    ("setup", "node"),
    [
        ("far = Constant<value_ints=[-9223372036854775807]>()", "Slice(x, minus, far, zero, minus)"),
        ("shift = Concat<axis=0>(one, zero, minus, zero)", "Pad(x, shift)"),
        ("", "Transpose(x)"),
        ("wide = Constant<value=float[1,1,1]{1}>()", "Mul(x, wide)"),
        ("", "Div(unit, x)"),
    ],
)
def test_a_node_that_only_keeps_the_size_stays(setup, node):
    result = simplified(graph("float[A,A] x", f"{setup} y = {node}"), [{"A": 3}])
    assert operators(result) == node.split("(")[0]


def test_the_sign_of_zero_survives():
    body = "v = Add(x, nought) y = Div(unit, v) n = Neg(nought) z = Div(x, n) w = Div(unit, n)"
    result = simplified(graph("float[2] x", body, "y, z, w"), [{"x": [-0.0, 1.0]}])
    assert operators(result) == "Add Div Div"


@pytest.mark.parametrize(("end", "stored"), [("Add(b, one)", 2**63 - 1), ("Identity(b)", 2**63 - 1)])
def test_a_slice_to_the_end_needs_no_size(end, stored):
    result = simplified(graph("float[A,B] x", f"{SIZES} e = {end} y = Slice(x, one, e, one)"))
    assert (operators(result), operand(result, "Slice", 2)) == ("Slice", [stored])


def test_a_bound_counts_from_the_end_only_where_it_cannot_be_negative():
    body = f"{SIZES} e = Sub(b, three) y = Slice(x, zero, e, one)"
    assert "Sub" in operators(simplified(graph("float[A,B] x", body)))
    result = simplified(graph("float[A,B] x", f"{body} z = Gather<axis=1>(x, two)", "y, z"))
    assert operand(result, "Slice", 2) == [-3]


def test_an_expand_keeps_only_the_axes_that_it_stretches():
    result = simplified(graph("float[A,B,1] x", f"{SIZES} t = Concat<axis=0>(a, b, four) y = Expand(x, t)"))
    assert (operators(result), operand(result, "Expand", 1)) == ("Expand", [1, 1, 4])


@pytest.mark.parametrize("maker", ["Expand(row, s)", "ConstantOfShape<value=float[1]{3}>(s)"])
def test_stretching_is_left_to_a_reader_that_broadcasts(maker):
    inputs = "float[A,B] x, float[B] row"
    assert operators(simplified(graph(inputs, f"{SIZES} e = {maker} y = Sub(e, x)"))) == "Sub"
    assert "Shape" in operators(simplified(graph(inputs, f"{SIZES} e = {maker} y = Sub(e, row)")))


def test_equal_formulas_are_computed_once():
    body = f"""{SIZES} n = Mul(a, b) t = Transpose(x) u = Shape(t) c = Gather(u, zero) d = Gather(u, one)
        m = Mul(c, d) y = ConstantOfShape(n) z = Tile(one, m)"""
    result = simplified(graph("float[A,B] x", body, "y, z"))
    assert (operators(result).count("Mul"), "Transpose" in operators(result)) == (1, False)


@pytest.mark.parametrize(
    ("opset", "left"), [(13, "ConstantOfShape Gather Shape"), (15, "ConstantOfShape Shape")]
)
def test_a_list_of_sizes_is_read_from_a_tensor(opset, left):
    body = """s = Shape(x) p = Gather(s, first) q = Gather(s, second) a = Unsqueeze(p, zero)
        b = Unsqueeze(q, zero) t = Concat<axis=0>(a, b) y = ConstantOfShape(t)"""
    assert operators(simplified(graph("float[A,B,3] x", body), opset=opset)) == left


def test_a_quotient_that_may_be_negative_is_not_rebuilt_with_div():
    body = f"{SIZES} d = Sub(a, four) r = Mod(d, three) e = Sub(d, r) y = Div(e, three)"
    assert "Div" in operators(simplified(graph("float[A,B] x", body)))


def test_unnamed_sizes_are_not_taken_for_each_other():
    body = "p = NonZero(x) q = NonZero(w) y = Shape(p) z = Shape(q)"
    result = simplified(graph("float[?] x, float[?] w", body, "y, z"), [{"x": [1, 0, 1], "w": [1]}])
    assert operators(result) == "NonZero NonZero Shape Shape"


def test_equal_nodes_are_shared_but_not_random_ones():
    assert operators(simplified(graph("float[A] x", "p = Exp(x) q = Exp(x) y = Sub(p, q)"))) == "Exp Sub"
    body = "p = RandomUniformLike(unit) q = RandomUniformLike(unit) y = Sub(p, q)"
    assert operators(simplified(graph("float[A] x", body))) == "RandomUniformLike RandomUniformLike Sub"


def test_outputs_that_are_equal_keep_their_names():
    result = simplified(
        graph("float[A] x", "y = Exp(x) z = Exp(x) v = Identity(x) w = Shape(one)", "y, z, v, w")
    )
    assert operators(result) == "Exp Identity Identity"


def test_a_size_that_float32_rounds_is_computed_as_before():
    body = "s = Shape(x) f = Cast<to=1>(s) y = Cast<to=7>(f)"
    result = simplified(graph("bool[N] x", body), [{"N": 3, "x": np.zeros(2**24 + 1, bool)}])
    assert operators(result) == "Cast Cast Shape"


@pytest.mark.parametrize("body", ["n = Cast<to=6>(x) y = Cast<to=7>(n)", "n = Mul(x, four) y = Div(n, four)"])
def test_integers_that_are_data_may_overflow(body):
    assert len(simplified(graph("int64[1] x", body), [{"x": [2**62 + 5]}]).graph.node) == 2


def test_a_range_from_the_end_is_not_exposed_to_a_faulty_fusion():
    body = "r = Range(start, second, second) y = Gather(x, r) s = Shape(r) z = Shape(s)"
    result = simplified(graph("float[A] x, int64 start", body, "y, z"), [{"A": 4, "start": -2}])
    assert operators(result) == "Gather Range Reshape"


@pytest.mark.parametrize(
    ("narrow", "wide", "is_lossless"),
    [
        ("float", "double", True),
        ("float16", "float", True),
        ("int32", "double", True),
        ("int8", "uint16", True),
        ("bool", "uint8", True),
        ("double", "float", False),
        ("int32", "float", False),
        ("float", "int64", False),
    ],
)
def test_a_cast_there_and_back_goes_if_it_loses_nothing(narrow, wide, is_lossless):
    there, back = (getattr(TensorProto, name.upper()) for name in (wide, narrow))
    body = f"w = Cast<to={there}>(x) n = Cast<to={back}>(w) y = Concat<axis=0>(n, n)"
    result = simplified(graph(f"{narrow}[A] x", body))
    assert operators(result) == ("Concat" if is_lossless else "Cast Cast Concat")


def test_no_branch_comes_to_read_a_pair_of_casts_that_onnxruntime_removes():
    body = """w = Cast<to=11>(x) n = Cast<to=1>(w) s = Shape(n) r = Reshape(n, s)
        y = If(c) <then_branch = a () => (p) { p = Neg(r) }, else_branch = b () => (q) { q = Abs(r) }>"""
    simplified(graph("float[A] x, bool c", body))


@pytest.mark.parametrize(("name", "number"), [("uint32", 12), ("int32", 6)])
def test_a_hash_of_a_size_wraps_around(name, number):
    text = f"""(float[A] x) => (y) <{name}[1] prime = {{2000000011}}> {{
        s = Shape(x) n = Cast<to={number}>(s) h = Mul(n, prime) y = Cast<to=7>(h) }}"""
    simplified(text, [{"A": 1}, {"A": 3}])


@pytest.mark.parametrize(
    ("name", "number", "call"),
    [("uint32", 12, "Add(near, n)"), ("int32", 6, "Add(near, n)"), ("int32", 6, "Sub(far, n)")],
)
def test_a_size_wraps_around_the_end_of_a_range(name, number, call):
    top = 2**32 - 2 if name == "uint32" else 2**31 - 2
    text = f"""(float[A] x) => (y) <{name}[1] near = {{{top}}}, int32[1] far = {{{1 - 2**31}}}> {{
        s = Shape(x) n = Cast<to={number}>(s) h = {call} y = Cast<to=7>(h) }}"""
    simplified(text, [{"A": 1}, {"A": 3}])


@pytest.mark.filterwarnings("ignore::onnx_light.onnx_optim.simplify.NotSimplifiedWarning")
def test_a_condition_without_an_element_does_not_become_a_constant():
    text = """(float[A,A] x, bool[1] c) => (y) <int64[1] one = {1}> {
        s = Shape(x) t = Mul(s, one) h = Reshape(x, t) n = Shape<start=2>(h) e = Equal(n, one)
        y = If(c) <else_branch = live () => (float[] p) { p = Neg(x) }, then_branch = dead () => (float[] q) {
            q = If(e) <then_branch = a () => (float[] u) { u = Abs(x) },
                       else_branch = b () => (float[] v) { v = Exp(x) }> }> }"""
    simplified(text, [{"A": 2, "c": [False]}])


@pytest.mark.filterwarnings("ignore::onnx_light.onnx_optim.simplify.NotSimplifiedWarning")
def test_a_target_with_a_zero_is_not_left_with_one_computed_entry():
    body = """s = Shape(x) a = Gather(s, one) b = Gather(s, two)
        t = Concat<axis=0>(zero, b, a) y = Reshape(x, t)"""
    simplified(graph("float[A,2,B] x", body), [{"A": 0, "B": 4}, {"A": 2, "B": 3}])
