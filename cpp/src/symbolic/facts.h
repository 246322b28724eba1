#pragma once

#include "symbolic/polynomial.h"

namespace onnx_light::core {

// `poly` lies in `range`. Its coefficients are coprime, and the last one is positive.
struct Bound {
  const Poly* poly;
  Interval range;

  friend bool operator==(const Bound& a, const Bound& b) { return a.poly == b.poly && a.range == b.range; }
};

// An interned, immutable set of bounds; the null pointer is the empty set. Forgetting a fact is
// always safe, so a set stops growing at a fixed size, which keeps inference linear.
struct Facts {
  Facts() = default;
  explicit Facts(Span<Bound> sorted) : bounds(sorted) {
    for (const Bound& bound : bounds) symbols |= bound.poly->traits.symbols;
  }

  Interval range_of(const Poly* poly) const {
    for (const Bound& bound : bounds) {
      if (bound.poly == poly) return bound.range;
    }
    return {};
  }

  Span<Bound> bounds;  // by the id of their polynomial
  uint64_t symbols = 0;
};

inline const Facts kContradiction;
// What Assume gives for facts that cannot all hold.
inline const Facts* const kImpossible = &kContradiction;

// Whether the facts can say anything about a formula with these traits.
inline bool Concern(const Facts* facts, const Traits& traits) {
  return facts && (facts->symbols & traits.symbols) != 0;
}

// `facts`, and that `dim` lies in `range`.
const Facts* Assume(const Facts* facts, Dim dim, Interval range);
inline const Facts* AssumeEqual(const Facts* facts, Dim a, Dim b) {
  return Assume(facts, a - b, Interval::Point(0));
}
// `facts`, and what follows from `a` and `b` broadcasting.
const Facts* AssumeBroadcast(const Facts* facts, Dim a, Dim b);

// Those of the facts that bear on these symbols, directly or through other facts. Questions about
// them then get the same answer, and the same memo, whatever else has become known.
const Facts* FactsAbout(const Facts* facts, uint64_t symbols);

const Facts* UnionOfDistinct(const Facts* a, const Facts* b);
inline const Facts* Union(const Facts* a, const Facts* b) {
  if (a == b || !b) return a;
  return a ? UnionOfDistinct(a, b) : b;
}

}  // namespace onnx_light::core
