#pragma once

// A model of the inference that onnx's checker and onnxruntime's loader run on a file. It is made of our
// own rules, given only what that inference sees, and of its quirks.

#include <unordered_map>

#include "writer/quirks.h"
#include "writer/sight.h"

namespace onnx_light::core {

// How much a loader works out, from the most to the least.
enum class Reach : uint8_t {
  kFusing,       // onnxruntime's optimizer, which also finds the constant entries of a Reshape's target
  kFolding,      // onnxruntime, which computes with shapes that are all numbers
  kPropagating,  // onnxruntime without its optimizer, which only moves the numbers of such shapes around
  kStored,       // only stored constants have contents
  kStandard,     // the checker, which knows little of other domains
};

using Indices = SmallVector<int32_t, 4>;

// One step of the loader's work, from the sights of some values to those of others. They go by their
// index in Loader::slots(), with -1 for none.
struct Transfer {
  const Scope* scope = nullptr;
  // Null where each result is its operand.
  const Step* step = nullptr;
  // Set if the results are the inputs of this subgraph.
  const Scope* entered = nullptr;
  // The step's own, then the outputs of its subgraphs.
  Indices operands = {};
  Indices results = {};
  Quirks quirks = {};
  // The model may never get to the node, which cannot run, or perhaps not with the inputs' defaults.
  bool is_dead = false;
  // Those of the operands that give the node its sizes.
  Indices sizes = {};
};

struct Derivation {
  SmallVector<Value, 1> results;
  bool is_refused = false;
  // For each quirk, whether it is reached.
  SmallVector<bool> reaches;
};

class Loader {
 public:
  Loader(const Scope& main, Workspace& workspace);

  const std::vector<const Slot*>& slots() const { return slots_; }
  // Producers come first.
  const std::vector<Transfer>& transfers() const { return transfers_; }
  Arena& arena() { return own_.arena(); }

  // What a true annotation shows of the value.
  const Value& annotated(int32_t index) const { return annotated_[static_cast<size_t>(index)]; }
  bool is_false_rank(int32_t index, const Value& sight) const {
    return index >= 0 && sight.has_rank() && annotated(index).has_rank() &&
           sight.rank() != annotated(index).rank();
  }
  // What any file of this model shows of each value.
  const std::vector<Value>& given() const { return given_; }
  // The same for the checker, which takes the defaults of inputs for constants. Empty if that changes
  // nothing.
  std::vector<Value> given_with_defaults();
  Derivation derive(const Transfer& transfer, const std::vector<Value>& sights, Reach reach);

 private:
  class Bodies;

  int32_t index_of(const Slot* slot);
  void add_instance(const Scope& scope, bool may_be_skipped);
  void add_step(const Scope& scope, const Step& step, bool may_be_skipped, bool is_dead);
  Value as_operand(int32_t index, const Value& sight, size_t& symbols_used);
  Value as_sight(const Value& result, bool keeps_contents, bool keeps_parts);
  void apply_rule(const Transfer& transfer, const std::vector<Value>& sights, Reach reach, Derivation& out);
  void merge_branches(const Transfer& transfer, const std::vector<Value>& sights, Derivation& out);
  void apply_quirks(const Transfer& transfer, const std::vector<Value>& sights, Reach reach, Derivation& out);

  const Scope& main_;
  const bool has_default_sizes_;
  Workspace& real_;
  QuirkFinder quirks_;
  Workspace own_;
  // They stand for kFalseSize, and for the operands' other dims, while a rule runs.
  Dim false_symbol_;
  std::vector<Dim> symbols_;
  std::vector<const Slot*> slots_;
  std::vector<bool> is_source_;
  std::vector<Value> annotated_;
  std::vector<Value> given_;
  std::unordered_map<const Slot*, int32_t> indices_;
  std::vector<Transfer> transfers_;
  // Room for the rule that is running.
  std::vector<Value> operands_;
  std::vector<Value> results_;
};

// Whether a loader can go wrong on this model at all.
bool MayMisleadLoader(const Scope& main, Workspace& workspace);

}  // namespace onnx_light::core
