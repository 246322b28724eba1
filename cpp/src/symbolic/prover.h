#pragma once

#include "symbolic/polynomial.h"

namespace onnx_light::core {

// An interval that holds `dim` wherever `facts` are true.
Interval Bounds(Dim dim, const Facts* facts = nullptr);
// The same for an atom, from its arguments or factors alone.
Interval BoundsFromParts(const Atom& atom, const Facts* facts);

// True only with a proof. False means that the claim is false or that no proof was found.
bool ProveAtMost(Dim a, Dim b, const Facts* facts = nullptr);
bool ProveEqual(Dim a, Dim b, const Facts* facts = nullptr);
bool ProveUnequal(Dim a, Dim b, const Facts* facts = nullptr);

// Whether a broadcast may stretch `a`: false if `a` is provably 1 only when `b` is.
bool MayStretch(Dim a, Dim b, const Facts* facts);

}  // namespace onnx_light::core
