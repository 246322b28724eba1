#include "cost/cover.h"

#include "analysis/evaluator.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

Interval RangeOf(const Atom& symbol, const Facts* facts) {
  return Bounds(symbol.dim(), facts) & Interval::AtLeast(0);
}

// Whether it is at least 0 at the least sizes that the facts allow, or with one symbol far out.
bool LeadsAtCorner(Dim lead, const Facts* facts, const Atom* far = nullptr) {
  return ProveAtMost(0, Substitute(lead, [&](const Atom& symbol) {
                       const Interval range = RangeOf(symbol, facts);
                       return &symbol == far ? std::min(range.hi, SaturatingMul(range.lo + 1, 4096))
                                             : range.lo;
                     }));
}

// Whether a + t*b has no negative coefficient for some t >= 0. No term may be negative.
bool HaveMixture(Dim a, Dim b) {
  // t lies between these fractions. The products of coefficients are compared in floating point, which is
  // exact below 2^53 and otherwise left undecided.
  std::pair<double, double> least{0, 1};
  std::pair<double, double> most{1, 0};
  bool holds = true;
  const auto is_less = [&](std::pair<double, double> x, std::pair<double, double> y) {
    holds &= std::max(x.first * y.second, y.first * x.second) < 0x1p53;
    return x.first * y.second < y.first * x.second;
  };
  const auto need = [&](int64_t in_a, int64_t in_b) {
    const std::pair<double, double> ratio(std::abs(static_cast<double>(in_a)),
                                          std::abs(static_cast<double>(in_b)));
    holds &= in_a >= 0 || in_b > 0;
    if (in_a < 0 && is_less(least, ratio)) least = ratio;
    if (in_b < 0 && is_less(ratio, most)) most = ratio;
  };
  need(a.constant(), b.constant());
  const Term* x = TermsOf(a).begin();
  const Term* y = TermsOf(b).begin();
  while (holds && (x != TermsOf(a).end() || y != TermsOf(b).end())) {
    const bool takes_x = y == TermsOf(b).end() || (x != TermsOf(a).end() && x->atom->id <= y->atom->id);
    const bool takes_y = x == TermsOf(a).end() || (y != TermsOf(b).end() && y->atom->id <= x->atom->id);
    need(takes_x ? (x++)->coefficient : 0, takes_y ? (y++)->coefficient : 0);
  }
  return !is_less(most, least) && holds;
}

// If a weighted sum of two is never negative, one of them is not. Each symbol is counted from its least size.
bool ByMixture(Span<Dim> leads, const Facts* facts) {
  Dims shifted;
  for (const Dim lead : leads) {
    if (TraitsOf(lead).element) continue;
    const Dim own = Substitute(lead, [&](const Atom& symbol) {
      return symbol.dim() + RangeOf(symbol, facts).lo - symbol.bounds.lo;
    });
    const auto is_signed = [](const Term& term) { return term.atom->bounds.lo < 0; };
    if (own.is_known() && std::none_of(TermsOf(own).begin(), TermsOf(own).end(), is_signed))
      shifted.push_back(own);
  }
  for (int64_t i = 0; i < shifted.size(); ++i) {
    for (int64_t j = 0; j < shifted.size(); ++j) {
      if (HaveMixture(shifted[i], shifted[j])) return true;
    }
  }
  return false;
}

}  // namespace

Dim TakeOutFactors(Dims& dims) {
  Dim shared = 1;
  const Span<Term> terms = TermsOf(dims[0]);
  for (const Atom* factor : terms.empty() ? Span<const Atom*>() : terms[0].atom->factors) {
    const auto is_multiple = [&](Dim dim) { return SplitOn(dim, factor).rest == 0; };
    if (factor->bounds.lo < 0 || !std::all_of(dims.begin(), dims.end(), is_multiple)) continue;
    for (Dim& dim : dims) dim = SplitOn(dim, factor).slope;
    shared = shared * factor->dim();
  }
  return shared;
}

// One may lead at small sizes, and another at large ones, so the range of a symbol is split until that shows.
bool ProveOneLeads(Span<Dim> leads, const Facts* facts, int& budget) {
  if (facts == kImpossible) return true;
  if (--budget < 0) return false;
  if (ByMixture(leads, facts)) return true;
  const Atom* split = nullptr;
  for (const Dim lead : leads) {
    if (!LeadsAtCorner(lead, facts)) continue;
    const std::vector<const Atom*> symbols = SymbolsOf(lead);
    const auto ends_lead = [&](const Atom* symbol) { return !LeadsAtCorner(lead, facts, symbol); };
    if (const auto ender = std::find_if(symbols.rbegin(), symbols.rend(), ends_lead);
        ender != symbols.rend()) {
      split = *ender;
      continue;
    }
    Dims plain{lead};
    TakeOutFactors(plain);
    if (--budget >= 0 && ProveAtMost(0, plain[0], facts)) return true;
    // Rounding spoils a proof only at small sizes.
    for (const Atom* symbol : symbols) {
      const Interval range = RangeOf(*symbol, facts);
      if (!split && range.lo < 16 && !range.is_point() && SplitOn(lead, symbol).slope == 0) split = symbol;
    }
  }
  if (!split || split->traits.element) return false;
  const Interval range = RangeOf(*split, facts);
  const int64_t middle = std::min(SaturatingMul(range.lo + 1, 8), range.lo + (range.hi - range.lo) / 2);
  return ProveOneLeads(leads, Assume(facts, split->dim(), Interval::AtMost(middle)), budget) &&
         ProveOneLeads(leads, Assume(facts, split->dim(), Interval::AtLeast(middle + 1)), budget);
}

}  // namespace onnx_light::core
