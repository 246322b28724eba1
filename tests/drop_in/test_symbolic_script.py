from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_light.onnx_optim import symbolic_shape_infer
from onnx_light.onnx_optim.compat import patch
from onnx_light.onnx_optim.shape_inference import infer_shapes
from onnx_light.onnx_optim.symbolic_shape_infer import (
    IncompleteInference,
    SymbolicShapeInference,
    SymbolicShapeInferenceHelper,
    main,
)
from onnxruntime.transformers import optimizer
from oracle import evaluate
from oracle.harm import find_harm


def parse(text):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g ' + text)


def dims(value):
    return [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]


def test_auto_merge_joins_symbols_and_leaves_inputs_alone():
    model = parse("(float[A,C] a, float[B,5] b) => (y) { y = Add(a, b) }")
    exact = SymbolicShapeInference.infer_shapes(model)
    assert evaluate(dims(exact.graph.output[0])[0], {"A": 1, "B": 3}) == 3
    merged = SymbolicShapeInference.infer_shapes(model, 2**31 - 1, True, False, 0)
    assert dims(merged.graph.output[0]) == ["A", 5]
    assert merged.graph.input == model.graph.input


REPORTS = sorted((Path(__file__).parents[1] / "reports").glob("*.onnxtxt"))
UNNAMED = "(float[?,2] u, float[?,?] x, float[?] v) => (y, z) { y = NonZero(x)  z = Concat<axis=0>(v, v) }"


@pytest.mark.parametrize("report", [*REPORTS, None], ids=lambda path: path.stem if path else "unnamed")
def test_annotations_are_those_of_infer_shapes(report):
    model = onnx.parser.parse_model(report.read_text(encoding="utf-8")) if report else parse(UNNAMED)
    expected, result = infer_shapes(model), SymbolicShapeInference.infer_shapes(model)
    del result.graph.value_info[len(expected.graph.value_info) :]
    assert result == expected


def test_nodes_are_sorted_and_outputs_listed():
    model = parse("""(float[N] x, bool c) => (float[N] z) {
        z = If(c) <then_branch = t () => (r) { r = Neg(y) }, else_branch = e () => (q) { q = Abs(x) }>
        y = Relu(w)  w = Exp(x) }""")
    result = SymbolicShapeInference.infer_shapes(model)
    assert [node.op_type for node in result.graph.node] == ["Exp", "Relu", "If"]
    assert {value.name for value in result.graph.value_info} == {"w", "y", "z"}
    onnx.checker.check_model(result, full_check=True)


@pytest.mark.parametrize(
    ("node", "cause"), [("my.Mystery(x)", "no rule"), ("Transpose<perm = [0, 0]>(x)", "perm")]
)
def test_incomplete_names_the_node_and_leaves_no_file(tmp_path, monkeypatch, node, cause):
    monkeypatch.chdir(tmp_path)
    model = parse(f"(float[N,2] x) => (z) {{ [culprit] y = {node}  z = Relu(y) }}")
    with pytest.raises(
        IncompleteInference, match=f"Incomplete symbolic shape inference: .*'culprit'.*{cause}"
    ):
        SymbolicShapeInference.infer_shapes(model)
    assert not SymbolicShapeInferenceHelper(model).infer({})
    assert not list(tmp_path.iterdir())


def test_what_only_a_run_can_tell_is_not_incomplete():
    model = parse("(float[N,2] x) => (y, z) { y = NonZero(x)  z = Squeeze(x) }")
    assert dims(SymbolicShapeInference.infer_shapes(model).graph.output[0])[0] == 2


def test_guessed_ranks_yield_to_declared_ones():
    model = parse("(float[N,2] x) => (y, int64[7] z) { y, z = my.Mystery(x) }")
    y, z = SymbolicShapeInference.infer_shapes(model, guess_output_rank=True).graph.output
    assert (y.type.tensor_type.elem_type, len(set(dims(y))), dims(z)) == (onnx.TensorProto.FLOAT, 2, [7])


def test_helper():
    model = parse("""(float[B,S] x, int64[2] s, int64[2] t) => (y, a, b)
        <float[8] table = {1,2,3,4,5,6,7,8}, int64[1] zero = {0}> {
        n = Shape<start = 1>(x)  p = Slice(table, zero, n)  y = Add(x, p)
        a = Reshape(x, s)  b = Reshape(x, t) }""")
    helper = SymbolicShapeInferenceHelper(model)
    assert helper.infer({})
    assert helper.get_edge_shape("p") == ["S"]
    assert helper.infer({"B": 4, "absent": 7})
    assert helper.get_edge_shape("y") == [4, "S"]
    assert helper.compare_shape("x", "y")
    assert not helper.compare_shape("a", "b")
    assert helper.get_edge_shape("absent") is None
    assert dims(helper.known_vi_["table"]) == [8]


