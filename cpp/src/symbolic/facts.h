#pragma once

#include "symbolic/bounds.h"

namespace onnx_light::core {

// `facts`, and that `dim` lies in `range`.
const Facts* Assume(const Facts* facts, Dim dim, Interval range);
inline const Facts* AssumeEqual(const Facts* facts, Dim a, Dim b) {
  return Assume(facts, a - b, Interval::Point(0));
}

// Those of the facts that bear on these symbols, directly or through other facts. Questions about
// them then get the same answer, and the same memo, whatever else has become known.
const Facts* FactsAbout(const Facts* facts, uint64_t symbols);

const Facts* UnionOfDistinct(const Facts* a, const Facts* b);
inline const Facts* Union(const Facts* a, const Facts* b) {
  if (a == b || !b) return a;
  return a ? UnionOfDistinct(a, b) : b;
}

}  // namespace onnx_light::core
