#pragma once

// Annotating a whole model. Every function throws InvalidModel for bytes that are no model, and
// InferenceError where the options ask for it. Any number of threads may call them at once.

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <variant>

#include "onnx_light/errors.h"
#include "onnx_light/onnx_optim/optim_tensor.h"
#include "onnx_light/onnx_optim/rules.h"
#include "onnx_light/onnx_pb.h"

namespace onnx_light::onnx_optim {

struct InferenceOptions {
  /// Throw on a broken type constraint.
  bool check_type = false;
  /// Throw on a bad node or a provably false annotation, instead of leaving outputs open.
  bool strict_mode = false;
  /// Whether the value of an initializer that is also an input is used. Unset, it is used only before
  /// IR 4, where callers cannot replace it.
  std::optional<bool> trust_defaults;
  /// Replace the shapes of inputs, by the input's name, and then fix or rename input dims, by the
  /// dim's name. A name that the model lacks throws std::invalid_argument.
  std::map<std::string, OptimShape> input_shapes;
  std::map<std::string, OptimDim> dims;
  /// Whether shapes that the model declares fill in what is not derived. Unset, only those do that
  /// nothing else can speak for, and none once an input's shape is replaced.
  std::optional<bool> trust_declared;
  /// Rules for this inference alone, besides those of RegisterRule.
  RuleRegistry rules;
  /// Conditions on the input dims, such as `height % 32 == 0`, and the elements of small inputs by the
  /// input's name. What rests on them is never written, so InferShapes refuses them. One that cannot be
  /// read, or that contradicts the model, throws std::invalid_argument.
  std::vector<std::string> assume;
  std::map<std::string, std::vector<std::variant<int64_t, double>>> values;
};

/// Returns the serialized model with its annotations. All its other bytes stay as they are.
std::string InferShapes(std::string_view model_bytes, const InferenceOptions& options = {});

/// Annotates in place.
void InferShapes(ModelProto& model, const InferenceOptions& options = {});

/// From file to file; in place without an `output_path`. Both are binary. External data is copied to
/// where the output can load it. A failure never damages a file.
/// Also throws std::filesystem::filesystem_error, as it does for an output that is a symbolic link, is
/// read-only, holds the model's external data or is named as a text format.
void InferShapesPath(const std::filesystem::path& model_path, const std::filesystem::path& output_path = {},
                     const InferenceOptions& options = {});

}  // namespace onnx_light::onnx_optim
