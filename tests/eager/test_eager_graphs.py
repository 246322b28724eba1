"""Control flow, and the models that `build` returns."""

import functools

import numpy as np
import pytest
from eager_support import evaluate, floats, ml, op, run, shape_of, tensor
from onnx_light.onnx_optim.eager import (
    InferenceError,
    InferenceWarning,
    Sequence,
    Tensor,
    argument,
    build,
    initializer,
    opset,
)
from oracle import assert_exact, written_shapes


def test_the_model_is_annotated():
    x = tensor("N", "M")
    flat = op.reshape(op.concat([x, op.relu(x)], axis=0), op.const([-1]))
    model = build({"x": x}, {"y": flat})
    assert model.graph.output[0].type.tensor_type.shape.dim[0].dim_param == shape_of(flat)[0] == "2*M*N"
    assert {name for node in model.graph.node for name in node.output} <= set(written_shapes(model))
    assert_exact(model, engine=lambda _: model)
    assert model == build({"x": x}, {"y": flat})


def test_outputs_may_repeat_or_be_inputs():
    x, unused = tensor("N"), tensor(1)
    y = op.neg(op.neg(op.neg(x)))
    model = build({"Y_0": x, "Y_2": unused}, {"a": y, "b": y, "c": x, "Y_0": x})
    outputs = run(model, Y_0=floats(2), Y_2=floats(1))
    assert [output.tolist() for output in outputs] == [[0, -1], [0, -1], [0, 1], [0, 1]]


def test_unused_inputs_can_be_dropped():
    inputs = {
        "unused": argument(Tensor(float), default=1),
        "c": tensor(dtype=bool),
        "x": tensor(1),
        "z": tensor(1),
    }
    (y,) = op.if_(inputs["c"], then_branch=lambda: inputs["x"], else_branch=lambda: op.const(floats(1)))
    model = build(inputs, {"y": y, "same": inputs["z"]}, drop_unused_inputs=True)
    assert [info.name for info in model.graph.input] == ["c", "x", "z"] and not model.graph.initializer
    assert run(model, c=np.array(True), x=floats(1) + 3, z=floats(1))[0] == 3


def test_initializers_are_constants():
    x, target, unread = tensor("N", 4), initializer([-1, 2]), initializer([7], "float32")
    y = opset(21).reshape(x, target)
    assert shape_of(y) == ("2*N", 2) and unread.value.tolist() == [7]
    model = build({"x": x}, {"y": y, "stored": unread})
    assert len(model.graph.initializer) == 2 and [entry.version for entry in model.opset_import] == [21]
    assert [output.shape for output in run(model, x=floats(1, 4))] == [(2, 2), (1,)]


def test_a_default_can_be_replaced():
    x, target = tensor(6), argument(Tensor(int, [2]), default=[2, 3])
    y = op.reshape(x, target)
    assert shape_of(y) == (None, None) and target.value is None
    model = build({"x": x, "target": target}, {"y": y})
    assert run(model, x=floats(6))[0].shape == (2, 3)
    assert run(model, x=floats(6), target=np.array([6, 1]))[0].shape == (6, 1)
    with pytest.raises(ValueError, match="does not fit"):
        argument(Tensor(int, [2]), default=[1, 2, 3])


def test_ml_opsets_are_mixed():
    x = tensor("N", dtype=int)
    names = ml.label_encoder(x, keys_int64s=[0, 1], values_strings=["a", "b"])
    y = opset(4, "ai.onnx.ml").label_encoder(
        names,
        keys_strings=["b", "_Unused"],
        values_tensor=np.array([1.5, 2.5]),
        default_tensor=np.array([0.0]),
    )
    assert evaluate(y, x=(x, np.arange(3))).tolist() == [0, 1.5, 2.5]

    trees = ml.tree_ensemble_regressor(op.const(floats(1, 1)), n_targets=1)
    with pytest.raises(
        ValueError, match=r"TreeEnsembleRegressor of ai\.onnx\.ml 3 cannot be converted to opset 5"
    ):
        build({}, {"y": opset(5, "ai.onnx.ml").binarizer(trees)})


def test_bad_interfaces():
    x = tensor("N")
    y = op.neg(x)
    for inputs, outputs, message in (
        ({"x": x, "z": x}, {"y": y}, "the same argument"),
        ({"x": x}, {"x": y}, "both an input and"),
        ({"x": x}, {"": y}, "empty"),
        ({"x": x}, {}, "needs an output"),
    ):
        with pytest.raises(ValueError, match=message):
            build(inputs, outputs)
    with pytest.raises(KeyError, match=r"float32\[N\] is needed"):
        build({}, {"y": y})
    with pytest.raises(TypeError, match="no argument"):
        build({"x": y}, {"y": y})
    with pytest.warns(InferenceWarning):
        squeezed = op.squeeze(x)
    with pytest.warns(InferenceWarning, match="rank of 'y'"):
        build({"x": x}, {"y": squeezed})


