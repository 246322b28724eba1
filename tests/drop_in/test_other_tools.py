"""Other projects' tools under patch(), judged by what their results compute."""

import contextlib
import operator
import random
import re
from pathlib import Path

import numpy as np
import onnx
import onnx.utils
import onnx_ir
import onnxruntime
import pytest
from onnx_light.onnx_optim.compat import patch
from onnx_light.onnx_optim.shape_inference import infer_shapes, register_rule, unregister_rule
from oracle import evaluate

MODEL = """<ir_version: 10, opset_import: ["" : 18]>
g (float[N,M,4] x, float[K,1] z) => (float[?,?] y)
<int64[1] rest = {-1}, int64[1] two = {2}, int64[1] zero = {0}> {
  flat = Flatten<axis = 2>(x)
  sum = Add(flat, z)
  both = Concat<axis = 0>(sum, flat)
  head = Slice(both, zero, two)
  count = Shape<end = 1>(both)
  target = Concat<axis = 0>(count, rest)
  same = Reshape(both, target)
  width = Shape<start = 1>(both)
  scale = Cast<to = 1>(width)
  scaled = Mul(same, scale)
  y = Concat<axis = 0>(scaled, head)
}"""


def run(model, **shapes):
    rng = np.random.default_rng(0)
    feeds = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


def assert_computes_the_same(changed):
    for x, z in [((2, 3, 4), (6, 1)), ((2, 3, 4), (1, 1)), ((1, 1, 4), (5, 1))]:
        np.testing.assert_allclose(run(changed, x=x, z=z), run(onnx.parser.parse_model(MODEL), x=x, z=z))


def test_onnxslim():
    import onnxslim

    with patch():
        slim = onnxslim.slim(onnx.parser.parse_model(MODEL))
    assert_computes_the_same(slim)


def test_onnxscript_s_optimizer():
    import onnxscript.optimizer

    with patch():
        optimized = onnxscript.optimizer.optimize(onnx.parser.parse_model(MODEL))
    assert "Cast" not in {node.op_type for node in optimized.graph.node}
    assert_computes_the_same(optimized)


def test_skl2onnx():
    from skl2onnx import to_onnx
    from skl2onnx.helpers.onnx_helper import select_model_inputs_outputs
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = np.random.default_rng(0).random((20, 3), np.float32)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, x[:, 0] > 0.5)
    with patch():
        model = to_onnx(pipeline, x)
        scaled = select_model_inputs_outputs(model, model.graph.node[0].output[0])
        annotated = onnx.shape_inference.infer_shapes(model, True, True)
    np.testing.assert_array_equal(run(annotated, X=x.shape), pipeline.predict(x))
    np.testing.assert_allclose(run(scaled, X=x.shape), pipeline[0].transform(x), atol=1e-5)


def test_spox():
    import spox
    import spox.opset.ai.onnx.v18 as op

    with patch():
        x = spox.argument(spox.Tensor(np.float32, ("N", 2)))
        a, b = (spox.argument(spox.Tensor(np.float32, (None, 2))) for _ in range(2))
        doubled = [op.concat([value, value], axis=0) for value in (x, a, b)]
        assert [value.unwrap_tensor().shape for value in doubled] == [("2*N", 2), (None, 2), (None, 2)]
        with pytest.raises(onnx.shape_inference.InferenceError):
            op.add(x, op.const(np.ones(3, np.float32)))
        model = spox.build({"x": x, "a": a, "b": b}, {"y": op.concat(doubled, axis=0)})
    assert run(model, x=(1, 2), a=(2, 2), b=(3, 2)).shape == (12, 2)


def test_a_backbone_runs_at_sizes_that_its_head_refuses(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[N,1,H,W] x) => (float[N,2] y) <int64[1] rest = {-1}> {
          conv = Conv<pads = [1, 1, 1, 1]>(x, kernel)
          pool = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(conv)
          lead = Shape<end = 2>(pool)
          target = Concat<axis = 0>(lead, rest)
          features = Reshape(pool, target)
          y3 = MatMul(features, head)
          y = Flatten(y3) }""")
    for name, shape in ("kernel", (1, 1, 3, 3)), ("head", (16, 2)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, np.float32), name))
    onnx.save(model, tmp_path / "whole.onnx")
    with patch():
        onnx.utils.extract_model(tmp_path / "whole.onnx", tmp_path / "backbone.onnx", ["x"], ["features"])
    backbone = onnx.load(tmp_path / "backbone.onnx")
    del model.graph.node[-2:]
    model.graph.output[0].CopyFrom(onnx.ValueInfoProto(name="features"))
    for n, h, w in (1, 8, 8), (2, 13, 6), (3, 2, 21):
        expected = run(model, x=(n, 1, h, w))
        np.testing.assert_allclose(run(backbone, x=(n, 1, h, w)), expected, rtol=1e-6)
        dims = backbone.graph.output[0].type.tensor_type.shape.dim
        sizes = {"N": n, "H": h, "W": w}
        assert tuple(d.dim_value or evaluate(d.dim_param, sizes) for d in dims) == expected.shape


def with_random_formulas(count):
    rng = random.Random(0)

    def formula(op, depth):
        if depth == 0:
            return rng.choice([*op.inputs[0].shape, rng.randint(-4, 9)])
        operation = rng.choice(
            [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, op.max, op.min]
        )
        a, b = (formula(op, rng.randrange(depth)) for _ in range(2))
        return a if b == 0 else operation(a, b)

    nodes = " ".join(f"y{index} = my.Random(x)" for index in range(count))
    register_rule("my", "Random")(lambda op: op.set_output(0, 1, [formula(op, 4)]))
    try:
        return infer_shapes(
            onnx.parser.parse_model(f'<opset_import: ["my" : 1]> g (float[a,b,c] x) => () {{ {nodes} }}')
        )
    finally:
        unregister_rule("my", "Random")


def test_onnx_ir_evaluates_every_formula():
    texts = [
        MODEL,
        *(path.read_text() for path in sorted(Path(__file__).parents[1].glob("reports/*.onnxtxt"))),
    ]
    models = [*(infer_shapes(onnx.parser.parse_model(text)) for text in texts), with_random_formulas(600)]
    values = [value for model in models for value in model.graph.value_info]
    formulas = {dim.dim_param for value in values for dim in value.type.tensor_type.shape.dim} - {""}
    assert all(any(sign in formula for formula in formulas) for sign in ("max(", "min(", "//", "-", "*"))
    rng = np.random.default_rng(0)
    for formula in sorted(formulas):
        names = sorted(set(re.findall(r"[^\W\d]\w*\b(?!\()", formula)))
        for _ in range(3):
            sizes = dict(zip(names, rng.integers(1, 40, len(names)).tolist(), strict=True))
            with contextlib.suppress(ZeroDivisionError):
                expected = evaluate(formula, sizes)
                assert onnx_ir.SymbolicDim(formula).evaluate(sizes) == expected, (formula, sizes)
