"""The examples of Spox's page on inference, and the cases that Spox gets wrong."""

import numpy as np
import pytest
from eager_support import evaluate, floats, ml, op, shape_of, tensor
from onnx.shape_inference import InferenceError
from onnx_light.onnx_optim.eager import InferenceWarning, Map, Sequence, Tensor, argument, set_value_backend

x = argument(Tensor(float, ("N",)))
y = argument(Tensor(float, ()))
z = argument(Tensor(int, ("N", "M")))
w = argument(Tensor(int, (None,)))


def ints(*values):
    return op.constant(value_ints=values)


def const(values):
    return op.constant(value=np.array(values))


@pytest.fixture(params=["reference", "onnxruntime"])
def backend(request):
    previous = set_value_backend(request.param)
    yield
    set_value_backend(previous)


def test_types():
    assert repr(op.add(x, y)) == "<Var from ai.onnx@14::Add->C of float64[N]>"
    assert repr(op.cast(z, to=str)) == "<Var from ai.onnx@13::Cast->output of str[N][M]>"
    assert repr(op.reshape(z, ints(-1))) == "<Var from ai.onnx@14::Reshape->reshaped of int64[M*N]>"
    outer = op.add(op.unsqueeze(x, ints(0)), op.unsqueeze(x, ints(1)))
    assert repr(outer) == "<Var from ai.onnx@14::Add->C of float64[N][N]>"
    assert repr(w) == "<Var from argument of int64[?]>"


def test_type_access():
    total = op.add(x, y)
    assert repr(total.type) == "Tensor(dtype=float64, shape=('N',))"
    assert total.type == total.unwrap_type() == total.unwrap_tensor() == Tensor(np.float64, ["N"])
    assert (total.unwrap_tensor().dtype, total.unwrap_tensor().shape) == (np.float64, ("N",))
    assert total.value is None


def test_mismatched_types_raise():
    with pytest.raises(
        InferenceError, match=r"Add\(A: float64\[N\], B: int64\[N\]\[M\]\): B has inconsistent"
    ):
        op.add(x, z)


def test_unknown_rank_warns_at_the_call():
    with pytest.warns(InferenceWarning, match=r"Reshape.*reshaped: float64\[\.\.\.\]") as caught:
        reshaped = op.reshape(x, w)
    assert caught[0].filename == __file__
    assert reshaped.type == Tensor(float, None)


def test_one_var_is_reshaped_to_incompatible_targets():
    assert (
        repr(op.reshape(x, ints(1, 2, 3))) == "<Var from ai.onnx@14::Reshape->reshaped of float64[1][2][3]>"
    )
    target = op.add(op.mul(ints(1, 2), op.constant(value_int=2)), op.constant(value_int=1))
    assert repr(op.reshape(x, target)) == "<Var from ai.onnx@14::Reshape->reshaped of float64[3][5]>"
    assert shape_of(op.neg(x)) == ("N",)


def test_values(backend):
    total = op.add(const(1), const([1, 2, 3]))
    assert repr(total) == "<Var from ai.onnx@14::Add->C of int64[3] = [2 3 4]>"
    np.testing.assert_array_equal(total.value, np.array([2, 3, 4]), strict=True)
    matrix = op.reshape(const([1.0, 2.0, 3.0, 4.0]), const([2, 2]))
    assert repr(matrix) == "<Var from ai.onnx@14::Reshape->reshaped of float64[2][2] = [[1. 2.]\n [3. 4.]]>"
    square = op.matmul(matrix, matrix)
    assert repr(square) == "<Var from ai.onnx@13::MatMul->Y of float64[2][2] = [[ 7. 10.]\n [15. 22.]]>"


