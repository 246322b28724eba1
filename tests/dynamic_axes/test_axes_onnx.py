"""The same two functions on ONNX models."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest
from onnx_light.onnx_optim.dynamic_axes import compute_dynamic_axis_map, size_query_is_dynamic


def parse(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18, "custom" : 1]>' + graph)


PIPELINE = """
g (float[{},4,6] x) => (float[] left, float[] right, int64[] found) <int64[2] target = {{-1, 6}}> {{
    rows = Reshape(x, target)
    turned = Transpose(rows)
    left, right = Split<axis = 0, num_outputs = 2>(turned)
    found = NonZero(x)
}}"""


def test_outputs_against_onnxruntime():
    model = parse(PIPELINE.format("N"))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    first, second = (session.run(None, {"x": np.ones((n, 4, 6), np.float32)}) for n in (1, 3))
    axis_map = compute_dynamic_axis_map(model, {})
    for output, a, b in zip(model.graph.output, first, second, strict=True):
        varies = [m != n for m, n in zip(a.shape, b.shape, strict=True)]
        assert [size_query_is_dynamic(axis_map, output, axis) for axis in (-2, -1)] == varies


@pytest.mark.parametrize(
    ("declared", "axes"), [("N", {}), ("?", {}), ("N", {"x": [0]}), ("1", {"x": {-3: "N"}})]
)
def test_axis_is_dynamic_if_the_model_or_the_caller_says_so(declared, axes):
    model = parse(PIPELINE.format(declared))
    before = model.SerializeToString()
    axis_map = compute_dynamic_axis_map(model, axes)
    assert [axis_map[name] for name in ("x", "rows", "left", "found")] == [{0}, {0}, {1}, {1}]
    assert model.SerializeToString() == before


def test_only_the_data_makes_a_static_model_vary():
    axis_map = compute_dynamic_axis_map(parse(PIPELINE.format(2)), {})
    assert {name: axes for name, axes in axis_map.items() if axes} == {"found": {1}}


@pytest.mark.parametrize(("declared", "axes"), [("K", {}), ("3", {"x": {1: "K"}})])
def test_input_axis_stays_dynamic_when_the_model_runs_at_one_size(declared, axes):
    model = parse(f"g (float[2,{declared}] x, float[3,5] w) => (float[] y) {{ y = MatMul(x, w) }}")
    assert compute_dynamic_axis_map(model, axes) == {"x": {1}, "w": set(), "y": set()}


def test_shapes_left_over_from_tracing_are_not_believed():
    model = parse("g (float[1,4] x) => (float[1,4] z) <float[1,4] y> { y = custom.Op(x) z = custom.Op(y) }")
    axis_map = compute_dynamic_axis_map(model, {"x": {0: "N"}})
    assert size_query_is_dynamic(axis_map, "y", 0)
    assert size_query_is_dynamic(axis_map, "z", 0)


def test_loop_body_declared_with_traced_shapes():
    model = parse("""
        g (float[1,4] x, int64 n) => (float[1,4] y) {
            y = Loop(n, "", x) <body = b (int64 i, bool go, float[1,4] a) => (bool on, float[1,4] c) {
                on = Identity(go)
                c = Concat<axis = 0>(a, a)
            }>
        }""")
    assert size_query_is_dynamic(compute_dynamic_axis_map(model, {}), "y", 0)


def test_errors():
    model = parse(PIPELINE.format("N"))
    with pytest.raises(ValueError, match=r"no input 'y'; its inputs are \['x'\]"):
        compute_dynamic_axis_map(model, {"y": [0]})
    with pytest.raises(ValueError, match=r"axis 3 is out of range for 'x', whose axes are \[0, 1, 2\]"):
        compute_dynamic_axis_map(model, {"x": [3]})
