#include "cost/nesting.h"

namespace onnx_light::core {
namespace {

const Atom* TripIndex(const Scope& body) {
  const Slot* first = body.graph->inputs.empty() ? nullptr : body.find_here(body.graph->inputs[0].name);
  const Atom* symbol = first ? AsSymbol(first->value.scalar()) : nullptr;
  return symbol && symbol->role == SymbolRole::kTrip && body.call()->node->op_type == "Loop" ? symbol
                                                                                             : nullptr;
}

// Where the branches of an If differ, its output has a new symbol, which is at most the larger of them.
void BoundByBranches(const Step& step, const std::vector<Nest>& branches, Gauge& gauge) {
  for (int64_t i = 0; i < step.outputs().size(); ++i) {
    const Value& output = step.outputs()[i].value;
    for (int64_t axis = 0; axis < output.rank(); ++axis) {
      const Atom* symbol = AsSymbol(output.dim(axis));
      if (!symbol || !symbol->traits.anonymous) continue;
      Amount most;
      for (const Nest& branch : branches) {
        const Gauge::Aside aside(gauge);
        const Slot* result = branch.result(i);
        const Value& own = result && result->value.rank() == output.rank() ? result->value : kUnknownValue;
        most =
            Dearer(most, gauge.product(*branch.graph, Dims{own.dim(axis)}, own.facts), gauge.given().facts());
      }
      if (!most.is_partial && gauge.given().analysis().requirements().is_of_inputs(most.value))
        gauge.set_ceiling(*symbol, most.value);
    }
  }
}

}  // namespace

std::vector<Nest> NestsOf(const Scope& graph, const Step& step, Gauge& gauge) {
  std::vector<Nest> nests;
  for (const std::unique_ptr<Scope>& inner : graph.inner_of(step)) {
    const Dim runs = gauge.given().settled(graph, inner->runs);
    if (runs == 0) continue;
    if (step.op->function || step.node->op_type == "If") {
      nests.push_back({inner.get(), runs == 1 ? Nest::kInline : Nest::kBranch, runs, {1}, nullptr});
    } else {
      nests.push_back(
          {inner.get(), Nest::kBody, runs, gauge.at_most(graph, runs, FactsAfter(step)), TripIndex(*inner)});
    }
  }
  if (nests.size() == 1 && nests[0].kind == Nest::kBranch && step.inner_count == 2)
    nests[0].kind = Nest::kInline;
  if (!nests.empty() && !step.op->function && step.node->op_type == "If") BoundByBranches(step, nests, gauge);
  return nests;
}

}  // namespace onnx_light::core
