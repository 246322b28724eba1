"""Branches that differ in rank, and conditions that are branches themselves."""

from onnx_light.onnx_optim.shape_inference import analyze
from oracle import assert_sound

from .cases import each, exact, model_of, refused, strictly


def either(test, then, otherwise, name):
    return (
        f"{name} = If<then_branch = t () => ({name}_a) {{ {name}_a = {then} }}, "
        f"else_branch = e () => ({name}_b) {{ {name}_b = {otherwise} }}>({test})"
    )


def squeeze_last(source, name):
    """What torch exports for `source.squeeze(-1)`."""
    return (
        f"{name}_s = Shape({source}) {name}_d = Gather({name}_s, last) {name}_c = Equal({name}_d, one) "
        + either(f"{name}_c", f"Squeeze({source}, last)", f"Identity({source})", name)
    )


def squeezed(nodes, others="", x="float[B,4,T]"):
    """`nodes` follow `v`, which is `x` squeezed."""
    constants = "int64[1] last = {-1}, int64[1] one = {1}"
    return f"{x} x, {constants}, {others} | {squeeze_last('x', 'v')} {nodes}"


SIZES = [{"B": b, "T": t} for b in (0, 1, 3) for t in (0, 1, 2, 4)]


@each(
    squeezed("y = Reshape(v, target)", "int64[2] target = {-1, 4}"),
    squeezed("y = Flatten(v)"),
    squeezed("s = Shape(v) lead = Gather(s, first) y = ConstantOfShape(lead)", "int64[2] first = {0, 1}"),
    squeezed("y = Gemm(v, w)", "float[4,2] w"),
    squeezed("y = Transpose<perm=[2,0,1]>(v)"),
    squeezed("y = Concat<axis=1>(v, w)", "float[B,2] w"),
    squeezed(
        "s = Shape(v) rank = Size(s) short = Equal(rank, two) "
        + either("short", "Unsqueeze(v, last)", "Identity(v)", "y"),
        "int64 two = {2}",
    ),
)
def test_what_follows_branches_of_two_ranks(text, opset):
    exact(text, opset, sizes=SIZES, but=["v"])


def test_a_need_settles_the_rank_after_it_and_not_before():
    text = squeezed("r = Relu(v) g = Gemm(r, w) y = Add(g, g)", "float[4,2] w")
    found = exact(text, sizes=SIZES, but=["v", "r"])
    assert (found["r"], found["y"]) == (None, ("B", 2))
    analysis = analyze(model_of(text))
    assert not analysis.violations({"B": 2, "T": 1})
    assert analysis.violations({"B": 2, "T": 3})


def test_two_squeezes_in_a_row():
    found = exact(squeezed(squeeze_last("v", "u") + " y = Flatten(u)", x="float[B,H,W]"), but=["v", "u"])
    assert found["y"] == ("B", "H*W")


def test_a_rank_that_only_onnxruntime_accepts_is_not_ruled_out():
    gemm = squeezed("y = Gemm(v, w)", "float[K,2] w", x="float[4,T]")
    found = exact(gemm, sizes=[{"T": 1, "K": 4}, {"T": 3, "K": 3}], but=["v", "y"])
    assert found["y"] == ("unk__0", 2)
    filled = squeezed("y = ConstantOfShape(v)", x="int64[2,T]")
    sizes = [{"T": 1, "x": [[2], [3]]}, {"T": 2, "x": [[1, 2], [3, 1]]}]
    assert assert_sound(model_of(filled), sizes, engine=strictly)["y"] is None


def test_a_node_that_runs_after_neither_branch_is_bad():
    refused(squeezed("y = Transpose<perm=[3,2,0,1]>(v)"), "does not permute")


def test_a_short_circuit_or_is_a_condition():
    found = exact(
        "float[H,W] x, int64[2] zeros = {0, 0}, int64[2] four = {4, 4}, int64 i0 = {0}, int64 i1 = {1} | "
        "s = Shape(x) negative = Neg(s) extra = Mod(negative, four) pads = Concat<axis=0>(zeros, extra) "
        "padded = Pad(x, pads) p = Shape(padded) same = Equal(p, s) differs = Not(same) "
        "taller = Gather(differs, i0) "
        + either("taller", "Constant<value=bool{1}>()", "Gather(differs, i1)", "any")
        + either("any", "Slice(padded, zeros, s)", "Identity(padded)", "y")
    )
    assert found["y"] == ("H", "W")


def test_a_branch_does_not_lend_its_divisor_to_the_other():
    text = (
        "float[N] x, int64[1] zero = {0}, int64[1] twelve = {12} | s = Shape(x) some = Greater(s, zero) "
        + either("some", "Div(twelve, s)", "Identity(twelve)", "n")
        + " y = ConstantOfShape(n)"
    )
    assert_sound(model_of(text), engine=strictly)


def test_a_division_is_exact_only_in_its_branch():
    text = (
        "float[N] x, int64[2] rows = {-1, 12}, int64[1] late = {11}, int64[1] last = {-1} | "
        "s = Shape(x) long = Greater(s, late) "
        "y = If<then_branch = t () => (a) { r = Reshape(x, rows) a = ReduceSum<keepdims=0>(r, last) }, "
        "else_branch = e () => (b) { b = Neg(x) }>(long)"
    )
    exact(text, sizes=[{"N": n} for n in range(25)])
