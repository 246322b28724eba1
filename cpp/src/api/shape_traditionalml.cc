#include "onnx_light/onnx_optim/shapes/shape_traditionalml.h"

#include "api/named_values.h"

namespace onnx_light::onnx_optim::shapes::traditionalml {
namespace {

void Compute(const char* op_type, ShapesContext& ctx, const NodeProto& node,
             const std::vector<std::string>& inputs) {
  core::NamedValues::Of(ctx).infer_ml(op_type, node.SerializeAsString(), inputs);
}

// No value goes by a null name.
std::string Name(const char* name) { return name ? name : ""; }

}  // namespace

void ComputeShapeArrayFeatureExtractor(ShapesContext& ctx, const NodeProto& node, const char* x,
                                       const char* y) {
  Compute("ArrayFeatureExtractor", ctx, node, {Name(x), Name(y)});
}

void ComputeShapeFeatureVectorizer(ShapesContext& ctx, const NodeProto& node,
                                   const std::vector<std::string>& inputs) {
  Compute("FeatureVectorizer", ctx, node, inputs);
}

void ComputeShapeBinarizer(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("Binarizer", ctx, node, {Name(x)});
}

void ComputeShapeCastMap(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("CastMap", ctx, node, {Name(x)});
}

void ComputeShapeCategoryMapper(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("CategoryMapper", ctx, node, {Name(x)});
}

void ComputeShapeDictVectorizer(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("DictVectorizer", ctx, node, {Name(x)});
}

void ComputeShapeImputer(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("Imputer", ctx, node, {Name(x)});
}

void ComputeShapeLabelEncoder(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("LabelEncoder", ctx, node, {Name(x)});
}

void ComputeShapeLinearClassifier(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("LinearClassifier", ctx, node, {Name(x)});
}

void ComputeShapeLinearRegressor(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("LinearRegressor", ctx, node, {Name(x)});
}

void ComputeShapeNormalizer(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("Normalizer", ctx, node, {Name(x)});
}

void ComputeShapeOneHotEncoder(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("OneHotEncoder", ctx, node, {Name(x)});
}

void ComputeShapeSVMClassifier(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("SVMClassifier", ctx, node, {Name(x)});
}

void ComputeShapeSVMRegressor(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("SVMRegressor", ctx, node, {Name(x)});
}

void ComputeShapeScaler(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("Scaler", ctx, node, {Name(x)});
}

void ComputeShapeTreeEnsemble(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("TreeEnsemble", ctx, node, {Name(x)});
}

void ComputeShapeTreeEnsembleClassifier(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("TreeEnsembleClassifier", ctx, node, {Name(x)});
}

void ComputeShapeTreeEnsembleRegressor(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("TreeEnsembleRegressor", ctx, node, {Name(x)});
}

void ComputeShapeZipMap(ShapesContext& ctx, const NodeProto& node, const char* x) {
  Compute("ZipMap", ctx, node, {Name(x)});
}

}  // namespace onnx_light::onnx_optim::shapes::traditionalml
