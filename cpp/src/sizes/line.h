#pragma once

// Solves clauses in one unknown. Among the steps along a line that differ by a multiple of all divisors,
// a formula is linear from each change of a max or a min to the next, so a few points settle all.

#include "sizes/clause.h"
#include "sizes/size_set.h"

namespace onnx_light::core {

// `start + slope * t`.
struct Linear {
  int64_t start = 0;
  int64_t slope = 0;
};

struct LineSolution {
  // All have one step.
  std::vector<Stride> strides;
  // False if work ran out, as it can with very long periods.
  bool is_whole = true;
};

// The t in `range` at which all clauses hold. `line` has each variable. Each point that is worked
// out is taken from `work`.
LineSolution SolveLine(const std::vector<const Clause*>& clauses, const std::vector<Linear>& line,
                       Interval range, int64_t& work);

}  // namespace onnx_light::core
