"""onnxruntime's operators, and users' own."""

import inspect

import numpy as np
import onnx
import pytest
from eager_support import evaluate, floats, op, run, shape_of, tensor
from onnx.defs import OpSchema
from onnx_light.onnx_optim.eager import InferenceError, InferenceWarning, Tensor, build, opset, override
from onnx_light.onnx_optim.shape_inference import register_rule, unregister_rule

ms = opset(1, "com.microsoft")


def test_every_operator_of_onnxruntime_has_a_function():
    functions = [getattr(ms, name) for name in dir(ms) if name not in ("domain", "version")]
    assert len(functions) > 100 and all(map(inspect.signature, functions))
    assert list(inspect.signature(ms.fused_matmul).parameters)[:3] == ["A", "B", "alpha"]


def test_onnxruntime_runs_them():
    x = tensor("N", 2)
    y = ms.fused_matmul(x, x, alpha=2, transB=1)
    assert shape_of(y) == ("N", "N")
    np.testing.assert_array_equal(evaluate(y, x=(x, floats(3, 2))), 2 * floats(3, 2) @ floats(3, 2).T)
    assert ms.inverse(op.const([[2.0]])).value.tolist() == [[0.5]]
    with pytest.raises(InferenceError, match=r"com.microsoft@1::FusedMatMul\(A: "):
        ms.fused_matmul(tensor(2, 3), tensor(2, 3))


def test_optional_outputs_are_those_that_are_asked_for():
    x, past = tensor("B", "S", 4), tensor(2, "B", 2, "P", 2)
    weights, bias = op.const(floats(4, 12) / 48), op.const(floats(12))
    assert shape_of(ms.attention(x, weights, bias, num_heads=2)) == ("B", "S", 4)
    y, present = ms.attention(x, weights, bias, past=past, num_heads=2, outputs_count=2)
    assert shape_of(present) == (2, "B", 2, "P+S", 2)
    # onnxruntime needs the second output, although nothing uses it.
    assert evaluate(y, x=(x, floats(1, 3, 4)), past=(past, floats(2, 1, 2, 5, 2))).shape == (1, 3, 4)


@pytest.fixture
def example():
    @register_rule("com.example", "Repeat")
    def repeat(node):
        x = node.inputs[0]
        for index in range(len(node.node.output)):
            node.set_output(index, x.dtype, [x.shape[0] * node.attributes["times"][0]])

    yield opset(1, "com.example")
    unregister_rule("com.example", "Repeat")


def test_a_rule_is_enough(example):
    x = tensor("N")
    y = example.repeat(op.neg(x), times=[3])
    assert shape_of(y) == ("3*N",)
    model = build({"x": x}, {"y": y})
    model.functions.append(
        onnx.parser.parse_function("""<domain: "com.example", opset_import: ["" : 17]>
            Repeat <times> (x) => (y) { k = Constant<value_ints: ints = @times>()  y = Tile(x, k) }""")
    )
    assert run(model, x=floats(2))[0].tolist() == [0, -1] * 3
    assert list(map(shape_of, example.repeat(x, times=[2], outputs_count=2))) == [("2*N",)] * 2
    with override(example.repeat, values=lambda x, times: np.tile(x, times)):
        assert example.repeat(op.const([4]), times=[2]).value.tolist() == [4, 4]


def test_attributes_get_the_kinds_of_their_values(example):
    x = tensor(1)
    given = {"a": 1, "b": 0.5, "c": "s", "d": [1, 0.5], "e": ["s"], "f": floats(1), "g": np.int8, "h": None}
    (node,) = build({"x": x}, {"y": example.repeat(x, None, x, times=(1,), **given)}).graph.node
    kinds = [onnx.AttributeProto.AttributeType.Name(attribute.type) for attribute in node.attribute]
    assert kinds == ["INT", "FLOAT", "STRING", "FLOATS", "STRINGS", "TENSOR", "INT", "INTS"]
    assert node.input == ["x", "", "x"]
    for call in (
        lambda: example.repeat(x, times=[1, "s"]),
        lambda: example.repeat(x, times={}),
        lambda: example.repeat(1, times=[1]),
    ):
        with pytest.raises(TypeError):
            call()


def test_a_users_operator_stays_out_of_loops(example):
    x = tensor(1)
    y = example.repeat(x, times=[1])
    (stacked,) = op.loop(op.const(2), body=lambda _, going: (going, y))
    assert "Repeat" in [node.op_type for node in build({"x": x}, {"y": stacked}).graph.node]


def test_a_schema_gives_the_signature(example):
    schema = OpSchema(
        "If",
        "com.example",
        1,
        inputs=[OpSchema.FormalParameter(name, "tensor(float)") for name in ("in", "a):b")],
        outputs=[OpSchema.FormalParameter("y", "tensor(float)")],
        attributes=[OpSchema.Attribute("in", OpSchema.AttrType.FLOAT)],
    )
    onnx.defs.register_schema(schema)
    try:
        assert list(inspect.signature(example.if_).parameters) == ["in_", "a__b", "in__"]
        x = tensor("N")
        with pytest.warns(InferenceWarning):
            example.if_(x, x, in__=1)
        with override(example.if_, types=lambda a, b, **_: a.type):
            y = op.neg(example.if_(x, x, in__=1))
        assert y.type == Tensor(np.float32, ["N"])
        onnx.checker.check_model(build({"x": x}, {"y": y}), full_check=True)
    finally:
        onnx.defs.deregister_schema("If", 1, "com.example")
