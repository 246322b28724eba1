#pragma once

#include "symbolic/facts.h"

namespace onnx_light::core {

// True only with a proof. False means that the claim is false or that no proof was found.
bool ProveAtMost(Dim a, Dim b, const Facts* facts = nullptr);
bool ProveEqual(Dim a, Dim b, const Facts* facts = nullptr);
bool ProveUnequal(Dim a, Dim b, const Facts* facts = nullptr);

// Whether a broadcast may stretch `a`: false if `a` is provably 1 only when `b` is.
bool MayStretch(Dim a, Dim b, const Facts* facts);
// `facts`, and what follows from `a` and `b` broadcasting.
const Facts* AssumeBroadcast(const Facts* facts, Dim a, Dim b);

}  // namespace onnx_light::core
