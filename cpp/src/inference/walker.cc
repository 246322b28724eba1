// The order in which graphs and nodes are visited. node.cc has what happens at one node.

#include "inference/walker.h"

#include <unordered_set>

#include "inference/budget.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

constexpr uint64_t kFreeMemory = 256 << 20;
constexpr uint64_t kMemoryPerByte = 64;

// Counts the graphs that the walk is inside. A function can reach itself in ways that no look at its
// body shows, such as through a graph that it gets as an attribute.
class Level {
 public:
  explicit Level(int& depth) : depth_(depth) {
    if (depth_ > kDeepest)
      throw InvalidModel(
          Text("functions and subgraphs are nested more than ", kDeepest, " deep, which is the limit"));
    ++depth_;
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  static constexpr int kDeepest = proto::kMaxGraphDepth + kMaxCallDepth;
  int& depth_;
};

int64_t SlotCount(const proto::Graph& graph) {
  return graph.inputs.size() + graph.initializers.size() + graph.node_output_count;
}

const proto::Node& NodeAhead(const proto::Graph& graph, int64_t index) {
  return graph.nodes[std::min(index + Scope::kLookAhead, graph.nodes.size() - 1)];
}

void Expect(const Scope& scope, Span<std::string_view> names) {
  for (const std::string_view name : names) scope.expect(name);
}

size_t BytesOfInstance(const proto::Graph& graph) {
  // Its table has a few places for each value.
  const auto slots = static_cast<size_t>(SlotCount(graph) + 8);
  return sizeof(Scope) + slots * (sizeof(Slot) + 48) + static_cast<size_t>(graph.nodes.size()) * sizeof(Step);
}

void AttachDeclarations(const proto::Graph& graph, Scope& scope) {
  for (const proto::ValueInfo& info : graph.value_info) {
    if (Slot* slot = scope.find_here(info.name)) {
      slot->declared = &info;
      slot->has_value_info = true;
    }
  }
  for (const proto::ValueInfo& info : graph.outputs) {
    if (Slot* slot = scope.find_here(info.name)) {
      if (!slot->declared || !info.type.empty()) slot->declared = &info;
      slot->is_output = true;
    }
  }
}

}  // namespace

Walker::Walker(const Settings& settings, Span<proto::Opset> opsets, Span<proto::Function> functions)
    : settings_(settings),
      declarations_(workspace_, settings),
      library_(functions, settings),
      operators_(library_, opsets),
      visits_left_(kFreeVisits) {
  CheckVersions(opsets);
  for (const proto::Function& function : functions) CheckVersions(function.opsets);
  workspace_.collects_requirements = settings.collect_requirements;
  workspace_.merges_broadcasts = settings.merge_broadcasts;
  workspace_.trusts_size_limits = settings.trust_size_limits;
  workspace_.read_external = settings.read_external;
}

void Walker::allow_nodes(int64_t count) { visits_left_ += kVisitsPerNode * count; }

void Walker::allow_bytes(size_t size) {
  allow_nodes(WorkOfBytes(size));
  const uint64_t limit = workspace_.arena().bytes_used() + kFreeMemory + kMemoryPerByte * size;
  workspace_.arena().set_limit(static_cast<size_t>(std::min<uint64_t>(limit, SIZE_MAX / 2)));
}

void Walker::renew_allowance(int64_t nodes, size_t bytes) {
  visits_left_ = kFreeVisits;
  instance_bytes_ = 0;
  allow_nodes(nodes);
  allow_bytes(bytes);
}

void Walker::spend(const Scope& scope, int64_t work) {
  if (!scope.is_inner()) return;
  workspace_.arena().require_room(workspace_.origins.size() * sizeof(Origin) + instance_bytes_);
  visits_left_ -= work;
  if (visits_left_ >= 0) return;
  throw InvalidModel(Text("functions and loops expand the model past the limit of ", kFreeVisits,
                          " nodes plus ", kVisitsPerNode, " for each node in the file"));
}

Slot& Walker::define(Scope& scope, std::string_view name, Value value) {
  Close(workspace_, value,
        {{value.has_rank() ? Cause::kUnnamedInput : Cause::kShapelessInput, nullptr, name}});
  Slot& slot = scope.add(name);
  slot.value = value;
  return slot;
}

