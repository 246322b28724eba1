"""The output types and shapes of the ai.onnx.ml operators, one node at a time.

Each function reads the value named `x` from `ctx` and stores the node's outputs there. It raises
ValueError if the node is another operator, has no output or cannot run, and KeyError for a name that
`ctx` lacks. Models take a batch [N, C] or one sample [C], for which N is 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._context import ShapesContext, compute_ml_node

if TYPE_CHECKING:
    from onnx import NodeProto

ONNX_ML_DOMAIN = kOnnxMlDomain = "ai.onnx.ml"


def compute_shape_array_feature_extractor(ctx: ShapesContext, node: NodeProto, x: str, y: str) -> None:
    """The type and shape of `x`, but its last dim is the number of elements of the int64 tensor `y`."""
    compute_ml_node("ArrayFeatureExtractor", ctx, node, [x, y])


def compute_shape_feature_vectorizer(ctx: ShapesContext, node: NodeProto, inputs: Sequence[str]) -> None:
    """Float [N, sum of `inputdimensions`]; without that attribute the inputs' last dims are added up."""
    compute_ml_node("FeatureVectorizer", ctx, node, inputs)


def compute_shape_binarizer(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """The type and shape of `x`."""
    compute_ml_node("Binarizer", ctx, node, [x])


def compute_shape_cast_map(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """A vector of the type `cast_to`, as long as `max_map` if `map_form` is SPARSE."""
    compute_ml_node("CastMap", ctx, node, [x])


def compute_shape_category_mapper(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """The shape of `x`; strings become int64, and int64 becomes strings."""
    compute_ml_node("CategoryMapper", ctx, node, [x])


def compute_shape_dict_vectorizer(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """A vector as long as the vocabulary, in the type of the map's values; `ctx` need not have `x`."""
    compute_ml_node("DictVectorizer", ctx, node, [x])


def compute_shape_imputer(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """The type and shape of `x`."""
    compute_ml_node("Imputer", ctx, node, [x])


def compute_shape_label_encoder(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """The shape of `x`, in the type of the node's one `values_*` attribute."""
    compute_ml_node("LabelEncoder", ctx, node, [x])


def compute_shape_linear_classifier(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Labels [N], and scores [N, intercepts]; one intercept for two labels gives two scores."""
    compute_ml_node("LinearClassifier", ctx, node, [x])


def compute_shape_linear_regressor(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float [N, targets]."""
    compute_ml_node("LinearRegressor", ctx, node, [x])


def compute_shape_normalizer(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float, with the shape of `x`."""
    compute_ml_node("Normalizer", ctx, node, [x])


def compute_shape_one_hot_encoder(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float, with the shape of `x` and then the length of the node's one `cats_*` attribute."""
    compute_ml_node("OneHotEncoder", ctx, node, [x])


def compute_shape_scaler(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float, with the shape of `x`."""
    compute_ml_node("Scaler", ctx, node, [x])


def compute_shape_svm_classifier(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Labels [N], and a score for each label, or for each pair with support vectors but no `prob_a`."""
    compute_ml_node("SVMClassifier", ctx, node, [x])


def compute_shape_svm_regressor(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float [N, 1]."""
    compute_ml_node("SVMRegressor", ctx, node, [x])


def compute_shape_tree_ensemble(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """[N, n_targets] in the type of `x`."""
    compute_ml_node("TreeEnsemble", ctx, node, [x])


def compute_shape_tree_ensemble_classifier(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Labels [N], and scores [N, labels]."""
    compute_ml_node("TreeEnsembleClassifier", ctx, node, [x])


def compute_shape_tree_ensemble_regressor(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """Float [N, n_targets]."""
    compute_ml_node("TreeEnsembleRegressor", ctx, node, [x])


def compute_shape_zip_map(ctx: ShapesContext, node: NodeProto, x: str) -> None:
    """A sequence of N maps from the class labels to floats."""
    compute_ml_node("ZipMap", ctx, node, [x])
