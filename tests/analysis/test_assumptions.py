import numpy as np
import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import Runner, parse

PYRAMID = """(float[1,1,h] x, float[1,1,3] w) => (y) <float[3] twice = {1, 1, 2}> {
    fine = Conv<strides=[2], pads=[1,1]>(x, w) coarse = Conv<strides=[2], pads=[1,1]>(fine, w)
    up = Resize(coarse, "", twice) [merge] y = Concat<axis=1>(fine, up)
}"""

BRANCHED = """(float[N] x, float[M] past, bool[1] cached, int64[K] shape) => (y, z) <int64[1] two = {2}> {
    n = Shape(x) odd = Mod(n, two) is_odd = Cast<to=9>(odd)
    y = If(cached) <then_branch = a () => (p) { p = Concat<axis=0>(past, x) },
                    else_branch = b () => (q) { q = Identity(x) }>
    z = If(is_odd) <then_branch = c () => (r) { r = Identity(past) },
                    else_branch = d () => (s) { s = Neg(x) }>
    made = ConstantOfShape(shape)
}"""


def test_an_assumption_shortens_formulas_and_meets_requirements():
    analysis = analyze(parse(PYRAMID), assume=["h % 32 == 0", "h >= 1"])
    assert [analysis.shape(name)[2] for name in ("x", "fine", "coarse", "y")] == ["h", "h//2", "h//4", "h//2"]
    assert (analysis.input_dims, analysis.requirements) == (["h"], [])
    assert str(analysis.legal_sizes("h")) == "multiples of 32, from 32"
    assert [broken.place for broken in analysis.violations({"h": 8})] == ["an assumption"]


@pytest.mark.parametrize(
    "assumption",
    ["h % 4 == 3", "h % 8 == 0 and h % 3 == 0", "7 <= h < 9", "h != 4", "h == 12", "h > 20", "0 == h % 12"],
)
def test_shapes_are_true_wherever_the_assumption_is(assumption):
    model = parse(PYRAMID)
    analysis, runner = analyze(model, assume=[assumption]), Runner(model)
    legal = analysis.legal_sizes("h")
    for size in range(1, 50):
        assert (size in legal) == (eval(assumption, {"h": size}) and size % 4 in (0, 3))
        assert (size in legal) == (not analysis.violations({"h": size}))
        if size in legal:
            shapes = analysis.evaluate({"h": size})
            assert all(shapes[name] == ran.shape for name, ran in runner.run({"h": size}).values.items())
            assert eval(str(analysis.shape("y")[2]), {"h": size}) == shapes["y"][2]


def test_they_decide_branches():
    model = parse(BRANCHED)
    assert analyze(model, values={"cached": [True]}).shape("y")[0] in ("M+N", "N+M")
    assert analyze(model, values={"cached": False}).shape("y") == ("N",)
    assert analyze(model, assume=["N % 4 == 0"]).shape("z") == ("N",)
    assert analyze(model, assume=["N % 2 == 1"]).shape("z") == ("M",)
    assert analyze(model, values={"shape": np.array([2, 5])}).shape("made") == (2, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assume": ["h % 4 == 1"]}, "cannot run under these assumptions.*merge"),
        ({"assume": ["h >= 5", "h <= 4"]}, "'h <= 4' cannot hold"),
        ({"assume": ["h % 4 == 0", "h % 4 == 3"]}, "assumption"),
        ({"assume": ["height >= 1"]}, "no input dim named 'height'; it has 'h'"),
        ({"assume": ["h"]}, "is no comparison"),
        ({"assume": ["h = 4"]}, "unknown sign '='"),
        ({"assume": ["h >="]}, "ends too soon"),
        ({"assume": ["h + >= 2"]}, "cannot be read"),
        ({"assume": ["h > 8"], "dims": {"h": 4}}, "cannot hold"),
        ({"values": {"v": [1]}}, "no input named 'v'"),
        ({"values": {"w": [1, 2]}}, "cannot have 2 elements"),
    ],
)
def test_what_cannot_be_is_an_error(options, message):
    with pytest.raises(ValueError, match=message):
        analyze(parse(PYRAMID), **options)


@pytest.mark.parametrize("given", [{"cached": [2]}, {"shape": [1.5]}])
def test_a_value_must_fit_its_type(given):
    with pytest.raises(ValueError, match="cannot hold"):
        analyze(parse(BRANCHED), values=given)
