// Proves that a formula is at least 0 by eliminating its atoms, newest first: each is replaced by
// a bound that its definition or a fact gives, or by each of the values that it can select.

#include "symbolic/prover.h"

#include "symbolic/counterexamples.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// The steps that one proof may take.
constexpr int kProofBudget = 96;

const Atom* NewestFactor(Dim dim) {
  const Atom* newest = TermsOf(dim)[0].atom->factors[-1];
  for (const Term& term : TermsOf(dim)) newest = std::max(newest, term.atom->factors[-1], ById);
  return newest;
}

// Whether the value of one can say anything of the other.
bool AreTied(Dim a, Dim b, const Facts* facts) {
  const uint64_t symbols = TraitsOf(a).symbols;
  return (symbols & TraitsOf(b).symbols) != 0 || Concern(FactsAbout(facts, symbols), TraitsOf(b));
}

class Proof {
 public:
  bool non_negative(Dim dim, const Facts* facts) {
    if (facts == kImpossible) return true;
    if (!dim.is_formula()) return dim.is_int() && dim.constant() >= 0;
    const Interval range = Bounds(dim, facts);
    if (range.lo >= 0) return true;
    if (range.hi < 0 || --budget_ < 0) return false;
    // The bounds of one symbol, or of a product of them, are all there is to know without a fact.
    const Traits& traits = dim.poly()->traits;
    if (TermsOf(dim).size() == 1 && !traits.compound) return false;
    if (IsSeenNegative(dim, facts)) return false;

    dim = DivideTerms(dim, CoefficientGcd(dim));
    if (!dim.is_formula()) return non_negative(dim, facts);
    if (by_fact(dim, facts)) return true;
    const Atom& atom = *NewestFactor(dim);
    const LinearForm form = SplitOn(dim, &atom);
    return by_bound(form, atom, facts) || by_cases(form, atom, facts);
  }

 private:
  // Cancels the last term against a fact that ends in the same atom.
  bool by_fact(Dim dim, const Facts* facts) {
    if (!facts) return false;
    const Term last = TermsOf(dim)[-1];
    for (const Bound& bound : facts->bounds) {
      const Term known = bound.poly->terms[-1];
      if (known.atom != last.atom || bound.poly->terms.size() == 1) continue;
      const bool from_below = last.coefficient > 0;
      if (!(from_below ? bound.range.has_lo() : bound.range.has_hi())) continue;
      const Dim slack = Dim(bound.poly, 0) - (from_below ? bound.range.lo : bound.range.hi);
      const Dim scaled = dim * known.coefficient + (known.coefficient - 1);
      if (non_negative(scaled - slack * last.coefficient, facts)) return true;
    }
    return false;
  }

  // Replaces the atom by a bound on the side that makes the formula smaller.
  bool by_bound(const LinearForm& form, const Atom& atom, const Facts* facts) {
    const Interval slope = Bounds(form.slope, facts);
    bool lower = slope.lo >= 0;
    if (slope.lo < 0 && slope.hi > 0) {
      // Intervals miss the sign of a slope such as a%4, which is kept as a difference.
      if (!TraitsOf(form.slope).compound) return false;
      lower = non_negative(form.slope, facts);
      if (!lower && !non_negative(-form.slope, facts)) return false;
    }
    const auto holds_at = [&](Dim value) { return non_negative(form.slope * value + form.rest, facts); };

    if (atom.is_quotient_by_int()) {
      // n - (c-1) <= c * (n//c) <= n, and a multiple of c above -c is at least 0.
      const Dim divisor = atom.args[1];
      const Dim above =
          lower && atom.kind == AtomKind::kFloorDiv ? atom.args[0] - (divisor - 1) : atom.args[0];
      if (non_negative(form.slope * above + form.rest * divisor + (divisor - 1), facts)) return true;
    } else if (atom.kind == (lower ? AtomKind::kMax : AtomKind::kMin)) {
      if (std::any_of(atom.args.begin(), atom.args.end(), holds_at)) return true;
    } else if (!lower && (atom.is_quotient() || atom.kind == AtomKind::kMod) &&
               Bounds(atom.args[1], facts).lo >= 0) {
      if (Bounds(atom.args[0], facts).lo >= 0 && holds_at(atom.args[0])) return true;
      if (atom.kind == AtomKind::kMod && holds_at(atom.args[1] - 1)) return true;
    }
    const Interval range = Bounds(atom.dim(), facts);
    return lower ? range.has_lo() && holds_at(range.lo) : range.has_hi() && holds_at(range.hi);
  }

