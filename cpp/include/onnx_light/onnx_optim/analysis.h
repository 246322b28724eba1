#pragma once

#include <memory>
#include <unordered_map>

#include "onnx_light/onnx_optim/shape_inference.h"

namespace onnx_light::onnx_optim {

/// Something that the input sizes must satisfy for the model to run.
struct Requirement {
  std::string text;  ///< such as `sequence_length <= 512`
  std::string node;  ///< the name of the node that demands it, or else of its first output
  std::string op_type;
};

/// Where something that is not known of a value arose.
struct Explanation {
  std::string cause;  ///< one word, such as `data` or `no_rule`
  std::string value;  ///< the value at which it arose
  std::string node;   ///< as in Requirement; empty for an input of the model
  std::string op_type;
  std::string text;  ///< all of this in a sentence
};

/// The values of a model's main graph, under everything that the model needs in order to run. So its
/// formulas can be shorter than those written by InferShapes, which stay true when a model is cut.
///
/// A name that the graph lacks throws std::out_of_range. One object serves one thread at a time.
class Analysis {
 public:
  /// These throw as InferShapes does.
  static Analysis FromBytes(std::string model_bytes, const InferenceOptions& options = {});
  /// Never reads the weights. The result does not depend on the file afterwards.
  static Analysis FromPath(const std::filesystem::path& model_path, const InferenceOptions& options = {});

  Analysis(Analysis&&) noexcept;
  Analysis& operator=(Analysis&&) noexcept;
  ~Analysis();

  /// The inputs, the initializers and the nodes' outputs, in that order.
  std::vector<std::string> Names() const;
  /// The names of the input dims, which are the keys of Sizes.
  std::vector<std::string> InputDims() const;
  TensorType Dtype(std::string_view name) const;
  /// Only tensors have a rank here.
  OptimShape Shape(std::string_view name) const;

  using Sizes = std::unordered_map<std::string, int64_t>;
  /// Every value's shape at these input sizes, without inferring again. A dim is a number or unknown.
  std::unordered_map<std::string, OptimShape> Evaluate(const Sizes& sizes) const;

  std::vector<Requirement> Requirements() const;
  /// The requirements that these sizes break.
  std::vector<Requirement> Violations(const Sizes& sizes) const;

  /// Why the type, the rank or dims of a value are open; empty if none is.
  std::vector<Explanation> Explain(std::string_view name) const;

 private:
  struct State;
  explicit Analysis(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace onnx_light::onnx_optim
