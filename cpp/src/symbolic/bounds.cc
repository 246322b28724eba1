// Interval arithmetic over formulas.

#include "symbolic/bounds.h"

namespace onnx_light::core {
namespace {

Interval QuotientBounds(Interval above, Interval below) {
  if (below.lo < 0) return {};
  // A divisor is never 0.
  const int64_t least = std::max<int64_t>(below.lo, 1);
  const int64_t most = std::max(below.hi, least);
  // Merged divisors can pass 64 bits, so not even the greatest numerator keeps the quotient above 0.
  if (!below.has_hi()) above.lo = std::min<int64_t>(above.lo, 0);
  return {above.has_lo() ? FloorQuotient(above.lo, above.lo < 0 ? least : most) : -kInfinity,
          above.has_hi() ? FloorQuotient(above.hi, above.hi < 0 ? most : least) : kInfinity};
}

Interval RemainderBounds(Interval above, Interval below) {
  if (below.lo < 0) return {};
  const int64_t hi = below.has_hi() ? std::max<int64_t>(below.hi - 1, 0) : kInfinity;
  return {0, above.lo >= 0 ? std::min(hi, above.hi) : hi};
}

Interval SelectionBounds(const Atom& atom, const Facts* facts) {
  Interval least = Bounds(atom.args[0], facts);
  Interval greatest = least;
  for (const Dim arg : atom.args.drop_front(1)) {
    const Interval next = Bounds(arg, facts);
    least = {std::min(least.lo, next.lo), std::min(least.hi, next.hi)};
    greatest = {std::max(greatest.lo, next.lo), std::max(greatest.hi, next.hi)};
  }
  if (atom.kind == AtomKind::kMin) return least;
  if (atom.kind == AtomKind::kMax) return greatest;
  return {least.lo >= 1 || greatest.lo >= 2 ? greatest.lo : 0, std::max<int64_t>(greatest.hi, 0)};
}

// What a fact says about a multiple of `poly`, or about its negation.
Interval RangeOfSum(const Poly& poly, const Facts& facts) {
  for (const Bound& bound : facts.bounds) {
    const Span<Term> terms = bound.poly->terms;
    if (terms.size() != poly.terms.size() || terms[0].atom != poly.terms[0].atom) continue;
    const int64_t scale = poly.terms[0].coefficient / terms[0].coefficient;
    const auto is_multiple = [&](const Term& known, const Term& asked) {
      int64_t scaled = 0;
      return known.atom == asked.atom && !MulOverflows(known.coefficient, scale, scaled) &&
             scaled == asked.coefficient;
    };
    if (std::equal(terms.begin(), terms.end(), poly.terms.begin(), is_multiple)) return bound.range * scale;
  }
  return {};
}

}  // namespace

Interval BoundsFromParts(const Atom& atom, const Facts* facts) {
  switch (atom.kind) {
    case AtomKind::kProduct: {
      Interval product = Interval::Point(1);
      for (const Atom* factor : atom.factors) product = product * Bounds(factor->dim(), facts);
      return product;
    }
    case AtomKind::kFloorDiv:
    case AtomKind::kExactDiv: {
      const Interval above = Bounds(atom.args[0], facts);
      const Interval below = Bounds(atom.args[1], facts);
      Interval quotient = QuotientBounds(above, below);
      if (atom.kind == AtomKind::kExactDiv && above.lo >= 1 && below.lo >= 0) {
        quotient.lo = std::max<int64_t>(quotient.lo, 1);
        quotient.hi = std::max(quotient.hi, quotient.lo);
      }
      return quotient;
    }
    case AtomKind::kMod:
      return RemainderBounds(Bounds(atom.args[0], facts), Bounds(atom.args[1], facts));
    case AtomKind::kMax:
    case AtomKind::kMin:
    case AtomKind::kBroadcast:
      return SelectionBounds(atom, facts);
    default:
      return {};
  }
}

Interval BoundsUnder(const Poly& poly, const Facts& facts) {
  const auto bounds_of = [&](const Term& term) {
    const Interval own = Bounds(term.atom->dim(), &facts);
    return term.coefficient == 1 ? own : own * term.coefficient;
  };
  Interval range;
  if (const Atom& atom = *poly.terms[0].atom; atom.alone == &poly) {
    range = (atom.kind == AtomKind::kSymbol ? atom.bounds : BoundsFromParts(atom, &facts)) &
            facts.range_of(&poly);
  } else {
    range = bounds_of(poly.terms[0]);
    for (const Term& term : poly.terms.drop_front(1)) range = range + bounds_of(term);
    if (poly.terms.size() > 1) range = range & RangeOfSum(poly, facts);
  }
  if (facts.stamp != 0) {
    poly.bounded_under = facts.stamp;
    poly.last_bounds = range;
  }
  return range;
}

}  // namespace onnx_light::core