MERGED = """(float[B,S] x, bool c) => (float[B,T] y)
    <int64 zero = {0}, int64 one = {1}, int64[1] axes = {0}> {
    y = If(c) <
        then_branch = a () => (p) {
            t = Concat<axis = 1>(x, x)  u = Shape(t)  v = Shape(t)  n = Shape(t)
            b = Gather(n, zero)  s = Gather(n, one)  bs = Unsqueeze(b, axes)  ss = Unsqueeze(s, axes)
            target = Concat<axis = 0>(bs, ss)  p = Reshape(t, target) },
        else_branch = b () => (q) { t = Neg(x)  u = Relu(t)  v = Size(t)  q = Abs(u) }> }"""


def test_helper_knows_what_holds_of_a_name_in_all_branches():
    helper = SymbolicShapeInferenceHelper(parse(MERGED))
    assert helper.infer({})
    assert (dims(helper.known_vi_["p"]), helper.get_edge_shape("t")[0]) == (["B", "2*S"], "B")
    assert not helper.compare_shape("t", "p")
    assert not helper.compare_shape("t", "q")
    assert not helper.known_vi_["u"].HasField("type")
    assert helper.known_vi_["v"].type == onnx.helper.make_tensor_type_proto(onnx.TensorProto.INT64, None)


def test_the_transformers_optimizer_can_ask_about_a_branch():
    with patch():
        result = optimizer.optimize_by_fusion(parse(MERGED), "bert").model
    feeds = [{"x": np.arange(6, dtype=np.float32).reshape(2, 3), "c": np.array(c)} for c in (True, False)]
    assert not find_harm(parse(MERGED), result, feeds)


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("", set()),
        ("--save_as_external_data", {"w"}),
        ("--save_as_external_data --all_tensors_to_one_file --external_data_location all.bin", {"all.bin"}),
    ],
)
def test_command_line(tmp_path, flags, files):
    model = parse("(float[A] a, float[B] b) => (y) { s = Add(a, b)  y = Mul(s, w) }")
    model.graph.initializer.append(onnx.helper.make_tensor("w", 1, [1], bytes(4), raw=True))
    onnx.save(model, tmp_path / "in.onnx")
    flags += " --auto_merge --int_max 9 --guess_output_rank --verbose 3 --external_data_size_threshold 0"
    main(["--input", str(tmp_path / "in.onnx"), "--output", str(tmp_path / "out.onnx"), *flags.split()])
    assert dims(onnx.load(tmp_path / "out.onnx").graph.output[0]) == ["A"]
    assert {path.name for path in tmp_path.iterdir()} == {"in.onnx", "out.onnx", *files}


def test_command_line_reports_in_one_line(tmp_path):
    with pytest.raises(SystemExit, match="No such file"):
        main(["--input", str(tmp_path / "absent.onnx")])


def test_the_optimizer_fuses_a_model_that_cannot_run_at_its_probe():
    from onnxruntime.transformers.fusion_skiplayernorm import FusionSkipLayerNormalization
    from onnxruntime.transformers.onnx_model import OnnxModel

    def operators():
        model = OnnxModel(
            parse("""(float[batch_size,seq_len,2] x) => (float[?,?,?] y, float[?,?,?] z)
            <float[2] scale = {1, 2}, float[2] bias = {0, 1}, int64[3] pairs = {0, -1, 4}> {
              z = Reshape(x, pairs)  r = Relu(x)  s = Add(x, r)  y = LayerNormalization(s, scale, bias) }""")
        )
        FusionSkipLayerNormalization(model).apply()
        return sorted(node.op_type for node in model.nodes())

    expected = operators()
    assert "SkipLayerNormalization" in expected
    with patch():
        assert operators() == expected


def test_the_constructor_and_the_small_functions_are_as_onnxruntime_s():
    from onnxruntime.tools import symbolic_shape_infer as theirs

    model = parse("""(float[N,0,?] x, float s, float[] r, seq(float[2,M]) q, seq(seq(float[2])) n) => (y) {
        y = my.Op<count = 0, sizes = [1, 2], text = "a">(x) }""")

    def answers(module):
        engine = module.SymbolicShapeInference(9, True, False, 1)
        return (
            [engine.int_max_, engine.auto_merge_, engine.guess_output_rank_, engine.verbose_],
            [module.get_opset(model, domain) for domain in (None, "", "my", "m", ["absent", "my"])],
            [module.get_attribute(model.graph.node[0], name, 7) for name in ("count", "sizes", "text", "no")],
            [module.get_shape_from_type_proto(value.type) for value in model.graph.input[:3]],
            [module.get_shape_from_value_info(value) for value in (*model.graph.input, *model.graph.output)],
        )

    assert answers(symbolic_shape_infer) == answers(theirs)
