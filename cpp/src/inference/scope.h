#pragma once

#include <string>
#include <vector>

#include "inference/operators.h"

namespace onnx_light::core {

// A named value of a graph.
struct Slot {
  enum State : uint8_t { kPending, kReady, kOmitted };

  std::string_view name;
  Value value;
  // What the file says of it: the graph output if it is one, or else its value_info entry.
  const proto::ValueInfo* declared = nullptr;
  int32_t producer = -1;  // the index of its node
  State state = kReady;
  bool is_output = false;
  bool has_value_info = false;
  bool is_defined_twice = false;
};

// What the nodes of a function's body see of its call, or the same for the model's own nodes.
struct Frame {
  OperatorTable* operators = nullptr;
  const proto::Function* function = nullptr;
  Span<proto::Attribute> arguments;
};

// The values of one graph, inside those of the graphs around it.
class Scope {
 public:
  Scope(const Frame& frame, Scope* parent, const Facts* facts) : frame(frame), parent(parent), facts(facts) {}

  // The next `count` slots are contiguous.
  void reserve(int64_t count) {
    chunks_.emplace_back().reserve(static_cast<size_t>(count));
    by_name_.reserve(size_ + static_cast<size_t>(count));
    is_large_ |= count > 16384;
  }

  // If the name is taken, lookups keep finding the earlier slot, and both are marked.
  Slot& add(std::string_view name) {
    if (chunks_.empty() || chunks_.back().size() == chunks_.back().capacity()) {
      reserve(static_cast<int64_t>(size_) + 8);
    }
    Slot& slot = chunks_.back().emplace_back();
    slot.name = name;
    ++size_;
    if (name.empty()) return slot;
    Slot* first = by_name_.find_or_add(HashText(name), Named{name}, [&] { return &slot; });
    if (first != &slot) first->is_defined_twice = slot.is_defined_twice = true;
    return slot;
  }

  // Call this some names ahead of adding or finding `name`.
  void expect(std::string_view name) const {
    if (is_large_) by_name_.prefetch(HashText(name));
  }
  static constexpr int64_t kLookAhead = 8;

  Slot* find_here(std::string_view name) const { return by_name_.find(HashText(name), Named{name}); }
  Slot* find(std::string_view name) const {
    const uint64_t hash = HashText(name);
    for (const Scope* scope = this; scope; scope = scope->parent) {
      if (Slot* slot = scope->by_name_.find(hash, Named{name})) return slot;
    }
    return nullptr;
  }

  // Whether it is a subgraph or a function's body, which may be visited many times.
  bool is_inner() const { return parent || frame.function; }

  // In the order in which they were added.
  template <class Use>
  void for_each(Use use) const {
    for (const LargeVector<Slot>& chunk : chunks_) std::for_each(chunk.begin(), chunk.end(), use);
  }

  const Frame frame;
  Scope* const parent;
  // What holds whenever this graph runs.
  const Facts* const facts;
  // How often it runs in one run of its node.
  Dim runs = Dim::Unknown();
  std::vector<std::string> errors;
  // Those of the graph's nodes, in the order of the file.
  Span<Slot> node_outputs;

 private:
  struct Named {
    std::string_view name;
    bool operator()(const Slot& slot) const { return slot.name == name; }
  };

  std::vector<LargeVector<Slot>> chunks_;
  HashTable<Slot> by_name_;
  size_t size_ = 0;
  bool is_large_ = false;
};

}  // namespace onnx_light::core
