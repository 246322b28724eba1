// What happens at one node: its inputs are looked up, its rule runs, and its outputs are settled.

#include "base/printable.h"
#include "inference/cost.h"
#include "inference/walker.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

// More than this many tell nothing new, and a function that fails in every call would pile them up.
constexpr size_t kMaxErrors = 20;
// An exception takes about as long as this many nodes.
constexpr int64_t kCostOfError = 16;

bool HasOpenContents(const Value& value) {
  const Span<Dim> contents = value.contents();
  return std::any_of(contents.begin(), contents.end(),
                     [](Dim item) { return IsOpen(item) && !item.is_real(); });
}

const proto::Attribute* FindAttribute(Span<proto::Attribute> attributes, std::string_view name) {
  for (const proto::Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

// The node with each reference replaced by the caller's attribute or the function's default.
const proto::Node& BindReferences(const proto::Node& node, const Frame& frame, Arena& arena) {
  SmallVector<proto::Attribute> bound;
  for (const proto::Attribute& attribute : node.attributes) {
    const proto::Attribute* source = &attribute;
    if (attribute.is_reference) {
      source = FindAttribute(frame.arguments, attribute.payload);
      if (!source && frame.function) source = FindAttribute(frame.function->defaults, attribute.payload);
    }
    if (!source) continue;
    bound.push_back(*source);
    bound[-1].name = attribute.name;
  }
  proto::Node* copy = arena.make(node);
  copy->attributes = arena.copy(bound.span());
  return *copy;
}

}  // namespace

std::string DescribeNode(const proto::Node& node, Span<const Value*> inputs) {
  std::string text = Text(node.domain, node.domain.empty() ? "" : ".", node.op_type, " node");
  if (!node.name.empty()) {
    text += Text(" '", node.name, "'");
  } else if (!node.outputs.empty()) {
    text += Text(" for '", node.outputs[0], "'");
  }
  constexpr int64_t kShown = 12;
  for (const Value* const& input : inputs.first(kShown)) {
    text += Text(&input == inputs.begin() ? " (" : ", ", input ? Text(*input) : "none");
  }
  if (!inputs.empty()) text += inputs.size() > kShown ? ", ...)" : ")";
  return Printable(text);
}

class Walker::NodeRun final : GraphRunner {
 public:
  NodeRun(Walker& walker, const proto::Node& node, Scope& scope)
      : walker_(walker), node_(node), scope_(scope) {}

  // Returns false, and adds to `waits_for`, if it is given and some input is not inferred yet.
  bool gather_inputs(std::vector<int32_t>* waits_for) {
    const size_t waiting = waits_for ? waits_for->size() : 0;
    facts_ = scope_.facts;
    for (const std::string_view& name : node_.inputs) {
      if (node_.inputs.end() - &name > Scope::kLookAhead) scope_.expect((&name)[Scope::kLookAhead]);
      const Slot* slot = name.empty() ? nullptr : scope_.find(name);
      if (slot && slot->state == Slot::kReady && !slot->is_defined_twice) {
        inputs_.push_back(&slot->value);
        facts_ = Union(facts_, slot->value.facts);
        if (inherited_ < 0) inherited_ = slot->value.origin;
      } else if (name.empty() || (slot && slot->state == Slot::kOmitted)) {
        inputs_.push_back(nullptr);
      } else if (waits_for && slot && slot->state == Slot::kPending && slot == scope_.find_here(name)) {
        waits_for->push_back(slot->producer);
      } else {
        inputs_.push_back(&kUnknownValue);
        if (!slot || !slot->is_defined_twice) missing_ = name;
      }
    }
    if (!waits_for) return true;
    proto::ForEachInnerName(node_, [&](std::string_view name) {
      const Slot* slot = scope_.find_here(name);
      if (slot && slot->state == Slot::kPending) waits_for->push_back(slot->producer);
    });
    return waits_for->size() == waiting;
  }

  void run(Slot* slots) {
    Workspace& workspace = walker_.workspace_;
    const int32_t first_id = workspace.table.next_id();
    const Operator& op = scope_.frame.operators->find(node_, workspace.arena());
    SmallVector<Value*> outputs;
    for (int64_t i = 0; i < node_.outputs.size(); ++i) outputs.push_back(&slots[i].value);
    if (!missing_.empty()) fail(Text("input '", missing_, "' is not defined, or depends on this node"));
    if (facts_ == kImpossible) {
      fail("its inputs need sizes that contradict each other");
      facts_ = nullptr;
    }
    const size_t requirement_count = workspace.requirements.size();
    try {
      apply(op, outputs);
    } catch (const TypeError&) {
      throw;
    } catch (const InferenceError& error) {
      fail(error.what());
      workspace.requirements.resize(requirement_count);
      for (Value* value : outputs) *value = value->is_tensor() ? Value::Tensor(value->dtype()) : Value();
    }
    // A function's body needs what it needs on behalf of the call.
    for (size_t i = requirement_count; i < workspace.requirements.size(); ++i) {
      workspace.requirements[i].node = &node_;
      workspace.arena().require_room(i * sizeof(Requirement));
    }
    if (walker_.settings_.check_type && op.schema) {
      const std::string error = FindTypeError(*op.schema, inputs_, outputs);
      if (!error.empty()) throw TypeError(Text(DescribeNode(node_, inputs_), ": ", error));
    }
    for (int64_t i = 0; i < outputs.size(); ++i) settle(slots[i], first_id);
  }

 private:
  void apply(const Operator& op, Span<Value*> outputs) {
    if (op.function) return call(op, outputs);
    if (op.schema && !HasUsualArity(*op.schema, node_)) CheckArity(*op.schema, node_);
    const OpContext::Call call{node_, op.schema, op.opset, inputs_, outputs, facts_};
    OpContext context(walker_.workspace_, *this, call);
    if (op.rule) {
      op.rule(context);
    } else if (op.user_rule) {
      (*op.user_rule)(context);
    } else {
      cause_ = Cause::kNoRule;
      return;
    }
    for (Value* value : outputs) Tighten(context, *value);
    facts_ = context.facts();
    if (cause_ != Cause::kError) cause_ = context.cause();
  }

  void call(const Operator& op, Span<Value*> outputs) {
    const proto::Function& function = *op.function;
    if (inputs_.size() > function.body.inputs.size() || outputs.size() > function.body.outputs.size()) {
      throw InferenceError("has more inputs or outputs than its function");
    }
    if (outputs.size() < function.body.outputs.size()) report({"its function has more outputs"});
    GraphOutcome outcome =
        walker_.infer_call(function, *op.function_operators, inputs_, node_.attributes, scope_.facts);
    for (int64_t i = 0; i < outputs.size(); ++i) {
      *outputs[i] = outcome.outputs[static_cast<size_t>(i)];
      if (const Facts* both = Union(facts_, outputs[i]->facts); both != kImpossible) facts_ = both;
    }
    report(std::move(outcome.errors));
  }

  void settle(Slot& slot, int32_t first_id) {
    slot.state = Slot::kReady;
    Value& value = slot.value;
    if (slot.name.empty() || slot.is_defined_twice) {
      value = Value();
      if (slot.is_defined_twice) fail(Text("'", slot.name, "' is defined more than once"));
      return;
    }
    value.facts = facts_;
    const Place place{{cause_, &node_, slot.name, problem_},
                      value.origin >= 0 ? value.origin : blamed_input()};
    const Declarations::Names names = walker_.names_for(scope_, slot);
    // Items may differ in rank, and what a body declares of them describes one trip at best.
    const bool may_be_ragged = scope_.parent && value.kind() == ValueKind::kSequence && value.is_typed() &&
                               !value.element().has_rank();
    if (slot.declared && !may_be_ragged) {
      const std::string conflict = walker_.declarations_.merge(value, *slot.declared, names, place.origin);
      if (!conflict.empty()) fail(conflict);
    }
    Close(walker_.workspace_, value, place);
    if ((inherited_ >= 0 || IsWideFloat(value.dtype())) && HasOpenContents(value))
      blame_for_contents(value, place);
    if (walker_.workspace_.table.next_id() != first_id && !scope_.frame.function) {
      walker_.declarations_.name_counts(value, slot.declared, names, first_id);
    }
  }

  // Elements that were lost to rounding do not depend on data, and nor do the sizes made of them.
  void blame_for_contents(Value& value, const Place& place) {
    const auto is_known = [](const Value* input) {
      return !input || (input->has_contents() && !HasOpenContents(*input));
    };
    value.origin = inherited_;
    if (std::all_of(inputs_.begin(), inputs_.end(), is_known))
      value.origin = walker_.workspace_.add_origin(place.origin);
  }

  int32_t blamed_input() const { return cause_ == Cause::kNoRule ? -1 : inherited_; }

  void fail(std::string_view problem) {
    cause_ = Cause::kError;
    problem_ = walker_.workspace_.arena().copy(problem);
    walker_.spend(scope_, kCostOfError);
    if (scope_.errors.size() < kMaxErrors) add_error(Text(DescribeNode(node_, inputs_), ": ", problem));
  }

  void add_error(std::string error) {
    walker_.spend(scope_, 1 + CostOfBytes(error.size()));
    scope_.errors.push_back(std::move(error));
  }

  GraphOutcome infer_subgraph(const proto::Graph& graph, Span<Value> inputs, const Facts* facts) override {
    return walker_.infer_subgraph(graph, scope_, inputs, facts);
  }

  void count_runs(const proto::Graph& graph, Dim runs) override {
    if (!scope_.frame.function) walker_.visited_[static_cast<size_t>(graph.index)]->runs = runs;
  }

  void report(std::vector<std::string> errors) override {
    for (const std::string& error : errors) {
      if (scope_.errors.size() < kMaxErrors) add_error(Text("in ", DescribeNode(node_), ": ", error));
    }
  }

  Walker& walker_;
  const proto::Node& node_;
  Scope& scope_;
  SmallVector<const Value*> inputs_;
  const Facts* facts_ = nullptr;
  std::string_view missing_;
  std::string_view problem_;
  int32_t inherited_ = -1;
  Cause cause_ = Cause::kNoFormula;
};

bool Walker::try_node(const proto::Node& node, Scope& scope, Slot* outputs, std::vector<int32_t>* waits_for) {
  const proto::Node* bound = &node;
  if (node.has_reference && scope.frame.function) {
    const int64_t candidates = scope.frame.arguments.size() + scope.frame.function->defaults.size();
    spend(scope, node.attributes.size() * candidates / kComparisonsPerNode);
  }
  if (node.has_reference) {
    bound = &BindReferences(node, scope.frame, workspace_.arena());
    for (const proto::Attribute& attribute : bound->attributes) spend(scope, CostOf(attribute));
  }
  // Their names are gone through, even if the subgraphs are then not visited.
  if (node.has_graph && scope.is_inner()) spend(scope, CostOfInnerNames(*bound));
  NodeRun run(*this, *bound, scope);
  if (!run.gather_inputs(waits_for)) return false;
  run.run(outputs);
  return true;
}

void Walker::infer_node(const proto::Node& node, Scope& scope, Slot* outputs) {
  for (int64_t i = 0; i < node.outputs.size(); ++i) outputs[i].value = Value();
  try_node(node, scope, outputs, nullptr);
}

}  // namespace onnx_light::core
