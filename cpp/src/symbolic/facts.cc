#include "symbolic/facts.h"

#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

constexpr int64_t kMaxFacts = 48;
// How many consequences one assumption may add.
constexpr int kConsequenceBudget = 32;

// Adds bounds to a set, and passes each one down to the parts of its formula.
class FactsBuilder {
 public:
  explicit FactsBuilder(const Facts* start) : current_(start ? *start : Facts()) {
    bounds_.append(current_.bounds);
    current_.bounds = bounds_;
  }

  void assume(Dim dim, Interval range) {
    if (!dim.is_known() || impossible_ || --budget_ < 0) return;
    const Interval known = Bounds(dim, &current_);
    if (known.within(range)) return;
    impossible_ = (known & range).empty();
    if (impossible_) return;

    const int64_t scale = CoefficientGcd(dim) * (TermsOf(dim)[-1].coefficient < 0 ? -1 : 1);
    const Dim sum = DivideTerms(Dim(dim.poly(), 0), scale);
    if (!sum.is_formula() || sum.constant() != 0) return;
    range = SolveProduct(range + Interval::Point(-dim.constant()), scale);
    impossible_ = range.empty();
    if (impossible_) return;

    const Atom* atom = LoneAtom(sum);
    if (atom && atom->kind == AtomKind::kFloorDiv && atom->args[1].is_int()) {
      // The bound on the numerator says just as much.
      const int64_t divisor = atom->args[1].constant();
      return assume(atom->args[0], range * divisor + Interval{0, divisor - 1});
    }
    record({sum.poly(), range});
    if (atom) return constrain_parts(*atom, range);
    constrain_terms(sum, range);
  }

  void record(Bound bound) {
    current_.stamp = bound.poly->table->new_stamp();
    const auto before = [](const Bound& a, const Bound& b) { return a.poly->id < b.poly->id; };
    Bound* at = std::lower_bound(bounds_.begin(), bounds_.end(), bound, before);
    if (at != bounds_.end() && at->poly == bound.poly) {
      at->range = at->range & bound.range;
      impossible_ |= at->range.empty();
    } else if (bounds_.size() < kMaxFacts) {
      bounds_.insert(at - bounds_.begin(), bound);
      current_.bounds = bounds_;
      current_.symbols |= bound.poly->traits.symbols;
    }
  }

  const Facts* finish() {
    if (impossible_) return kImpossible;
    return bounds_.empty() ? nullptr : bounds_[0].poly->table->make_facts(bounds_);
  }

 private:
  void constrain_terms(Dim sum, Interval range) {
    const Span<Term> terms = TermsOf(sum);
    for (const Term& term : terms) {
      Interval others = Interval::Point(0);
      for (const Term& other : terms) {
        if (other.atom != term.atom)
          others = others + Bounds(other.atom->dim(), &current_) * other.coefficient;
      }
      const Interval own = SolveProduct(range + -others, term.coefficient);
      if (!Bounds(term.atom->dim(), &current_).within(own)) assume(term.atom->dim(), own);

      // A broadcast that is not empty is the maximum of its operands.
      const bool is_max = term.atom->kind == AtomKind::kMax || (term.atom->kind == AtomKind::kBroadcast &&
                                                                Bounds(term.atom->dim(), &current_).lo >= 1);
      if (!is_max && term.atom->kind != AtomKind::kMin) continue;
      // A sum that stays on one side with the extremum does so with each of its operands.
      const bool upper = is_max == (term.coefficient > 0);
      if (!(upper ? range.has_hi() : range.has_lo())) continue;
      for (const Dim arg : term.atom->args) {
        assume(sum + (arg - term.atom->dim()) * term.coefficient,
               upper ? Interval::AtMost(range.hi) : Interval::AtLeast(range.lo));
      }
    }
  }

  void constrain_parts(const Atom& atom, Interval range) {
    if (atom.kind == AtomKind::kProduct) return constrain_factors(atom, range);
    if (atom.is_extremum()) return constrain_operands(atom, range);
    if (atom.kind == AtomKind::kExactDiv && atom.args[1].is_int()) {
      return assume(atom.args[0], range * atom.args[1].constant());
    }
    if (atom.kind != AtomKind::kBroadcast) return;
    const bool non_empty = range.lo >= 1;
    for (const Dim arg : atom.args) assume(arg, {non_empty, std::max<int64_t>(range.hi, 1)});
  }

  void constrain_factors(const Atom& product, Interval range) {
    if (range.lo < 1 && Bounds(product.dim(), &current_).lo < 1) return;
    for (const Atom* factor : product.factors) {
      if (Bounds(factor->dim(), &current_).lo < 0) return;
    }
    for (const Atom* factor : product.factors) assume(factor->dim(), {1, range.hi});
  }

  void constrain_operands(const Atom& extremum, Interval range) {
    const Interval for_all =
        extremum.kind == AtomKind::kMax ? Interval::AtMost(range.hi) : Interval::AtLeast(range.lo);
    Dims candidates;
    for (const Dim arg : extremum.args) {
      assume(arg, for_all);
      if (!(Bounds(arg, &current_) & range).empty()) candidates.push_back(arg);
    }
    if (candidates.size() == 1) assume(candidates[0], range);
  }

  SmallVector<Bound, 16> bounds_;
  Facts current_;
  int budget_ = kConsequenceBudget;
  bool impossible_ = false;
};

const Facts* Selected(const Facts* facts, uint64_t symbols) {
  for (uint64_t before = 0; symbols != before;) {
    before = symbols;
    for (const Bound& bound : facts->bounds) {
      if ((bound.poly->traits.symbols & symbols) != 0) symbols |= bound.poly->traits.symbols;
    }
  }
  SmallVector<Bound, 16> kept;
  for (const Bound& bound : facts->bounds) {
    if ((bound.poly->traits.symbols & symbols) != 0) kept.push_back(bound);
  }
  if (kept.size() == facts->bounds.size()) return facts;
  return kept.empty() ? nullptr : kept[0].poly->table->make_facts(kept);
}

}  // namespace

const Facts* Assume(const Facts* facts, Dim dim, Interval range) {
  if (facts == kImpossible || !dim.is_known()) return facts;
  const Interval known = Bounds(dim);
  if (known.within(range)) return facts;
  if ((known & range).empty()) return kImpossible;

  // Moving the constant into the range leaves room in the key for both of its ends.
  range = range + Interval::Point(-dim.constant());
  const auto compute = [&] {
    FactsBuilder builder(facts);
    builder.assume(Dim(dim.poly(), 0), range);
    return DimTable::Answer{0, builder.finish()};
  };
  return TableOf(dim)
      .remember({Question::kAssume, Dim(dim.poly(), range.lo), range.hi, facts}, compute)
      .facts;
}

const Facts* FactsAbout(const Facts* facts, uint64_t symbols) {
  if (!facts || facts == kImpossible || (facts->symbols & ~symbols) == 0) return facts;
  symbols &= facts->symbols;
  if (symbols == 0) return nullptr;
  if (facts->last_asked != symbols) {
    facts->last_about = Selected(facts, symbols);
    facts->last_asked = symbols;
  }
  return facts->last_about;
}

const Facts* UnionOfDistinct(const Facts* a, const Facts* b) {
  if (a == kImpossible || b == kImpossible) return kImpossible;
  const auto compute = [&] {
    FactsBuilder builder(a);
    for (const Bound& bound : b->bounds) builder.record(bound);
    return DimTable::Answer{0, builder.finish()};
  };
  return a->bounds[0].poly->table->remember({Question::kUnion, 0, 0, a, b}, compute).facts;
}

}  // namespace onnx_light::core
