#pragma once

#include <memory>

#include "onnx_light/onnx_optim/shape_inference.h"

namespace onnx_light::core {
class NamedValues;
}

namespace onnx_light::onnx_optim::shapes {

/// Values by name, inferred one node at a time or for a whole model.
///
/// A dim whose text reads as arithmetic is a formula, and any other text is a name; "?", "" and
/// negative numbers are unknown. What is known of the elements of small tensors goes from node to node.
/// A copy knows all that its original does, and shares nothing with it.
class ShapesContext {
 public:
  ShapesContext();
  ShapesContext(const ShapesContext& other);
  ShapesContext& operator=(const ShapesContext& other);
  ~ShapesContext();

  /// Adds or replaces a value. The data of a small int32, int64 or float tensor is read here.
  void Set(const std::string& name, OptimTensor tensor);
  bool Has(const std::string& name) const;
  /// Throws std::out_of_range. The reference lasts until ComputeShapeModel, or an assignment to this.
  const OptimTensor& Get(const std::string& name) const;
  /// In alphabetical order.
  std::vector<std::string> Names() const;

  /// A domain without a version has its newest.
  void SetOpsetVersion(const std::string& domain, int64_t version);

  /// Sets the outputs of any node, as whole-model inference would. Nothing is known of those of an
  /// operator without a rule. Throws std::out_of_range for a missing input and std::invalid_argument
  /// for a node that cannot run, and then changes nothing.
  void ComputeShapeNode(const NodeProto& node, const RuleRegistry& rules = {});

  /// Replaces the values and the opset versions with those of the model's main graph. Later nodes may
  /// call the model's functions. Throws as InferShapes does.
  void ComputeShapeModel(const ModelProto& model, const InferenceOptions& options = {});
  void ComputeShapeModel(std::string_view model_bytes, const InferenceOptions& options = {});

 private:
  friend core::NamedValues;

  std::unique_ptr<core::NamedValues> values_;
};

}  // namespace onnx_light::onnx_optim::shapes
