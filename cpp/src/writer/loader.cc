#include "writer/loader.h"

#include "inference/size_operands.h"
#include "onnx_light/errors.h"
#include "rules/common.h"

namespace onnx_light::core {
namespace {

bool MayBeSkipped(const Scope& scope) { return !scope.runs.is_int() || scope.runs == 0; }

// Whether a caller may replace a stored value that sizes could come from.
bool HasDefaultSizes(const Scope& main) {
  return std::any_of(main.graph->inputs.begin(), main.graph->inputs.end(),
                     [&](const proto::ValueInfo& input) {
                       const Slot* slot = main.find_here(input.name);
                       return slot && slot->source == Slot::kDefaulted && IsIndexType(slot->value.dtype());
                     });
}

bool IsAmong(std::string_view op_type, std::initializer_list<std::string_view> op_types) {
  return std::find(op_types.begin(), op_types.end(), op_type) != op_types.end();
}

// `tensor` inside containers like those of `like`.
Value Wrapped(const Value& tensor, const Value& like, Arena& arena) {
  if (like.element().kind() == ValueKind::kUnknown) return like.is_tensor() ? tensor : Value();
  const Value inner = Wrapped(tensor, like.element(), arena);
  if (like.kind() == ValueKind::kMap) return Value::Map(like.dtype(), inner, arena);
  return like.kind() == ValueKind::kOptional ? Value::Optional(inner, Dim::Unknown(), arena)
                                             : Value::Sequence(inner, Dim::Unknown(), arena);
}

bool SeesSizes(const Transfer& transfer, const std::vector<Value>& sights) {
  return std::all_of(transfer.sizes.begin(), transfer.sizes.end(),
                     [&](int32_t operand) { return sights[static_cast<size_t>(operand)].has_contents(); });
}

bool SeesRanks(const Transfer& transfer, const std::vector<Value>& sights) {
  return std::all_of(transfer.operands.begin(), transfer.operands.end(), [&](int32_t operand) {
    return operand < 0 || sights[static_cast<size_t>(operand)].has_rank();
  });
}

bool GivesNoShape(const Operator& op) {
  return op.op_type == "Normalizer" ||
         (op.opset < 11 && IsAmong(op.op_type, {"Compress", "NonMaxSuppression"})) ||
         (op.opset < 21 && op.op_type == "GroupNormalization");
}

bool ComputesContents(const proto::Node& node, Reach reach) {
  if (reach != Reach::kPropagating) return reach <= Reach::kFolding && !node.has_graph;
  return IsAmong(node.op_type,
                 {"Cast", "Concat", "Gather", "Shape", "Size", "Slice", "Squeeze", "Unsqueeze"});
}

enum class Yield : uint8_t { kNothing, kRank, kAll };

// How much of what our rule derives onnx derives too.
Yield YieldOf(const Transfer& transfer, const std::vector<Value>& sights, Reach reach) {
  const Operator& op = *transfer.step->op;
  if (!op.rule || (reach == Reach::kStandard && (!op.schema || !op.domain.empty())) || GivesNoShape(op))
    return Yield::kNothing;
  // Where it is unclear, the readings of more reach take it to know more.
  if (reach >= Reach::kStored && !transfer.step->node->has_graph && !SeesRanks(transfer, sights) &&
      !IsAmong(op.op_type, {"PRelu", "Reshape", "Shape", "Size"})) {
    return Yield::kNothing;
  }
  // We tell their rank from a list, and onnx only from the data.
  if (IsAmong(op.op_type, {"Pad", "Tile", "Transpose"}) && !transfer.operands.empty() &&
      transfer.operands[0] >= 0 && !sights[static_cast<size_t>(transfer.operands[0])].has_rank()) {
    return Yield::kNothing;
  }
  const bool is_modest = reach >= Reach::kFolding;
  if (SeesSizes(transfer, sights) || op.op_type == "Expand" || (op.op_type == "Split" && !is_modest))
    return Yield::kAll;
  if (is_modest && IsAmong(op.op_type, {"BlackmanWindow", "CenterCropPad", "HammingWindow", "HannWindow",
                                        "MaxUnpool", "MelWeightMatrix", "STFT"}))
    return Yield::kNothing;
  const bool pads_some_axes = op.op_type == "Pad" && transfer.step->node->inputs.size() > 3;
  if (is_modest && (op.op_type == "Split" || pads_some_axes)) return Yield::kNothing;
  if (op.op_type == "Reshape") return op.opset >= 14 ? Yield::kRank : Yield::kNothing;
  if (IsAmong(op.op_type, {"Squeeze", "Unsqueeze"}) || op.op_type.substr(0, 6) == "Reduce")
    return Yield::kNothing;
  return IsAmong(op.op_type, {"Pad", "Resize", "Slice", "Tile", "TopK"}) ? Yield::kRank : Yield::kAll;
}

}  // namespace

// Hands a rule the sights of its subgraphs' outputs, and notes what it hands to them.
class Loader::Bodies final : public GraphRunner {
 public:
  Bodies(const Transfer& transfer, Span<Value> outputs) : transfer_(transfer), outputs_(outputs) {}

