// What happens at one node: its inputs are looked up, its rule runs, and its outputs are settled.

#include "base/printable.h"
#include "inference/alternatives.h"
#include "inference/budget.h"
#include "inference/size_operands.h"
#include "inference/walker.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

// More than this many tell nothing new, and a function that fails in every call would pile them up.
constexpr size_t kMaxErrors = 20;
// An exception takes about as long as this many nodes.
constexpr int64_t kWorkOfError = 16;

bool HasOpenContents(const Value& value) {
  const Span<Dim> contents = value.contents();
  return std::any_of(contents.begin(), contents.end(),
                     [](Dim item) { return IsOpen(item) && !item.is_real(); });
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
  NodeRun(Walker& walker, const proto::Node& node, Scope& scope, int32_t index)
      : walker_(walker),
        node_(node),
        scope_(scope),
        step_(scope.steps[static_cast<size_t>(index)]),
        index_(index),
        facts_(scope.facts) {}

  // Returns false, and adds to `waits_for`, if it is given and some input is not inferred yet.
  [[gnu::always_inline]] bool gather_inputs(std::vector<int32_t>* waits_for) {
    const size_t waiting = waits_for ? waits_for->size() : 0;
    const bool is_wide = node_.inputs.size() > Scope::kLookAhead && scope_.is_large();
    const Slot** operand = walker_.workspace_.arena().allocate<const Slot*>(node_.inputs.size());
    step_.first_operand = operand;
    for (const std::string_view& name : node_.inputs) {
      if (is_wide && node_.inputs.end() - &name > Scope::kLookAhead)
        scope_.expect((&name)[Scope::kLookAhead]);
      const Slot* slot = scope_.find(name);
      if (slot && slot->state == Slot::kReady && !slot->is_defined_twice) {
        inputs_.push_back(&slot->value);
        facts_ = Union(facts_, slot->value.facts);
        if (slot->value.origin >= 0) inherit(*slot);
      } else {
        slot = add_absent_input(name, slot, waits_for);
      }
      *operand++ = slot;
    }
    if (waits_for && node_.has_graph) wait_for_inner_names(*waits_for);
    return !waits_for || waits_for->size() == waiting;
  }

  [[gnu::always_inline]] void run() {
    Workspace& workspace = walker_.workspace_;
    const Operator& op = scope_.frame.operators->find(node_, workspace.arena());
    Slot* slots = step_.first_output;
    step_.node = &node_;
    step_.op = &op;
    step_.first_inner = static_cast<int32_t>(scope_.inner.size());
    scope_.order.push_back(index_);
    SmallVector<Value*> outputs;
    for (int64_t i = 0; i < node_.outputs.size(); ++i) outputs.push_back(&slots[i].value);
    if (!missing_.empty() || facts_ == kImpossible) fail_for_inputs();
    const size_t requirement_count = workspace.requirements.size();
    try {
      apply(op, outputs);
    } catch (const TypeError&) {
      throw;
    } catch (const InferenceError& error) {
      fail(error.what());
      is_plain_ = false;
      workspace.requirements.resize(requirement_count);
      for (Value* value : outputs) *value = value->is_tensor() ? Value::Tensor(value->dtype()) : Value();
    }
    if (workspace.requirements.size() > requirement_count) keep_needs(requirement_count);
    if (walker_.settings_.check_type && op.schema) check_types(*op.schema, outputs);
    for (int64_t i = 0; i < outputs.size(); ++i) settle(slots[i]);
  }

 private:
  // Returns the slot, unless the input is omitted.
  [[gnu::noinline]] const Slot* add_absent_input(std::string_view name, const Slot* slot,
                                                 std::vector<int32_t>* waits_for) {
    if (name.empty() || (slot && slot->state == Slot::kOmitted)) {
      inputs_.push_back(nullptr);
      return nullptr;
    }
    if (waits_for && slot && slot->state == Slot::kPending && slot == scope_.find_here(name)) {
      waits_for->push_back(slot->producer);
    } else {
      inputs_.push_back(&kUnknownValue);
      if (!slot || !slot->is_defined_twice) missing_ = name;
    }
    return slot;
  }

  [[gnu::noinline]] void wait_for_inner_names(std::vector<int32_t>& waits_for) const {
    proto::ForEachInnerName(node_, [&](std::string_view name) {
      const Slot* slot = scope_.find_here(name);
      if (slot && slot->state == Slot::kPending) waits_for.push_back(slot->producer);
    });
  }

  [[gnu::cold]] void fail_for_inputs() {
    if (!missing_.empty()) fail(Text("input '", missing_, "' is not defined, or depends on this node"));
    if (facts_ != kImpossible) return;
    constexpr std::string_view kProblem = "its inputs need sizes that contradict each other";
    // In a subgraph, that shows only that it never runs.
    scope_.parent ? mark_bad(kProblem) : fail(kProblem);
    facts_ = nullptr;
  }

  [[gnu::noinline]] void check_types(const Schema& schema, Span<Value*> outputs) const {
    const std::string error = FindTypeError(schema, inputs_, outputs);
    if (!error.empty()) throw TypeError(Text(DescribeNode(node_, inputs_), ": ", error));
  }

  // A missing rank explains more than missing contents do, and a default that is a weight explains nothing.
  void inherit(const Slot& input) {
    const bool lacks_rank = !input.value.has_rank();
    if (inherited_ >= 0 && (inherits_rank_ || !lacks_rank)) return;
    if (input.source == Slot::kDefaulted && !lacks_rank && !IsIndexType(input.value.dtype()) &&
        !IsSizeOperand(node_, inputs_.size() - 1)) {
      return;
    }
    inherited_ = input.value.origin;
    inherits_rank_ = lacks_rank;
  }

  [[gnu::noinline]] void keep_needs(size_t first) {
    std::vector<Requirement>& stated = walker_.workspace_.requirements;
    for (size_t i = first; i < stated.size(); ++i) scope_.needs.push_back({stated[i], index_});
    if (scope_.frame.function) walker_.instance_bytes_ += (stated.size() - first) * sizeof(Need);
    walker_.workspace_.arena().require_room(scope_.needs.size() * sizeof(Need));
    stated.resize(first);
  }

  Scope& add_instance(const Frame& frame, Scope* parent, const Facts* facts, const proto::Graph& graph) {
    Scope& instance = *scope_.inner.emplace_back(std::make_unique<Scope>(frame, parent, facts));
    ++step_.inner_count;
    instance.graph = &graph;
    instance.caller = &scope_;
    instance.caller_step = index_;
    return instance;
  }

  [[gnu::always_inline]] void apply(const Operator& op, Span<Value*> outputs) {
    if (op.function) return call(op, outputs);
    if (op.schema && !HasUsualArity(*op.schema, node_)) CheckArity(*op.schema, node_);
    const OpContext::Call call{node_, op.schema, op.opset, inputs_, outputs, facts_};
    OpContext context(walker_.workspace_, *this, call);
    if (op.rule) {
      ApplyRule(context, op.rule);
    } else if (op.user_rule) {
      (*op.user_rule)(context);
    } else {
      cause_ = Cause::kNoRule;
      return;
    }
    is_plain_ = true;
    for (Value* value : outputs) is_plain_ &= Tighten(context, *value);
    facts_ = context.facts();
    step_.tallies = context.tallies();
    if (cause_ != Cause::kError) cause_ = context.cause();
  }

  [[gnu::noinline]] void call(const Operator& op, Span<Value*> outputs) {
    const proto::Function& function = *op.function;
    if (inputs_.size() > function.body.inputs.size() || outputs.size() > function.body.outputs.size()) {
      throw InferenceError("has more inputs or outputs than its function");
    }
    if (outputs.size() < function.body.outputs.size()) report({"its function has more outputs"});
    Scope& body = add_instance({op.function_operators, &function, node_.attributes}, nullptr, scope_.facts,
                               function.body);
    body.runs = 1;
    GraphOutcome outcome = walker_.infer_body(body, inputs_);
    for (int64_t i = 0; i < outputs.size(); ++i) {
      *outputs[i] = outcome.outputs[static_cast<size_t>(i)];
      if (const Facts* both = Union(facts_, outputs[i]->facts); both != kImpossible) facts_ = both;
    }
    report(std::move(outcome.errors));
  }

  void settle(Slot& slot) {
    slot.state = Slot::kReady;
    slot.value.facts = facts_;
    const bool is_usual = is_plain_ && !slot.declared && !slot.name.empty() && !slot.is_defined_twice;
    if (!is_usual || !CloseIfKnown(walker_.workspace_, slot.value)) settle_with_origins(slot);
  }

  [[gnu::noinline]] void settle_with_origins(Slot& slot) {
    Value& value = slot.value;
    if (slot.name.empty() || slot.is_defined_twice) {
      value = Value();
      if (slot.is_defined_twice) fail(Text("'", slot.name, "' is defined more than once"));
      return;
    }
    const Place place{{cause_, &node_, slot.name, problem_},
                      value.origin >= 0 ? value.origin : blamed_input()};
    // Items may differ in rank, and what a body declares of them describes one trip at best.
    const bool may_be_ragged = scope_.parent && value.kind() == ValueKind::kSequence && value.is_typed() &&
                               !value.element().has_rank();
    if (slot.declared && !may_be_ragged) {
      const std::string conflict = walker_.declarations_.merge(slot, scope_, standing(value), place.origin);
      if (!conflict.empty()) fail(conflict);
    }
    Close(walker_.workspace_, value, place);
    if ((inherited_ >= 0 || IsWideFloat(value.dtype())) && HasOpenContents(value))
      blame_for_contents(value, place);
  }

  Declarations::Standing standing(const Value& output) const {
    using Standing = Declarations::Standing;
    if (cause_ == Cause::kNoRule) return Standing::kOnlyWord;
    if (cause_ == Cause::kError || node_.has_graph) return Standing::kLeftOver;
    const bool is_silent =
        output.kind() == ValueKind::kUnknown || (step_.op->user_rule && !output.has_rank());
    if (is_silent && !inherits_rank_) return Standing::kOnlyWord;
    const Shape shape = output.shape();
    const bool is_open = !output.has_rank() || std::any_of(shape.begin(), shape.end(), IsOpen);
    return is_open && sizes_are_fed() ? Standing::kContract : Standing::kLeftOver;
  }

  // Whether all that is not known of the node's size operands comes straight from the model's caller.
  bool sizes_are_fed() const {
    bool is_fed = false;
    for (int64_t i = 0; i < inputs_.size(); ++i) {
      const Slot* slot = IsSizeOperand(node_, i) ? step_.operand(i) : nullptr;
      if (!slot || (slot->value.has_contents() && !HasOpenContents(slot->value))) continue;
      if (slot->source != Slot::kFed) return false;
      is_fed = true;
    }
    return is_fed;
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

  void mark_bad(std::string_view problem) {
    cause_ = Cause::kError;
    step_.is_bad = true;
    problem_ = walker_.workspace_.arena().copy(problem);
    walker_.spend(scope_, kWorkOfError);
  }

  [[gnu::cold]] void fail(std::string_view problem) {
    mark_bad(problem);
    if (scope_.errors.size() < kMaxErrors) add_error(Text(DescribeNode(node_, inputs_), ": ", problem));
  }

  void add_error(std::string error) {
    walker_.spend(scope_, 1 + WorkOfBytes(error.size()));
    scope_.errors.push_back(std::move(error));
  }

  GraphOutcome infer_subgraph(const proto::Graph& graph, Span<Value> inputs, const Facts* facts) override {
    // Only the last pass over a body holds in all trips.
    if (std::exchange(is_revisiting_, true) && scope_.inner.back()->graph == &graph) {
      scope_.inner.pop_back();
      --step_.inner_count;
    }
    return walker_.infer_subgraph(add_instance(scope_.frame, &scope_, facts, graph), inputs);
  }

  void count_runs(const proto::Graph& graph, Dim runs) override {
    if (step_.inner_count > 0 && scope_.inner.back()->graph == &graph) scope_.inner.back()->runs = runs;
    is_revisiting_ = false;
  }

  void report(std::vector<std::string> errors) override {
    for (const std::string& error : errors) {
      if (scope_.errors.size() < kMaxErrors) add_error(Text("in ", DescribeNode(node_), ": ", error));
    }
  }

  Walker& walker_;
  const proto::Node& node_;
  Scope& scope_;
  Step& step_;
  int32_t index_;
  const Facts* facts_;
  SmallVector<const Value*> inputs_;
  std::string_view missing_;
  std::string_view problem_;
  int32_t inherited_ = -1;
  Cause cause_ = Cause::kNoFormula;
  // What Tighten has said of all outputs.
  bool is_plain_ = false;
  bool inherits_rank_ = false;
  bool is_revisiting_ = false;
};

// The node with the attributes of this call, once it is paid for.
const proto::Node& Walker::bind(const proto::Node& node, const Scope& scope) {
  const proto::Node* bound = &node;
  if (node.has_reference && scope.frame.function) {
    const int64_t candidates = scope.frame.arguments.size() + scope.frame.function->defaults.size();
    spend(scope, node.attributes.size() * candidates / kComparisonsPerNode);
  }
  if (node.has_reference) {
    bound = &BindReferences(node, scope.frame, workspace_.arena());
    for (const proto::Attribute& attribute : bound->attributes) spend(scope, WorkOf(attribute));
  }
  // Their names are gone through, even if the subgraphs are then not visited.
  if (node.has_graph && scope.is_inner()) spend(scope, WorkOfInnerNames(*bound));
  return *bound;
}

bool Walker::try_step(Scope& scope, int32_t index, std::vector<int32_t>* waits_for) {
  if (++nodes_since_poll_ == 0 && settings_.poll) settings_.poll();
  const proto::Node& node = *scope.steps[static_cast<size_t>(index)].node;
  NodeRun run(*this, node.has_reference || node.has_graph ? bind(node, scope) : node, scope, index);
  if (!run.gather_inputs(waits_for)) return false;
  run.run();
  return true;
}

void Walker::infer_node(const proto::Node& node, Scope& scope, Slot* outputs) {
  for (int64_t i = 0; i < node.outputs.size(); ++i) outputs[i].value = Value();
  scope.steps.emplace_back(node, outputs);
  try_step(scope, static_cast<int32_t>(scope.steps.size() - 1), nullptr);
}

}  // namespace onnx_light::core
