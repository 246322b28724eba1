#pragma once

// What the solver tells people: sizes to use, and ties between dims.

#include "sizes/solver.h"

namespace onnx_light::core {

// Up to `count` sets of legal sizes to test a model at. As far as it allows, they are small, at least 2, and
// differ from dim to dim and from set to set. If `are_equal`, the dims of a set are as near each other
// instead.
std::vector<Sizes> TestSizes(Solver& solver, int count, bool are_equal = false);

// The smallest sizes, usual ones and the largest, each legal and none below the one before, as a runtime's
// optimization profile wants them. Empty if no sizes are legal.
std::vector<Sizes> ProfileSizes(Solver& solver);

// The indices of the requirements on several dims that say more than each dim's legal sizes do.
std::vector<size_t> Ties(Solver& solver);

// `given`, and if those are legal, sizes for all other dims: near 1 for a batch, and near 256 for the rest.
Sizes UsualSizes(Solver& solver, const Sizes& given);

}  // namespace onnx_light::core
