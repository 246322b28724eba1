#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inference/operators.h"

namespace onnx_light::core {

// A named value of a graph.
struct Slot {
  enum State : uint8_t { kPending, kReady, kOmitted };
  enum Source : uint8_t {
    kComputed,  // by a node, or handed to a subgraph or a function
    kStored,
    kFed,        // an input of the model
    kDefaulted,  // the same, with an initializer that callers may replace
  };

  explicit Slot(std::string_view name = {}) : name(name) {}

  std::string_view name;
  Value value;
  // What the file says of it: the graph output if it is one, or else its value_info entry.
  const proto::ValueInfo* declared = nullptr;
  int32_t producer = -1;  // the index of its node
  State state = kReady;
  Source source = kComputed;
  bool is_output = false;
  bool has_value_info = false;
  bool is_defined_twice = false;
  // Some of its shape is known only from `declared`.
  bool is_believed = false;
};

// A node of a graph, as it was inferred.
struct Step {
  Step(const proto::Node& node, Slot* first_output) : node(&node), first_output(first_output) {}

  const proto::Node* node;  // inside a function, with the attributes of this call
  const Operator* op = nullptr;
  Slot* first_output;  // null if there is none
  // Null for an input that is omitted or not defined.
  const Slot* const* first_operand = nullptr;
  const Tally* tallies = nullptr;
  // Its place in Scope::inner.
  int32_t first_inner = 0;
  int16_t inner_count = 0;
  bool is_bad = false;

  Span<Slot> outputs() const { return {first_output, node->outputs.size()}; }
  const Slot* operand(int64_t index) const {
    return index < node->inputs.size() ? first_operand[index] : nullptr;
  }
};

// What a step needs in order to run.
struct Need {
  Requirement requirement;
  int32_t step;
};

// What the nodes of a function's body see of its call, or the same for the model's own nodes.
struct Frame {
  OperatorTable* operators = nullptr;
  const proto::Function* function = nullptr;
  Span<proto::Attribute> arguments;
};

// An instance of a graph: the main one, a branch, a body, or one call of a function. With the instances
// inside it, it is the result of an inference. A body's values are as they are in every trip.
class Scope {
 public:
  Scope(const Frame& frame, Scope* parent, const Facts* facts) : frame(frame), parent(parent), facts(facts) {}

  // Makes room for all the slots that will be added.
  void reserve(int64_t count) {
    slots_ = NewBlock(static_cast<size_t>(count) * sizeof(Slot));
    capacity_ = count;
    by_name_.reserve(static_cast<size_t>(count));
  }

  // If the name is taken, lookups keep finding the earlier slot, and both are marked.
  [[gnu::always_inline]] Slot& add(std::string_view name) { return add(name, HashText(name)); }
  [[gnu::always_inline]] Slot& add(std::string_view name, uint64_t hash) {
    assert(size_ < capacity_);
    Slot& slot = *new (first_slot() + size_++) Slot(name);
    if (name.empty()) return slot;
    Slot* first = by_name_.find_or_add(hash, Named{name}, [&] { return &slot; });
    if (first != &slot) has_duplicates_ = first->is_defined_twice = slot.is_defined_twice = true;
    return slot;
  }

  Slot* next_slot() { return first_slot() + size_; }

  // In a large scope, call `expect` some names ahead of adding or finding `name`.
  bool is_large() const { return capacity_ > 16384; }
  void expect(std::string_view name) const { by_name_.prefetch(HashText(name)); }
  static constexpr int64_t kLookAhead = 8;

  Slot* find_here(std::string_view name) const { return find_here(name, HashText(name)); }
  Slot* find_here(std::string_view name, uint64_t hash) const { return by_name_.find(hash, Named{name}); }
  [[gnu::always_inline]] Slot* find(std::string_view name) const {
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
    for (const Slot& slot : Span<Slot>(first_slot(), size_)) use(slot);
  }

  bool has_duplicates() const { return has_duplicates_; }

  const Step* producer(const Slot& slot) const {
    return slot.producer < 0 ? nullptr : &steps[static_cast<size_t>(slot.producer)];
  }
  Span<std::unique_ptr<Scope>> inner_of(const Step& step) const {
    return {inner.data() + step.first_inner, step.inner_count};
  }
  // The step that runs this instance; null for the main graph.
  const Step* call() const { return caller ? &caller->steps[static_cast<size_t>(caller_step)] : nullptr; }
  bool may_run() const { return runs != 0 && (!caller || caller->may_run()); }
  // The attribute of that step that holds this graph; empty for a function's body.
  std::string_view attribute() const {
    for (const proto::Attribute& given :
         parent&& caller ? call()->node->attributes : Span<proto::Attribute>()) {
      if (given.graph == graph) return given.name;
    }
    return {};
  }
  // Calls `use` with this instance and all inside it, outer ones first.
  template <class Use>
  void for_each_instance(const Use& use) const {
    use(*this);
    for (const std::unique_ptr<Scope>& scope : inner) scope->for_each_instance(use);
  }

  const Frame frame;
  // The graph whose names this one sees. A function's body has none.
  Scope* const parent;
  // What holds whenever this graph runs.
  const Facts* facts;
  const proto::Graph* graph = nullptr;
  const Scope* caller = nullptr;
  int32_t caller_step = -1;
  // How often it runs in one run of its step: 0 or 1 for a branch.
  Dim runs = Dim::Unknown();

  // One for each node, in the order of the file.
  LargeVector<Step> steps;
  // Their indices, with producers first.
  std::vector<int32_t> order;
  // The outputs of all steps.
  Span<Slot> node_outputs;
  std::vector<std::unique_ptr<Scope>> inner;
  // Only if the settings ask for them.
  std::vector<Need> needs;
  std::vector<std::string> errors;

 private:
  struct Named {
    std::string_view name;
    [[gnu::always_inline]] bool operator()(const Slot& slot) const { return SameText(slot.name, name); }
  };

  Slot* first_slot() const { return reinterpret_cast<Slot*>(slots_.get()); }

  Block slots_;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
  HashTable<Slot> by_name_;
  bool has_duplicates_ = false;
};

// The instance that defines a value which `reader` sees.
inline const Scope& OwnerOf(const Scope& reader, const Slot& slot) {
  const Scope* scope = &reader;
  while (scope->parent && scope->find_here(slot.name) != &slot) scope = scope->parent;
  return *scope;
}

}  // namespace onnx_light::core
