#include "simplify/loaders.h"

#include "writer/loader.h"

namespace onnx_light::core::simplify {
namespace {

bool AlwaysRuns(const Scope& scope) {
  return scope.runs.is_int() && scope.runs != 0 && (!scope.caller || AlwaysRuns(*scope.caller));
}

std::string KeyOf(const proto::Node& node) {
  return Text(node.op_type, " ", node.outputs.empty() ? "" : node.outputs[0]);
}

// Calls `use` with each node at which a loader goes wrong on the file without annotations, and with whether
// it refuses the node or else derives a false size or rank.
void ForEachMistake(InferredModel& inferred, Reach reach,
                    const std::function<void(const proto::Node&, bool)>& use) {
  if (!MayMisleadLoader(inferred.scope(), inferred.workspace())) return;
  Loader loader(inferred.scope(), inferred.workspace());
  std::vector<Value> sights = loader.given();
  for (const Transfer& transfer : loader.transfers()) {
    const Derivation derived = loader.derive(transfer, sights, reach);
    if (derived.is_refused) use(*transfer.step->node, true);
    // Some quirks take effect only together, such as the ranks of an If's two branches.
    const bool is_sure = !derived.reaches.contains(false);
    for (int64_t i = 0; i < derived.reaches.size() && (is_sure || reach == Reach::kFusing); ++i) {
      const Quirk& quirk = transfer.quirks[static_cast<size_t>(i)];
      // The loader is modelled by our rules, and may know a rank that they do not.
      const int32_t operand = transfer.operands[quirk.operand];
      const bool is_unclear = reach == Reach::kFusing && operand >= 0 &&
                              !Innermost(loader.slots()[static_cast<size_t>(operand)]->value).has_rank();
      if (derived.reaches[i] || is_unclear)
        use(*transfer.step->node, quirk.false_axis == Quirk::kRefusal && !quirk.is_deferred);
    }
    for (int64_t i = 0; i < transfer.results.size(); ++i) {
      if (transfer.results[i] < 0 || !derived.results[i].has_rank()) continue;
      Value& sight = sights[static_cast<size_t>(transfer.results[i])];
      sight.set_dtype(std::exchange(sight, derived.results[i]).dtype());
    }
  }
}

}  // namespace

void FreezeBlindSpots(Draft& draft, int64_t depth) {
  if (depth == 0) return;
  std::vector<Node*> level;
  draft.for_each_live([&](Node& node) {
    if (node.misleads_loaders) level.push_back(&node);
  });
  const auto freeze = [&](const Variable* variable) {
    Node* producer = variable ? variable->producer : nullptr;
    if (producer && !std::exchange(producer->is_frozen, true)) level.push_back(producer);
  };
  for (; depth > 0 && !level.empty(); --depth) {
    for (const Node* node : std::exchange(level, {})) {
      std::for_each(node->inputs.begin(), node->inputs.end(), freeze);
      for (const Graph* body : node->bodies)
        std::for_each(body->outputs.begin(), body->outputs.end(), freeze);
    }
  }
}

Refusals FindSureRefusals(InferredModel& inferred) {
  Refusals refusals;
  // The checker reports nothing after an operator that it does not know, and that one may go.
  const auto is_foreign = [](const Step& step) { return !step.op->schema && !step.op->function; };
  if (std::any_of(inferred.scope().steps.begin(), inferred.scope().steps.end(), is_foreign)) return refusals;
  ForEachMistake(inferred, Reach::kStandard, [&](const proto::Node& node, bool is_refused) {
    if (is_refused) refusals.insert(KeyOf(node));
  });
  return refusals;
}

std::string FindLoaderProblem(InferredModel& inferred, const Refusals& accepted) {
  std::string problem;
  inferred.scope().for_each_instance([&](const Scope& scope) {
    for (const Step& step : scope.steps) {
      if (step.is_bad && problem.empty() && AlwaysRuns(scope))
        problem = Text(DescribeNode(*step.node), " cannot run");
    }
  });
  ForEachMistake(inferred, Reach::kFusing, [&](const proto::Node& node, bool is_refused) {
    if (problem.empty() && !(is_refused && accepted.count(KeyOf(node)) != 0))
      problem = Text("onnx's own inference could refuse or misjudge ", DescribeNode(node));
  });
  return problem;
}

}  // namespace onnx_light::core::simplify
