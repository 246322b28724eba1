#pragma once

// Sizes and assumptions at which a model cannot run. Both throw std::invalid_argument, with a requirement
// that is broken and its node.

#include "sizes/solver.h"

namespace onnx_light::core {

void RequireSoundAssumptions(Analysis& analysis);
// For the dims and shapes that its settings fix. The message also has the nearest legal sizes. A model that
// cannot run at any size passes, since the settings are not to blame.
void RequireLegalInputs(Analysis& analysis);

// Throws std::invalid_argument if one of these sizes breaks a requirement, or is past the limit of a formula.
void RequireLegalSizes(Solver& solver, const Sizes& sizes);

}  // namespace onnx_light::core
