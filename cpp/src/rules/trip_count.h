#pragma once

#include "rules/iteration.h"
#include "symbolic/cases.h"

namespace onnx_light::core {

// How many trips a loop makes: a formula if its condition compares a counter with one, and otherwise a new
// symbol. `limit` is missing if the loop has none.
Dim CountTrips(OpContext& op, const Iteration& iteration, const Fork& starts, std::optional<Dim> limit);

}  // namespace onnx_light::core