def test_older_opsets_are_converted():
    x = tensor(2, 3, 2)
    old = opset(11)
    y = opset(21).neg(op.reduce_max(old.softmax(old.unsqueeze(x, axes=[0])), axes=[3]))
    exponentials = np.exp(floats(1, 2, 3, 2))
    expected = -(exponentials / exponentials.sum()).max(3, keepdims=True)
    np.testing.assert_allclose(evaluate(y, x=(x, floats(2, 3, 2))), expected, rtol=1e-5)

    codes = tensor(2, dtype=int)
    first = opset(1, "ai.onnx.ml").label_encoder(codes, classes_strings=["a"])
    with pytest.raises(ValueError, match="cannot be converted"):
        build({"codes": codes}, {"y": ml.label_encoder(first, keys_strings=["a"], values_int64s=[1])})


def test_if_runs_only_the_branch_that_is_taken():
    x, condition = tensor("N"), tensor(dtype=bool)
    flat = op.const([-1])
    (y,) = op.if_(
        condition,
        then_branch=lambda: [op.reshape(op.transpose(op.reshape(x, op.const([-1, 2]))), flat)],
        else_branch=lambda: [x],
    )
    assert shape_of(y) == ("N",)
    assert evaluate(y, x=(x, floats(4)), c=(condition, np.array(True))).tolist() == [0, 2, 1, 3]
    assert evaluate(y, x=(x, floats(3)), c=(condition, np.array(False))).tolist() == [0, 1, 2]


def test_branches_must_agree():
    x, condition = tensor("N"), tensor(dtype=bool)
    with pytest.raises(InferenceError, match=r"If\(cond: bool\): the branches give different types"):
        op.if_(condition, then_branch=lambda: x, else_branch=lambda: op.shape(x))
    with pytest.raises(InferenceError, match="outputs"):
        op.if_(condition, then_branch=lambda: [x], else_branch=lambda: [x, x])


def test_a_loop_body_sees_types_that_hold_in_every_trip():
    x, seen = tensor("N", 2), []

    def body(trip, going, grown, kept):
        seen.append((shape_of(grown), shape_of(kept)))
        return going, op.concat([grown, x], axis=0), op.neg(kept), trip

    grown, kept, trips = op.loop(op.const(3), v_initial=[x, op.reshape(x, op.const([-1]))], body=body)
    assert seen[-1] == ((None, 2), ("2*N",))
    assert list(map(shape_of, (grown, kept, trips))) == [("4*N", 2), ("2*N",), (3,)]
    outputs = run(build({"x": x}, {"grown": grown, "kept": kept, "trips": trips}), x=floats(1, 2))
    assert [output.tolist() for output in outputs] == [[[0, 1]] * 4, [0, -1], [0, 1, 2]]


def test_a_loop_of_constants_has_a_value():
    (power,) = op.loop(
        op.const(5), op.const(True), [op.const(1.0)], body=lambda _, going, v: (going, op.add(v, v))
    )
    assert power.value == 32


def test_a_loop_fills_a_sequence():
    x = tensor("N")
    (items,) = op.loop(
        op.const(2),
        v_initial=[op.sequence_empty(dtype=np.float32)],
        body=lambda _, going, items: (going, op.sequence_insert(items, x)),
    )
    assert evaluate(op.concat_from_sequence(items, axis=0), x=(x, floats(2))).tolist() == [0, 1, 0, 1]


def test_scan():
    x, start = tensor("N", "T"), tensor("N")

    def body(total, column):
        assert shape_of(column) == ("N",)
        return [op.add(total, column)] * 2

    total, sums = op.scan([start, x], body=body, num_scan_inputs=1, scan_input_axes=[1])
    assert (shape_of(total), shape_of(sums)) == (("N",), ("T", "N"))
    result = evaluate(sums, x=(x, floats(2, 3)), start=(start, floats(2) * 0))
    np.testing.assert_array_equal(result, floats(2, 3).cumsum(1).T)


def test_sequence_map():
    x = tensor("N")
    (mapped,) = op.sequence_map(op.sequence_construct([x, op.neg(x)]), [x], body=op.mul)
    assert mapped.type == Sequence(Tensor(np.float32, ["N"]))
    assert [item.tolist() for item in evaluate(mapped, x=(x, floats(3)))] == [[0, 1, 4], [0, -1, -4]]


def test_nested_bodies_capture_from_every_level():
    x = tensor(dtype=int)
    one = functools.cache(lambda: op.const(1))  # first made inside a branch, then used outside

    def body(trip, going, total):
        is_even = op.equal(op.mod(trip, op.const(2)), op.const(0))
        (step,) = op.if_(is_even, then_branch=lambda: op.mul(trip, x), else_branch=one)
        return going, op.add(op.add(total, step), one())

    (total,) = op.loop(op.const(4), v_initial=[x], body=body)
    assert evaluate(op.add(total, one()), x=(x, np.array(10))) == 10 + (0 + 1 + 20 + 1) + 4 + 1


def test_a_parameter_cannot_leave_its_body():
    leaked = []
    op.loop(op.const(1), body=lambda trip, going: leaked.append(trip) or (going, trip))
    with pytest.raises(KeyError, match="parameter of a body"):
        build({}, {"y": op.neg(leaked[0])})
