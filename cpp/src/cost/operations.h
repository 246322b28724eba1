#pragma once

// The multiply-adds of each node, over all the times that it runs.

#include "cost/nesting.h"

namespace onnx_light::core {

class Operations {
 public:
  Operations(const Scope& main, Gauge& gauge) : gauge_(gauge), total_(count(main)) {}

  const Amount& total() const { return total_; }
  // With those of the nodes inside it.
  Amount of(const Step& step) const;
  // The nodes that may multiply, and whose rule does not say how often.
  const std::vector<const Step*>& uncounted() const { return uncounted_; }

 private:
  Amount count(const Scope& graph);
  Amount count(const Scope& graph, const Step& step);
  Amount count_own(const Scope& graph, const Step& step);
  Amount in_all_runs(const Scope& graph, Span<Dim> factors, const Facts* facts);

  Gauge& gauge_;
  // From the outermost to that of the graph that is being counted.
  std::vector<Nest> nests_;
  std::unordered_map<const Step*, Amount> by_step_;
  std::vector<const Step*> uncounted_;
  Amount total_;
};

}  // namespace onnx_light::core
