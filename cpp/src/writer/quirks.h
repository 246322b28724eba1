#pragma once

// The nodes that run, and that onnx's own inference gets wrong or refuses once it sees enough of their
// operands. Its checker and onnxruntime's loader both use that inference. The same for onnxruntime's
// optimizer.

#include <unordered_map>

#include "writer/inlining.h"

namespace onnx_light::core {

struct Quirk {
  static constexpr int64_t kRank = -1;
  static constexpr int64_t kContents = -2;
  static constexpr int64_t kRefusal = -1;

  // What onnx must see: this dim of this operand as a number, or the operand's rank or contents. The outputs
  // of a node's subgraphs count as operands, after its own.
  int64_t operand;
  int64_t axis;
  // The axis of the outputs for which it then derives a false number.
  int64_t false_axis;
  // If not negative, this output instead gets what onnx sees of the operand, true or not.
  int64_t adopter = -1;
  // Whether the outputs' shapes instead end after `false_axis`.
  bool ends_shape = false;
  // Whether it takes effect though the node's sizes and other operands are not seen.
  bool ignores_sizes = false;
  // Whether it takes effect only once constants are folded.
  bool needs_folding = false;
  // Whether onnx takes the node with a false rank, for which only some later node may be refused.
  bool is_deferred = false;
  // Whether onnxruntime surely refuses it too, so that no file that loads shows it.
  bool is_fatal = false;
};

using Quirks = std::vector<Quirk>;

class QuirkFinder {
 public:
  explicit QuirkFinder(Workspace& workspace);

  // Whether the operator has any, which is quick to tell.
  bool suspects(const Operator& op) const { return finder_of(op) != nullptr; }
  Quirks find(const Scope& scope, const Step& step);

  struct Subject;
  using Find = void (*)(Subject&);

 private:
  Find finder_of(const Operator& op) const {
    return op.schema ? finders_[op.schema - first_schema_] : nullptr;
  }

  bool is_inlining_hazard(const Scope& scope, const Step& step);

  Workspace& workspace_;
  std::unordered_map<const Scope*, std::unordered_set<const Step*>> inlining_hazards_;
  // One for each schema.
  const Find* finders_;
  const Schema* first_schema_;
};

}  // namespace onnx_light::core
