#pragma once

// Why something is not known of a value.

#include "analysis/analysis.h"

namespace onnx_light::core {

struct RootCause {
  Origin origin;
  // The file declares more of an affected value than is believed.
  bool is_declared = false;
  std::vector<Located> affected;
};

// Those of all values in graphs that may run; those that affect the most come first.
std::vector<RootCause> FindRootCauses(Analysis& analysis);

// One word for programs, such as `data` or `no_rule`.
std::string_view CauseName(Cause cause);
// Where and why, in a sentence.
std::string Describe(const RootCause& cause);

}  // namespace onnx_light::core
