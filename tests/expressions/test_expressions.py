"""The documented results of the expressions interface, and its edges."""

import enum
import itertools
import operator
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx_light.onnx_optim import expressions as ex
from onnx_light.onnx_optim.expressions import CompareResult, DimRange

LEAST, GREATEST = -(2**63), 2**63 - 1

REWRITES = {
    "CeilToIntTransformer": {"CeilToInt(b+c, 2)": "(1+b+c)//2"},
    "SimpleSimplifyTransformer": {"x^x": "x", "x + 0": "x", "x * 1": "x"},
    "MulDivCancellerTransformer": {"2*x//x": 2, "2*batch//batch": 2, "a*b*c//(b*a)": "c"},
    "ExactMulDivConstantFolderTransformer": {"1024*a//2": "512*a", "2*batch//2": "batch"},
    "MaxToXorTransformer": {"Max(a,b)": "a^b", "max(b,a)": "a^b"},
    "ReorderCommutativeOpsTransformer": {"d*c + b + a": "a+b+c*d"},
    "MaxIntTransformer": {"3^5": 5},
}
GROUPS = {
    "sums": {
        "a + b": "a+b",
        "a + b - a": "b",
        "x-x": 0,
        "5*a+4": "4+5*a",
        "-a+b": "b-a",
        "-1+a": "a-1",
        7: 7,
    },
    "brackets": {"(a^b)+1": "1+(a^b)", "2*(a^b)": "2*(a^b)", "-(x//2)": "-(x//2)", "a*(b//c)": "(b//c)*a"},
    "floors": {"x//(x//2)": "x//(x//2)", "2*(x//2)": "2*(x//2)", "x//2//3": "x//6", "x-x//4*4": "x%4"},
    "order": {
        "(a//2 + b//3)//5": "(a//2+b//3)//5",
        "(b//3 + a//2)//5": "(a//2+b//3)//5",
        "(a%4%3)*a": "((a%4)%3)*a",
    },
    "exact": {"c*(a/:c)": "a", "4*(a/:2)": "2*a", "a/:2": "a/:2"},
    "exporters": {
        "Max(1, s0, s1)": "1^s0^s1",
        "min(s1, 512, s0)": "512&s0&s1",
        "Min(s0)": "s0",
        "Mod(s0, 8)": "s0%8",
        "PythonMod(-3, 8)": 5,
        "floor(a/b)": "a//b",
        "ceiling(a/2)": "(1+a)//2",
        "floor(floor(H/2 - 1/2)/2) + 1": "(3+H)//4",
        "CeilToInt(IntTrueDiv(s0, 4))": "(3+s0)//4",
        "s0**2": "s0*s0",
        "past.0.key + past.0.key": "2*past.0.key",
        "größe + 1": "1+größe",
    },
}


@pytest.mark.parametrize("name", REWRITES | GROUPS)
def test_simplifies(name):
    expected = (REWRITES | GROUPS)[name]
    assert {text: ex.simplify_expression(text) for text in expected} == expected


BAD_SYNTAX = ["", " ", "a +", "(a", "a)", "a b", "2a", "1.5", "a::b", "a/b", "/x/y", "f(a,)", "f(,a)", "a\0"]


@pytest.mark.parametrize("text", BAD_SYNTAX)
def test_bad_syntax(text):
    assert ex.simplify_expression(text) == text
    assert ex.rename_dynamic_expression(text, {"a": "b"}) == text
    assert ex.parse_expression_tokens(text) == {text}
    assert ex.dim_ranges_from_expressions([("n", text)]) == {}
    for refuse in (
        lambda: ex.parse(text),
        lambda: ex.evaluate_expression(text, {"a": 1, "b": 1}),
        lambda: ex.rename_expression(text, {}),
        lambda: ex.compare_expressions(text, "a"),
        lambda: ex.simplify_two_expressions("a", text),
    ):
        with pytest.raises(RuntimeError, match=r"expected .* at offset"):
            refuse()


@pytest.mark.parametrize("text", ["f(a) + 0", "Max()", "2**a", "a**-1", "(a+b+c+d)**40", "IntTrueDiv(a, 2)"])
def test_what_has_no_normal_form_is_kept(text):
    assert ex.simplify_expression(text) == text


def test_the_sentinel_is_never_simplified():
    assert ex.simplify_expression(ex.kDimInfinity) == ex.kDimInfinity == "+inf"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a//0", "by zero"),
        ("a%(b-b)", "by zero"),
        ("0*(1//0)", "by zero"),
        ("floor(a/0)", "by zero"),
        ("7/:2", "does not divide"),
        ("2**63", "overflows"),
        ("a*2**62*2", "overflows"),
        ("9223372036854775808", "overflows"),
    ],
)
def test_bad_arithmetic(text, message):
    with pytest.raises(RuntimeError, match=message):
        ex.simplify_expression(text)
    with pytest.raises(RuntimeError, match=message):
        ex.evaluate_expression(text, {"a": 1, "b": 1})


