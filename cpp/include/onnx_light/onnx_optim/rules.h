#pragma once

// Shape rules for your own operators.

#include <functional>
#include <optional>
#include <string_view>

#include "onnx_light/errors.h"
#include "onnx_light/onnx_optim/optim_tensor.h"
#include "onnx_light/onnx_optim/symbolic_dim.h"
#include "onnx_light/onnx_pb.h"

namespace onnx_light::onnx_optim {

/// What is known of a tensor.
struct RuleTensor {
  TensorType dtype = TensorType::kUndefined;
  /// Nothing without a rank.
  std::optional<SymbolicShape> shape;
  /// The elements of a small tensor of integers or booleans, in row-major order, if they are followed.
  std::optional<std::vector<SymbolicDim>> contents;
  /// Those of a small floating-point tensor, if all are known numbers.
  std::optional<std::vector<double>> floats;
};

/// What a rule sees of its node. Outputs that it does not set stay open.
class RuleContext {
 public:
  /// The version at which the model imports the node's domain.
  virtual int64_t Opset() const = 0;
  virtual size_t InputCount() const = 0;
  virtual size_t OutputCount() const = 0;
  virtual bool HasInput(size_t index) const = 0;

  // Nothing is known of an omitted input.

  /// For a value that is no tensor, only its whole type.
  virtual RuleTensor Input(size_t index) const = 0;
  TensorType Dtype(size_t input) const { return Input(input).dtype; }
  std::optional<SymbolicShape> Shape(size_t input) const { return Input(input).shape; }
  std::optional<std::vector<SymbolicDim>> Contents(size_t input) const { return Input(input).contents; }
  /// Unknown without a rank or past it. A negative axis counts from the back.
  virtual SymbolicDim Dim(size_t input, int64_t axis) const = 0;
  /// What holds for every tensor inside a sequence, a map or an optional.
  virtual RuleTensor Item(size_t input) const = 0;
  /// The length of a sequence; 1 or 0 for whether an optional has a value.
  virtual SymbolicDim Length(size_t input) const = 0;

  // A missing list is empty. An attribute of another type throws InferenceError.

  virtual bool HasAttribute(std::string_view name) const = 0;
  virtual int64_t Int(std::string_view name, int64_t fallback) const = 0;
  virtual double Float(std::string_view name, double fallback) const = 0;
  virtual std::string String(std::string_view name, std::string_view fallback) const = 0;
  virtual std::vector<int64_t> Ints(std::string_view name) const = 0;
  virtual std::vector<double> Floats(std::string_view name) const = 0;
  virtual std::vector<std::string> Strings(std::string_view name) const = 0;
  /// These two throw InferenceError for a missing one. The second copies an attribute of any type.
  virtual RuleTensor Tensor(std::string_view name) const = 0;
  virtual AttributeProto Attribute(std::string_view name) const = 0;

  /// In a container, `shape` is that of every tensor inside it; a dim that may differ is Unknown().
  virtual void SetOutput(size_t index, TensorType dtype, const std::optional<SymbolicShape>& shape) = 0;
  void SetOutput(size_t index, TensorType dtype) { SetOutput(index, dtype, std::nullopt); }
  void SetOutput(size_t index, TensorType dtype, std::initializer_list<SymbolicDim> shape) {
    SetOutput(index, dtype, SymbolicShape(shape));
  }
  /// For an output that is already set: a small int32 or int64 tensor with that many elements.
  virtual void SetContents(size_t index, const std::vector<SymbolicDim>& contents) = 0;
  /// A sequence of `length` tensors.
  virtual void SetSequence(size_t index, TensorType item_dtype,
                           const std::optional<SymbolicShape>& item_shape, SymbolicDim length) = 0;

  // What the node needs in order to run. Each throws InferenceError if that is provably false, and
  // otherwise makes it a fact for all that follows from the node.

  /// Returns the more telling of two dims that must be equal.
  virtual SymbolicDim Unify(SymbolicDim a, SymbolicDim b) = 0;
  virtual void RequireAtMost(SymbolicDim a, SymbolicDim b) = 0;
  virtual SymbolicShape Broadcast(const SymbolicShape& a, const SymbolicShape& b) = 0;

  /// A new symbol for a size that depends on the data.
  virtual SymbolicDim NewCount(SymbolicDim at_most) = 0;
  SymbolicDim NewCount() { return NewCount(SymbolicDim::Unknown()); }
  /// States a bound that holds whenever the node has run, and asks nothing of its inputs.
  virtual void AssumeAtMost(SymbolicDim a, SymbolicDim b) = 0;

  /// Adds to the node's multiply-adds. Without a call, even for 0, a cost lists the node as uncounted.
  virtual void CountMacs(SymbolicDim count) = 0;

 protected:
  ~RuleContext() = default;
};

/// An InferenceError that a rule throws marks its node as bad; any other exception ends the inference
/// and reaches the caller. A rule is called from every thread that infers.
using ShapeRule = std::function<void(RuleContext&)>;

/// Rules to pass in InferenceOptions. A rule serves from the opset `since` up to the operator's next one,
/// in place of a built-in rule or a function of the model.
///
/// It may be filled in one shared library and used in another, if both were built with the same version
/// of onnx-light. A library must stay loaded while its rules exist.
class RuleRegistry {
 public:
  struct Entry {
    std::string domain;
    std::string op_type;
    ShapeRule rule;
    int64_t since;
  };

  /// Replaces a rule with the same domain, operator and `since`, even one from RegisterRule.
  void Add(std::string_view domain, std::string_view op_type, ShapeRule rule, int64_t since = 0) {
    entries_.push_back({std::string(domain), std::string(op_type), std::move(rule), since});
  }
  const std::vector<Entry>& Entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// The same for every later inference of the executable or the shared library that calls this. Each has a
/// copy of onnx-light of its own, so rules cross between them only in a RuleRegistry.
/// Returns the rule that it replaces, if any. A null rule removes the registration.
ShapeRule RegisterRule(std::string_view domain, std::string_view op_type, ShapeRule rule, int64_t since = 0);

}  // namespace onnx_light::onnx_optim
