// The order in which graphs and nodes are visited. node.cc has what happens at one node.

#include "inference/walker.h"

#include "base/printable.h"
#include "inference/cost.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

constexpr uint64_t kFreeMemory = 256 << 20;
constexpr uint64_t kMemoryPerByte = 64;
constexpr int64_t kMaxImports = 1000;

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

int64_t SlotCount(const proto::Graph& graph) { return graph.inputs.size() + graph.initializers.size(); }

const proto::Node& NodeAhead(const proto::Graph& graph, int64_t index) {
  return graph.nodes[std::min(index + Scope::kLookAhead, graph.nodes.size() - 1)];
}

bool AllInitializersAreInputs(const proto::Graph& graph, const Scope& inputs) {
  return std::all_of(graph.initializers.begin(), graph.initializers.end(),
                     [&](const proto::Tensor& tensor) { return inputs.find_here(tensor.name) != nullptr; });
}

void CheckVersions(Span<proto::Opset> opsets) {
  if (opsets.size() > kMaxImports)
    throw InvalidModel(Text(opsets.size(), " opsets are imported, and the limit is ", kMaxImports));
  for (const proto::Opset& opset : opsets) {
    if (opset.version >= 0 && opset.version <= INT32_MAX) continue;
    throw InferenceError(Text("opset ", opset.version, " of domain '", Printable(opset.domain),
                              "' is out of supported range"));
  }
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
  workspace_.read_external = settings.read_external;
}

void Walker::allow_nodes(int64_t count) { visits_left_ += kVisitsPerNode * count; }

void Walker::allow_bytes(size_t size) {
  allow_nodes(CostOfBytes(size));
  workspace_.arena().set_limit(
      static_cast<size_t>(std::min<uint64_t>(kFreeMemory + kMemoryPerByte * size, SIZE_MAX / 2)));
}

void Walker::spend(const Scope& scope, int64_t cost) {
  if (!scope.is_inner()) return;
  workspace_.arena().require_room(workspace_.origins.size() * sizeof(Origin));
  visits_left_ -= cost;
  if (visits_left_ >= 0) return;
  throw InvalidModel(Text("functions and loops expand the model past the limit of ", kFreeVisits,
                          " nodes plus ", kVisitsPerNode, " for each node in the file"));
}

Scope& Walker::visit(const proto::Graph& graph, std::unique_ptr<Scope> scope) {
  const auto index = static_cast<size_t>(graph.index);
  if (index >= visited_.size()) visited_.resize(index + 1);
  // Its subgraphs may not be visited again, and their scopes point into the one that goes.
  const auto forget = [&](const proto::Graph& inner) {
    if (static_cast<size_t>(inner.index) < visited_.size())
      visited_[static_cast<size_t>(inner.index)].reset();
  };
  for (const proto::Node& node : scope->parent ? graph.nodes : Span<proto::Node>())
    proto::ForEachSubgraph(node, forget);
  return *(visited_[index] = std::move(scope));
}

Slot& Walker::define(Scope& scope, std::string_view name, Value value) {
  Close(workspace_, value,
        {{value.has_rank() ? Cause::kUnnamedInput : Cause::kShapelessInput, nullptr, name}});
  Slot& slot = scope.add(name);
  slot.value = value;
  return slot;
}

void Walker::add_initializers(const proto::Graph& graph, Scope& scope, bool trusts_defaults) {
  for (const proto::Tensor& tensor : graph.initializers) {
    const bool is_malformed = tensor.data_type == 0;
    const Value stored = is_malformed ? Value() : ValueOfTensor(tensor, workspace_);
    // Tools strip the data of weights, but not of scalars.
    const bool is_followed = IsIndexType(stored.dtype()) || IsWideFloat(stored.dtype());
    if (is_malformed || (stored.rank() == 0 && is_followed && !tensor.is_external && !stored.has_contents()))
      scope.errors.push_back(Text("initializer '", tensor.name, "' lacks its element type or its data"));
    Slot* input = graph.inputs.empty() ? nullptr : scope.find_here(tensor.name);
    if (!input) {
      scope.add(tensor.name).value = stored;
      continue;
    }
    const Value& declared = input->value;
    const auto fits = [](Dim given, Dim size) { return !given.is_int() || given == size; };
    const bool agrees =
        (!declared.is_typed() || declared.dtype() == stored.dtype()) &&
        (!declared.has_rank() || std::equal(declared.shape().begin(), declared.shape().end(),
                                            stored.shape().begin(), stored.shape().end(), fits));
    if (!agrees) {
      scope.errors.push_back(
          Text("input '", tensor.name, "' is declared as ", declared, " but its initializer is ", stored));
    } else if (trusts_defaults && (!declared.has_rank() || declared.shape() == stored.shape() ||
                                   (stored.has_contents() && IsIndexType(stored.dtype())))) {
      input->value = stored;
    }
  }
}

const Scope& Walker::infer_main(const proto::Graph& graph, int64_t ir_version) {
  Scope& scope = visit(graph, std::make_unique<Scope>(new_scope()));
  declarations_.note_names(graph);
  const std::vector<Value> inputs = declarations_.read_inputs(graph);
  scope.reserve(SlotCount(graph));
  for (int64_t i = 0; i < graph.inputs.size(); ++i)
    define(scope, graph.inputs[i].name, inputs[static_cast<size_t>(i)]);
  for (const proto::ValueInfo& input : graph.inputs) {
    const Value& value = scope.find_here(input.name) ? scope.find_here(input.name)->value : kUnknownValue;
    if (value.is_tensor() && !value.is_typed())
      scope.errors.push_back(Text("input '", input.name, "' has no element type"));
  }
  const bool must_be_inputs = ir_version > 0 && ir_version < 4;
  add_initializers(
      graph, scope,
      settings_.trust_defaults.value_or(must_be_inputs || AllInitializersAreInputs(graph, scope)));
  infer_nodes(graph, scope);
  return scope;
}

