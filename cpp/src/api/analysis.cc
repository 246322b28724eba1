#include "onnx_light/onnx_optim/analysis.h"

#include "api/conversions.h"
#include "inference/analysis.h"

namespace onnx_light::onnx_optim {
namespace {

OptimShape PublicShape(const core::Analysis::Dimensions& sizes) {
  if (!sizes) return OptimShape::UnknownRank();
  std::vector<OptimDim> dims(sizes->size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (const auto* number = std::get_if<int64_t>(&(*sizes)[axis])) dims[axis] = *number;
    if (const auto* formula = std::get_if<std::string>(&(*sizes)[axis])) dims[axis] = *formula;
  }
  return dims;
}

std::string NameOf(const core::proto::Node* node) {
  if (!node) return {};
  return std::string(node->name.empty() && !node->outputs.empty() ? node->outputs[0] : node->name);
}

std::string OperatorOf(const core::proto::Node* node) {
  return node ? std::string(node->op_type) : std::string();
}

Requirement PublicRequirement(const core::Analysis::Condition& condition) {
  return {condition.text, NameOf(condition.node), OperatorOf(condition.node)};
}

}  // namespace

struct Analysis::State {
  State(std::string model, core::Settings settings)
      : bytes(std::move(model)), analysis(std::string_view(bytes), std::move(settings)) {}
  State(const std::filesystem::path& path, core::Settings settings) : analysis(path, std::move(settings)) {}

  std::string bytes;
  core::Analysis analysis;
};

Analysis::Analysis(std::unique_ptr<State> state) : state_(std::move(state)) {}
Analysis::Analysis(Analysis&&) noexcept = default;
Analysis& Analysis::operator=(Analysis&&) noexcept = default;
Analysis::~Analysis() = default;

Analysis Analysis::FromBytes(std::string model_bytes, const InferenceOptions& options) {
  return Analysis(std::make_unique<State>(std::move(model_bytes), core::SettingsFor(options)));
}

Analysis Analysis::FromPath(const std::filesystem::path& model_path, const InferenceOptions& options) {
  return Analysis(std::make_unique<State>(model_path, core::SettingsFor(options)));
}

std::vector<std::string> Analysis::Names() const {
  std::vector<std::string> names;
  for (const core::Slot* value : state_->analysis.values()) names.emplace_back(value->name);
  return names;
}

std::vector<std::string> Analysis::InputDims() const { return state_->analysis.input_dims(); }

TensorType Analysis::Dtype(std::string_view name) const {
  return PublicType(state_->analysis.value(name).value);
}

OptimShape Analysis::Shape(std::string_view name) const {
  return PublicShape(state_->analysis.shape(state_->analysis.value(name)));
}

std::unordered_map<std::string, OptimShape> Analysis::Evaluate(const Sizes& sizes) const {
  const std::vector<core::Analysis::Dimensions> evaluated = state_->analysis.evaluate(sizes);
  std::unordered_map<std::string, OptimShape> shapes(evaluated.size());
  for (size_t i = 0; i < evaluated.size(); ++i) {
    shapes.emplace(state_->analysis.values()[i]->name, PublicShape(evaluated[i]));
  }
  return shapes;
}

std::vector<Requirement> Analysis::Requirements() const {
  std::vector<Requirement> all;
  for (const auto& condition : state_->analysis.requirements()) all.push_back(PublicRequirement(condition));
  return all;
}

std::vector<Requirement> Analysis::Violations(const Sizes& sizes) const {
  std::vector<Requirement> broken;
  for (const size_t index : state_->analysis.violations(sizes)) {
    broken.push_back(PublicRequirement(state_->analysis.requirements()[index]));
  }
  return broken;
}

std::vector<Explanation> Analysis::Explain(std::string_view name) const {
  std::vector<Explanation> explanations;
  for (const core::Origin& origin : state_->analysis.explain(state_->analysis.value(name))) {
    explanations.push_back({std::string(CauseName(origin.cause)), std::string(origin.value),
                            NameOf(origin.node), OperatorOf(origin.node), DescribeOrigin(origin)});
  }
  return explanations;
}

}  // namespace onnx_light::onnx_optim
