"""The judge itself: it has to notice each kind of false annotation."""

import pytest
from oracle import ENGINES, Runner, assert_exact, assert_sound, evaluate, judge, parse


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(1+a)//2", 4),
        ("-a//2", -4),
        ("max(a-9,0)+min(a,b)%2", 1),
        ("p + 1", 20),
        ("2*(p + 1)-a", 33),
        ("floor(a/2)", 3),
        ("a+unk__0", None),
        ("a.real", None),
    ],
)
def test_formulas(text, value):
    assert evaluate(text, {"a": 7, "b": 3, "p + 1": 20}) == value


@pytest.mark.parametrize(
    ("y", "z", "verdict"),
    [
        ("float[N]", 'float["2*N"]', "exact"),
        ("float[N]", "float[?]", "ranked"),
        ("float[unk__0]", 'float["2*unk__0"]', "ranked"),
        ("float[N]", "float[]", "unknown"),
        ("float[unk__0]", "float[unk__0]", "wrong"),
        ("float[unk__0]", 'float["3*unk__0"]', "wrong"),
        ("float[N]", 'float["max(2*N,1)"]', "wrong"),
        ("float[N]", 'float["2*N*N//N"]', "wrong"),
        ("float[N]", 'double["2*N"]', "wrong"),
        ("float[N]", "float[?,?]", "wrong"),
        ("float[N]", "seq(float[?])", "wrong"),
    ],
)
def test_verdicts(y, z, verdict):
    text = "(float[N] x) => ({} y, {} z) {{ y = Relu(x) z = Concat<axis=0>(y, y) }}"
    runner = Runner(parse(text.format("", "")))
    runs = [runner.run({"N": size}) for size in (0, 3)]
    assert judge(parse(text.format(y, z)), runs).verdicts["z"] == verdict


@pytest.mark.parametrize(
    "node",
    [
        "y = MaxPool<kernel_shape=[3], strides=[2]>(x)",
        "y = Concat<axis=1>(e, x)",
        "s = Shape(e) y = Reshape(x, s)",
        """n = Size(e) y = Loop(n, "")
           <body = b (int64 i, bool c) => (bool d, float[] o) { d = Identity(c) o = Relu(x) }>""",
    ],
)
def test_degenerate_runs_are_excused(node):
    runner = Runner(parse(f"(float[1,1,L] x, float[1,K,3] e) => (z) {{ r = Relu(x) {node} z = Relu(y) }}"))
    degenerate = {"L": 3 if "Reshape" in node else 2, "K": 0}
    assert runner.run(degenerate).excused == {"y", "z"}
    assert runner.run({"L": 3, "K": 1}).excused == set()


def test_asserts():
    engine = ENGINES["onnx"]
    cast = "(float[N,3] x) => (y) { h = Cast<to=16>(x) y = Transpose(x) s = SequenceConstruct(x, x) }"
    assert assert_exact(cast, engine=engine)["y"] == (3, "N")
    count = "(float[N] x) => (y) { y = NonZero(x) }"
    assert_sound(count, engine=engine)
    with pytest.raises(AssertionError, match="ranked y"):
        assert_exact(count, engine=engine)
    with pytest.raises(AssertionError, match="no run succeeded"):
        assert_sound("(float[N] x, float[3] w) => (y) { y = Add(x, w) }", [{"N": 2}], engine=engine)
