"""The generated functions: names, signatures, attributes, outputs and errors."""

import inspect
import warnings

import numpy as np
import onnx
import pytest
from eager_support import evaluate, floats, ml, op, run, shape_of, tensor
from onnx_light.onnx_optim.eager import (
    InferenceError,
    Optional,
    Sequence,
    Tensor,
    argument,
    build,
    opset,
    override,
)


@pytest.mark.parametrize("domain", ["", "ai.onnx.ml", "ai.onnx.preview.training"])
def test_every_version_of_every_operator_has_a_function(domain):
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain != domain or schema.deprecated:
            continue
        operators = opset(schema.since_version, domain)
        function = getattr(operators, schema.name.lower())
        assert getattr(operators, function.__name__) is function
        parameters = {name.rstrip("_") for name in inspect.signature(function).parameters}
        assert parameters - {"outputs_count"} == {formal.name for formal in schema.inputs} | set(
            schema.attributes
        )
        assert f"@{schema.since_version}::{schema.name}" in function.__doc__


def test_names():
    names = set(dir(op))
    assert {
        "add",
        "matmul",
        "if_",
        "and_",
        "reduce_l2",
        "gather_nd",
        "lstm",
        "top_k",
        "isnan",
        "const",
    } <= names
    assert not {"gelu", "upsample"} & names
    assert all(hasattr(op, name) for name in names)
    assert op.mat_mul is op.matmul and ml.svmclassifier is ml.svm_classifier and opset(17, "") is op
    with pytest.raises(AttributeError, match="no operator 'gelu'"):
        op.gelu(tensor(1))
    with pytest.raises(AttributeError, match="deprecated"):
        op.upsample(tensor(1))
    for arguments in ((0,), (1000,), (1, "nowhere")):
        with pytest.raises(ValueError):
            opset(*arguments)