  // Tries each operand that the atom can select, assuming what makes it do so.
  bool by_cases(const LinearForm& form, const Atom& atom, const Facts* facts) {
    if (!atom.is_extremum() && atom.kind != AtomKind::kBroadcast) return false;
    return std::all_of(atom.args.begin(), atom.args.end(), [&](Dim chosen) {
      const Dim value = form.slope * chosen + form.rest;
      if (Bounds(value, facts).lo >= 0) return true;
      const Facts* assumed = facts;
      if (atom.is_extremum()) {
        for (const Dim other : atom.args) {
          assumed = Assume(assumed, atom.kind == AtomKind::kMax ? chosen - other : other - chosen,
                           Interval::AtLeast(0));
        }
      }
      return non_negative(value, assumed);
    });
  }

  int budget_ = kProofBudget;
};

}  // namespace

bool ProveAtMost(Dim a, Dim b, const Facts* facts) {
  if (!a.is_known() || !b.is_known()) return false;
  if (a.poly() == b.poly()) return a.constant() <= b.constant();
  const Interval left = Bounds(a);
  const Interval right = Bounds(b);
  if (left.has_hi() && right.has_lo() && left.hi <= right.lo) return true;
  if (a.is_formula() && b.is_formula() && !AreTied(a, b, facts)) {
    const Interval above = Bounds(b, facts);
    const Interval below = Bounds(a, facts);
    return (above.has_lo() && ProveAtMost(a, above.lo, facts)) ||
           (below.has_hi() && ProveAtMost(below.hi, b, facts));
  }
  // Of a symbol that no fact speaks of, the bounds above are all there is to know.
  const Dim formula = a.is_int() ? b : b.is_int() ? a : 0;
  if (TermsOf(formula).size() == 1 && !TraitsOf(formula).compound && !Concern(facts, TraitsOf(formula)))
    return false;
  facts = FactsAbout(facts, TraitsOf(a).symbols | TraitsOf(b).symbols);
  const auto prove = [&] { return Dim(Proof().non_negative(b - a, facts)); };
  return TableOf(a, b).remember({Question::kNonNegative, a, b, facts}, prove).dim == 1;
}

bool ProveEqual(Dim a, Dim b, const Facts* facts) {
  return ProveAtMost(a, b, facts) && ProveAtMost(b, a, facts);
}

bool ProveUnequal(Dim a, Dim b, const Facts* facts) {
  if (!a.is_known() || !b.is_known()) return false;
  if (a.poly() == b.poly()) return a != b;
  if (ProveAtMost(a + 1, b, facts) || ProveAtMost(b + 1, a, facts)) return true;
  const Dim difference = a - b;
  return difference.is_formula() && difference.constant() % CoefficientGcd(difference) != 0;
}

bool MayStretch(Dim a, Dim b, const Facts* facts) {
  if (!a.is_known()) return true;
  const bool is_tied = AreTied(a, b, facts);
  const uint64_t symbols = TraitsOf(a).symbols | (is_tied ? TraitsOf(b).symbols : 0);
  const Facts* when_one = Assume(FactsAbout(facts, symbols), a, Interval::Point(1));
  if (when_one == kImpossible) return false;
  if (!is_tied) return !ProveEqual(b, 1, facts);
  if (ProveEqual(a, b, facts)) return false;
  return !ProveAtMost(1, b, when_one) || !(ProveAtMost(b, 1, when_one) || ProveAtMost(b, a, facts));
}

const Facts* AssumeBroadcast(const Facts* facts, Dim a, Dim b) {
  if (!a.is_known() || !b.is_known() || facts == kImpossible) return facts;
  if (!MayStretch(a, b, facts) && !MayStretch(b, a, facts)) return AssumeEqual(facts, a, b);
  if (a.is_int()) std::swap(a, b);
  if (!b.is_int() || b == 1) return facts;
  return Assume(facts, a, {std::min<int64_t>(b.constant(), 1), std::max<int64_t>(b.constant(), 1)});
}

}  // namespace onnx_light::core
