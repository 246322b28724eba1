#pragma once

// Shape rules for your own operators.

#include <functional>
#include <optional>
#include <string_view>

#include "onnx_light/errors.h"
#include "onnx_light/onnx_optim/optim_tensor.h"
#include "onnx_light/onnx_optim/symbolic_dim.h"

namespace onnx_light::core {
class OpContext;
}

namespace onnx_light::onnx_optim {

/// What a rule sees of its node. Outputs that it does not set stay open.
class RuleContext {
 public:
  explicit RuleContext(core::OpContext& op) : op_(op) {}

  /// The version at which the model imports the node's domain.
  int64_t Opset() const;
  size_t InputCount() const;
  size_t OutputCount() const;
  bool HasInput(size_t index) const;

  // Nothing is known of an omitted input.
  TensorType Dtype(size_t input) const;
  /// Nothing without a rank.
  std::optional<SymbolicShape> Shape(size_t input) const;
  /// Unknown without a rank or past it. A negative axis counts from the back.
  SymbolicDim Dim(size_t input, int64_t axis) const;
  /// The elements of a small int32 or int64 tensor, such as the output of Shape, if they are followed.
  std::optional<std::vector<SymbolicDim>> Contents(size_t input) const;

  // A missing list is empty. An attribute of another type throws InferenceError.
  bool HasAttribute(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback) const;
  double Float(std::string_view name, double fallback) const;
  std::string String(std::string_view name, std::string_view fallback) const;
  std::vector<int64_t> Ints(std::string_view name) const;
  std::vector<double> Floats(std::string_view name) const;
  std::vector<std::string> Strings(std::string_view name) const;

  void SetOutput(size_t index, TensorType dtype, const std::optional<SymbolicShape>& shape = std::nullopt);
  void SetOutput(size_t index, TensorType dtype, std::initializer_list<SymbolicDim> shape) {
    SetOutput(index, dtype, SymbolicShape(shape));
  }

  // What the node needs in order to run. Each throws InferenceError if that is provably false, and
  // otherwise makes it a fact for all that follows from the node.

  /// Returns the more telling of two dims that must be equal.
  SymbolicDim Unify(SymbolicDim a, SymbolicDim b);
  void RequireAtMost(SymbolicDim a, SymbolicDim b);
  SymbolicShape Broadcast(const SymbolicShape& a, const SymbolicShape& b);

  /// A new symbol for a size that depends on the data.
  SymbolicDim NewCount(SymbolicDim at_most = SymbolicDim::Unknown());

 private:
  core::OpContext& op_;
};

/// An InferenceError that a rule throws marks its node as bad; any other exception ends the inference
/// and reaches the caller. A rule is called from every thread that infers.
using ShapeRule = std::function<void(RuleContext&)>;

/// From now on every inference of this process that starts from C++ uses `rule` for the operator, in
/// place of a built-in rule or a function of the model. Returns the rule that it replaces, if any.
/// A null rule removes the registration.
ShapeRule RegisterRule(std::string_view domain, std::string_view op_type, ShapeRule rule);

}  // namespace onnx_light::onnx_optim
