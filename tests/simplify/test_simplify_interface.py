"""The functions, the command and the files."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx_light.onnx_optim.command import main
from onnx_light.onnx_optim.simplify import simplify, simplify_path
from oracle import parse
from oracle.harm import find_harm
from simplify_support import feeds_for, operators, simplified

TEXT = """(float[A,300] x) => (float[A,300] y) <int64[1] zero = {0}, int64[1] width = {300}> {
    s = Shape(x) a = Gather(s, zero) t = Concat<axis=0>(a, width) r = Reshape(x, t) y = MatMul(r, w) }"""


@pytest.fixture
def model():
    model, random = parse(TEXT), np.random.default_rng(0)
    for name in ("w", "unused"):
        weight = random.normal(size=(300, 300)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    for node in model.graph.node:
        node.name, node.doc_string = f"the {node.op_type}", "kept"
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    model.metadata_props.add(key="author", value="someone")
    return model


def test_all_but_the_nodes_that_go_stays(model):
    before = model.SerializeToString()
    result = simplified(model, [{"A": 2}])
    assert model.SerializeToString() == before
    assert [(node.name, node.doc_string) for node in result.graph.node] == [("the MatMul", "kept")]
    assert list(result.graph.initializer) == [model.graph.initializer[2]]
    for field in ("ir_version", "opset_import", "doc_string", "metadata_props"):
        assert getattr(result, field) == getattr(model, field)
    assert (result.graph.name, result.graph.doc_string) == (model.graph.name, model.graph.doc_string)
    assert simplify(before) == result


def test_input_shapes_are_written(model):
    result = simplify(model, input_shapes={"x": [5, 300]})
    assert [
        v.type.tensor_type.shape.dim[0].dim_value for v in (*result.graph.input, *result.graph.output)
    ] == [5, 5]
    with pytest.raises(ValueError, match="no input dim named 'B'"):
        simplify(model, dims={"B": 1})


def test_a_stale_declaration_does_not_come_to_be_believed():
    text = (
        """(float[6] x, int64[2] t) => (y) <float[2,3] r> { u = Identity(t) r = Reshape(x, u) y = Relu(r) }"""
    )
    result = simplify(parse(text))
    assert operators(result) == "Relu Reshape"
    assert not any(
        dim.dim_value for info in result.graph.value_info for dim in info.type.tensor_type.shape.dim
    )


def test_external_data_follows_the_output(model, tmp_path):
    (tmp_path / "out").mkdir()
    original = parse(TEXT)
    original.CopyFrom(model)
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, location="data", size_threshold=0)
    simplify_path(tmp_path / "in.onnx", tmp_path / "out/out.onnx")
    assert (tmp_path / "out/out.onnx").stat().st_size < 1000
    result = onnx.load(tmp_path / "out/out.onnx")
    assert operators(result) == "MatMul"
    assert not find_harm(original, result, [feeds_for(original, {"A": 2})])
    with pytest.raises(PermissionError):
        simplify_path(tmp_path / "in.onnx", tmp_path / "data")


def test_a_file_may_be_its_own_output_but_not_a_link(model, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(model, path)
    (tmp_path / "link.onnx").symlink_to(path)
    with pytest.raises(PermissionError):
        simplify_path(path, tmp_path / "link.onnx")
    simplify_path(path, path)
    assert onnx.load(path) == simplify(model)


def test_the_command_prints_the_counts(model, tmp_path, capsys):
    onnx.save(model, tmp_path / "in.onnx")
    assert (
        main(["simplify", str(tmp_path / "in.onnx"), "-o", str(tmp_path / "out.onnx"), "--dim", "A=2"]) == 0
    )
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1] == ["Concat", "1", "0"]
    assert rows[-2:] == [["MatMul", "1", "1"], ["total", "5", "1"]]
    assert onnx.load(tmp_path / "out.onnx") == simplify(model, dims={"A": 2})


def test_the_command_imports_no_runtime_when_nothing_is_folded(model, tmp_path):
    onnx.save(model, tmp_path / "in.onnx")
    script = """import sys
from onnx_light.onnx_optim.command import main
main(["simplify", "in.onnx", "-o", "out.onnx"])
assert not {"onnx", "onnxruntime", "numpy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_assumptions_are_used_but_not_written():
    text = """(float[A,B] x) => (y, z) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] eight = {8}> {
        v = Slice(x, zero, eight, one) y = Relu(v) z = Slice(x, one, eight, one) }"""
    result = simplify(parse(text), dims={"B": "seq"}, assume=["1 <= B <= 8"])
    assert operators(result) == "Relu Slice"
    assert "8" in result.graph.output[1].type.tensor_type.shape.dim[1].dim_param


def test_a_given_value_decides_a_branch_and_stays_an_input(tmp_path):
    text = """(float[A] x, bool[1] cached) => (y) {
        y = If(cached) <then_branch = t () => (a) { a = Neg(x) },
                        else_branch = e () => (b) { b = Exp(x) }> }"""
    result = simplify(parse(text), values={"cached": [True]})
    assert (operators(result), [value.name for value in result.graph.input]) == ("Neg", ["x", "cached"])
    source, target = str(tmp_path / "in.onnx"), str(tmp_path / "out.onnx")
    onnx.save(parse(text), source)
    assert main(["simplify", source, "-o", target, "--value", "cached=0"]) == 0
    assert operators(onnx.load(target)) == "Exp"
