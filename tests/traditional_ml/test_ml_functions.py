"""The documented results and exceptions of the compute_shape_* functions, and their context."""

import copy
import re

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_light.onnx_optim import traditionalml
from onnx_light.onnx_optim.shape_inference import OptimTensor, ShapesContext, TensorType, analyze

T = TensorType
BATCH, SAMPLE = (T.kDouble, ["N", 3]), (T.kFloat, [3])
MAP = (T.kMapInt64Float, [])
FOUR = [0, 1, 2, 3]


def context_of(**values):
    ctx = ShapesContext()
    for name, value in values.items():
        ctx.set(name, OptimTensor(*value))
    return ctx


def compute(op_type, ctx, node):
    words = re.sub("(?<=.)(?=[A-Z][a-z])", "_", op_type).lower()
    names = {"ArrayFeatureExtractor": ["x", "indices"], "FeatureVectorizer": [["x", "x"]]}.get(op_type, ["x"])
    getattr(traditionalml, f"compute_shape_{words}")(ctx, node, *names)


RESULTS = [
    ("Binarizer", {}, BATCH, [BATCH]),
    ("Binarizer", {}, (T.kFloat, ["N + 1", None, "a b"]), [(T.kFloat, ["N + 1", None, "a b"])]),
    ("Imputer", {}, (T.kInt64, None), [(T.kInt64, None)]),
    ("Scaler", {}, BATCH, [(T.kFloat, ["N", 3])]),
    ("Normalizer", {}, BATCH, [(T.kFloat, ["N", 3])]),
    ("CategoryMapper", {}, (T.kString, ["N"]), [(T.kInt64, ["N"])]),
    ("CategoryMapper", {}, (T.kInt64, []), [(T.kString, [])]),
    ("LabelEncoder", {"values_strings": ["a"]}, SAMPLE, [(T.kString, [3])]),
    ("LabelEncoder", {"values_int64s": [1]}, SAMPLE, [(T.kInt64, [3])]),
    ("LabelEncoder", {"values_floats": [1.0]}, SAMPLE, [SAMPLE]),
    (
        "LabelEncoder",
        {"values_tensor": helper.make_tensor("", T.kInt16, [1], [1])},
        SAMPLE,
        [(T.kInt16, [3])],
    ),
    ("OneHotEncoder", {"cats_int64s": FOUR}, BATCH, [(T.kFloat, ["N", 3, 4])]),
    ("ArrayFeatureExtractor", {}, BATCH, [(T.kDouble, ["N", "2*K"])]),
    ("ArrayFeatureExtractor", {}, SAMPLE, [(T.kFloat, ["2*K"])]),
    ("FeatureVectorizer", {"inputdimensions": [1, 4]}, BATCH, [(T.kFloat, ["N", 5])]),
    ("FeatureVectorizer", {}, (T.kInt64, ["N", "C"]), [(T.kFloat, ["N", "2*C"])]),
    ("CastMap", {}, MAP, [(T.kFloat, ["unk__0"])]),
    ("CastMap", {"map_form": "SPARSE", "max_map": 6, "cast_to": "TO_STRING"}, MAP, [(T.kString, [6])]),
    ("DictVectorizer", {"string_vocabulary": ["a", "b"]}, (T.kMapStringDouble, []), [(T.kDouble, [2])]),
    ("ZipMap", {"classlabels_int64s": FOUR}, (T.kFloat, ["N", 4]), [(T.kSeqMapInt64Float, ["N"])]),
    ("ZipMap", {"classlabels_strings": list("abc")}, SAMPLE, [(T.kSeqMapStringFloat, [1])]),
    (
        "LinearClassifier",
        {"intercepts": [1.0], "classlabels_ints": [0, 1]},
        BATCH,
        [(T.kInt64, ["N"]), (T.kFloat, ["N", 2])],
    ),
    ("SVMClassifier", {"classlabels_strings": list("abcd")}, SAMPLE, [(T.kString, [1]), (T.kFloat, [1, 4])]),
    (
        "TreeEnsembleClassifier",
        {"classlabels_int64s": FOUR},
        BATCH,
        [(T.kInt64, ["N"]), (T.kFloat, ["N", 4])],
    ),
    ("LinearRegressor", {"targets": 2}, BATCH, [(T.kFloat, ["N", 2])]),
    ("SVMRegressor", {}, SAMPLE, [(T.kFloat, [1, 1])]),
    ("TreeEnsembleRegressor", {}, BATCH, [(T.kFloat, ["N", 1])]),
    ("TreeEnsemble", {"n_targets": 2}, BATCH, [(T.kDouble, ["N", 2])]),
]


