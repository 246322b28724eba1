// The results and exceptions that shape_traditionalml.h documents.

#include "check.h"
#include "onnx_light/onnx_optim/shapes/shape_traditionalml.h"

namespace {

using namespace onnx_light::onnx_optim;
using namespace shapes::traditionalml;
using onnx::AttributeProto;
using shapes::ShapesContext;
using T = TensorType;
using Compute = void (*)(ShapesContext&, const onnx::NodeProto&, const char*);

struct Node : onnx::NodeProto {
  explicit Node(const char* op_type) {
    set_op_type(op_type);
    set_domain(kOnnxMlDomain);
    add_output("y");
    add_output("z");
  }
  AttributeProto& add(const char* name) {
    AttributeProto* attribute = add_attribute();
    attribute->set_name(name);
    return *attribute;
  }
  Node& integer(const char* name, int64_t value) {
    add(name).set_i(value);
    return *this;
  }
  Node& text(const char* name, const char* value) {
    add(name).set_s(value);
    return *this;
  }
  Node& ints(const char* name, size_t count) {
    add(name).mutable_ints()->assign(count, 2);
    return *this;
  }
  Node& floats(const char* name, size_t count) {
    add(name).mutable_floats()->assign(count, 0.5F);
    return *this;
  }
  Node& strings(const char* name, size_t count) {
    *add(name).mutable_strings() = std::vector<std::string>(count, "a");
    return *this;
  }
};

OptimTensor Of(TensorType dtype, const OptimShape& shape) { return {nullptr, dtype, shape}; }
const OptimTensor kBatch = Of(T::kDouble, {"N", 3});
const OptimTensor kSample = Of(T::kFloat, {3});
const OptimTensor kMap = Of(T::kMapInt64Float, {});

OptimTensor Run(Compute compute, const onnx::NodeProto& node, const OptimTensor& x,
                const char* output = "y") {
  ShapesContext ctx;
  ctx.Set("x", x);
  ctx.Set("indices", Of(T::kInt64, {"K", 2}));
  compute(ctx, node, "x");
  return ctx.Get(output);
}

void Extract(ShapesContext& ctx, const onnx::NodeProto& node, const char* x) {
  ComputeShapeArrayFeatureExtractor(ctx, node, x, "indices");
}
void ExtractByItself(ShapesContext& ctx, const onnx::NodeProto& node, const char* x) {
  ComputeShapeArrayFeatureExtractor(ctx, node, x, x);
}
void VectorizeTwice(ShapesContext& ctx, const onnx::NodeProto& node, const char* x) {
  ComputeShapeFeatureVectorizer(ctx, node, {x, x});
}

// Checks the result, and the three refusals that all the functions share.
void Expect(Compute compute, const onnx::NodeProto& node, const OptimTensor& x, const OptimTensor& y) {
  const int failures = check::failures;
  CHECK(Run(compute, node, x) == y);
  onnx::NodeProto other = node;
  other.set_op_type("Relu");
  CHECK_THROWS(std::invalid_argument, Run(compute, other, x));
  other = node;
  other.clear_output();
  CHECK_THROWS(std::invalid_argument, Run(compute, other, x));
  ShapesContext empty;
  if (node.op_type() != "DictVectorizer") CHECK_THROWS(std::out_of_range, compute(empty, node, "x"));
  if (check::failures != failures) std::fprintf(stderr, "  for %s\n", node.op_type().c_str());
}

void Preprocessing() {
  Expect(ComputeShapeBinarizer, Node("Binarizer"), kBatch, kBatch);
  Expect(ComputeShapeImputer, Node("Imputer"), kBatch, kBatch);
  Expect(ComputeShapeScaler, Node("Scaler"), kBatch, Of(T::kFloat, {"N", 3}));
  Expect(ComputeShapeNormalizer, Node("Normalizer"), kBatch, Of(T::kFloat, {"N", 3}));
  Expect(ComputeShapeCategoryMapper, Node("CategoryMapper"), Of(T::kString, {"N"}), Of(T::kInt64, {"N"}));
  Expect(ComputeShapeCategoryMapper, Node("CategoryMapper"), Of(T::kInt64, {}), Of(T::kString, {}));
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeCategoryMapper, Node("CategoryMapper"), kBatch));

  Node encoder("LabelEncoder");
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeLabelEncoder, encoder, kSample));
  Expect(ComputeShapeLabelEncoder, Node(encoder).strings("values_strings", 2), kSample, Of(T::kString, {3}));
  Expect(ComputeShapeLabelEncoder, Node(encoder).ints("values_int64s", 2), kSample, Of(T::kInt64, {3}));
  Expect(ComputeShapeLabelEncoder, Node(encoder).floats("values_floats", 2), kSample, kSample);
  encoder.add("values_tensor").mutable_t()->set_data_type(onnx::TensorProto::INT16);
  Expect(ComputeShapeLabelEncoder, encoder, kSample, Of(T::kInt16, {3}));
  CHECK_THROWS(std::invalid_argument,
               Run(ComputeShapeLabelEncoder, encoder.ints("values_int64s", 1), kSample));

  Node one_hot("OneHotEncoder");
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeOneHotEncoder, one_hot, kBatch));
  Expect(ComputeShapeOneHotEncoder, one_hot.ints("cats_int64s", 4), kBatch, Of(T::kFloat, {"N", 3, 4}));
  CHECK_THROWS(std::invalid_argument,
               Run(ComputeShapeOneHotEncoder, one_hot.strings("cats_strings", 1), kBatch));

  Expect(Extract, Node("ArrayFeatureExtractor"), kBatch, Of(T::kDouble, {"N", "2*K"}));
  Expect(Extract, Node("ArrayFeatureExtractor"), kSample, Of(T::kFloat, {"2*K"}));
  CHECK_THROWS(std::invalid_argument, Run(ExtractByItself, Node("ArrayFeatureExtractor"), kSample));

  Expect(VectorizeTwice, Node("FeatureVectorizer"), kBatch, Of(T::kFloat, {"N", 6}));
  Expect(VectorizeTwice, Node("FeatureVectorizer").ints("inputdimensions", 2), kBatch,
         Of(T::kFloat, {"N", 4}));
}