def test_tree():
    tree = ex.parse("2*batch//batch")
    assert (tree.op, tree.right.id) == (ex.BinOpKind.FloorDiv, "batch")
    assert (tree.left.left.value, tree.left.op, tree.left.right.id) == (2, ex.BinOpKind.Mult, "batch")
    call = ex.parse("-f(a, 1)").operand
    assert (call.func, [type(arg) for arg in call.args]) == ("f", [ex.Name, ex.Constant])
    assert ex.parse("+a").op is ex.UnaryOpKind.UAdd
    assert ex.unparse(ex.parse("(a + b) * c")) == "(a+b)*c"
    assert str(ex.parse("((a*b)) + (c) - (d - (-e)**(-f))")) == "a*b+c-(d-(-e)**-f)"


def test_differences():
    assert ex.simplify_two_expressions("s52+seq_length", "s52+s70") == {"s70": -1, "seq_length": 1}
    assert ex.simplify_two_expressions("e*2", "e+e") == {}
    assert ex.simplify_two_expressions("3*a*b", "a//2+1") == {"a*b": 3, "a//2": -1, "1": -1}


@pytest.mark.parametrize(
    ("first", "second", "result", "difference"),
    [
        ("a+1", "a", CompareResult.Greater, -1),
        ("a", "b", CompareResult.Unknown, "b-a"),
        ("a", "a+b", CompareResult.Unknown, "b"),
        ("a", "a+b+1", CompareResult.Smaller, "1+b"),
        ("(a^b)+(a&b)", "a+b", CompareResult.Equal, 0),
        ("a%4", "4", CompareResult.Smaller, "4-a%4"),
        ("(a%4)*(b//2)", "-1", CompareResult.Greater, "-(a%4)*(b//2)-1"),
        ("0", "(a-3)//2+1", CompareResult.Unknown, "(a-1)//2"),
    ],
)
def test_comparisons(first, second, result, difference):
    comparison = ex.compare_expressions(first, second)
    assert isinstance(comparison.result, enum.Enum)
    assert (comparison.result, comparison.difference) == (result, difference)


def test_evaluation():
    assert ex.evaluate_expression("x - y", {"x": 5, "y": np.int32(6)}) == -1
    assert ex.evaluate_expression("-1//2", {}) == -1
    assert ex.evaluate_expression("CeilToInt(7, 2)", {}) == 4
    assert ex.evaluate_expression("CeilToInt(-7, 2)", {}) == -3
    assert ex.evaluate_expression("x^0", {"x": -4}) == 0
    with pytest.raises(RuntimeError, match="'z'"):
        ex.evaluate_expression("0*z", {})
    with pytest.raises(RuntimeError, match="no function f"):
        ex.evaluate_expression("f(1)", {})


def test_renaming_expressions():
    assert ex.parse_expression_tokens("a + b * c") == {"a", "b", "c"}
    assert ex.parse_expression_tokens("Max(a, 1)") == {"a"}
    assert ex.rename_expression("s52 + seq_length", {"s52": "B"}) == "B+seq_length"
    assert ex.rename_expression("Max(s10, s3)", {"s10": "E", "s3": "D"}) == "E^D"
    assert ex.rename_expression("Max(a, b) - a", {"a": "b", "b": "a"}) == "(b^a)-b"
    assert ex.rename_expression("2*a*b", {"a": "x + 1", "b": "n::0"}) == "2*(x+1)*(n::0)"
    assert ex.rename_expression("a", {"a": "n::0"}) == "n::0"
    replacements = {"s9": "cache_length", "seq_length": "seq_length"}
    assert ex.rename_dynamic_expression("s9+seq_length", replacements) == "cache_length+seq_length"
    assert ex.rename_dynamic_expression("Max(a, b) * 1", {"a": "b"}) == "b"


def test_renaming_dimensions():
    rename = ex.rename_dynamic_dimensions
    constraints = {"s0": {"batch", "s12"}, "s12": {"batch", "s0"}, "s5": {"s6"}}
    assert rename(constraints, {"batch"}) == dict.fromkeys(("batch", "s0", "s12"), "batch")
    assert rename({"b": {"a", "s0"}}, {"a", "b"}) == {"a": "a", "b": "b", "s0": "a"}
    assert rename({"s0": {"DYN0"}}, {"DYN0"}) == {"DYN0": "DYN0"}
    assert rename({"s0": {"DYN0", "n"}}, {"DYN0", "n"})["s0"] == "n"
    assert rename({"s0": {"DYN0"}}, {"DYN0"}, ban_prefix="")["s0"] == "DYN0"


