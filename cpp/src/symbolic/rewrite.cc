#include "symbolic/rewrite.h"

#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// What `atom` computes from other arguments.
Dim Apply(const Atom& atom, Span<Dim> args, const Facts* facts) {
  Dim result = args[0];
  for (const Dim arg : args.drop_front(1)) {
    switch (atom.kind) {
      case AtomKind::kFloorDiv:
        return FloorDiv(result, arg);
      case AtomKind::kExactDiv:
        return ExactDiv(result, arg);
      case AtomKind::kMod:
        return Mod(result, arg);
      case AtomKind::kMax:
        result = Max(result, arg, facts);
        break;
      case AtomKind::kMin:
        result = Min(result, arg, facts);
        break;
      case AtomKind::kBroadcast:
        result = Broadcast(result, arg, facts);
        break;
      default:
        return Dim::Unknown();
    }
  }
  return result;
}

// Uses n == n//2 + (1+n)//2, or the like for more parts, wherever that leaves fewer terms: as when a size
// is padded to be even, or its strided slices are put together.
Dim JoinStrides(Dim sum) {
  constexpr int64_t kMostParts = 4;
  const Span<Term> terms = TermsOf(sum);
  for (const Term& term : terms.size() > 1 ? terms : Span<Term>()) {
    const Atom& atom = *term.atom;
    if (atom.kind != AtomKind::kFloorDiv || !atom.args[1].is_int()) continue;
    const auto is_related = [&](const Term& other) {
      return other.atom != &atom && (other.atom->traits.symbols & ~atom.traits.symbols) == 0;
    };
    if (std::none_of(terms.begin(), terms.end(), is_related)) continue;
    const auto occurs = [&](Dim dim) {
      const auto is_last = [&](const Term& other) { return other.atom == TermsOf(dim)[-1].atom; };
      return dim.is_formula() && std::any_of(terms.begin(), terms.end(), is_last);
    };
    for (int64_t parts = 2; parts <= kMostParts; ++parts) {
      if (atom.args[1].constant() % parts != 0) continue;
      const int64_t step = atom.args[1].constant() / parts;
      const auto part = [&](int64_t i) { return FloorDiv(atom.args[0] + i * step, atom.args[1]); };
      Dim zero = FloorDiv(atom.args[0], step);
      // Without the whole or the next part among the terms, there is nothing to cancel.
      if (!occurs(zero) && !occurs(part(1))) continue;
      for (int64_t i = 0; i < parts; ++i) zero = zero - part(i);
      const Dim joined = sum + zero * term.coefficient;
      if (joined.is_known() && TermsOf(joined).size() < terms.size()) return JoinStrides(joined);
    }
  }
  return sum;
}

class Simplifier {
 public:
  Simplifier(const Facts* facts, bool replaces_symbols)
      : facts_(facts), replaces_symbols_(replaces_symbols) {}

  Dim simplify(Dim dim) {
    const Traits traits = TraitsOf(dim);
    if (!Concern(facts_, traits) || (!traits.compound && !replaces_symbols_) || depth_ >= kMaxDepth)
      return dim;
    const Dim sum(dim.poly(), 0);
    const DimTable::Key key{replaces_symbols_ ? Question::kSimplifySymbols : Question::kSimplify, sum, 0,
                            facts_};
    ++depth_;
    const Dim result = TableOf(dim).remember(key, [&] { return simplify_sum(sum); }).dim + dim.constant();
    --depth_;
    return result.is_known() ? result : dim;
  }

 private:
  static constexpr int kMaxDepth = 32;

  Dim simplify_sum(Dim sum) {
    if (const Interval range = Bounds(sum, facts_); range.is_point()) return range.lo;
    SumBuilder builder;
    for (const Term& term : TermsOf(sum)) builder.add(1, simplify_term(term));
    const Dim result = builder.finish();
    if (!result.is_formula()) return result.is_int() ? result : sum;
    return !sum.poly()->traits.compound || Simpler(result, sum) == result ? result : sum;
  }

  Dim simplify_term(const Term& term) {
    if (const Dim solved = solve(term); solved.is_known()) return simplify(solved);
    Dim product = term.coefficient;
    if (term.atom->kind == AtomKind::kProduct) {
      for (const Atom* factor : term.atom->factors) product = product * simplify(factor->dim());
      return product;
    }
    if (term.atom->kind == AtomKind::kSymbol && !replaces_symbols_) return product * term.atom->dim();
    if (const Interval range = Bounds(term.atom->dim(), facts_); range.is_point()) return product * range.lo;
    if (term.atom->kind == AtomKind::kSymbol) return product * term.atom->dim();

    Dims args;
    for (const Dim arg : term.atom->args) args.push_back(simplify(arg));
    if (term.atom->is_quotient() && args.span() == term.atom->args) return product * term.atom->dim();
    return product * Apply(*term.atom, args, facts_);
  }

  // The term in older atoms, from an equality that ends in its atom; otherwise Unknown.
  Dim solve(const Term& term) const {
    for (const Bound& bound : facts_->bounds) {
      const Span<Term> terms = bound.poly->terms;
      if (terms[-1].atom != term.atom || !bound.range.is_point()) continue;
      if (term.coefficient % terms[-1].coefficient != 0) continue;
      const Dim value = bound.range.lo - (Dim(bound.poly, 0) - term.atom->dim() * terms[-1].coefficient);
      if (TraitsOf(value).element && !term.atom->traits.element) continue;
      // `total == past+seq` must not turn `past` into `total-seq`.
      const bool is_clearer = value.is_int() || AsSymbol(value) || term.atom->traits.anonymous;
      if (!term.atom->traits.compound && !(replaces_symbols_ && is_clearer)) continue;
      return value * (term.coefficient / terms[-1].coefficient);
    }
    return Dim::Unknown();
  }

