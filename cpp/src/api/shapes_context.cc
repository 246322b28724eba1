#include "onnx_light/onnx_optim/shapes/shapes_context.h"

#include "api/named_values.h"

namespace onnx_light::onnx_optim::shapes {

using core::NamedValues;

ShapesContext::ShapesContext() : values_(std::make_unique<NamedValues>()) {}
ShapesContext::ShapesContext(const ShapesContext& other)
    : values_(std::make_unique<NamedValues>(*other.values_)) {}
ShapesContext::~ShapesContext() = default;

ShapesContext& ShapesContext::operator=(const ShapesContext& other) {
  values_->require_idle();
  if (this != &other) values_ = std::make_unique<NamedValues>(*other.values_);
  return *this;
}

void ShapesContext::Set(const std::string& name, OptimTensor tensor) {
  values_->set(name, std::move(tensor));
}
bool ShapesContext::Has(const std::string& name) const { return values_->has(name); }
const OptimTensor& ShapesContext::Get(const std::string& name) const { return values_->get(name); }
std::vector<std::string> ShapesContext::Names() const { return values_->names(); }
void ShapesContext::SetOpsetVersion(const std::string& domain, int64_t version) {
  values_->set_opset(domain, version);
}

void ShapesContext::ComputeShapeNode(const NodeProto& node, const RuleRegistry& rules) {
  core::Settings settings;
  settings.registry = core::RegistryWith(rules);
  values_->infer(node.SerializeAsString(), std::move(settings));
}

void ShapesContext::ComputeShapeModel(const ModelProto& model, const InferenceOptions& options) {
  ComputeShapeModel(model.SerializeAsString(), options);
}

void ShapesContext::ComputeShapeModel(std::string_view model_bytes, const InferenceOptions& options) {
  values_->require_idle();
  values_ = std::make_unique<NamedValues>(model_bytes, core::SettingsFor(options));
}

}  // namespace onnx_light::onnx_optim::shapes
