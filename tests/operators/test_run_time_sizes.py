"""Sizes that the data decides: one number is one symbol, and only they are blamed on the data."""

import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import assert_sound

from .cases import model_of, strictly

MASK = "float[N,2] x, float nought = {0}, int64[1] rest = {-1} | mask = Greater(x, nought)"
SIGNS = [{"N": len(rows), "x": rows} for rows in ([[1, -1]], [[0, 0]], [[2, 3], [-1, 4], [0, 5]])] + [
    {"N": 0}
]
NUMBERS = [{"N": n, "k": [k]} for n in (0, 1, 4) for k in (-2, 0, 1, 3, 6)]


def sound(text, sizes):
    return assert_sound(model_of(text), sizes, engine=strictly)


def test_a_mask_has_one_count():
    found = sound(
        f"{MASK} a = NonZero(mask) flat = Reshape(mask, rest) b = NonZero(flat) c = Compress(x, flat) "
        "ones = Cast<to=7>(flat) count = ReduceSum(ones) y = Expand(nought, count)",
        SIGNS,
    )
    assert {found[name][-1] for name in "abcy"} == {"unk__0"}


def test_what_changes_a_mask_has_another_count():
    found = sound(
        f"{MASK} a = NonZero(mask) others = Not(mask) b = NonZero(others) c = NonZero(x) "
        "whole = Cast<to=7>(x) y = NonZero(whole)",
        [*SIGNS, {"N": 1, "x": [[0.5, 2]]}],
    )
    assert len({found[name][-1] for name in "abcy"}) == 4


def test_columns_that_were_added_by_a_count_are_dropped_again():
    found = sound(
        MASK.replace(
            "|", ", int64[9] local, int64 zero = {0}, int64 one = {1}, int64[1] end = {2147483647} |"
        )
        + " ones = Cast<to=7>(mask) count = ReduceSum<keepdims=0>(ones) slots = Range(zero, count, one) "
        "both = Concat<axis=0>(slots, local) start = Reshape(count, rest) y = Slice(both, start, end)",
        SIGNS,
    )
    assert (found["both"], found["y"]) == (("9+unk__0",), (9,))


def test_the_sizes_made_of_one_number_are_formulas_of_one_symbol():
    found = sound(
        "float[N] x, int64[1] k, int64 zero = {0}, int64 one = {1}, int64 two = {2} | n = Squeeze(k) "
        "a = Range(zero, n, one) b = Range(zero, n, two) y = Tile(x, k)",
        NUMBERS,
    )
    assert (found["a"], found["b"], found["y"]) == (("unk__0",), ("(1+unk__0)//2",), ("N*unk__0",))


def test_a_number_whose_sign_matters_gives_a_symbol_of_its_own():
    found = sound(
        "float[N] x, int64[1] k, int64[1] zero = {0} | a = Slice(x, zero, k) y = Slice(x, zero, k)", NUMBERS
    )
    assert found["a"] == found["y"] == ("unk__0",)


def test_a_reshape_by_the_number_that_made_a_dim_keeps_that_dim():
    found = sound(
        "float[N] x, int64[1] k, int64[1] one = {1}, int64 zero = {0}, int64 step = {1} | n = Squeeze(k) "
        "r = Range(zero, n, step) target = Concat<axis=0>(k, one) y = Reshape(r, target)",
        [{"N": 1, "k": [k]} for k in (-1, 0, 1, 5)],
    )
    assert found["y"] == ("unk__0", 1)


def test_sizes_that_one_flag_chooses_alike_share_a_symbol():
    found = sound(
        "float[A] p, float[B] q, bool c | a, y = If<then_branch = t () => (u, v) { u = Neg(p) v = Abs(p) }, "
        "else_branch = e () => (w, z) { w = Neg(q) z = Abs(q) }>(c)",
        [{"A": a, "B": 1, "c": c} for a in (0, 3) for c in (False, True)],
    )
    assert found["a"] == found["y"] == ("unk__0",)


def test_a_count_that_must_match_an_input_dim_is_that_dim():
    found = sound(
        "float[N] x, float[K,1] w | at = NonZero(x) row = Cast<to=1>(at) p = MatMul(row, w) "
        "s = Shape(row) y = Expand(p, s)",
        [{"N": 3, "K": 2, "x": [1, 0, 2]}, {"N": 1, "K": 1, "x": [4]}],
    )
    assert found["y"] == (1, "K")


BY = "n = Cast<to=7>(r) y = ConstantOfShape(n)"
LONG = ", ".join(["1"] * 300)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"float[1] x | r = Exp(x) {BY}", "depends on data"),
        (f"float[N] x | s = Shape(x) f = Cast<to=1>(s) r = Log(f) {BY}", "no formula"),
        (f"float[N] x | s = Shape(x) r = Cast<to=10>(s) {BY}", "no formula"),
        (f"float[N] x | s = Shape(x) f = Cast<to=1>(s) r = RandomUniformLike(f) {BY}", "depends on data"),
        ("float[N,N] x | s = Shape(x) m = ConstantOfShape(s) e = EyeLike(m) y = NonZero(e)", "no formula"),
        ("float[N] x | y = NonZero(x)", "depends on data"),
        (f"float[N] x, bool[300] m = {{{LONG}}} | y = NonZero(m)", "limit"),
        (f"float[N] x, int32[300] m = {{{LONG}}} | r = ReduceSum(m) {BY}", "limit"),
        (
            "float[N] x, int64 k = {3} | parts = SplitToSequence(x, k) less = SequenceErase(parts) "
            "y = ConcatFromSequence<axis=0>(less)",
            "no formula",
        ),
    ],
)
def test_only_the_data_is_blamed_on_the_data(text, cause):
    assert cause in analyze(model_of(text)).explain("y")
