#pragma once

// How often the graphs inside a node run.

#include "cost/gauge.h"

namespace onnx_light::core {

// A branch, a body or a function's body that may run at the given sizes.
struct Nest {
  enum Kind : uint8_t {
    kInline,  // once, and its outputs are those of the node
    kBranch,  // it or its sibling
    kBody,
  };

  const Scope* graph;
  Kind kind;
  // Settled, or Unknown.
  Dim runs;
  Amount most_runs;
  // The symbol for the index of a loop's trip, or null.
  const Atom* index;

  // Null if the graph lacks that output.
  const Slot* result(int64_t output) const {
    return output < graph->graph->outputs.size() ? graph->find(graph->graph->outputs[output].name) : nullptr;
  }
  // Bounds the index. Call it under a Gauge::Aside.
  void enter(Gauge& gauge) const {
    if (index && !most_runs.is_partial)
      gauge.set_ceiling(*index, Max(most_runs.value - 1, 0, gauge.given().facts()));
  }
};

std::vector<Nest> NestsOf(const Scope& graph, const Step& step, Gauge& gauge);

// What holds once the step has run.
inline const Facts* FactsAfter(const Step& step) {
  return step.first_output ? step.first_output->value.facts : nullptr;
}

}  // namespace onnx_light::core