void Maps() {
  const Node sparse = Node("CastMap").text("map_form", "SPARSE").integer("max_map", 6);
  Expect(ComputeShapeCastMap, sparse, kMap, Of(T::kFloat, {6}));
  Expect(ComputeShapeCastMap, Node(sparse).text("cast_to", "TO_INT64"), kMap, Of(T::kInt64, {6}));
  Expect(ComputeShapeCastMap, Node("CastMap").text("cast_to", "TO_STRING"), kMap, Of(T::kString, {"unk__0"}));
  CHECK_THROWS(std::invalid_argument,
               Run(ComputeShapeCastMap, Node("CastMap").text("cast_to", "TO_BOOL"), kMap));

  Node vectorizer = Node("DictVectorizer").ints("int64_vocabulary", 4);
  Expect(ComputeShapeDictVectorizer, vectorizer, kMap, Of(T::kFloat, {4}));
  ShapesContext ctx;
  ComputeShapeDictVectorizer(ctx, vectorizer, "x");
  CHECK(ctx.Get("y") == Of(T::kUndefined, {4}));
  ctx.Set("y", Of(T::kDouble, OptimShape::UnknownRank()));
  ComputeShapeDictVectorizer(ctx, vectorizer, "x");
  CHECK(ctx.Get("y") == Of(T::kDouble, {4}));
  vectorizer.strings("string_vocabulary", 1);
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeDictVectorizer, vectorizer, kMap));

  Node zip = Node("ZipMap").ints("classlabels_int64s", 3);
  Expect(ComputeShapeZipMap, zip, Of(T::kFloat, {"N", 3}), Of(T::kSeqMapInt64Float, {"N"}));
  Expect(ComputeShapeZipMap, Node("ZipMap").strings("classlabels_strings", 3), kSample,
         Of(T::kSeqMapStringFloat, {1}));
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeZipMap, zip, kBatch));
  CHECK_THROWS(std::invalid_argument, Run(ComputeShapeZipMap, Node("ZipMap"), kSample));
  CHECK_THROWS(std::invalid_argument,
               Run(ComputeShapeZipMap, zip.strings("classlabels_strings", 3), kSample));
}

void ExpectClassifier(Compute compute, const Node& node, TensorType label, int64_t scores) {
  Expect(compute, node, kBatch, Of(label, {"N"}));
  Expect(compute, node, kSample, Of(label, {1}));
  CHECK(Run(compute, node, kBatch, "z") == Of(T::kFloat, {"N", scores}));
  CHECK(Run(compute, node, kSample, "z") == Of(T::kFloat, {1, scores}));
}

void Models() {
  ExpectClassifier(ComputeShapeLinearClassifier,
                   Node("LinearClassifier").ints("classlabels_ints", 2).floats("intercepts", 1), T::kInt64,
                   2);
  ExpectClassifier(ComputeShapeLinearClassifier, Node("LinearClassifier").strings("classlabels_strings", 3),
                   T::kString, 3);
  Node svm = Node("SVMClassifier").ints("classlabels_ints", 4);
  ExpectClassifier(ComputeShapeSVMClassifier, svm, T::kInt64, 4);
  ExpectClassifier(ComputeShapeSVMClassifier, svm.ints("vectors_per_class", 4), T::kInt64, 6);
  ExpectClassifier(ComputeShapeSVMClassifier, svm.floats("prob_a", 6), T::kInt64, 4);
  ExpectClassifier(ComputeShapeTreeEnsembleClassifier,
                   Node("TreeEnsembleClassifier").ints("classlabels_int64s", 5), T::kInt64, 5);

  Expect(ComputeShapeLinearRegressor, Node("LinearRegressor"), kSample, Of(T::kFloat, {1, 1}));
  Expect(ComputeShapeLinearRegressor, Node("LinearRegressor").integer("targets", 2), kBatch,
         Of(T::kFloat, {"N", 2}));
  Expect(ComputeShapeSVMRegressor, Node("SVMRegressor"), kBatch, Of(T::kFloat, {"N", 1}));
  Expect(ComputeShapeTreeEnsembleRegressor, Node("TreeEnsembleRegressor"), kSample, Of(T::kFloat, {1, 1}));
  Expect(ComputeShapeTreeEnsembleRegressor, Node("TreeEnsembleRegressor").integer("n_targets", 2), kBatch,
         Of(T::kFloat, {"N", 2}));
  Expect(ComputeShapeTreeEnsemble, Node("TreeEnsemble"), kBatch, Of(T::kDouble, {"N", 1}));
  Expect(ComputeShapeTreeEnsemble, Node("TreeEnsemble").integer("n_targets", 3), kBatch, kBatch);
  CHECK_THROWS(std::invalid_argument,
               Run(ComputeShapeSVMRegressor, Node("SVMRegressor"), Of(T::kFloat, {1, 2, 3})));
}

}  // namespace

int main() {
  Preprocessing();
  Maps();
  Models();
  return check::ExitCode();
}
