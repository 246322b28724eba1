import json
import re
import shlex
from pathlib import Path

import onnx
import pytest
from onnx_light.onnx_optim.shape_inference import register_rule, unregister_rule
from oracle import Runner, parse, written_shapes

EXAMPLE = str(Path(__file__).parents[2] / "docs" / "example.onnxtxt")
TRACED = """(float[B,T,4] x) => (y) <int64[1] ten = {10}, int64[1] four = {4}> {
    b = Shape<end=1>(x) target = Concat<axis=0>(b, ten, four) [view] y = Reshape(x, target) }"""
WINDOWS = """(float[B,H,W] x) => (y) <int64[2] seven = {7, 7}, int64[5] order = {0, 1, 3, 2, 4}> {
    b = Shape<end=1>(x) sides = Shape<start=1>(x) counts = Div(sides, seven)
    all = Concat<axis=0>(b, counts, seven) target = Gather(all, order) y = Reshape(x, target) }"""
NESTED = """(float[N,2] x, bool c) => (y, z) <int64 three = {3}> {
    y = If(c) <then_branch = a () => (p) {
        p = Loop(three, "", x) <body = step (int64 i, bool k, float[] s) => (bool again, float[] o) {
            again = Identity(k) o = Concat<axis=0>(s, x) late = Neg(s) }> },
               else_branch = b () => (q) { q = Relu(x) }>
    rows = Scan<num_scan_inputs=1, body = each (float[2] row) => (float[2] out) { out = local.F(row) }>(x)
    items = SequenceConstruct(x, rows)
    mapped = SequenceMap<body = on_item (float[] item) => (float[] done) { done = Abs(item) }>(items)
    z = ConcatFromSequence<axis=0>(mapped)
}
<domain: "local", opset_import: ["": 21]>
F (v) => (w) { inner = Softplus(v) w = Abs(inner) }"""


def saved(text):
    onnx.save(parse(text), "model.onnx")
    return "model.onnx"


def test_summary(command):
    assert command("summary", saved(TRACED)) == [
        "Inputs:",
        "  x  float[B,T,4]",
        "Outputs:",
        "  y  float[B,10,4]",
        "Legal sizes:",
        "  B  any size",
        "  T  10",
        "Baked sizes:",
        "  T is baked in as 10 at Reshape node 'view': other sizes fail",
        "Cost:",
        "  0 parameters in 16 B",
        "  0 multiply-adds and a peak of 192 B, at B=1, T=10",
        "No dim is open.",
    ]
    report = json.loads(*command("summary", EXAMPLE, "--json"))
    assert report["legal_sizes"]["seq"] == {"min": 1, "max": 512, "text": "1 to 512"}
    assert report["ties"] == ["past+seq <= 512"]


def test_summary_folds_the_tensors_of_a_cache(command):
    layers = range(24)
    inputs = ", ".join(f"float[B,past_{i},8] k{i}" for i in layers)
    nodes = " ".join(f"new_{i} = Concat<axis=1>(k{i}, x)" for i in layers)
    lines = command(
        "summary",
        saved(f"(float[B,seq,8] x, {inputs}) => ({', '.join(f'new_{i}' for i in layers)}) {{ {nodes} }}"),
    )
    assert len(lines) <= 13
    assert ["k*", "(24)", "float[B,past_*,8]"] in [line.split() for line in lines]


def test_a_profile_has_three_legal_shapes(command):
    (line,) = command("summary", saved(WINDOWS), "--profile")
    options = dict(option.split("=") for option in shlex.split(line))
    assert list(options) == ["--minShapes", "--optShapes", "--maxShapes"]
    assert (options["--minShapes"], options["--maxShapes"]) == ("x:1x7x7", "x:8x1022x1022")
    Runner(parse(WINDOWS)).run(dict(zip("BHW", map(int, options["--optShapes"][2:].split("x")), strict=True)))


@pytest.mark.parametrize("verb", ["infer", "summary", "show", "explain", "check"])
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TRACED, ["--dim", "T=12"], "at T=12: it needs T == 10 or B == 0, for Reshape node 'view'.* T=10$"),
        (TRACED, ["--input", "x=2,12,4"], r"'view'; the nearest legal size is x\[1\]=10$"),
        (None, ["--dim", "seq=600"], "past\\+seq <= 512, for Add node for 'masked'.* seq=512$"),
        (WINDOWS, ["--dim", "H=30"], "Reshape node for 'y'.* H=28$"),
        (TRACED, ["--assume", "T > 10"], "under these assumptions.*'view'"),
    ],
)
def test_impossible_sizes_fail(command, tmp_path, verb, text, options, message):
    output = ["-o", "out.onnx"] if verb == "infer" else []
    (line,) = command(verb, saved(text) if text else EXAMPLE, *options, *output, status=1)
    assert re.search(message, line), line
    assert not (tmp_path / "out.onnx").exists()


def test_a_model_that_never_runs_can_still_be_looked_at(command):
    model = saved("(float[N,3] x, float[4,5] w) => (y) { y = MatMul(x, w) }")
    assert "cannot run" in command("explain", model, "--dim", "N=2")[0]


def test_assumptions_are_shown_and_never_written(command):
    model = saved("(float[N] x, int64[1] k) => (y) <int64[1] z = {0}> { y = Slice(x, z, k) }")
    given = ["--value", "k=5", "--assume", "N >= 8"]
    assert command("show", model, *given, "y") == ["Slice  y  float[5]"]
    command("infer", model, "-o", "out.onnx", *given)
    assert written_shapes(onnx.load("out.onnx"))["y"] == ("unk__0",)
    assert command("check", model, *given)[0] == "N=8: 0 of 1 values differ"


def test_show_hides_bookkeeping_unless_asked(command):
    def names(*words):
        return [line.split()[1] for line in command("show", saved(TRACED), *words)[:-3]]

    assert names() == ["x", "y"]
    assert names("--all") == ["x", "b", "target", "y"]
    assert command("show", "model.onnx", "--dim", "T=10", "targ") == ["Concat  target  int64[3] = [B,10,4]"]
    assert len(json.loads(*command("show", "model.onnx", "--json"))["values"]) == 4


def test_all_commands_cover_inner_graphs(command):
    lines = command("show", saved(NESTED), "inner")
    assert lines[:2] == ["/Scan1.body/F0:", "Softplus  inner  float[2]"]
    assert command("infer", "model.onnx", "-o", "out.onnx")[0].startswith("out.onnx: 14 values")
    assert command("explain", "model.onnx", "late")[0].startswith("/If0.then_branch/Loop0.body late: float[")
    assert command("check", "model.onnx")[0] == "N=2: 0 of 11 values differ"


def test_check_finds_a_false_dim_in_a_function(command):
    register_rule("", "Softplus")(
        lambda op: op.set_output(0, op.inputs[0].dtype, [7] * len(op.inputs[0].shape))
    )
    try:
        lines = command("check", saved(NESTED.replace("Abs(inner)", "Abs(v)")), status=1)
    finally:
        unregister_rule("", "Softplus")
    assert "  /Scan1.body/F0 inner: inferred [7] = [7], ran as [2]" in lines


def test_check_takes_sizes_that_differ(command):
    runs = [dict(re.findall(r"(\w)=(\d+)", line)) for line in command("check", saved(WINDOWS))[:3]]
    for sizes in runs:
        assert len(set(sizes.values())) == 3
        assert min(map(int, sizes.values())) >= 2
    assert all(len({sizes[dim] for sizes in runs}) == 3 for dim in "BHW")
