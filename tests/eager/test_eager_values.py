"""When values are computed, by what, and what a failure leaves."""

import numpy as np
import onnx
import onnx.reference
import pytest
from eager_support import floats, ml, op, run, shape_of, tensor
from onnx_light.onnx_optim.eager import Tensor, build, set_value_backend


@pytest.fixture
def evaluated(monkeypatch):
    """The operators that the reference is asked to run."""
    op_types, real = [], onnx.reference.ReferenceEvaluator

    def spy(model):
        op_types.append(model.graph.node[0].op_type)
        return real(model)

    monkeypatch.setattr(onnx.reference, "ReferenceEvaluator", spy)
    return op_types


def root_of(squares):
    """Integers that the engine does not follow."""
    return op.cast(op.round(op.exp(op.div(op.log(op.const(squares, float)), op.const(2.0)))), to=int)


def test_the_engine_needs_no_backend(evaluated):
    assert op.mul(op.shape(tensor(2, 3)), op.const(2)).value.tolist() == [4, 6]
    assert op.const(floats(100, 100)).value.shape == (100, 100)
    assert evaluated == []


def test_large_values_wait_until_they_are_asked_for(evaluated):
    matrix = op.const(floats(100, 100) % 3)
    total = op.reduce_sum(op.matmul(matrix, matrix), keepdims=0)
    assert "=" not in repr(total) and evaluated == []
    assert total.value == total.value == (matrix.value @ matrix.value).sum()
    assert evaluated == ["MatMul", "ReduceSum"]


def test_computed_constants_feed_inference_and_the_built_model():
    x = tensor("N")
    target = op.concat([root_of([4, 9]), op.const([-1])], axis=0)
    y = op.unsqueeze(op.reshape(x, target), root_of([1]))
    assert shape_of(y) == (2, 1, 3, "N//6")
    model = build({"x": x}, {"y": y})
    assert [dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim][:3] == [2, 1, 3]
    assert run(model, x=floats(12))[0].shape == (2, 1, 3, 2)


def test_sizes_that_depend_on_constants_are_known():
    assert op.non_zero(op.const([0, 3, 0, 4])).type == Tensor(int, (1, 2))
    unique, _, _, counts = op.unique(op.const([2, 1, 2]))
    assert (shape_of(unique), counts.value.tolist()) == ((2,), [1, 2])


def test_onnxruntime_stands_in_for_the_reference():
    mapped = ml.category_mapper(op.const(["b", "?"]), cats_strings=["a", "b"], cats_int64s=[1, 2])
    assert mapped.value.tolist() == [2, -1]
    # The reference drops the batch axis here.
    assert ml.linear_regressor(op.const(floats(2)), coefficients=[1, 2], intercepts=[1]).value.tolist() == [
        [3]
    ]


def test_a_failure_leaves_the_type():
    number = op.cast(op.const(["no number"]), to=float)
    assert (number.type, number.value) == (Tensor(float, (1,)), None)
    assert (op.neg(number).type, op.neg(number).value) == (Tensor(float, (1,)), None)


def test_no_backend():
    previous = set_value_backend("none")
    try:
        sine = op.sin(op.const(1.0))
        assert sine.value is None and op.add(op.const(1), op.const(2)).value == 3
    finally:
        set_value_backend(previous)
    assert sine.value == np.sin(1.0)
    with pytest.raises(ValueError, match="'reference'"):
        set_value_backend("numpy")


def test_values_cannot_be_changed():
    given = floats(300)
    constant = op.const(given)
    given[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        constant.value[0] = 9
    assert constant.value[0] == 0


def test_signed_zeros_and_nan_survive():
    values = op.neg(op.const([0.0, 1.0])).value, op.identity(op.const([np.nan])).value
    assert np.signbit(values[0]).all() and np.isnan(values[1]).all()


def test_every_kind_of_constant():
    indices, values = (onnx.numpy_helper.from_array(np.array(items)) for items in ([1, 2], [5.0, 6.0]))
    sparse = onnx.helper.make_sparse_tensor(values, indices, [2, 2])
    assert op.constant(sparse_value=sparse).value.tolist() == [[0, 5], [6, 0]]
    assert op.constant(value_string="é").value == "é"
    assert op.constant(value_strings=["a", b"bc"]).value.tolist() == ["a", "bc"]
    np.testing.assert_array_equal(op.constant(value_floats=[0, 0.1]).value, np.float32([0, 0.1]), strict=True)
    np.testing.assert_array_equal(op.constant(value_ints=[]).value, np.int64([]), strict=True)
    assert op.const(2**64 - 1, np.uint64).value == 2**64 - 1


def test_get_value_tells_an_empty_optional_from_no_value():
    filled, empty = op.optional(op.const([1.5])), op.optional(type=Tensor(float, [1]))
    assert filled._get_value() == op.optional_get_element(filled)._get_value() == [1.5]
    assert empty._get_value() is None and not op.optional_has_element(empty)._get_value()
    with pytest.raises(ValueError, match="has no value"):
        tensor(1)._get_value()


def test_values_pass_through_sequences():
    pieces = op.split_to_sequence(op.const(floats(2, 300)), keepdims=0)
    np.testing.assert_array_equal(pieces.value, list(floats(2, 300)))
    assert not pieces.value[0].flags.writeable and op.sequence_empty(dtype="int32").value == []
    np.testing.assert_array_equal(op.sequence_at(pieces, op.const(1)).value, floats(2, 300)[1])