  GraphOutcome infer_subgraph(const proto::Graph& graph, Span<Value> given, const Facts* /*facts*/) override {
    if (transfer_.entered && transfer_.entered->graph == &graph) inputs.assign(given.begin(), given.end());
    Span<Value> rest = outputs_;
    for (const std::unique_ptr<Scope>& body : transfer_.scope->inner_of(*transfer_.step)) {
      if (body->graph == &graph) break;
      rest = rest.drop_front(body->graph->outputs.size());
    }
    GraphOutcome outcome{{rest.begin(), rest.end()}, {}};
    outcome.outputs.resize(static_cast<size_t>(graph.outputs.size()));
    return outcome;
  }
  void count_runs(const proto::Graph& /*graph*/, Dim /*runs*/) override {}
  void report(std::vector<std::string> /*errors*/) override {}

  std::vector<Value> inputs;

 private:
  const Transfer& transfer_;
  Span<Value> outputs_;
};

Loader::Loader(const Scope& main, Workspace& workspace)
    : main_(main),
      has_default_sizes_(HasDefaultSizes(main)),
      real_(workspace),
      quirks_(workspace),
      false_symbol_(own_.table.symbol("false")) {
  indices_.reserve(2 * main.steps.size());
  transfers_.reserve(main.steps.size());
  add_instance(main, false);
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = *slots_[i];
    const Value& shown = annotated_.emplace_back(as_sight(slot.value, false, false));
    given_.push_back(is_source_[i]      ? as_sight(slot.value, true, false)
                     : slot.is_believed ? shown
                                        : Unseen(slot.value));
  }
}

std::vector<Value> Loader::given_with_defaults() {
  if (!has_default_sizes_) return {};
  std::vector<Value> sights = given_;
  for (const proto::Tensor& tensor : main_.graph->initializers) {
    const auto found = indices_.find(main_.find_here(tensor.name));
    if (found != indices_.end() && found->first->source == Slot::kDefaulted)
      sights[static_cast<size_t>(found->second)] = as_sight(ValueOfTensor(tensor, own_), true, false);
  }
  return sights;
}

int32_t Loader::index_of(const Slot* slot) {
  if (!slot) return -1;
  const auto [entry, is_new] = indices_.try_emplace(slot, static_cast<int32_t>(slots_.size()));
  if (is_new) {
    slots_.push_back(slot);
    is_source_.push_back(slot->source != Slot::kComputed);
  }
  return entry->second;
}

void Loader::add_instance(const Scope& scope, bool may_be_skipped) {
  // Of what follows a bad node we know too little to tell whether it is bad too.
  bool may_fail = has_default_sizes_;
  for (const int32_t index : scope.order) {
    const Step& step = scope.steps[static_cast<size_t>(index)];
    may_fail |= step.is_bad;
    add_step(scope, step, may_be_skipped, may_be_skipped && may_fail);
  }
}

