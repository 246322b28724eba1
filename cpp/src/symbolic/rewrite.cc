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

// Uses n == n//2 + (1+n)//2 wherever that leaves fewer terms, as when a size is padded to be even.
Dim JoinHalves(Dim sum) {
  for (const Term& term : TermsOf(sum)) {
    const Atom& atom = *term.atom;
    if (TermsOf(sum).size() == 1 || atom.kind != AtomKind::kFloorDiv || !atom.args[1].is_int() ||
        atom.args[1].constant() % 2 != 0) {
      continue;
    }
    const int64_t half = atom.args[1].constant() / 2;
    const Dim both = FloorDiv(atom.args[0], half);
    // Without the whole among the terms, there is nothing to cancel.
    const auto is_whole = [&](const Term& other) { return other.atom == TermsOf(both)[-1].atom; };
    if (!both.is_formula() || std::none_of(TermsOf(sum).begin(), TermsOf(sum).end(), is_whole)) continue;
    const Dim joined =
        sum + (both - FloorDiv(atom.args[0] + half, atom.args[1]) - atom.dim()) * term.coefficient;
    if (joined.is_known() && TermsOf(joined).size() < TermsOf(sum).size()) return JoinHalves(joined);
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
    poly.simplified = JoinHalves(Simplifier(facts, false).simplify(Dim(&poly, 0)));
    poly.simplified_under = facts;
  }
  return poly.simplified;
}

Dim SimplifyFully(Dim dim, const Facts* facts) { return Simplifier(facts, true).simplify(dim); }

}  // namespace onnx_light::core
