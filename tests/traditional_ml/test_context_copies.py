"""A context knows after `compute_shape_model`, and after being copied, all that was inferred."""

import copy
import gc
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.parser import parse_node
from onnx_light.onnx_optim.shape_inference import OptimTensor, ShapesContext, TensorType, infer_shapes
from oracle import evaluate

HEADER = '<ir_version: 10, opset_import: ["": 21, "my": 1]> g '
REPORTS = sorted((Path(__file__).parents[1] / "reports").glob("*.onnxtxt"))


def copied(ctx):
    return copy.copy(copy.deepcopy(ctx))


def context_for(text, **keywords):
    ctx = ShapesContext()
    ctx.compute_shape_model(onnx.parser.parse_model(HEADER + text), **keywords)
    ctx = copied(ctx)
    gc.collect()
    return ctx


# Nodes of the model, and one that is inferred in a copy of its context. The input is float[N,M] x.
CONTINUATIONS = {
    "formulas as contents": ("s = Shape(x)  t = Mul(s, s)", "y = ConstantOfShape(t)"),
    "a ratio of sizes": (
        """s = Shape(x)  f = Cast<to = 1>(s)  k = Constant<value_float = 2.0>()  h = Div(f, k)
        c = Ceil(h)  t = Cast<to = 7>(c)""",
        "y = ConstantOfShape(t)",
    ),
    "the items of a sequence": (
        "t = Transpose(x)  s = SequenceConstruct(x, t)  i = Constant<value_int = 1>()",
        "y = SequenceAt(s, i)",
    ),
    "a fact": (
        "t = MatMul(x, x)  s = Shape<start = 1>(t)  zero = Constant<value_ints = [0]>()",
        "y = Slice(t, zero, s, zero)",
    ),
    "the chunks of a sequence": (
        "k = Constant<value_int = 2>()  s = SplitToSequence(x, k)",
        "y = ConcatFromSequence<axis = 0>(s)",
    ),
    "a function": ("t = Neg(x)", "y = my.Twice(t)"),
}
FUNCTION = '<domain: "my", opset_import: ["": 21]> Twice (a) => (b) { b = Concat<axis = 0>(a, a) }'


@pytest.mark.parametrize("case", CONTINUATIONS)
def test_a_copy_goes_on_as_the_whole_model_would(case):
    start, last = CONTINUATIONS[case]
    ctx = context_for(f"(float[N,M] x) => (x) {{ {start} }} {FUNCTION}")
    ctx.compute_shape_node(parse_node(last))

    whole = onnx.parser.parse_model(f"{HEADER} (float[N,M] x) => (y) {{ {start} {last} }} {FUNCTION}")
    written = infer_shapes(whole).graph.output[0].type.tensor_type.shape.dim
    assert ctx["y"].shape == tuple(dim.dim_param or dim.dim_value for dim in written)
    session = onnxruntime.InferenceSession(whole.SerializeToString())
    for n, m in [(3, 3), (4, 4)] + [(2, 5)] * (case != "a fact"):
        (y,) = session.run(None, {"x": np.zeros((n, m), np.float32)})
        assert tuple(evaluate(dim, {"N": n, "M": m}) for dim in ctx["y"].shape) == y.shape


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_copying_before_each_node_changes_nothing(path):
    model = onnx.parser.parse_model(path.read_text(encoding="utf-8"))
    nodes = copy.deepcopy(list(model.graph.node))
    del model.graph.node[:], model.graph.output[:], model.graph.value_info[:]
    plain, moving = ShapesContext(), ShapesContext()
    for ctx in plain, moving:
        ctx.compute_shape_model(model)
    for node in nodes:
        moving = copied(moving)
        for ctx in plain, moving:
            ctx.compute_shape_node(node)
    assert [moving[name] for name in moving] == [plain[name] for name in plain]


def test_unnamed_sizes_stay_apart_and_keep_their_names():
    ctx = context_for("(float[N] x, float[N] other) => (a) { a = NonZero(x) }")
    first = ctx["a"]
    ctx["a"] = OptimTensor(TensorType.kFloat, [1])
    ctx = copied(ctx)
    ctx.compute_shape_node(parse_node("b = NonZero(other)"))
    ctx["a"] = first
    ctx.compute_shape_node(parse_node("c = Concat<axis = 1>(a, b)"))
    names = first.shape[1], ctx["b"].shape[1]
    assert evaluate(ctx["c"].shape[1], dict(zip(names, (2, 5), strict=True))) == 7


def test_a_dim_that_is_handed_back_is_not_parsed():
    ctx = context_for("(float[L] x) => (y) { y = Concat<axis = 0>(x, x) }", dims={"L": "past + 1"})
    ctx["again"] = ctx["y"]
    ctx.compute_shape_node(parse_node("z = Concat<axis = 0>(again, x)"))
    assert ctx["z"].shape == ("3*(past + 1)",)


def test_the_members_are_onnx_s_element_types():
    members = {member.name[1:].upper(): member for member in TensorType if member < TensorType.kSequence}
    assert members == dict(onnx.TensorProto.DataType.items())
