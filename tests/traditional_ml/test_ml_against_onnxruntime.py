"""Each ai.onnx.ml rule, as whole-model inference applies it, beside a real run."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_light.onnx_optim.shape_inference import InferenceError, infer_shapes
from oracle import assert_exact

FLOAT, DOUBLE, INT64, STRING = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING
ONE_LEAF = {
    "nodes_modes": ["LEAF"],
    **{f"nodes_{name}": [0] for name in ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")},
    "nodes_values": [0.0],
}
CLASS_LEAF = {"class_treeids": [0], "class_nodeids": [0], "class_ids": [0], "class_weights": [1.0]}
TARGET_LEAF = {name.replace("class", "target"): value for name, value in CLASS_LEAF.items()}


def tensor(dtype, *values):
    return helper.make_tensor("", dtype, [len(values)], values)


def linear(rows, **labels):
    return {"coefficients": [0.5] * 3 * rows, "intercepts": [0.5] * rows, **labels}


def svm(classes, probabilities=False):
    pairs = classes * (classes - 1) // 2
    return {
        "classlabels_ints": list(range(classes)),
        "vectors_per_class": [1] * classes,
        "support_vectors": [0.5] * 3 * classes,
        "coefficients": [0.5] * classes * (classes - 1),
        "rho": [0.5] * pairs,
        "kernel_params": [1.0, 0.0, 3.0],
        **({"prob_a": [0.5] * pairs, "prob_b": [0.5] * pairs} if probabilities else {}),
    }


def model_of(op_type, inputs, attributes, opset=1):
    names = [f"x{i}" for i in range(len(inputs))]
    outputs = ["y", "z"] if op_type.endswith("Classifier") else ["y"]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, domain="ai.onnx.ml", **attributes)],
        "graph",
        list(map(helper.make_value_info, names, inputs)),
        list(map(helper.make_empty_tensor_value_info, outputs)),
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


CASES = [
    ("Binarizer", FLOAT, {}, 1),
    ("Imputer", INT64, {"imputed_value_int64s": [1]}, 1),
    ("Scaler", DOUBLE, {"offset": [1.0], "scale": [2.0]}, 1),
    ("Normalizer", INT64, {}, 1),
    ("CategoryMapper", STRING, {"cats_strings": ["1"], "cats_int64s": [1]}, 1),
    ("CategoryMapper", INT64, {"cats_strings": ["1"], "cats_int64s": [1]}, 1),
    ("LabelEncoder", STRING, {"classes_strings": ["1"]}, 1),
    ("LabelEncoder", INT64, {"classes_strings": ["1"]}, 1),
    ("LabelEncoder", INT64, {"keys_int64s": [1], "values_floats": [1.0]}, 2),
    ("LabelEncoder", FLOAT, {"keys_floats": [1.0], "values_strings": ["a"]}, 2),
    (
        "LabelEncoder",
        STRING,
        {"keys_strings": ["1"], "values_tensor": tensor(DOUBLE, 1), "default_tensor": tensor(DOUBLE, 0)},
        4,
    ),
    ("OneHotEncoder", INT64, {"cats_int64s": [0, 1]}, 1),
    ("OneHotEncoder", STRING, {"cats_strings": list("0123")}, 1),
    ("FeatureVectorizer", INT64, {"inputdimensions": [5]}, 1),
    ("LinearClassifier", FLOAT, linear(1, classlabels_ints=[0, 1]), 1),
    ("LinearClassifier", DOUBLE, linear(4, classlabels_strings=list("abcd")), 1),
    ("LinearClassifier", FLOAT, linear(2, classlabels_ints=[0, 1, 2, 3]), 1),
    ("LinearRegressor", FLOAT, linear(1), 1),
    ("LinearRegressor", FLOAT, linear(2, targets=2), 1),
    *[("SVMClassifier", FLOAT, svm(k, chances), 1) for k in (2, 3, 5) for chances in (False, True)],
    (
        "SVMClassifier",
        FLOAT,
        {
            "classlabels_strings": list("abcd"),
            "coefficients": [0.5] * 12,
            "rho": [0.5],
            "kernel_params": [1.0, 0.0, 3.0],
        },
        1,
    ),
    ("SVMRegressor", FLOAT, {"coefficients": [0.5] * 3, "rho": [0.5], "kernel_params": [1.0, 0.0, 3.0]}, 1),
    ("TreeEnsembleClassifier", FLOAT, {**ONE_LEAF, **CLASS_LEAF, "classlabels_int64s": [0, 1]}, 1),
    ("TreeEnsembleClassifier", DOUBLE, {**ONE_LEAF, **CLASS_LEAF, "classlabels_strings": list("abcd")}, 1),
    ("TreeEnsembleRegressor", DOUBLE, {**ONE_LEAF, **TARGET_LEAF, "n_targets": 2}, 1),
    ("ZipMap", FLOAT, {"classlabels_int64s": [0, 1, 2]}, 1),
    ("ZipMap", FLOAT, {"classlabels_strings": list("abc")}, 1),
]
both_ranks = pytest.mark.parametrize("shape", [[3], ["N", 3]], ids=["sample", "batch"])


@both_ranks
@pytest.mark.parametrize(("op_type", "dtype", "attributes", "opset"), CASES)
def test_one_input(op_type, dtype, attributes, opset, shape):
    assert_exact(model_of(op_type, [helper.make_tensor_type_proto(dtype, shape)], attributes, opset))


@both_ranks
@pytest.mark.parametrize("indices", [[], ["K"], ["K", 2]])
def test_array_feature_extractor(shape, indices):
    inputs = [helper.make_tensor_type_proto(DOUBLE, shape), helper.make_tensor_type_proto(INT64, indices)]
    assert_exact(model_of("ArrayFeatureExtractor", inputs, {}))


def test_feature_vectorizer_with_batches_of_two_names():
    inputs = [helper.make_tensor_type_proto(FLOAT, [rows, 3]) for rows in "NM"]
    # onnxruntime aborts the process on an empty batch here.
    sizes = [{"N": n, "M": m} for n in (1, 2, 5) for m in (1, 2, 5)]
    assert_exact(model_of("FeatureVectorizer", inputs, {"inputdimensions": [3, 2]}), sizes)


def scalers():
    for shape, offsets, scales in itertools.product([[3], [2, 3], [2, 3, 4]], range(1, 6), range(1, 6)):
        # Each runtime has its own axis of features, so the two lists cannot choose different ones.
        if len(shape) < 3 or offsets == scales:
            yield "Scaler", shape, {"offset": [0.5] * offsets, "scale": [0.5] * scales}


def regressors():
    for shape, targets, count, intercepts in itertools.product([[3], [2, 3]], (1, 2), range(1, 9), (1, 2)):
        lists = {"coefficients": [0.5] * count, "intercepts": [0.5] * intercepts}
        yield "LinearRegressor", shape, {**lists, "targets": targets}


@pytest.mark.parametrize("cases", [scalers, regressors])
def test_just_the_lengths_that_no_runtime_accepts_are_refused(cases):
    def works(function, model, *arguments, error=Exception):
        try:
            function(model, *arguments)
        except error:
            return False
        return True

    runtimes = (
        lambda model, feeds: onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds),
        lambda model, feeds: ReferenceEvaluator(model).run(None, feeds),
    )
    outcomes = set()
    for op_type, shape, attributes in cases():
        model = model_of(op_type, [helper.make_tensor_type_proto(FLOAT, shape)], attributes)
        runs = any(works(runtime, model, {"x0": np.ones(shape, np.float32)}) for runtime in runtimes)
        is_accepted = works(lambda model: infer_shapes(model, strict_mode=True), model, error=InferenceError)
        assert is_accepted == runs, (op_type, shape, attributes)
        outcomes.add(runs)
    assert outcomes == {False, True}


def test_tree_ensemble():
    attributes = {
        **{f"nodes_{name}": [0] for name in ("featureids", "truenodeids", "falsenodeids")},
        "nodes_trueleafs": [1],
        "nodes_falseleafs": [1],
        "nodes_modes": tensor(TensorProto.UINT8, 0),
        "nodes_splits": tensor(DOUBLE, 1),
        "leaf_targetids": [0],
        "leaf_weights": tensor(DOUBLE, 1),
        "tree_roots": [0],
        "n_targets": 2,
    }
    assert_exact(model_of("TreeEnsemble", [helper.make_tensor_type_proto(DOUBLE, ["N", 3])], attributes, 5))
    # onnxruntime refuses a vector too.
    with pytest.raises(InferenceError, match="rank 2"):
        vector = helper.make_tensor_type_proto(DOUBLE, [3])
        infer_shapes(model_of("TreeEnsemble", [vector], attributes, 5), strict_mode=True)


@pytest.mark.parametrize(
    ("op_type", "attributes", "open_values"),
    [
        ("DictVectorizer", {"int64_vocabulary": [1, 2, 3, 4]}, []),
        ("DictVectorizer", {"int64_vocabulary": [1, 2, 3], "string_vocabulary": ["a"]}, []),
        ("CastMap", {"map_form": "SPARSE", "max_map": 6, "cast_to": "TO_INT64"}, []),
        ("CastMap", {"max_map": 6, "cast_to": "TO_STRING"}, ["y"]),
    ],
)
def test_a_map_becomes_one_row(op_type, attributes, open_values):
    entries = helper.make_map_type_proto(INT64, helper.make_tensor_type_proto(FLOAT, []))
    model = model_of(op_type, [entries], attributes)
    shapes = assert_exact(model, feeds={"x0": {1: 1.0, 3: 2.0}}, but=open_values)
    assert len(shapes["y"]) == 2