void Walker::add_initializers(Scope& scope, bool trusts_defaults) {
  for (const proto::Tensor& tensor : scope.graph->initializers) {
    const bool is_malformed = tensor.data_type == 0;
    const Value stored = is_malformed ? Value() : ValueOfTensor(tensor, workspace_);
    // Tools strip the data of weights, but not of scalars.
    const bool is_followed = IsIndexType(stored.dtype()) || IsWideFloat(stored.dtype());
    if (is_malformed || (stored.rank() == 0 && is_followed && !tensor.is_external && !stored.has_contents()))
      scope.errors.push_back(Text("initializer '", tensor.name, "' lacks its element type or its data"));
    const uint64_t hash = HashText(tensor.name);
    Slot* input = scope.find_here(tensor.name, hash);
    if (input && input->source != Slot::kStored) {
      add_default(scope, *input, stored, trusts_defaults);
      continue;
    }
    Slot& slot = scope.add(tensor.name, hash);
    slot.value = stored;
    slot.source = Slot::kStored;
  }
}

void Walker::add_default(Scope& scope, Slot& input, const Value& stored, bool is_trusted) {
  const Value& declared = input.value;
  const auto fits = [](Dim given, Dim size) { return !given.is_int() || given == size; };
  const bool agrees =
      (!declared.is_typed() || declared.dtype() == stored.dtype()) &&
      (!declared.has_rank() || std::equal(declared.shape().begin(), declared.shape().end(),
                                          stored.shape().begin(), stored.shape().end(), fits));
  const bool is_usable = !declared.has_rank() || declared.shape() == stored.shape() ||
                         (stored.has_contents() && IsIndexType(stored.dtype()));
  input.source = Slot::kDefaulted;
  if (!agrees) {
    scope.errors.push_back(
        Text("input '", input.name, "' is declared as ", declared, " but its initializer is ", stored));
  } else if (is_usable && is_trusted) {
    input.value = stored;
    input.source = Slot::kStored;
  } else if (is_usable && (stored.has_contents() || !declared.has_rank())) {
    input.value.origin = workspace_.add_origin({Cause::kData, nullptr, input.name});
  }
}

const Scope& Walker::infer_main(const proto::Graph& graph, int64_t ir_version) {
  main_ = std::make_unique<Scope>(Frame{&operators_, nullptr, {}}, nullptr, nullptr);
  Scope& scope = *main_;
  scope.graph = &graph;
  scope.runs = 1;
  const std::vector<Value> inputs = declarations_.read_inputs(graph);
  scope.reserve(SlotCount(graph));
  for (int64_t i = 0; i < graph.inputs.size(); ++i)
    define(scope, graph.inputs[i].name, inputs[static_cast<size_t>(i)]).source = Slot::kFed;
  for (const proto::ValueInfo& input : graph.inputs) {
    const Value& value = scope.find_here(input.name) ? scope.find_here(input.name)->value : kUnknownValue;
    if (value.is_tensor() && !value.is_typed())
      scope.errors.push_back(Text("input '", input.name, "' has no element type"));
  }
  add_initializers(scope, settings_.trust_defaults.value_or(ir_version > 0 && ir_version < 4));
  if (settings_.assumes()) assumptions_ = Assumptions(settings_, scope, workspace_);
  scope.facts = assumptions_.facts();
  infer_nodes(scope);
  return scope;
}

GraphOutcome Walker::infer_subgraph(Scope& scope, Span<Value> inputs) {
  const proto::Graph& graph = *scope.graph;
  scope.reserve(SlotCount(graph));
  // The slots are contiguous, and those that the node fills come first.
  const Slot* last_filled = nullptr;
  for (int64_t i = 0; i < graph.inputs.size(); ++i) {
    const proto::ValueInfo& info = graph.inputs[i];
    Slot& slot = scope.add(info.name);
    if (i < inputs.size()) {
      slot.value = inputs[i];
      last_filled = &slot;
    }
    slot.declared = &info;
    const Origin origin{Cause::kShapelessInput, nullptr, info.name};
    std::string conflict = declarations_.merge(slot, scope, Declarations::Standing::kLeftOver, origin);
    if (!conflict.empty()) scope.errors.push_back(std::move(conflict));
    Close(workspace_, slot.value, {origin, slot.value.origin});
  }
  // Before IR 4 a subgraph lists its initializers as inputs too, after those that its node fills.
  for (const proto::Tensor& tensor : graph.initializers) {
    Slot* slot = scope.find_here(tensor.name);
    if (slot && last_filled && slot <= last_filled && slot->source != Slot::kStored) continue;
    if (!slot || slot->source == Slot::kStored) slot = &scope.add(tensor.name);
    slot->value = ValueOfTensor(tensor, workspace_);
    slot->source = Slot::kStored;
  }
  infer_nodes(scope);
  return outcome(scope);
}

GraphOutcome Walker::infer_call(const proto::Function& function, OperatorTable& operators,
                                Span<const Value*> inputs, Span<proto::Attribute> arguments,
                                const Facts* facts) {
  Scope scope({&operators, &function, arguments}, nullptr, facts);
  scope.graph = &function.body;
  return infer_body(scope, inputs);
}

