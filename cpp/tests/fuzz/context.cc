// Sequences of calls on a ShapesContext, with the nodes of a model. Whatever a call was given is
// destroyed after it, so the sanitizers see any view that the context keeps.

#include <memory>

#include "fuzz.h"
#include "onnx_light/onnx_optim/shapes/shape_traditionalml.h"

namespace {

using namespace onnx_light::onnx_optim;
using shapes::ShapesContext;

constexpr int kMostCalls = 120;

using MlFunction = void (*)(ShapesContext&, const onnx::NodeProto&, const char*);
constexpr std::pair<std::string_view, MlFunction> kMlFunctions[] = {
#define ML_FUNCTION(name) {#name, shapes::traditionalml::ComputeShape##name}
    ML_FUNCTION(Binarizer),
    ML_FUNCTION(CastMap),
    ML_FUNCTION(CategoryMapper),
    ML_FUNCTION(DictVectorizer),
    ML_FUNCTION(Imputer),
    ML_FUNCTION(LabelEncoder),
    ML_FUNCTION(LinearClassifier),
    ML_FUNCTION(LinearRegressor),
    ML_FUNCTION(Normalizer),
    ML_FUNCTION(OneHotEncoder),
    ML_FUNCTION(Scaler),
    ML_FUNCTION(SVMClassifier),
    ML_FUNCTION(SVMRegressor),
    ML_FUNCTION(TreeEnsemble),
    ML_FUNCTION(TreeEnsembleClassifier),
    ML_FUNCTION(TreeEnsembleRegressor),
    ML_FUNCTION(ZipMap),
#undef ML_FUNCTION
};

void SetAtRandom(ShapesContext& ctx, const std::string& name, fuzz::Random& random) {
  static constexpr const char* kNames[] = {"N",   "M",        "?",           "unk__0", "unk__7",
                                           "2*N", "past + 1", "max(N,M)//2", "("};
  static constexpr TensorType kTypes[] = {TensorType::kFloat,
                                          TensorType::kFloat,
                                          TensorType::kInt64,
                                          TensorType::kBool,
                                          TensorType::kUndefined,
                                          TensorType::kMapInt64Float,
                                          SequenceOf(TensorType::kFloat)};
  if (random.one_in(4)) {
    std::vector<int64_t> elements(1 + random.below(4));
    for (int64_t& element : elements) element = random.number();
    return ctx.Set(name, {elements.data(), TensorType::kInt64, {elements.size()}});
  }
  std::vector<OptimDim> dims(random.below(5));
  for (OptimDim& dim : dims)
    dim = random.one_in(2) ? OptimDim(random.number()) : OptimDim(random.pick(kNames));
  ctx.Set(name,
          {nullptr, random.pick(kTypes), random.one_in(8) ? OptimShape::UnknownRank() : OptimShape(dims)});
}

std::string Describe(const ShapesContext& ctx) {
  std::string text;
  for (const std::string& name : ctx.Names()) {
    const OptimTensor& value = ctx.Get(name);
    text += name + ToString(value.Dtype()) + ToString(value.Shape()) + ToString(value.ItemShape());
  }
  return text;
}

// Returns whether the work was done, and not refused with one of the documented errors.
template <class Work>
bool Succeeds(Work work) {
  try {
    work();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  } catch (const std::out_of_range&) {
    return false;
  } catch (const onnx_light::InferenceError&) {
    return false;
  }
}

void Compute(ShapesContext& ctx, const onnx::NodeProto& original, fuzz::Random& random) {
  const auto node = std::make_unique<onnx::NodeProto>(original);
  for (const std::string& input : node->input()) {
    if (random.one_in(ctx.Has(input) ? 16 : 1)) Succeeds([&] { SetAtRandom(ctx, input, random); });
  }
  const std::string before = Describe(ctx);
  const bool succeeds = Succeeds([&] {
    for (const auto& [op_type, function] : kMlFunctions) {
      if (op_type == node->op_type() && node->input_size() > 0 && random.one_in(2))
        return function(ctx, *node, node->input(0).c_str());
    }
    ctx.ComputeShapeNode(*node);
  });
  fuzz::Require(succeeds || Describe(ctx) == before, "a node that is refused changes nothing");
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  onnx::ModelProto model;
  if (!model.ParseFromString(fuzz::View(data, size)) || model.graph().node_size() == 0) return 0;
  // The size picks the calls, so that an input is a plain model.
  fuzz::Random random(size);
  auto ctx = std::make_unique<ShapesContext>();
  const auto compute_model = [&] {
    const std::vector<uint8_t> copy(data, data + size);
    Succeeds([&] { ctx->ComputeShapeModel(fuzz::View(copy.data(), size)); });
  };
  if (!random.one_in(4)) compute_model();
  const int nodes = model.graph().node_size();
  for (int call = 0; call < std::min(3 * nodes + 2, kMostCalls); ++call) {
    const int index =
        random.one_in(4) ? static_cast<int>(random.below(static_cast<size_t>(nodes))) : call % nodes;
    Compute(*ctx, model.graph().node(index), random);
    if (random.one_in(16)) ctx = std::make_unique<ShapesContext>(*ctx);
    if (random.one_in(32)) *ctx = ShapesContext(*ctx);
    if (random.one_in(32)) ctx->SetOpsetVersion(model.graph().node(index).domain(), random.number());
    if (random.one_in(64)) compute_model();
  }
  return 0;
}
