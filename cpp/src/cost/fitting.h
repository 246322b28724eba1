#pragma once

#include "sizes/solver.h"

namespace onnx_light::core {

// The largest legal size of `dim` at which the weights and the peak take at most `memory` bytes, if there is
// one. Throws std::invalid_argument if `sizes` do not settle the peak, or if every size fits.
std::optional<int64_t> LargestFitting(Solver& solver, const std::string& dim, int64_t memory, Sizes sizes,
                                      bool reuses);

}  // namespace onnx_light::core
