#include "inference/alternatives.h"

#include "inference/settle.h"
#include "onnx_light/errors.h"
#include "rules/either.h"
#include "symbolic/cases.h"

namespace onnx_light::core {
namespace {

// Each fork doubles the work at a node.
constexpr int kMostForks = 3;

// Whether onnxruntime's kernel may run on operands that the rule refuses. These ask less than the standard
// does, and those of other domains are not checked.
bool MayRunAnyway(const OpContext& op) {
  static constexpr std::string_view kLenient[] = {
      "CenterCropPad",  "ConstantOfShape",         "Dropout",
      "Expand",         "GroupNormalization",      "NegativeLogLikelihoodLoss",
      "OneHot",         "SoftmaxCrossEntropyLoss", "STFT",
      "TfIdfVectorizer"};
  const proto::Node& node = op.node();
  if (node.op_type == "Gemm" && op.input(0).rank() <= 1) return true;
  return !node.domain.empty() || Span(kLenient, std::size(kLenient)).contains(node.op_type);
}

// One run of the rule, on one side of a condition.
struct Side {
  std::vector<Value> outputs;
  const Facts* facts = kImpossible;  // unless the node can run there
  Cause cause = Cause::kNoFormula;
  const Tally* tallies = nullptr;
  std::vector<Requirement> requirements;
  std::string error;
  bool may_run_anyway = false;
};

void Apply(OpContext& op, Rule rule, int forks_left);

Side RunSide(const OpContext& op, Rule rule, Dim condition, bool is_true, int forks_left) {
  Side side;
  const Facts* facts = Assume(op.facts(), condition, Interval::Point(is_true));
  SmallVector<const Value*> inputs(op.call().inputs);
  for (const Value*& input : inputs) {
    const Alternatives* both = input ? input->alternatives() : nullptr;
    if (!both || both->condition != condition) continue;
    input = is_true ? &both->if_true : &both->if_false;
    facts = Union(facts, input->facts);
  }
  if (facts == kImpossible) return side;

  side.outputs.resize(static_cast<size_t>(op.output_count()));
  SmallVector<Value*> outputs;
  for (Value& output : side.outputs) outputs.push_back(&output);
  const OpContext::Call call{op.node(), op.call().schema, op.opset(), inputs, outputs, facts};
  OpContext context(op.workspace(), op.runner(), call);
  std::vector<Requirement>& requirements = op.workspace().requirements;
  const auto first = static_cast<std::ptrdiff_t>(requirements.size());
  try {
    Apply(context, rule, forks_left);
    for (Value& output : side.outputs) Tighten(context, output);
    side.facts = context.facts();
    side.cause = context.cause();
    side.tallies = context.tallies();
  } catch (const InferenceError& error) {
    side.error = error.what();
    side.may_run_anyway = MayRunAnyway(context);
  }
  for (Value& output : side.outputs) output.facts = side.facts;
  side.requirements.assign(requirements.begin() + first, requirements.end());
  requirements.erase(requirements.begin() + first, requirements.end());
  return side;
}

// The node runs on this side alone.
void SettleOn(OpContext& op, const Side& side, Dim condition, bool is_true) {
  if (Assume(op.facts(), condition, Interval::Point(!is_true)) != kImpossible)
    op.unify(condition, is_true, "a condition and the value that lets the node run");
  op.adopt(side.facts, side.cause, side.tallies);
  std::vector<Requirement>& requirements = op.workspace().requirements;
  requirements.insert(requirements.end(), side.requirements.begin(), side.requirements.end());
  for (int64_t i = 0; i < op.output_count(); ++i) op.set_output(i, side.outputs[static_cast<size_t>(i)]);
}

void Apply(OpContext& op, Rule rule, int forks_left) {
  const Span<const Value*> inputs = op.call().inputs;
  const auto* forked = std::find_if(inputs.begin(), inputs.end(),
                                    [](const Value* input) { return input && input->alternatives(); });
  // A subgraph is annotated once, for all its runs.
  if (forked == inputs.end() || forks_left == 0 || op.node().has_graph) return rule(op);
  const Dim condition = (*forked)->alternatives()->condition;
  const Side yes = RunSide(op, rule, condition, true, forks_left - 1);
  const Side no = RunSide(op, rule, condition, false, forks_left - 1);
  if (yes.may_run_anyway || no.may_run_anyway) return rule(op);
  // The rule still gives the element types.
  if (yes.facts == kImpossible && no.facts == kImpossible) {
    rule(op);
    op.require(yes.error.empty() && no.error.empty(), yes.error.empty() ? no.error : yes.error);
    return;
  }
  if (no.facts == kImpossible) return SettleOn(op, yes, condition, true);
  if (yes.facts == kImpossible) return SettleOn(op, no, condition, false);

  Fork fork(condition, op.facts());
  fork.if_true = yes.facts;
  fork.if_false = no.facts;
  op.adopt(CommonFacts(fork), yes.cause == Cause::kNoFormula ? no.cause : yes.cause);
  for (const Side* side : {&yes, &no}) {
    for (const Requirement& limit : side->requirements) {
      if (limit.kind == Requirement::Kind::kWithinLimit) op.rests_on_limit(limit.a, limit.b.constant());
    }
  }
  for (size_t i = 0; i < yes.outputs.size(); ++i)
    op.set_output(static_cast<int64_t>(i), Either(op, condition, yes.outputs[i], no.outputs[i]));
}

}  // namespace

void ApplyToAlternatives(OpContext& op, Rule rule) { Apply(op, rule, kMostForks); }

}  // namespace onnx_light::core