GraphOutcome Walker::infer_subgraph(const proto::Graph& graph, Scope& outer, Span<Value> inputs,
                                    const Facts* facts) {
  auto owned = std::make_unique<Scope>(outer.frame, &outer, facts);
  Scope& scope = outer.frame.function ? *owned : visit(graph, std::move(owned));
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
    const Origin origin{Cause::kShapelessInput, nullptr, info.name};
    std::string conflict = declarations_.merge(slot.value, info, names_for(scope, slot), origin);
    if (!conflict.empty()) scope.errors.push_back(std::move(conflict));
    Close(workspace_, slot.value, {origin, slot.value.origin});
  }
  // Before IR 4 a subgraph lists its initializers as inputs too, after those that its node fills.
  for (const proto::Tensor& tensor : graph.initializers) {
    Slot* slot = scope.find_here(tensor.name);
    if (slot && last_filled && slot <= last_filled) continue;
    (slot ? *slot : scope.add(tensor.name)).value = ValueOfTensor(tensor, workspace_);
  }
  const bool collected = std::exchange(workspace_.collects_requirements, false);
  infer_nodes(graph, scope);
  workspace_.collects_requirements = collected;
  return outcome(graph, scope);
}

GraphOutcome Walker::infer_call(const proto::Function& function, OperatorTable& operators,
                                Span<const Value*> inputs, Span<proto::Attribute> arguments,
                                const Facts* facts) {
  // Each node of the body has only the facts of its own inputs, as if it stood in the caller's graph.
  Scope scope({&operators, &function, arguments}, nullptr, facts);
  scope.reserve(function.body.inputs.size());
  for (int64_t i = 0; i < function.body.inputs.size(); ++i) {
    Slot& slot = scope.add(function.body.inputs[i].name);
    if (i < inputs.size() && inputs[i]) {
      slot.value = *inputs[i];
    } else {
      slot.state = Slot::kOmitted;
    }
  }
  infer_nodes(function.body, scope);
  return outcome(function.body, scope);
}

GraphOutcome Walker::outcome(const proto::Graph& graph, Scope& scope) {
  GraphOutcome result;
  result.outputs.reserve(static_cast<size_t>(graph.outputs.size()));
  for (const proto::ValueInfo& output : graph.outputs) {
    const Slot* slot = scope.find(output.name);
    result.outputs.push_back(slot && !slot->is_defined_twice ? slot->value : Value());
  }
  result.errors = std::move(scope.errors);
  return result;
}

void Walker::infer_nodes(const proto::Graph& graph, Scope& scope) {
  const Level level(depth_);
  if (scope.is_inner()) spend(scope, CostOf(graph));
  int64_t output_count = 0;
  for (const proto::Node& node : graph.nodes) output_count += node.outputs.size();
  scope.reserve(output_count);
  std::vector<Slot*> outputs_of(static_cast<size_t>(graph.nodes.size()));
  for (int32_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string_view name : NodeAhead(graph, index).outputs.first(1)) scope.expect(name);
    Slot*& first = outputs_of[static_cast<size_t>(index)];
    for (const std::string_view name : graph.nodes[index].outputs) {
      Slot& slot = scope.add(name);
      slot.producer = index;
      slot.state = Slot::kPending;
      if (!first) first = &slot;
      if (scope.node_outputs.empty()) scope.node_outputs = {&slot, output_count};
    }
  }
  AttachDeclarations(graph, scope);

  // A node that comes before the producers of its inputs waits on a stack until they are done.
  enum Progress : uint8_t { kNew, kWaiting, kDone };
  std::vector<Progress> progress(outputs_of.size(), kNew);
  std::vector<int32_t> stack;
  for (int32_t next = 0; next < graph.nodes.size() || !stack.empty();) {
    const int32_t index = stack.empty() ? next++ : stack.back();
    if (!stack.empty()) stack.pop_back();
    Progress& state = progress[static_cast<size_t>(index)];
    if (state == kDone) continue;
    if (++nodes_since_poll_ == 0 && settings_.poll) settings_.poll();
    for (const std::string_view name : NodeAhead(graph, index).inputs.first(2)) scope.expect(name);
    const size_t height = stack.size();
    // The second time round, an input that is still missing is part of a cycle.
    if (try_node(graph.nodes[index], scope, outputs_of[static_cast<size_t>(index)],
                 state == kNew ? &stack : nullptr)) {
      state = kDone;
    } else {
      state = kWaiting;
      stack.insert(stack.begin() + static_cast<std::ptrdiff_t>(height), index);
    }
  }
}

Declarations::Names Walker::names_for(const Scope& scope, const Slot& slot) const {
  if (scope.frame.function) return Declarations::Names::kIgnored;
  if (scope.parent) return Declarations::Names::kLocal;
  return slot.is_output ? Declarations::Names::kInterface : Declarations::Names::kUsed;
}

}  // namespace onnx_light::core
