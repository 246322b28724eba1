#pragma once

#include <memory>
#include <unordered_map>
#include <variant>

#include "onnx_light/onnx_optim/cost.h"
#include "onnx_light/onnx_optim/shape_inference.h"
#include "onnx_light/onnx_optim/symbolic_dim.h"

namespace onnx_light::core {
class Analysis;
class Scope;
class Solver;
struct LegalSizes;
}  // namespace onnx_light::core

namespace onnx_light::onnx_optim {

/// Something that the input sizes must satisfy for the model to run.
struct Requirement {
  std::string text;  ///< such as `sequence_length <= 512`; it holds in every run that succeeds
  std::string node;  ///< the name of the node that demands it, or else of its first output
  std::string op_type;
  /// `equal`, `at_most`, `broadcast`, `broadcast_to`, or `limit` for a size past which formulas may not hold.
  std::string kind = {};
  SymbolicDim left = {};
  SymbolicDim right = {};
  std::string when = {};   ///< the condition under which its branch or body runs; empty if it always does
  std::string graph = {};  ///< the Path of that branch or body
};

/// Where something that is not known of a value arose.
struct Explanation {
  std::string cause;  ///< one word, such as `data` or `no_rule`
  std::string value;  ///< the value at which it arose
  std::string node;   ///< as in Requirement; empty for an input of the model
  std::string op_type;
  std::string text;                        ///< all of this in a sentence
  std::vector<std::string> affected = {};  ///< filled by Analysis::Causes
};

/// The sizes that one input dim can have.
class LegalSizes {
 public:
  /// Nothing if there is none.
  std::optional<int64_t> Min() const;
  std::optional<int64_t> Max() const;
  bool Contains(int64_t size) const;
  /// Such as `1 to 512` or `multiples of 16, from 16`.
  std::string Text() const;

 private:
  friend class Analysis;
  LegalSizes() = default;

  std::shared_ptr<core::Analysis> analysis_;
  std::shared_ptr<core::Solver> solver_;
  std::shared_ptr<const core::LegalSizes> legal_;
};

/// A dim that is declared dynamic, though the export froze it.
struct BakedSize {
  std::string dim;
  std::string node;  ///< as in Requirement
  std::string op_type;
  int64_t size;
  std::string effect;  ///< on other sizes: `refuses`, `truncates` or `regroups`
  std::string text;
};

/// The values of the main graph, a branch, a body or one call of a function, under everything that the
/// model needs in order to run. So its formulas can be shorter than those written by InferShapes, which
/// stay true when a model is cut.
///
/// A name that the graph lacks throws std::out_of_range, and a dim that the model lacks
/// std::invalid_argument. The graphs and dims of one analysis serve one thread at a time.
class GraphAnalysis {
 public:
  /// Such as `/Loop3.body/If0.then_branch`, with each node's operator and index. Empty for the main graph.
  std::string Path() const;
  /// How often it runs in one run of its node: 0 or 1 for a branch.
  SymbolicDim Runs() const;

  /// The inputs, the initializers and the nodes' outputs, in that order.
  std::vector<std::string> Names() const;
  /// Those that its caller gives: the inputs without a default.
  std::vector<std::string> Inputs() const;
  std::vector<std::string> Outputs() const;
  /// The operator that computes the value; empty for an input or an initializer.
  std::string Producer(std::string_view name) const;
  TensorType Dtype(std::string_view name) const;
  /// As in ONNX's text syntax, such as `seq(float[N,3])`.
  std::string TypeText(std::string_view name) const;
  /// Only tensors have a rank here.
  OptimShape Shape(std::string_view name) const;
  /// The same to compute with; nothing without a rank.
  std::optional<SymbolicShape> Dims(std::string_view name) const;
  /// The elements of a small tensor, in row-major order, if any is known. Only a number that is not whole
  /// is a double.
  std::optional<std::vector<std::variant<SymbolicDim, double>>> Contents(std::string_view name) const;

  using Sizes = std::unordered_map<std::string, int64_t>;
  /// Every value's shape at these input sizes, without inferring again. A dim is a number or unknown.
  std::unordered_map<std::string, OptimShape> Evaluate(const Sizes& sizes) const;

  /// Why the type, the rank or dims of a value are open; empty if none is.
  std::vector<Explanation> Explain(std::string_view name) const;

 private:
  friend class Analysis;
  GraphAnalysis(std::shared_ptr<core::Analysis> analysis, const core::Scope& graph);

  std::shared_ptr<core::Analysis> analysis_;
  const core::Scope* graph_;
};

/// A whole model. As a graph it is the main one, and also finds an inner value whose name is unique.
class Analysis : public GraphAnalysis {
 public:
  /// These throw as InferShapes does.
  static Analysis FromBytes(std::string model_bytes, const InferenceOptions& options = {});
  /// Never reads the weights, and does not depend on the file afterwards.
  static Analysis FromPath(const std::filesystem::path& model_path, const InferenceOptions& options = {});

  /// Each branch, body and call of a function, before those inside it.
  std::vector<GraphAnalysis> Graphs() const;
  /// The names of the inputs' dims, which are the keys of Sizes.
  std::vector<std::string> InputDims() const;

  std::vector<Requirement> Requirements() const;
  /// The requirements that these sizes break, and the limits that they are past.
  std::vector<Requirement> Violations(const Sizes& sizes) const;

  /// With the other dims fixed by `sizes`, or free.
  LegalSizes Legal(std::string_view dim, const Sizes& sizes = {}) const;
  /// Legal sizes for the same dims with the least sum of differences, if there are any.
  std::optional<Sizes> Nearest(const Sizes& sizes) const;
  /// The requirements on several dims that say more than each dim's legal sizes do.
  std::vector<Requirement> Ties() const;
  /// The smallest legal sizes, usual ones and the largest; empty if none is legal.
  std::vector<Sizes> Profile() const;
  std::vector<BakedSize> BakedSizes() const;

  /// Numbers where `sizes` settle them, and otherwise formulas. With `reuse`, views and elementwise operators
  /// share their input's memory. Sizes at which the model cannot run throw std::invalid_argument.
  ModelCost Cost(const Sizes& sizes = {}, bool reuse = true) const;
  /// The largest legal size at which the weights and the peak fit in `memory` bytes, if there is one. Throws
  /// std::invalid_argument if `sizes` do not settle the peak, or if every size fits.
  std::optional<int64_t> Largest(std::string_view dim, int64_t memory, const Sizes& sizes = {},
                                 bool reuse = true) const;

  /// The root causes of all open dims, those that affect the most values first.
  std::vector<Explanation> Causes() const;

 private:
  explicit Analysis(const std::shared_ptr<core::Analysis>& analysis);
  core::Solver& solver() const;

  mutable std::shared_ptr<core::Solver> solver_;
};

}  // namespace onnx_light::onnx_optim
