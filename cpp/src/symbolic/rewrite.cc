#include "symbolic/rewrite.h"

#include "symbolic/cases.h"
#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// What an atom of this kind computes from the arguments.
Dim Apply(AtomKind kind, Span<Dim> args, const Facts* facts) {
  Dim result = args[0];
  for (const Dim arg : args.drop_front(1)) {
    switch (kind) {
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
    // With more parts, those that are missing would outnumber those that go.
    for (int64_t parts = 2; parts <= std::min(2 * terms.size(), atom.args[1].constant()); ++parts) {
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
    return product * Apply(term.atom->kind, args, facts_);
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

// `dim` built anew, with other symbols and with `exact` as the kind of each exact division.
Dim Rebuild(Dim dim, const std::function<Dim(const Atom&)>& replacement, AtomKind exact) {
  if (!dim.is_formula()) return dim;
  SumBuilder sum;
  sum.add(dim.constant());
  for (const Term& term : TermsOf(dim)) {
    Dim product = 1;
    for (const Atom* atom : term.atom->factors) {
      Dims args;
      for (const Dim arg : atom->args) args.push_back(Rebuild(arg, replacement, exact));
      const AtomKind kind = atom->kind == AtomKind::kExactDiv ? exact : atom->kind;
      product = product * (args.empty() ? replacement(*atom) : Apply(kind, args, nullptr));
    }
    sum.add(term.coefficient, product);
  }
  return sum.finish();
}

}  // namespace

Dim Substitute(Dim dim, const std::function<Dim(const Atom&)>& replacement) {
  return Rebuild(dim, replacement, AtomKind::kExactDiv);
}

Dim WithoutExactDivisions(Dim dim) {
  return Rebuild(dim, [](const Atom& symbol) { return symbol.dim(); }, AtomKind::kFloorDiv);
}

Dim Replace(Dim dim, const Atom& symbol, Dim value) {
  if ((TraitsOf(dim).symbols & symbol.traits.symbols) == 0) return dim;
  return Substitute(dim, [&](const Atom& other) { return &other == &symbol ? value : other.dim(); });
}

Dim SimplifyAtoms(Dim dim, const Facts* facts) { return Simplifier(facts, false).simplify(dim); }

Dim SimplifyCompound(const Poly& poly, const Facts* facts) {
  if (poly.simplified_under != facts || !poly.simplified.is_known()) {
    const Dim plain = JoinStrides(JoinRemainderTests(SimplifyAtoms(Dim(&poly, 0), facts)));
    poly.simplified = JoinCases(plain, facts);
    poly.simplified_under = facts;
  }
  return poly.simplified;
}

Dim SimplifyFully(Dim dim, const Facts* facts) { return Simplifier(facts, true).simplify(dim); }

}  // namespace onnx_light::core