def test_dim_arithmetic():
    assert [ex.dim_mul(3, 4), ex.dim_mul("n", 2), ex.dim_mul("n+1", "n-1")] == [12, "2*n", "n*n-1"]
    assert [ex.dim_multi_mul(2, 3, 4), ex.dim_multi_mul(), ex.dim_multi_mul("n", 2, "m")] == [24, 1, "2*m*n"]
    assert [ex.dim_add(3, 4), ex.dim_sub(10, 3), ex.dim_sub("a", "a-1")] == [7, 7, 1]
    assert [ex.dim_div(7, 2), ex.dim_div("2*n", 2), ex.dim_mod(10, 3)] == [3, "n", 1]
    assert [ex.dim_exact_div(a, b) for a, b in [(12, 4), ("2*n", 2), ("batch*4", 2)]] == [3, "n", "2*batch"]
    assert [ex.dim_max(7, 3), ex.dim_max("n", "n"), ex.dim_min(2, 9), ex.dim_min("n", 9)] == [
        7,
        "n",
        2,
        "9&n",
    ]
    assert [ex.dim_to_string(64), ex.dim_to_string("N"), ex.simplify_result_to_string(-1)] == [
        "64",
        "N",
        "-1",
    ]
    assert ex.dim_add("n::0", 1) == "(n::0)+(1)"
    for divisor in (2, 0):
        with pytest.raises(RuntimeError):
            ex.dim_exact_div(7, divisor)


@pytest.mark.parametrize(
    ("ours", "pythons"),
    [
        (ex.dim_add, operator.add),
        (ex.dim_sub, operator.sub),
        (ex.dim_mul, operator.mul),
        (ex.dim_div, operator.floordiv),
        (ex.dim_mod, operator.mod),
        (ex.dim_max, max),
        (ex.dim_min, min),
        (lambda a, b: ex.evaluate_expression("CeilToInt(a, b)", {"a": a, "b": b}), lambda a, b: -(-a // b)),
    ],
)
def test_integers_up_to_the_edges(ours, pythons):
    numbers = [LEAST, LEAST + 1, -(2**62), -7, -2, -1, 1, 2, 7, 2**32, 2**62, GREATEST - 1, GREATEST]
    for a, b in itertools.product([0, *numbers], numbers):
        if LEAST <= pythons(a, b) <= GREATEST:
            assert ours(a, b) == pythons(a, b)
        else:
            with pytest.raises(RuntimeError, match="overflows"):
                ours(a, b)


def test_numpy_integers_are_dims():
    result = ex.dim_multi_mul(np.int64(2), np.uint8(3))
    assert (type(result), result) == (int, 6)
    with pytest.raises(RuntimeError, match="overflows"):
        ex.dim_add(2**63, 0)


@pytest.mark.parametrize("wrong", [2.0, True, np.float32(2), np.True_, None, b"n"])
def test_other_types_are_no_dims(wrong):
    for refuse in (
        lambda: ex.dim_add(wrong, 1),
        lambda: ex.dim_multi_mul(1, wrong),
        lambda: ex.simplify_expression(wrong),
        lambda: ex.evaluate_expression("a", {"a": wrong}),
    ):
        with pytest.raises(TypeError):
            refuse()


def test_ranges():
    ranges = ex.dim_ranges_from_expressions
    assert ranges([("a", "d//5")]) == {"a": DimRange("d//5", "d//5"), "d": DimRange("5*a", "4+5*a")}
    assert ranges([("a", "d//5")], tokens=["d"]).keys() == {"d"}
    assert ranges([("d//2//3", "4")]) == {"d": DimRange(lower=24, upper=29)}
    assert ranges([("d//2", "4"), ("d+0", "9"), ("d//3", "3")]) == {"d": DimRange(9, 9)}
    assert ranges([("a", "a//2+b"), ("a+b", "c*d"), ("a//b", "3")]) == {}


@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("-", ""), ("Max(1,", ")"), ("1**", "")])
def test_nesting_limit(before, after):
    assert ex.evaluate_expression(before * ex.kMaxNesting + "1" + after * ex.kMaxNesting, {}) == 1
    with pytest.raises(RuntimeError, match="nest at most"):
        ex.simplify_expression(before * (ex.kMaxNesting + 1) + "1" + after * (ex.kMaxNesting + 1))


@pytest.mark.parametrize("link", ["+a", "*a", "//b", "%b+a", "^a+1", "-b&a", "//b^a"])
@pytest.mark.parametrize("length", [100, 50_000])
def test_long_chains(link, length):
    text, sizes = "a" + link * length, {"a": 1, "b": 3}
    assert ex.unparse(ex.parse(text)) == text
    assert ex.evaluate_expression(str(ex.simplify_expression(text)), sizes) == ex.evaluate_expression(
        text, sizes
    )


def test_deep_formulas_fit_a_small_stack():
    texts = [
        "a" + "//b" * 100,
        "a" + "//b" * 101,
        "0^a&a+0*Max(" * ex.kMaxNesting + "a" + ")" * ex.kMaxNesting,
    ]
    usual = threading.stack_size(512 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            simplified = list(pool.map(ex.simplify_expression, texts))
    finally:
        threading.stack_size(usual)
    assert simplified == ["(" * 99 + "a//b" + ")//b" * 99, texts[1], "a"]
