#pragma once

// The output types and shapes of the ai.onnx.ml operators, one node at a time.
//
// Each function reads the value named `x` from `ctx`, whatever the node calls its inputs, and stores the
// node's outputs there. All of them throw, and then leave `ctx` as it was:
//  - std::invalid_argument if the node is another operator, has no output, or breaks a rule given below;
//  - std::out_of_range if `ctx` lacks an input.
//
// The models take a batch [N,C] or one sample [C], for which N is 1, and refuse any other rank.

#include <string>
#include <vector>

#include "onnx_light/onnx_optim/shapes/shapes_context.h"

namespace onnx_light::onnx_optim::shapes::traditionalml {

constexpr const char* kOnnxMlDomain = "ai.onnx.ml";

// Preprocessing

/// The type and shape of `x`.
ONNX_API void ComputeShapeBinarizer(ShapesContext& ctx, const NodeProto& node, const char* x);

/// The type and shape of `x`.
ONNX_API void ComputeShapeImputer(ShapesContext& ctx, const NodeProto& node, const char* x);

/// Float, with the shape of `x`.
ONNX_API void ComputeShapeScaler(ShapesContext& ctx, const NodeProto& node, const char* x);

/// Float, with the shape of `x`.
ONNX_API void ComputeShapeNormalizer(ShapesContext& ctx, const NodeProto& node, const char* x);

/// The shape of `x`. Strings become int64 and int64 becomes strings; any other type is refused.
ONNX_API void ComputeShapeCategoryMapper(ShapesContext& ctx, const NodeProto& node, const char* x);

/// The shape of `x`, in the type of `values_tensor`, `values_strings`, `values_int64s` or
/// `values_floats`, of which the node must have exactly one.
ONNX_API void ComputeShapeLabelEncoder(ShapesContext& ctx, const NodeProto& node, const char* x);

/// Float, with the shape of `x` and then one more axis: the length of `cats_int64s` or `cats_strings`,
/// of which the node must have exactly one.
ONNX_API void ComputeShapeOneHotEncoder(ShapesContext& ctx, const NodeProto& node, const char* x);

/// The type and shape of `x`, but its last dim is the number of elements of `y`, which must be int64.
ONNX_API void ComputeShapeArrayFeatureExtractor(ShapesContext& ctx, const NodeProto& node, const char* x,
                                                const char* y);

/// Float [N, sum of `inputdimensions`]; without that attribute the inputs' last dims are added up.
/// The inputs must agree on N.
ONNX_API void ComputeShapeFeatureVectorizer(ShapesContext& ctx, const NodeProto& node,
                                            const std::vector<std::string>& inputs);

// Maps

/// A vector of `max_map` elements if `map_form` is SPARSE, and otherwise of a new symbol's worth.
/// `cast_to` gives the type, and must be TO_FLOAT (the default), TO_INT64 or TO_STRING.
ONNX_API void ComputeShapeCastMap(ShapesContext& ctx, const NodeProto& node, const char* x);

/// A vector as long as `string_vocabulary` or `int64_vocabulary`, of which the node must have exactly
/// one. Its type is that of the map's values, or else the one that `ctx` already has for the output, or
/// else undefined. `ctx` need not have `x`.
ONNX_API void ComputeShapeDictVectorizer(ShapesContext& ctx, const NodeProto& node, const char* x);

/// A sequence of N maps: kSeqMapStringFloat with `classlabels_strings`, kSeqMapInt64Float with
/// `classlabels_int64s`. The node must have exactly one of them, and `x` must be float.
ONNX_API void ComputeShapeZipMap(ShapesContext& ctx, const NodeProto& node, const char* x);

// Classifiers give labels [N], which are strings with `classlabels_strings` and otherwise int64, and
// float scores [N,E].

/// E is the number of `intercepts`; it is that of the labels if there is none, or one for two labels.
ONNX_API void ComputeShapeLinearClassifier(ShapesContext& ctx, const NodeProto& node, const char* x);

/// For k labels E is k, or k(k-1)/2 if k > 2 and the node has support vectors but no `prob_a`.
ONNX_API void ComputeShapeSVMClassifier(ShapesContext& ctx, const NodeProto& node, const char* x);

/// E is the number of labels.
ONNX_API void ComputeShapeTreeEnsembleClassifier(ShapesContext& ctx, const NodeProto& node, const char* x);

// Regressors

/// Float [N, `targets`], where `targets` is 1 by default.
ONNX_API void ComputeShapeLinearRegressor(ShapesContext& ctx, const NodeProto& node, const char* x);

/// Float [N,1].
ONNX_API void ComputeShapeSVMRegressor(ShapesContext& ctx, const NodeProto& node, const char* x);

/// Float [N, `n_targets`], where `n_targets` is 1 by default.
ONNX_API void ComputeShapeTreeEnsembleRegressor(ShapesContext& ctx, const NodeProto& node, const char* x);

/// [N, `n_targets`] in the type of `x`, where `n_targets` is 1 by default.
ONNX_API void ComputeShapeTreeEnsemble(ShapesContext& ctx, const NodeProto& node, const char* x);

}  // namespace onnx_light::onnx_optim::shapes::traditionalml