void Loader::add_step(const Scope& scope, const Step& step, bool may_be_skipped, bool is_dead) {
  real_.arena().require_room(transfers_.size() * 4 * sizeof(Transfer));
  if (step.op->op_type == "Constant" && step.op->rule) {
    for (const Slot& output : step.outputs()) is_source_[static_cast<size_t>(index_of(&output))] = true;
    return;
  }
  Transfer whole{&scope, &step};
  for (int64_t i = 0; i < step.node->inputs.size(); ++i) {
    const int32_t operand = index_of(step.operand(i));
    whole.operands.push_back(operand);
    if (operand >= 0 && IsSizeOperand(*step.node, i)) whole.sizes.push_back(operand);
  }
  for (const Slot& output : step.outputs()) whole.results.push_back(index_of(&output));
  const bool is_call = step.op->function != nullptr;
  Indices returned;
  for (const std::unique_ptr<Scope>& body : scope.inner_of(step)) {
    Transfer entry{&scope, is_call ? nullptr : &step, body.get(), whole.operands};
    entry.sizes = whole.sizes;
    for (const proto::ValueInfo& input : body->graph->inputs)
      entry.results.push_back(index_of(body->find_here(input.name)));
    if (!entry.results.empty()) transfers_.push_back(std::move(entry));
    add_instance(*body, may_be_skipped || MayBeSkipped(*body));
    for (const proto::ValueInfo& output : body->graph->outputs)
      returned.push_back(index_of(body->find(output.name)));
  }
  if (is_call) return transfers_.push_back({&scope, nullptr, nullptr, returned, whole.results});
  whole.operands.append(returned);
  whole.quirks = quirks_.find(scope, step);
  whole.is_dead = is_dead;
  transfers_.push_back(std::move(whole));
}

Value Loader::as_sight(const Value& result, bool keeps_contents, bool keeps_parts) {
  const Value& tensor = Innermost(result);
  if (!tensor.has_rank()) return Unseen(tensor);
  const auto has_formula = [](Span<Dim> dims) {
    return std::any_of(dims.begin(), dims.end(), [](Dim dim) { return dim.is_formula(); });
  };
  const auto without_formulas = [&](Span<Dim> dims, bool are_sizes) {
    if (!has_formula(dims)) return dims;
    Dims seen(dims);
    for (Dim& dim : seen) {
      if (!dim.is_formula()) continue;
      // Only our own symbols have names.
      const bool is_false = are_sizes && dim.poly()->table == &own_.table && !TraitsOf(dim).anonymous;
      dim = is_false ? kFalseSize : Dim::Unknown();
    }
    return arena().copy(seen.span());
  };
  Value sight = Value::Tensor(tensor.dtype());
  sight.adopt_shape(without_formulas(tensor.shape(), true));
  if (!keeps_contents || !result.has_contents()) return sight;
  const Span<Dim> contents = without_formulas(result.contents(), false);
  if (keeps_parts || !contents.contains(Dim::Unknown())) sight.adopt_contents(contents);
  return sight;
}

Value Loader::as_operand(int32_t index, const Value& sight, size_t& symbols_used) {
  Dims shape(sight.shape());
  for (Dim& dim : shape) {
    if (dim == kFalseSize) dim = false_symbol_;
    if (dim.is_known()) continue;
    if (symbols_used == symbols_.size()) symbols_.push_back(own_.table.new_symbol(SymbolRole::kOpen));
    dim = symbols_[symbols_used++];
  }
  Value tensor = sight;
  if (shape.span() != sight.shape()) tensor = WithShape(sight, shape, arena());
  return Wrapped(tensor, slots_[static_cast<size_t>(index)]->value, arena());
}