  const Facts* facts_;
  bool replaces_symbols_;
  int depth_ = 0;
};

// The max and min atoms of a formula, at any depth.
struct Extrema {
  explicit Extrema(Dim dim) { visit(dim); }

  int count = 0;
  const Atom* oldest_pair = nullptr;
  // Whether there is a division or a broadcast that some values make undefined.
  bool is_partial = false;

 private:
  void visit(Dim dim) {
    if (!TraitsOf(dim).compound) return;
    for (const Term& term : TermsOf(dim)) {
      for (const Atom* atom : term.atom->factors) {
        for (const Dim arg : atom->args) visit(arg);
        const bool divides = atom->is_quotient() || atom->kind == AtomKind::kMod;
        is_partial |= atom->kind == AtomKind::kExactDiv || atom->kind == AtomKind::kBroadcast ||
                      (divides && !atom->args[1].is_int());
        if (!atom->is_extremum()) continue;
        ++count;
        if (atom->args.size() == 2 && (!oldest_pair || ById(atom, oldest_pair))) oldest_pair = atom;
      }
    }
  }
};

// One form for a size that is `a` where a division leaves a remainder and `b` where it leaves none, if
// rounding the quotient up gives that; otherwise Unknown.
Dim RoundedUp(Dim a, const Facts* uneven, Dim b, const Facts* even) {
  for (const Term& term : TermsOf(a)) {
    const Atom& quotient = *term.atom;
    if (quotient.kind != AtomKind::kFloorDiv || !quotient.args[1].is_int()) continue;
    const Dim remainder = Mod(quotient.args[0], quotient.args[1]);
    const Dim lowered = a - term.coefficient;
    if (ProveAtMost(1, remainder, uneven) && ProveAtMost(remainder, 0, even) && ProveEqual(lowered, b, even))
      return lowered + (CeilDiv(quotient.args[0], quotient.args[1]) - quotient.dim()) * term.coefficient;
  }
  return Dim::Unknown();
}

// Works out a formula on each side of one of its comparisons, and looks for one form that serves both.
// This is how the pieces of a size add up to it again: max(0,n-3)+min(3,n) is n.
Dim JoinCases(Dim sum, const Facts* facts) {
  constexpr int kMostExtrema = 8;
  const Extrema extrema(sum);
  if (extrema.count < 2 || extrema.count > kMostExtrema || !extrema.oldest_pair) return sum;
  const auto join = [&] {
    const Atom& pair = *extrema.oldest_pair;
    const Dim lead = (pair.args[0] - pair.args[1]) * (pair.kind == AtomKind::kMax ? 1 : -1);
    const Facts* first = Assume(facts, lead, Interval::AtLeast(0));
    const Facts* second =
        Assume(facts, lead, ProveAtMost(-1, lead, facts) ? Interval::Point(-1) : Interval::AtMost(-1));
    if (first == kImpossible || second == kImpossible) return sum;
    const Dim a = Simplifier(first, false).simplify(sum);
    const Dim b = Simplifier(second, false).simplify(sum);
    if (a == sum || b == sum) return sum;
    Dim best = sum;
    const auto consider = [&](Dim form) {
      // A form from one side could be undefined on the other.
      if (Simpler(best, form) == best || Extrema(form).is_partial) return;
      if (ProveEqual(form, a, first) && ProveEqual(form, b, second)) best = form;
    };
    consider(a);
    consider(b);
    if (best != sum) return best;
    if (const Dim form = RoundedUp(a, first, b, second); form.is_known() && !Extrema(form).is_partial)
      return Simpler(sum, form);
    consider(Min(a, b, facts));
    consider(Max(a, b, facts));
    return best;
  };
  return TableOf(sum).remember({Question::kJoinCases, sum, 0, facts}, join).dim;
}

}  // namespace

Dim Substitute(Dim dim, const std::function<Dim(const Atom&)>& replacement) {
  if (!dim.is_formula()) return dim;
  SumBuilder sum;
  sum.add(dim.constant());
  for (const Term& term : TermsOf(dim)) {
    Dim product = 1;
    for (const Atom* atom : term.atom->factors) {
      Dims args;
      for (const Dim arg : atom->args) args.push_back(Substitute(arg, replacement));
      product = product * (args.empty() ? replacement(*atom) : Apply(*atom, args, nullptr));
    }
    sum.add(term.coefficient, product);
  }
  return sum.finish();
}

Dim SimplifyCompound(const Poly& poly, const Facts* facts) {
  if (poly.simplified_under != facts || !poly.simplified.is_known()) {
    const Dim plain = JoinStrides(Simplifier(facts, false).simplify(Dim(&poly, 0)));
    poly.simplified = JoinCases(plain, facts);
    poly.simplified_under = facts;
  }
  return poly.simplified;
}

Dim SimplifyFully(Dim dim, const Facts* facts) { return Simplifier(facts, true).simplify(dim); }

}  // namespace onnx_light::core
