#pragma once

// Most claims that the prover is asked about are false, and a failed proof is the dearest kind. A few fixed
// points, at each of which every symbol has a value, refute most of them at once.

#include "symbolic/bounds.h"

namespace onnx_light::core {

// Whether the formula is negative at some point at which it is defined and the facts hold.
bool IsSeenNegative(Dim formula, const Facts* facts);

}  // namespace onnx_light::core