void Loader::apply_rule(const Transfer& transfer, const std::vector<Value>& sights, Reach reach,
                        Derivation& out) {
  const Step& step = *transfer.step;
  const proto::Node& node = *step.node;
  const Yield yield = YieldOf(transfer, sights, reach);
  if (!step.op->rule || (yield == Yield::kNothing && !transfer.is_dead)) return;

  std::vector<Value>& operands = operands_;
  operands.assign(static_cast<size_t>(transfer.operands.size()), Value());
  SmallVector<const Value*> inputs;
  size_t symbols_used = 0;
  bool has_false_size = false;
  bool has_false_rank = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    const int32_t index = transfer.operands[static_cast<int64_t>(i)];
    const bool is_input = static_cast<int64_t>(i) < node.inputs.size();
    if (is_input) inputs.push_back(index < 0 ? nullptr : &operands[i]);
    if (index < 0) continue;
    Value sight = sights[static_cast<size_t>(index)];
    // Only the optimizer decides a branch, and nothing follows a shape into a Loop.
    const bool decides = is_input && reach <= Reach::kFolding && node.op_type == "If";
    if (node.has_graph && !decides)
      sight = is_input && node.op_type == "Loop" ? Unseen(sight) : sight.without_contents();
    if (node.op_type != "Reshape" && sight.contents().contains(Dim::Unknown()))
      sight = sight.without_contents();
    has_false_size |= sight.shape().contains(kFalseSize);
    has_false_rank |= is_input && is_false_rank(index, sight);
    operands[i] = as_operand(index, sight, symbols_used);
  }

  std::vector<Value>& results = results_;
  results.assign(static_cast<size_t>(node.outputs.size()), Value());
  SmallVector<Value*> outputs;
  for (Value& result : results) outputs.push_back(&result);
  Bodies bodies(
      transfer,
      Span<Value>(operands.data(), static_cast<int64_t>(operands.size())).drop_front(inputs.size()));
  // A number wins over an open dim that it is broadcast with.
  const Facts* facts = has_false_size ? Assume(nullptr, false_symbol_, Interval::AtLeast(2)) : nullptr;
  const OpContext::Call call{node, step.op->schema, step.op->opset, inputs, outputs, facts};
  OpContext context(own_, bodies, call);
  own_.requirements.clear();
  own_.collects_requirements = has_false_size;
  try {
    if (step.op->schema) CheckArity(*step.op->schema, node);
    // It does not look at the slope.
    (node.op_type == "PRelu" ? SameAsInput : step.op->rule)(context);
    for (const Value& result : results) {
      for (const Dim dim : result.shape())
        context.require(!dim.is_int() || dim.constant() >= 0, "a size is negative");
    }
  } catch (const InferenceError&) {
    out.is_refused =
        has_false_rank || (transfer.is_dead && (reach == Reach::kFusing || SeesSizes(transfer, sights)));
    return;
  }
  // A false size is refused where it must equal a number.
  for (const auto& [kind, a, b, where] : own_.requirements) {
    out.is_refused |= kind != Requirement::Kind::kAtMost && kind != Requirement::Kind::kWithinLimit &&
                      a.is_int() != b.is_int() && !TraitsOf(a).anonymous && !TraitsOf(b).anonymous;
  }
  if (yield == Yield::kNothing) return;
  if (transfer.entered) results = std::move(bodies.inputs);
  const bool keeps_parts = reach == Reach::kFusing && node.op_type == "Concat";
  for (int64_t i = 0; i < std::min(static_cast<int64_t>(results.size()), out.results.size()); ++i) {
    Value& sight = out.results[i];
    sight = as_sight(results[static_cast<size_t>(i)], ComputesContents(node, reach), keeps_parts);
    // It cuts only a number.
    if (reach >= Reach::kFolding && node.op_type == "Slice" && sight.rank() == operands[0].rank() &&
        sight.has_rank() && !AllInts(operands[0].shape())) {
      Dims shape(sight.shape());
      for (int64_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is_int() && !operands[0].dim(axis).is_int()) shape[axis] = Dim::Unknown();
      }
      sight = WithShape(sight, shape, arena());
    }
    // It takes each size from one operand, and broadcasts none.
    if (has_false_size && node.op_type == "Einsum" && sight.has_rank())
      sight = WithShape(sight, Dims::Filled(sight.rank(), kFalseSize), arena());
    if (yield == Yield::kRank && sight.has_rank())
      sight = WithShape(sight, Dims::Filled(sight.rank(), Dim::Unknown()), arena());
  }
}