def test_ml_values(backend):
    fitted = ml.linear_regressor(const(floats(3, 1) + 1), coefficients=[3], intercepts=[1])
    assert (
        repr(fitted)
        == "<Var from ai.onnx.ml@1::LinearRegressor->Y of float32[3][1] = [[ 4.]\n [ 7.]\n [10.]]>"
    )
    labels = ml.label_encoder(
        const([0, 1, 2]), keys_int64s=[1, 2], values_strings=["one", "two"], default_string="?"
    )
    assert repr(labels) == "<Var from ai.onnx.ml@2::LabelEncoder->Y of str[3] = ['?' 'one' 'two']>"


def test_linear_regressor_has_a_column_for_each_target():
    rows = tensor("N", 3)
    fitted = ml.linear_regressor(rows, coefficients=[1, 2, 3], intercepts=[0])
    assert shape_of(fitted) == ("N", 1)
    assert evaluate(fitted, rows=(rows, floats(5, 3))).shape == (5, 1)


def test_tree_classifier_has_a_score_for_each_label():
    rows = tensor("N", 1)
    labels, scores = ml.tree_ensemble_classifier(
        rows,
        classlabels_int64s=[0, 1],
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0, 0, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_values=[0.5, 0, 0],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0, 0, 0, 0],
        class_nodeids=[1, 1, 2, 2],
        class_ids=[0, 1, 0, 1],
        class_weights=[1, 0, 0, 1],
    )
    assert (labels.type, scores.type) == (Tensor(int, ["N"]), Tensor(np.float32, ["N", 2]))
    assert evaluate(scores, rows=(rows, floats(3, 1))).shape == (3, 2)


def test_normalizer_gives_float():
    assert ml.normalizer(tensor("N", 2, dtype=float)).type == Tensor(np.float32, ["N", 2])
    value = ml.normalizer(const([[1.0, 4.0]])).value
    np.testing.assert_array_equal(value, np.float32([[0.25, 1]]), strict=True)


def test_feature_extractor_takes_a_matrix_of_indices():
    rows = tensor("N", 5)
    picked = ml.array_feature_extractor(rows, const([[0, 1], [2, 3]]))
    assert shape_of(picked) == ("N", 4)
    assert evaluate(picked, rows=(rows, floats(3, 5))).shape == (3, 4)


def test_zip_map_has_a_type():
    rows = tensor("N", 2)
    maps = ml.zip_map(rows, classlabels_strings=["a", "b"])
    assert isinstance(maps.type, Sequence) and isinstance(maps.type.elem_type, Map)
    assert (maps.type.elem_type.key_dtype.kind, maps.type.elem_type.elem_type.dtype) == ("U", np.float32)
    assert evaluate(maps, rows=(rows, floats(1, 2))) == [{"a": 0, "b": 1}]
    with pytest.raises(TypeError, match="no tensor"):
        maps.unwrap_tensor()


def test_shape_is_followed():
    assert op.shape(tensor(2, 3)).value.tolist() == [2, 3]
    assert op.shape(z).value is None
    assert shape_of(op.reshape(z, op.shape(z))) == ("N", "M")


def test_concat_adds_sizes():
    assert shape_of(op.concat([x, x], axis=0)) == ("2*N",)


def test_impossible_reshape_raises():
    with pytest.raises(InferenceError, match=r"Reshape\(data: float32\[5\], shape: int64\[2\]\)"):
        op.reshape(tensor(5), ints(2, 3))


def test_random_operators_have_no_value():
    some = const(floats(2, 2) / 4)
    for var in (
        op.random_uniform(shape=[2], seed=1),
        op.random_normal(shape=[2]),
        op.random_normal_like(some),
        op.random_uniform_like(some),
        op.bernoulli(some),
        op.multinomial(some),
        op.dropout(some, op.const(0.5, np.float32), const(True))[0],
        op.if_(const(True), then_branch=lambda: op.random_normal_like(some), else_branch=lambda: some)[0],
    ):
        assert var.value is None and op.neg(var).value is None
    np.testing.assert_array_equal(op.dropout(some, None, const(False))[0].value, some.value)