// Each node of the body has only the facts of its own inputs, as if it stood in the caller's graph.
GraphOutcome Walker::infer_body(Scope& scope, Span<const Value*> inputs) {
  const proto::Graph& body = *scope.graph;
  scope.reserve(SlotCount(body));
  for (int64_t i = 0; i < body.inputs.size(); ++i) {
    Slot& slot = scope.add(body.inputs[i].name);
    if (i < inputs.size() && inputs[i]) {
      slot.value = *inputs[i];
    } else {
      slot.state = Slot::kOmitted;
    }
  }
  infer_nodes(scope);
  return outcome(scope);
}

GraphOutcome Walker::outcome(Scope& scope) {
  GraphOutcome result;
  result.outputs.reserve(static_cast<size_t>(scope.graph->outputs.size()));
  for (const proto::ValueInfo& output : scope.graph->outputs) {
    const Slot* slot = scope.find(output.name);
    result.outputs.push_back(slot && !slot->is_defined_twice ? slot->value : Value());
  }
  result.errors = std::move(scope.errors);
  return result;
}

// Runtimes load constants that share a name, and each takes the one that it likes.
void Walker::merge_constants(Scope& scope) {
  std::map<std::string_view, std::vector<Slot*>> namesakes;
  scope.for_each([&](const Slot& slot) {
    if (slot.is_defined_twice) namesakes[slot.name].push_back(const_cast<Slot*>(&slot));
  });
  const auto is_constant = [&](const Slot* slot) {
    const Step* step = scope.producer(*slot);
    if (!step) return slot->source == Slot::kStored;
    return step->node->is_constant();
  };
  for (const auto& [name, slots] : namesakes) {
    if (!std::all_of(slots.begin(), slots.end(), is_constant)) continue;
    Slot& first = *slots[0];
    for (Slot* slot : slots) {
      slot->is_defined_twice = false;
      if (slot->producer >= 0) try_step(scope, slot->producer, nullptr);
      if (slot == &first) continue;
      const bool same_type = first.value.dtype() == slot->value.dtype();
      first.value = same_type ? Join(first.value, slot->value, workspace_.arena()) : Value();
      slot->name = {};
    }
    const Step* step = scope.producer(*slots.back());
    Close(workspace_, first.value, {{Cause::kNoFormula, step ? step->node : nullptr, name}});
  }
}

void Walker::add_steps(Scope& scope) {
  const proto::Graph& graph = *scope.graph;
  scope.steps.reserve(static_cast<size_t>(graph.nodes.size()));
  scope.order.reserve(static_cast<size_t>(graph.nodes.size()));
  const bool is_large = scope.is_large();
  scope.node_outputs = {scope.next_slot(), graph.node_output_count};
  int32_t index = 0;
  for (const proto::Node& node : graph.nodes) {
    if (is_large) Expect(scope, NodeAhead(graph, index).outputs.first(1));
    scope.steps.emplace_back(node, node.outputs.empty() ? nullptr : scope.next_slot());
    for (const std::string_view name : node.outputs) {
      Slot& slot = scope.add(name);
      slot.producer = index;
      slot.state = Slot::kPending;
    }
    ++index;
  }
}

// A node that comes before the producers of its inputs waits on a stack until they are done.
void Walker::infer_with_producers(Scope& scope, int32_t first) {
  std::unordered_set<int32_t> have_waited;
  for (std::vector<int32_t> stack{first}; !stack.empty();) {
    const int32_t index = stack.back();
    stack.pop_back();
    if (scope.steps[static_cast<size_t>(index)].op) continue;
    const size_t height = stack.size();
    // The second time round, an input that is still missing is part of a cycle.
    if (try_step(scope, index, have_waited.count(index) != 0 ? nullptr : &stack)) continue;
    have_waited.insert(index);
    stack.insert(stack.begin() + static_cast<std::ptrdiff_t>(height), index);
  }
}

void Walker::infer_nodes(Scope& scope) {
  const proto::Graph& graph = *scope.graph;
  const Level level(depth_);
  if (scope.frame.function) instance_bytes_ += BytesOfInstance(graph);
  if (scope.is_inner()) spend(scope, WorkOf(graph));
  add_steps(scope);
  AttachDeclarations(graph, scope);
  if (scope.has_duplicates()) merge_constants(scope);

  const bool is_large = scope.is_large();
  std::vector<int32_t> producers;
  for (int32_t index = 0; index < graph.nodes.size(); ++index) {
    if (is_large) Expect(scope, NodeAhead(graph, index).inputs.first(2));
    if (scope.steps[static_cast<size_t>(index)].op || try_step(scope, index, &producers)) continue;
    producers.clear();
    infer_with_producers(scope, index);
  }
}

}  // namespace onnx_light::core