@pytest.mark.parametrize(("op_type", "attributes", "x", "expected"), RESULTS)
def test_result_and_shared_exceptions(op_type, attributes, x, expected):
    ctx = context_of(x=x, indices=(T.kInt64, ["K", 2]))
    node = helper.make_node(op_type, [], ["y", "z"][: len(expected)], **attributes)
    compute(op_type, ctx, node)
    assert [ctx.get(name) for name in node.output] == [OptimTensor(*value) for value in expected]

    with pytest.raises(ValueError, match="Relu"):
        compute(op_type, ctx, helper.make_node("Relu", [], ["y"], **attributes))
    with pytest.raises(ValueError, match="no output"):
        compute(op_type, ctx, helper.make_node(op_type, [], [], **attributes))
    empty = ShapesContext()
    if op_type == "DictVectorizer":
        compute(op_type, empty, node)
        assert empty.get("y") == OptimTensor(T.kUndefined, [2])
    else:
        with pytest.raises(KeyError, match="'x'"):
            compute(op_type, empty, node)


@pytest.mark.parametrize(
    ("op_type", "attributes", "x", "message"),
    [
        ("CategoryMapper", {}, SAMPLE, "string or int64"),
        ("CastMap", {"cast_to": "TO_BOOL"}, MAP, "cast_to"),
        ("ArrayFeatureExtractor", {}, SAMPLE, "indices"),
        ("LabelEncoder", {}, SAMPLE, "exactly one"),
        ("LabelEncoder", {"values_int64s": [1], "values_floats": [1.0]}, SAMPLE, "exactly one"),
        ("OneHotEncoder", {}, SAMPLE, "exactly one"),
        ("OneHotEncoder", {"cats_int64s": [1], "cats_strings": ["a"]}, SAMPLE, "exactly one"),
        ("DictVectorizer", {}, MAP, "exactly one"),
        ("ZipMap", {}, SAMPLE, "exactly one"),
        ("ZipMap", {"classlabels_int64s": FOUR}, BATCH, "float"),
        ("LinearRegressor", {"targets": -1}, BATCH, "negative"),
        ("SVMRegressor", {}, (T.kFloat, []), "rank 1 or 2"),
    ],
)
def test_refusal_changes_nothing(op_type, attributes, x, message):
    ctx = context_of(x=x, indices=(T.kInt32, [2]))
    with pytest.raises(ValueError, match=message):
        compute(op_type, ctx, helper.make_node(op_type, [], ["y"], **attributes))
    assert not ctx.has("y")


def test_formulas_and_contents_go_from_node_to_node():
    ctx = context_of(x=(T.kFloat, ["2*N", 3]), flat=(T.kFloat, ["6*N"]))
    ctx.compute_shape_node(helper.make_node("Shape", ["x"], ["shape"]))
    ctx.compute_shape_node(helper.make_node("Reshape", ["flat", "shape"], ["y"]))
    ctx.compute_shape_node(helper.make_node("Concat", ["y", "x"], ["y"], axis=0))
    assert ctx.get("y").shape == ("4*N", 3)
    ctx.compute_shape_node(helper.make_node("SequenceConstruct", ["y", "y"], ["pair"]))
    assert ctx.get("pair") == OptimTensor(T.sequence_of(T.kFloat), [2], ["4*N", 3])
    with pytest.raises(KeyError):
        ctx.compute_shape_node(helper.make_node("Relu", ["missing"], ["z"]))


def test_opset_chooses_the_rule():
    ctx = context_of(x=(T.kString, ["N"]))
    node = helper.make_node("LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", classes_strings=["a"])
    with pytest.raises(ValueError, match="values_"):
        ctx.compute_shape_node(node)
    ctx.set_opset_version("ai.onnx.ml", 1)
    ctx.compute_shape_node(node)
    assert ctx.get("y") == OptimTensor(onnx.TensorProto.INT64, ["N"])


def test_a_models_label_stays_opaque_in_the_context_and_its_copy():
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[L] x) => (y) { y = Concat<axis=0>(x, x) }'
    )
    ctx = ShapesContext()
    ctx.compute_shape_model(model, dims={"L": "past + 1"})
    other = copy.copy(ctx)
    other.compute_shape_node(helper.make_node("Concat", ["x", "x", "x"], ["z"], axis=0))
    assert other.get("z").shape == ("3*(past + 1)",)
    assert list(ctx) == ["x", "y"]


def test_dims_are_integers_names_or_none():
    assert OptimTensor(1, [np.int64(3), "?", "N"]).shape == (3, None, "N")
    for shape in ("N", [1.5], [True]):
        with pytest.raises(TypeError):
            OptimTensor(T.kFloat, shape)


def test_a_context_takes_the_shapes_that_analyze_takes():
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[2,3] x) => (y) { y = Transpose(x) }'
    )
    shapes = {"x": (None, np.int64(5))}
    ctx = ShapesContext()
    ctx.compute_shape_model(model, input_shapes=shapes)
    assert ctx["y"].shape == analyze(model, input_shapes=shapes).shape("y") == (5, "unk__0")
    for wrong in ("ab", [1.5], [True]):
        with pytest.raises(TypeError):
            ctx.compute_shape_model(model, input_shapes={"x": wrong})
