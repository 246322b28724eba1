"""Where the interface departs from the normal form: light renaming, and the reserved "+inf"."""

import itertools
import operator

import pytest
from onnx_light.onnx_optim import expressions as ex

INF = ex.kDimInfinity
NAMES = {"s0": "b", "s1": "a", "s2": "b", "s3": "D", "s10": "E", "sum": "p + 0 + q"}


@pytest.mark.parametrize(
    ("given", "renamed"),
    [
        ("Max(s10,s3)", "E^D"),
        ("s0*(s1+1)", "b*(a+1)"),
        ("s0 + s2", "b+b"),
        ("2*s0//s0", "2*b//b"),
        ("3 ^ 5", "3^5"),
        ("s0 - 0", "b-0"),
        ("s0 & s2", "b&b"),
        ("CeilToInt(s0 * 1, 2)", "CeilToInt(b,2)"),
        ("s1 // 0", "a//0"),
        ("0 + 1*s1*1 + 0", "a"),
        ("max(s0 + 0, s2)", "b"),
        ("(s0 + -s1) ^ (s2 + -s1)", "b+-a"),
        ("(s0 + s1) ^ (s1 + s2)", "b+a^a+b"),
        ("(s0 + s1) ^ (s0 - s1)", "b+a^b-a"),
        ("(s0 + s1) * 1 * 2", "(b+a)*2"),
        ("2 * sum", "2*(p+q)"),
    ],
)
def test_dynamic_renaming_folds_only_what_changes_nothing(given, renamed):
    assert ex.rename_dynamic_expression(given, NAMES) == renamed


def test_dynamic_renaming_of_a_long_chain():
    chain = "+".join(["a"] * 50_000)
    assert ex.rename_dynamic_expression(f"{chain} ^ {chain}", {}) == chain


OPERATIONS = {
    ex.dim_add: operator.add,
    ex.dim_sub: operator.sub,
    ex.dim_mul: operator.mul,
    ex.dim_multi_mul: operator.mul,
    ex.dim_div: operator.floordiv,
    ex.dim_mod: operator.mod,
    ex.dim_max: max,
    ex.dim_min: min,
}


def limit(operation, a, b):
    """What the result tends to as the infinite operands grow, each at its own rate, or None."""
    results = {
        operation(x if a == INF else a, y if b == INF else b)
        for x, y in itertools.product([10**20, 10**40 + 1, 10**60 + 2], repeat=2)
    }
    if min(results) > 10**10:
        return INF
    return results.pop() if len(results) == 1 else None


@pytest.mark.parametrize("function", OPERATIONS, ids=lambda function: function.__name__)
@pytest.mark.parametrize(("a", "b"), [(INF, 7), (7, INF), (0, INF), (INF, INF)])
def test_arithmetic_with_infinity_gives_the_limit(function, a, b):
    expected = limit(OPERATIONS[function], a, b)
    if expected is None:
        with pytest.raises(RuntimeError, match="neither a size"):
            function(a, b)
    else:
        assert function(a, b) == expected


def test_infinity_beside_formulas():
    assert ex.dim_min("n + n", INF) == "2*n"
    assert ex.dim_mul(INF, "n") == ex.dim_exact_div(INF, "n") == ex.dim_multi_mul(2, INF, "n") == INF
    assert ex.dim_multi_mul(INF, "n - n", 3) == 0
    for function, operand in [(ex.dim_mul, -1), (ex.dim_div, 0), (ex.dim_exact_div, -2)]:
        with pytest.raises(RuntimeError):
            function(INF, operand)


def test_infinity_is_greater_than_any_formula():
    assert ex.compare_expressions(INF, "n*n") == (ex.CompareResult.Greater, "-inf")
    assert ex.compare_expressions("inf", INF) == (ex.CompareResult.Smaller, INF)
    assert ex.compare_expressions(INF, INF) == (ex.CompareResult.Equal, 0)
    assert ex.simplify_two_expressions(INF, INF) == {}
    with pytest.raises(RuntimeError, match="no formula"):
        ex.simplify_two_expressions(INF, "inf")
    with pytest.raises(RuntimeError, match="expected"):
        ex.compare_expressions(INF, "a +")


def test_infinity_is_no_name():
    assert ex.parse_expression_tokens(INF) == set()
    assert ex.dim_ranges_from_expressions([("a", INF), (INF, "b//2")]) == {}
    with pytest.raises(RuntimeError, match="no formula"):
        ex.evaluate_expression(INF, {"inf": 3})
    for rename in (ex.rename_expression, ex.rename_dynamic_expression):
        assert rename(INF, {"inf": "n"}) == rename("n", {"n": INF}) == INF
        assert rename("+n", {"n": "inf"}) == "inf"
        with pytest.raises(RuntimeError, match="reserved"):
            rename("n & 3", {"n": INF})


def test_a_dim_may_be_called_inf():
    assert ex.dim_min("inf", 3) == "3&inf"
    assert ex.evaluate_expression("a+inf", {"a": 1, "inf": 2}) == 3
