#include "symbolic/counterexamples.h"

#include <optional>

#include "symbolic/table.h"

namespace onnx_light::core {

constexpr int kPointCount = 8;

struct PointValues {
  int64_t at[kPointCount] = {};
  // A bit for each point at which the value is defined and fits.
  uint32_t defined = (1U << kPointCount) - 1;

  void drop(int point) {
    at[point] = 0;
    defined &= ~(1U << point);
  }
};

namespace {

const PointValues& ValuesOf(const Poly& poly);

// Claims fail where a size is 0 or 1, where one is much larger than another, or where a division rounds.
// Points at which all sizes are equal and round meet the facts that others do not.
PointValues ValuesOfSymbol(const Atom& symbol) {
  constexpr int64_t kChoices[kPointCount][3] = {{0, 0, 0},
                                                {1, 1, 1},
                                                {0, 3, 1},
                                                {1021, 0, 2},
                                                {32, 32, 32},
                                                {1, 67, 44'101},
                                                {13'440, 13'440, 13'440},
                                                {509, 7, 101}};
  PointValues values;
  for (int point = 0; point < kPointCount; ++point) {
    const int64_t size = kChoices[point][symbol.id % 3];
    const bool is_negated = symbol.bounds.lo < 0 && (point + symbol.id / 3) % 2 == 1;
    values.at[point] = std::max(symbol.bounds.lo, std::min(is_negated ? -size : size, symbol.bounds.hi));
  }
  return values;
}

std::optional<int64_t> Combined(AtomKind kind, int64_t a, int64_t b) {
  int64_t product = 0;
  switch (kind) {
    case AtomKind::kProduct:
      return MulOverflows(a, b, product) ? std::nullopt : std::optional(product);
    case AtomKind::kMax:
      return std::max(a, b);
    case AtomKind::kMin:
      return std::min(a, b);
    case AtomKind::kBroadcast:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return std::nullopt;
      return a == 1 ? b : a;
    default:
      if (b <= 0 || kind == AtomKind::kRatio || (kind == AtomKind::kExactDiv && a % b != 0))
        return std::nullopt;
      return kind == AtomKind::kMod ? FloorRemainder(a, b) : FloorQuotient(a, b);
  }
}

PointValues ValuesOfDim(Dim dim) {
  PointValues values = dim.is_formula() ? ValuesOf(*dim.poly()) : PointValues();
  for (int point = 0; point < kPointCount; ++point) {
    if (!dim.is_known() || AddOverflows(values.at[point], dim.constant(), values.at[point]))
      values.drop(point);
  }
  return values;
}

PointValues ValuesOfAtom(const Atom& atom) {
  if (atom.kind == AtomKind::kSymbol) return ValuesOfSymbol(atom);
  const bool is_product = atom.kind == AtomKind::kProduct;
  const auto operand = [&](int64_t i) {
    return ValuesOfDim(is_product ? atom.factors[i]->dim() : atom.args[i]);
  };
  PointValues values = operand(0);
  for (int64_t i = 1; i < (is_product ? atom.factors.size() : atom.args.size()); ++i) {
    const PointValues next = operand(i);
    values.defined &= next.defined;
    for (int point = 0; point < kPointCount; ++point) {
      const std::optional<int64_t> combined = Combined(atom.kind, values.at[point], next.at[point]);
      values.at[point] = combined.value_or(0);
      if (!combined) values.drop(point);
    }
  }
  return values;
}

PointValues ValuesOfSum(Span<Term> terms) {
  PointValues sum;
  for (const Term& term : terms) {
    const PointValues& own = ValuesOf(*term.atom->alone);
    sum.defined &= own.defined;
    for (int point = 0; point < kPointCount; ++point) {
      int64_t scaled = 0;
      if (MulOverflows(own.at[point], term.coefficient, scaled) ||
          AddOverflows(sum.at[point], scaled, sum.at[point]))
        sum.drop(point);
    }
  }
  return sum;
}

const PointValues& ValuesOf(const Poly& poly) {
  if (!poly.point_values) {
    const Atom& first = *poly.terms[0].atom;
    poly.point_values =
        poly.table->arena().make(first.alone == &poly ? ValuesOfAtom(first) : ValuesOfSum(poly.terms));
  }
  return *poly.point_values;
}

uint32_t TrueAt(const Facts& facts) {
  if (facts.true_at >= 0) return static_cast<uint32_t>(facts.true_at);
  uint32_t points = PointValues().defined;
  for (const Bound& bound : facts.bounds) {
    if (points == 0) break;
    const PointValues& values = ValuesOf(*bound.poly);
    points &= values.defined;
    for (int point = 0; point < kPointCount; ++point)
      points &= ~(uint32_t{!bound.range.contains(values.at[point])} << point);
  }
  facts.true_at = static_cast<int32_t>(points);
  return points;
}

}  // namespace

bool IsSeenNegative(Dim formula, const Facts* facts) {
  const PointValues& values = ValuesOf(*formula.poly());
  const int64_t least = -std::max(formula.constant(), -kInfinity);
  uint32_t refuting = 0;
  for (int point = 0; point < kPointCount; ++point) refuting |= uint32_t{values.at[point] < least} << point;
  refuting &= values.defined;
  return refuting != 0 && (!facts || (refuting & TrueAt(*facts)) != 0);
}

}  // namespace onnx_light::core
