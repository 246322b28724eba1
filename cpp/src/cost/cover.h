#pragma once

// Proofs that a formula never exceeds the largest of some others.

#include "symbolic/facts.h"

namespace onnx_light::core {

// Divides the dims by all that they share and that cannot be negative, and returns that.
Dim TakeOutFactors(Dims& dims);

// Whether at all sizes that `facts` allow, one of `leads` is at least 0. Each step of the search for a
// proof takes one from `budget`.
bool ProveOneLeads(Span<Dim> leads, const Facts* facts, int& budget);

}  // namespace onnx_light::core
