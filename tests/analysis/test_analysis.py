import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes
from oracle import RunError, Runner, parse, written_shapes

EXAMPLE = Path(__file__).parents[2] / "docs" / "example.onnxtxt"

MASKED = """(float[seq,d] q, float[past,d] cache, float["past + seq"] mask) => (y) {
    k = Concat<axis=0>(cache, q) t = Transpose(k) scores = MatMul(q, t)
    masked = Add(scores, mask) y = MatMul(masked, k)
}"""

PYRAMID = """(float[1,1,h] x, float[1,1,3] w) => (y) <float[3] twice = {1, 1, 2}> {
    fine = Conv<strides=[2], pads=[1,1]>(x, w) coarse = Conv<strides=[2], pads=[1,1]>(fine, w)
    up = Resize(coarse, "", twice) [merge] y = Add(fine, up)
}"""


def test_later_nodes_settle_earlier_shapes_but_not_in_the_file():
    model = parse(MASKED)
    assert analyze(model).shape("masked") == ("seq", "past+seq")
    assert written_shapes(infer_shapes(model))["masked"][1].startswith("max(")


@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (parse(PYRAMID), {"h": range(40)}),
        (parse(MASKED), {"seq": range(4), "past": range(3), "past + seq": range(6), "d": [2]}),
        (
            onnx.parser.parse_model(EXAMPLE.read_text()),
            {"batch": [0, 2], "seq": [0, 1, 3], "past": [0, 509, 510, 512]},
        ),
    ],
)
def test_violations_and_shapes_agree_with_onnxruntime(model, sizes):
    analysis, runner = analyze(model), Runner(model)
    for chosen in (dict(zip(sizes, values, strict=True)) for values in itertools.product(*sizes.values())):
        try:
            run = runner.run(chosen)
        except RunError:
            assert analysis.violations(chosen), chosen
        else:
            assert not analysis.violations(chosen), chosen
            shapes = analysis.evaluate(chosen)
            assert {name: shapes[name] for name in run.values} == {n: v.shape for n, v in run.values.items()}


def test_a_requirement_names_its_node():
    positive, even = analyze(parse(PYRAMID)).requirements
    assert positive.condition == "h >= 1"
    assert (even.node, even.op_type) == ("merge", "Add")
    assert str(even) == "(1+h)//2 == 2*((3+h)//4) or (1+h)//2 == 1, for Add node 'merge'"


def test_a_node_that_no_output_needs_requires_nothing():
    assert not analyze(
        parse("(float[N] x, float[3] w) => (y) { y = Relu(x) unused = MatMul(x, w) }")
    ).requirements


def test_a_label_is_computed_from_its_parts_unless_it_is_given():
    analysis = analyze(parse(MASKED))
    assert analysis.evaluate({"past": 3, "seq": np.int64(2)})["mask"] == (5,)
    assert analysis.evaluate({"past": 3, "seq": 2, "past + seq": 1})["mask"] == (1,)
    assert analysis.evaluate({"seq": 2})["y"] == (2, None)


def test_explanations():
    analysis = analyze(
        parse("""(float[N] x, float[] loose, float[?] unnamed, float[2,3] m) => (y) {
            [find] found = NonZero(x) y = Transpose(found)
            [custom] odd = local.Mystery(x) after = Relu(odd)
            free = Relu(loose) counted = Relu(unnamed) [broken] bad = MatMul(m, m) fine = Relu(x)
        }""")
    )
    assert analysis.explain("y") == "NonZero node 'find': a size depends on data"
    assert analysis.explain("after") == "local.Mystery node 'custom': no rule for the operator"
    assert analysis.explain("free") == "input 'loose': is an input without a shape"
    assert analysis.explain("counted") == "input 'unnamed': has a dim without a name"
    assert analysis.explain("bad").startswith("MatMul node 'broken': cannot run: the inner dimensions")
    assert analysis.explain("fine") == ""
    assert {cause.kind: cause.values for cause in analysis.causes}["no_rule"] == ["odd", "after"]
    assert (analysis.shape("after"), analysis.dtype("after")) == (None, None)
    assert analysis.dtype("y") == onnx.TensorProto.INT64
    with pytest.raises(KeyError, match="nowhere"):
        analysis.shape("nowhere")


def test_inputs_can_be_fixed_and_renamed():
    assert analyze(EXAMPLE, dims={"batch": 2, "seq": "T"}).shape("y") == ("2*T", 64)
    replaced = analyze(EXAMPLE, input_shapes={"cache": ["batch", 4, "P", 16]}, dims={"P": 0})
    assert replaced.shape("key") == ("batch", 4, "seq", 16)


@pytest.mark.parametrize(
    ("options", "real"),
    [({"dims": {"bach": 1}}, "'batch', 'past', 'seq'"), ({"input_shapes": {"X": [1]}}, "'x', 'cache'")],
)
def test_an_unknown_name_lists_the_real_ones(options, real):
    with pytest.raises(ValueError, match=real):
        analyze(EXAMPLE, **options)


def test_a_size_that_is_lost_to_rounding_is_not_laid_to_data():
    analysis = analyze(
        parse("""(float[N] x) => (y) <float[1] scale = {0.7}> {
            n = Shape(x) real = Cast<to=1>(n) [shrink] less = Mul(real, scale)
            whole = Cast<to=7>(less) y = ConstantOfShape(whole)
        }""")
    )
    assert [(cause.kind, cause.node, cause.values) for cause in analysis.causes] == [
        ("no_formula", "shrink", ["y"])
    ]
