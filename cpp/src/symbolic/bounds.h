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
  // Sets with one stamp have the same bounds. Without a stamp, nothing is remembered under the set.
  uint64_t stamp = 0;
  // The last question to FactsAbout, and its answer.
  mutable uint64_t last_asked = 0;
  mutable const Facts* last_about = nullptr;
  // A bit for each point of counterexamples.h at which they hold; negative until it is needed.
  mutable int32_t true_at = -1;
};

inline const Facts kContradiction;
// Stands for facts that cannot all hold.
inline const Facts* const kImpossible = &kContradiction;

// Whether the facts can say anything about a formula with these traits.
inline bool Concern(const Facts* facts, const Traits& traits) {
  return facts && (facts->symbols & traits.symbols) != 0;
}

Interval BoundsUnder(const Poly& poly, const Facts& facts);

// An interval that holds `dim` wherever `facts` are true.
inline Interval Bounds(Dim dim, const Facts* facts = nullptr) {
  const Poly* poly = dim.poly();
  if (!poly) return dim.is_int() ? Interval::Point(dim.constant()) : Interval();
  Interval range = poly->bounds;
  if (Concern(facts, poly->traits))
    range = poly->bounded_under == facts->stamp ? poly->last_bounds : BoundsUnder(*poly, *facts);
  return dim.constant() == 0 ? range : range + Interval::Point(dim.constant());
}
// The same for an atom, from its arguments or factors alone.
Interval BoundsFromParts(const Atom& atom, const Facts* facts);

}  // namespace onnx_light::core
