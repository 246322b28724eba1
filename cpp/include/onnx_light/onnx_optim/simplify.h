#pragma once

// Removing what a model provably does not need. In every run in which the original succeeds, the result
// gives the same outputs. The functions throw as those of shape_inference.h do.

#include <functional>

#include "onnx_light/onnx_optim/shape_inference.h"

namespace onnx_light::onnx_optim {

struct SimplifyOptions : InferenceOptions {
  /// Runs a serialized ModelProto that has no inputs, and returns a serialized TensorProto for each of its
  /// outputs, or none if it cannot. Without it, only the small constants that inference follows are folded.
  std::function<std::vector<std::string>(std::string_view model_bytes)> evaluate;
};

struct SimplifyReport {
  /// The nodes of all graphs and functions, by operator.
  std::map<std::string, int64_t, std::less<>> before;
  std::map<std::string, int64_t, std::less<>> after;
  /// Why the model was only annotated; empty if nothing stood in the way.
  std::string obstacle;
};

/// Returns the serialized result, which is annotated.
std::string Simplify(std::string_view model_bytes, const SimplifyOptions& options = {},
                     SimplifyReport* report = nullptr);

/// From file to file, under the rules of InferShapesPath.
SimplifyReport SimplifyPath(const std::filesystem::path& model_path, const std::filesystem::path& output_path,
                            const SimplifyOptions& options = {});

}  // namespace onnx_light::onnx_optim
