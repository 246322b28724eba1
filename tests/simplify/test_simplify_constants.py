"""Folding, and what must not be folded."""

import sys

import numpy as np
import onnx
from onnx_light.onnx_optim.simplify import simplify
from oracle import parse, written_shapes
from simplify_support import operators, simplified

MASK = """(float[N,N] x) => (y) <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}> {
    s = Shape(x) n = Gather(s, zero) r = Range(zero, n, one) column = Unsqueeze(r, last) m = Less(column, r)
    f = Cast<to=1>(r) table = Sin(f) fill = ConstantOfShape<value=float[1]{-9}>(s) v = Where(m, fill, table)
    y = MatMul(x, v) }"""


def with_weight(text, array):
    model = parse(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, "w"))
    return model


def test_with_fixed_dims_masks_and_tables_are_folded():
    result = simplified(MASK, [{"N": 40}], dims={"N": 40})
    assert operators(result) == "MatMul"
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [40, 40]


def test_without_onnxruntime_the_reference_folds(monkeypatch):
    expected = simplify(parse(MASK), dims={"N": 40})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    found = simplify(parse(MASK), dims={"N": 40})
    assert operators(found) == "MatMul"
    np.testing.assert_allclose(
        *(onnx.numpy_helper.to_array(m.graph.initializer[0]) for m in (found, expected)), atol=1e-6
    )


def test_a_large_mask_stays_a_formula_without_shape_nodes():
    result = simplified(MASK, [{"N": 600}], dims={"N": 600})
    assert result.ByteSize() < 20_000
    assert not {"Shape", "Range", "ConstantOfShape"} & set(operators(result).split())
    assert "N" not in str(written_shapes(result))


def test_a_large_fill_becomes_an_expand():
    result = simplified("(float[700,700] x) => (y) { s = Shape(x) f = ConstantOfShape(s) y = MatMul(x, f) }")
    assert operators(result) == "Expand MatMul"


def test_a_weight_is_transposed_unless_that_stores_it_twice():
    weight = np.random.default_rng(0).normal(size=(200, 200)).astype(np.float32)
    text = "(float[A,200] x) => (y) { t = Transpose(w) y = MatMul(x, t) }"
    assert operators(simplified(with_weight(text, weight), [{"A": 2}])) == "MatMul"
    tied = "(float[A,200] x) => (y) { t = Transpose(w) v = MatMul(x, w) y = MatMul(v, t) }"
    assert operators(simplified(with_weight(tied, weight), [{"A": 2}])) == "MatMul MatMul Transpose"


def test_quantization_is_not_undone():
    weight = np.arange(16, dtype=np.int8).reshape(4, 4)
    for nodes, left in [
        ("d = DequantizeLinear(w, k)", "DequantizeLinear"),
        ("c = Cast<to=1>(w) d = Mul(c, k)", "Cast"),
    ]:
        text = f"(float[A,4] x) => (y) <float k = {{0.5}}> {{ {nodes} t = Transpose(d) y = MatMul(x, t) }}"
        assert left in operators(simplified(with_weight(text, weight), [{"A": 2}]))


def test_a_half_precision_chain_is_not_cut():
    text = """(float[N] x) => (y) <float k = {3}, float unit = {1}> {
        s = Shape(x) n = Cast<to=10>(s) three = Cast<to=10>(k) one = Cast<to=10>(unit) third = Div(one, three)
        part = Mul(n, third) whole = Floor(part) y = Cast<to=7>(whole) }"""
    assert "Div" in operators(simplified(text, [{"N": n} for n in (3, 6, 9, 300, 3000)]))


def test_a_default_that_callers_may_replace_is_not_folded():
    text = """(float[A,6] x, int64[2] t, float k) => (y) <int64[2] t = {-1, 6}, float k = {1}> {
        r = Reshape(x, t) e = Exp(k) m = Mul(r, k) y = Add(m, e) }"""
    assert operators(simplified(text, [{"A": 2}, {"A": 2, "t": [4, 3], "k": 2}])) == "Add Exp Mul Reshape"
    assert operators(simplify(parse(text), trust_defaults=True)) == "Add"


def test_a_node_that_the_runtime_cannot_run_does_not_spoil_the_others():
    text = """(float[2] x) => (y) <double[2] d = {1, 2}, float[2] f = {1, 2}> {
        no = Acosh(d) yes = Acosh(f) c = CastLike(no, x) v = Add(x, c) y = Add(v, yes) }"""
    assert operators(simplify(parse(text))).count("Acosh") <= 1


def test_the_runtime_is_not_sent_to_a_file_that_the_model_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").write_bytes(np.float32(7).tobytes())
    model = parse("() => (y) <int64[1] s = {300}> { f = ConstantOfShape<value=float[1]{0}>(s) y = Exp(f) }")
    fill = model.graph.node[0].attribute[0].t
    fill.ClearField("float_data")
    fill.data_location = fill.EXTERNAL
    fill.external_data.add(key="location", value="private")
    assert "Exp" in operators(simplify(model))


def test_a_division_by_zero_stays():
    text = "(int64[2] x) => (y) <int64[2] a = {1, 2}, int64[2] b = {0, 1}> { q = Div(a, b) y = Add(x, q) }"
    assert operators(simplify(parse(text))) == "Add Div"