def test_signature_and_help():
    parameters = inspect.signature(op.gemm).parameters
    assert list(parameters) == ["A", "B", "C", "alpha", "beta", "transA", "transB"]
    assert (parameters["C"].default, parameters["alpha"].default) == (None, 1.0)
    assert parameters["alpha"].kind == inspect.Parameter.KEYWORD_ONLY
    assert "Whether A should be transposed" in op.gemm.__doc__


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: op.add(x, 1), "B must be a Var"),
        (lambda x: op.add(None, x), "A must be a Var"),
        (lambda x: op.concat([x, None], axis=0), r"inputs\[1\] must be a Var"),
        (lambda x: op.concat([x]), "axis"),
        (lambda x: op.concat([x], axis=None), "'axis' is required"),
        (lambda x: op.concat([x], axis=0.0), "'axis' is invalid"),
        (lambda x: op.concat([x], axis=2**70), "'axis' is invalid"),
        (lambda x: op.concat([x], axis="int64"), "'axis' is invalid"),
        (lambda x: op.cast(x, to="nothing"), "'to' is invalid"),
        (lambda x: op.transpose(x, perm=[0.0]), "'perm' is invalid"),
        (lambda x: op.leaky_relu(x, alpha="1"), "'alpha' is invalid"),
        (lambda x: op.constant(value_strings="ab"), "'value_strings' is invalid"),
        (lambda x: op.relu(x, alpha=1), "alpha"),
        (lambda x: op.split(x), "outputs_count"),
        (lambda x: op.if_(x, then_branch=1, else_branch=2), "callable"),
        (lambda x: argument(float), "expected a Tensor"),
        (lambda x: Tensor(float, "N"), "tuple of dims"),
        (lambda x: Tensor("datetime64[s]"), "no element type"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(TypeError, match=message):
        call(tensor(4))


@pytest.mark.parametrize(
    "call, message",
    [
        (
            lambda: op.matmul(tensor("N", 3), tensor(4, 2)),
            r"MatMul\(A: float32\[N\]\[3\], B: float32\[4\]\[2\]\)",
        ),
        (lambda: op.sqrt(tensor(2, dtype=int)), "unsupported type int64"),
        (lambda: op.concat([], axis=0), "at least one input"),
        (lambda: op.constant(), "no attribute"),
        (lambda: op.max_pool(tensor(1, 1, 4), kernel_shape=[2], outputs_count=3), "3 outputs"),
    ],
)
def test_inference_errors(call, message):
    with pytest.raises(InferenceError, match=message):
        call()


def test_an_unknown_rank_warns_only_where_it_arises():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert op.relu(argument(Tensor(np.float32))).type == Tensor(np.float32)


def test_equal_names_are_equal_sizes_and_unnamed_dims_are_not():
    assert shape_of(op.concat([tensor("N"), tensor("N")], axis=0)) == ("2*N",)
    assert shape_of(op.concat([tensor(None), tensor(None)], axis=0)) == (None,)
    x, y = tensor(None), tensor(None)
    assert op.equal(op.shape(x), op.shape(op.relu(x))).value.tolist() == [True]
    assert op.equal(op.shape(x), op.shape(y)).value is None
    assert shape_of(op.non_zero(tensor("N", 2))) == (2, None)


def test_optional_inputs():
    x = tensor("N")
    clipped = op.clip(x, max=op.const(2, np.float32))
    assert evaluate(clipped, x=(x, floats(4))).tolist() == [0, 1, 2, 2]


def test_attributes_keep_the_sign_of_zero():
    signs = [np.signbit(op.constant(value_float=zero).value) for zero in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]


def test_split_counts_its_outputs():
    x = tensor("N", 6)
    assert list(map(shape_of, op.split(x, op.const([1, 5]), axis=1))) == [("N", 1), ("N", 5)]
    assert list(map(shape_of, op.split(x, axis=1, outputs_count=3))) == [("N", 2)] * 3
    assert list(map(shape_of, opset(18).split(x, axis=1, num_outputs=1))) == [("N", 6)]
    assert list(map(shape_of, opset(11).split(x, axis=1, split=[4, 2]))) == [("N", 4), ("N", 2)]


def test_unused_optional_outputs_are_left_out():
    x = tensor("N", 4)
    normal, _, inverse = op.layer_normalization(x, op.const(floats(4)))
    for output, written in ((normal, [True]), (inverse, [True, False, True])):
        model = build({"x": x}, {"y": output})
        assert list(map(bool, model.graph.node[-1].output)) == written
        assert run(model, x=floats(3, 4))[0].shape == (3, shape_of(output)[1])


def test_batch_normalization_has_the_outputs_of_its_mode():
    x, stats = tensor("N", 2), [op.const(floats(2) + 1)] * 4
    trained, *running = op.batch_normalization(x, *stats, training_mode=1)
    assert list(map(shape_of, running)) == [(2,), (2,)]
    for output in (trained, op.batch_normalization(x, *stats)):
        assert evaluate(output, x=(x, floats(3, 2))).shape == (3, 2)


def test_sequences_and_optionals():
    element = Tensor(np.float32, ["N", 2])
    assert op.sequence_at(argument(Sequence(element)), op.const(0)).type == element
    assert op.optional(type=element).type == Optional(element)
    assert op.optional_get_element(argument(Optional(element))).type == element
    nested = argument(Optional(Sequence(element)))
    assert nested.unwrap_optional().elem_type.unwrap_sequence().elem_type.unwrap_tensor() == element
    assert op.optional_get_element(nested).unwrap_sequence() == Sequence(element)
    for unwrap in nested.unwrap_sequence, tensor(1).unwrap_optional:
        with pytest.raises(TypeError, match="is no"):
            unwrap()


def test_an_element_type_may_be_a_string():
    x = tensor(2)
    for name, dtype in ("int32", np.int32), ("str", str), ("bool", bool):
        assert op.cast(x, to=name).type == Tensor(name, [2]) == Tensor(dtype, [2])
    assert (
        evaluate(op.cast(x, to="uint8"), x=(x, floats(2))).dtype
        == op.const(1, "uint8").value.dtype
        == "uint8"
    )


def test_override():
    x, target = tensor("N", "M"), tensor(None, dtype=int)
    flat = op.reshape(x, op.const([-1]))
    with override(op.reshape, types=lambda data, shape, allowzero: Tensor(np.float32, (1, *shape_of(data)))):
        row = op.reshape(flat, target)
    assert shape_of(op.concat([row, op.unsqueeze(flat, op.const([0]))], axis=1)) == (1, "2*M*N")
    assert evaluate(row, x=(x, floats(2, 3)), target=(target, np.array([1, 6]))).shape == (1, 6)

    with override(op.add, values=lambda a, b: a - b):
        assert op.add(op.const(5), op.const(2)).value == 3
    assert op.add(op.const(5), op.const(2)).value == 7
    with override(op.neg, values=lambda a: [1, 2]), pytest.raises(ValueError, match="do not fit"):
        op.neg(op.const(1))