// Before opset 11, what onnx sees of one branch of an If it takes to hold for both.
void Loader::merge_branches(const Transfer& transfer, const std::vector<Value>& sights, Derivation& out) {
  const Span<int32_t> returned = transfer.operands.span().drop_front(transfer.step->node->inputs.size());
  for (int64_t i = 0; returned.size() == 2 * out.results.size() && i < returned.size(); ++i) {
    Value& result = out.results[i % out.results.size()];
    if (returned[i] >= 0)
      result = Merged(result, sights[static_cast<size_t>(returned[i])].without_contents(), arena());
  }
}

void Loader::apply_quirks(const Transfer& transfer, const std::vector<Value>& sights, Reach reach,
                          Derivation& out) {
  const bool sees_rest =
      SeesSizes(transfer, sights) && (transfer.step->node->has_graph || SeesRanks(transfer, sights));
  for (const Quirk& quirk : transfer.quirks) {
    const int32_t operand = transfer.operands[quirk.operand];
    const Value& sight = operand < 0 ? kUnknownValue : sights[static_cast<size_t>(operand)];
    const bool is_seen = quirk.axis == Quirk::kRank       ? sight.has_rank()
                         : quirk.axis == Quirk::kContents ? sight.ints().has_value()
                                                          : IsSeen(sight.dim(quirk.axis));
    const bool is_reached =
        (sees_rest || quirk.ignores_sizes) && is_seen && (!quirk.needs_folding || reach <= Reach::kFolding);
    out.reaches.push_back(is_reached);
    if (is_reached && quirk.adopter >= 0) {
      Value& result = out.results[quirk.adopter];
      const Value& truth = slots_[static_cast<size_t>(transfer.results[quirk.adopter])]->value;
      Dims shape(result.rank() == sight.rank() ? result.shape() : sight.shape());
      for (int64_t axis = 0; axis < shape.size(); ++axis) {
        if (IsSeen(sight.dim(axis)) && sight.dim(axis) != truth.dim(axis)) shape[axis] = kFalseSize;
      }
      result = WithShape(sight, shape, arena());
    }
    if (!is_reached || quirk.false_axis == Quirk::kRefusal) continue;
    for (Value& result : out.results) {
      Dims shape(result.shape());
      if (quirk.false_axis >= shape.size()) continue;
      if (!quirk.ends_shape) shape[quirk.false_axis] = kFalseSize;
      result = WithShape(result, shape.span().first(quirk.ends_shape ? quirk.false_axis + 1 : shape.size()),
                         arena());
    }
  }
}

Derivation Loader::derive(const Transfer& transfer, const std::vector<Value>& sights, Reach reach) {
  real_.arena().require_room(arena().bytes_used() + own_.origins.size() * sizeof(Origin));
  Derivation out;
  out.results.resize(transfer.results.size());
  if (transfer.step) {
    apply_rule(transfer, sights, reach, out);
    if (!transfer.entered && transfer.step->op->op_type == "If" && transfer.step->op->opset < 11)
      merge_branches(transfer, sights, out);
    if (!transfer.quirks.empty()) apply_quirks(transfer, sights, reach, out);
    return out;
  }
  for (int64_t i = 0; i < std::min(transfer.operands.size(), out.results.size()); ++i) {
    if (transfer.operands[i] >= 0) out.results[i] = sights[static_cast<size_t>(transfer.operands[i])];
  }
  return out;
}

bool MayMisleadLoader(const Scope& main, Workspace& workspace) {
  QuirkFinder quirks(workspace);
  const bool has_default_sizes = !main.inner.empty() && HasDefaultSizes(main);
  bool may = false;
  main.for_each_instance([&](const Scope& scope) {
    may = may || (has_default_sizes && MayBeSkipped(scope));
    for (const Step& step : scope.steps) {
      may = may || (step.is_bad ? scope.caller != nullptr
                                : quirks.suspects(*step.op) && !quirks.find(scope, step).empty());
    }
  });
  return may;
}

}  // namespace onnx_light::core
