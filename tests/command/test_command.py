import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.shape_inference import register_rule, unregister_rule
from oracle import parse, written_shapes

EXAMPLE = str(Path(__file__).parents[2] / "docs" / "example.onnxtxt")
AGREES = [f"optimizations {level}: the annotated model agrees with the original" for level in ("off", "on")]


def test_infer_prints_one_line(command):
    assert command("infer", "open.onnx", "-o", "out.onnx") == [
        "out.onnx: 4 values: 1 exact, 2 partly known, 1 unknown"
    ]
    assert written_shapes(onnx.load("out.onnx"))["y"] == ("unk__0", 1)


def test_infer_with_fixed_dims_fixes_the_inputs_too(command):
    command("infer", EXAMPLE, "-o", "out.onnx", "--dim", "batch=1", "--input", "cache=1,4,0,16")
    model = onnx.load("out.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert onnx.helper.printable_type(model.graph.input[0].type) == "FLOAT, 1xseqx64"
    assert written_shapes(model)["key"] == (1, 4, "seq", 16)


def test_infer_starts_without_importing_onnx(command):
    code = "from onnx_light.onnx_optim.command import main; main(['infer', 'open.onnx'])"
    code += "; import sys; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "exact," in modules
    assert not {"onnx", "numpy"} & set(modules)


def test_show(command):
    lines = command("show", EXAMPLE)
    assert ["MatMul", "scores", "float[batch,4,seq,past+seq]"] in [line.split() for line in lines]
    assert lines[-1] == "  past+seq <= 512, for Add node for 'masked'"


@pytest.mark.parametrize("pattern", ["ask", "mask*"])
def test_show_as_json_with_a_filter(command, pattern):
    shown = json.loads(*command("show", EXAMPLE, pattern, "--json", "--dim", "past=0"))
    assert [value["name"] for value in shown["values"]] == ["mask", "masked"]
    assert shown["values"][0] == {
        "name": "mask",
        "op_type": "Slice",
        "type": "float",
        "shape": [1, 1, "seq", "seq"],
        "contents": None,
    }
    assert shown["requirements"][-1]["condition"] == "seq <= 512"


def test_explain(command):
    data = "2 values  NonZero node 'find': a size depends on data"
    assert command("explain", "open.onnx") == [
        data,
        "1 value   local.Mystery node for 'z': no rule for the operator",
    ]
    assert command("explain", "open.onnx", "y") == ["y: int64[unk__0,1]", data]
    assert command("explain", EXAMPLE) == ["No dim is open."]


def test_check_finds_sizes_that_meet_the_requirements(command):
    text = """(float[a] x, float[b] y, float[total] z, float[1,1,n] s, float[1,1,400] w) => (d, c) {
        j = Concat<axis=0>(x, y) d = MatMul(j, z) c = Conv(s, w)
    }"""
    onnx.save(parse(text), "model.onnx")
    lines = command("check", "model.onnx")
    assert [line.partition(": ")[2] for line in lines[:3]] == ["0 of 3 values differ"] * 3
    assert lines[3:] == AGREES


def test_check_reports_a_false_dim(command):
    onnx.save(parse("(float[N] x) => (y) { y = Softmax(x) }"), "model.onnx")

    @register_rule("", "Softmax")
    def false_rule(op):
        op.set_output(0, op.inputs[0].dtype, [op.inputs[0].shape[0] + 1])

    try:
        lines = command("check", "model.onnx", "--dim", "N=4", status=1)
    finally:
        unregister_rule("", "Softmax")
    assert lines[:2] == ["fixed sizes: 1 of 1 values differ", "  y: inferred [5] = [5], ran as [4]"]


@pytest.mark.parametrize(
    "text",
    [
        "(float[N,9] x) => (y, z) { y = RandomNormalLike(x)  z = Bernoulli(x) }",
        "(float[N,9] x) => (y) <float r = {0.5}, bool t = {1}> { y = Dropout(x, r, t) }",
        """(float[N] x, bool c) => (y) { y = If(c) <then_branch = t () => (r) { r = RandomUniformLike(x) },
            else_branch = e () => (q) { q = Abs(x) }> }""",
        "(float[N] x) => (y, z) { n = Neg(x)  y = Sqrt(n)  o = Sub(x, x)  z = Div(x, o) }",
        "(float[N] x) => (y, z) { y = SequenceConstruct(x, x)  z = Cast<to = 8>(x) }",
        """(float16[B,S,4] x) => (y) <float16[4] g = {15360, 15361, 15400, 15000}> {
            r = Tanh(x)  s = Add(x, r)  y = LayerNormalization(s, g, g) }""",
    ],
)
def test_check_bears_randomness_nan_and_fusions(command, text):
    onnx.save(parse(text), "model.onnx")
    assert command("check", "model.onnx")[-2:] == AGREES


def test_check_at_sizes_that_the_original_does_not_declare(command):
    onnx.save(parse("(float[2] x) => (float[2] y) { y = Relu(x) }"), "model.onnx")
    assert command("check", "model.onnx", "--input", "x=N")[-2:] == AGREES


def test_check_reports_outputs_that_annotations_change(command):
    # Optimizations fold the Shape of a value whose dims are declared.
    text = "(float[N] x) => (y) { found = NonZero(x)  size = Shape(found)  y = Cast<to = 1>(size) }"
    onnx.save(parse(text), "model.onnx")
    register_rule("", "NonZero")(lambda op: op.set_output(0, onnx.TensorProto.INT64, [1, 99]))
    try:
        lines = command("check", "model.onnx", "--dim", "N=4", status=1)
    finally:
        unregister_rule("", "NonZero")
    assert lines[-2:] == [
        "optimizations on: the annotated model differs from the original",
        "  fixed sizes: y: is not the original's",
    ]


def test_check_reports_an_annotated_model_that_does_not_load(command):
    # No run shows a sequence's type, so only loading can find this.
    onnx.save(
        parse("(float[N] x) => (y) { s = SequenceConstruct(x)  y = ConcatFromSequence<axis = 0>(s) }"),
        "model.onnx",
    )
    register_rule("", "SequenceConstruct")(lambda op: op.set_output(0, onnx.TensorProto.BFLOAT16, [1]))
    register_rule("", "ConcatFromSequence")(lambda op: op.set_output(0, onnx.TensorProto.FLOAT, [None]))
    try:
        lines = command("check", "model.onnx", "--dim", "N=4", status=1)
    finally:
        unregister_rule("", "SequenceConstruct")
        unregister_rule("", "ConcatFromSequence")
    assert lines[0] == "fixed sizes: 0 of 1 values differ"
    assert "the annotated model does not load" in lines[-1]


@pytest.mark.parametrize(
    "option",
    [
        *(f"--input=x={dims}" for dims in ("1x4", "Nx3xHxW", "1 4", "1;4", "1*4", "1,,4", "1.0,4")),
        *(f"--dim=N={size}" for size in ("1.0", "1e3", "1,4", "-2", "4k", "", "9" * 20)),
        "--output=-",
        "--output=",
    ],
)
def test_a_mistyped_option_is_refused(command, tmp_path, option):
    with pytest.raises(SystemExit, match="2"):
        main(["infer", "open.onnx", "-o", "out.onnx", option])
    assert [path.name for path in tmp_path.iterdir()] == ["open.onnx"]


@pytest.mark.parametrize(
    ("dims", "shape"),
    [
        ("(4,)", [4]),
        ("['N', 0]", ["N", 0]),
        ("idx0,input.1_dim0,länge", ["idx0", "input.1_dim0", "länge"]),
        ("2*N,past + seq", ["2*N", "past + seq"]),
    ],
)
def test_shapes_as_people_type_them(command, dims, shape):
    assert (
        json.loads(*command("show", "open.onnx", "x", "--json", "--input", f"x={dims}"))["values"][0]["shape"]
        == shape
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["infer", "missing.onnx", "-o", "out.onnx"], "No such file"),
        (["infer", "cut.onnx"], "not a valid ONNX model"),
        (["infer", "open.onnx", "-o", "nowhere/out.onnx"], "No such file"),
        (["infer", "open.onnx", "--dim", "N=1"], "give -o"),
        (["show", "cut.onnx"], "not a valid ONNX model"),
        (["show", "open.onnx", "--dim", "M=1"], "it has 'N'"),
        (["show", "open.onnx", "nothing"], "no value's name matches"),
        (["explain", "open.onnx", "nothing"], "no value named"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, tmp_path, words, cause):
    Path("cut.onnx").write_bytes(Path("open.onnx").read_bytes()[:60])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = command(*words, status=1)
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
