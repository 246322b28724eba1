// Quotients and remainders.

#include <numeric>

#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

bool AllNegative(Dim dim) {
  const Span<Term> terms = TermsOf(dim);
  return std::all_of(terms.begin(), terms.end(), [](const Term& term) { return term.coefficient < 0; });
}

// The greatest term by degree, then by factors: an order that multiplication keeps.
Term LeadingTerm(Dim dim) {
  return *std::max_element(TermsOf(dim).begin(), TermsOf(dim).end(), [](const Term& x, const Term& y) {
    const Span<const Atom*> a = x.atom->factors;
    const Span<const Atom*> b = y.atom->factors;
    if (a.size() != b.size()) return a.size() < b.size();
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), ById);
  });
}

// above / below if that is a term or a number; otherwise Unknown.
Dim DivideTerm(Term above, Term below) {
  const Span<const Atom*> present = above.atom->factors;
  const Span<const Atom*> needed = below.atom->factors;
  if (above.coefficient % below.coefficient != 0 ||
      !std::includes(present.begin(), present.end(), needed.begin(), needed.end(), ById)) {
    return Dim::Unknown();
  }
  Factors left;
  left.resize(present.size() - needed.size());
  std::set_difference(present.begin(), present.end(), needed.begin(), needed.end(), left.begin(), ById);
  SumBuilder builder;
  builder.add_product(above.coefficient / below.coefficient, left);
  return builder.finish();
}

struct Division {
  Dim quotient = 0;
  Dim remainder = 0;
};

// a == quotient * b + remainder, where the leading term of the formula `b` divides none of the remainder's.
Division LongDivision(Dim a, Dim b) {
  const Term below = LeadingTerm(b);
  Division result;
  for (int steps = TableOf(b).limits().terms; a.is_formula() && steps > 0; --steps) {
    const Term above = LeadingTerm(a);
    const Dim step = DivideTerm(above, below);
    const Dim taken = step.is_known() ? step * b : above.atom->dim() * above.coefficient;
    Dim& sum = step.is_known() ? result.quotient : result.remainder;
    sum = sum + (step.is_known() ? step : taken);
    a = a - taken;
  }
  result.remainder = result.remainder + a;
  return result;
}

// The polynomial q with q * b == a, or Unknown. `b` is a formula.
Dim PolynomialQuotient(Dim a, Dim b) {
  if (a.is_formula() && !DivideTerm(LeadingTerm(a), LeadingTerm(b)).is_known()) return Dim::Unknown();
  const Division division = LongDivision(a, b);
  return division.remainder == 0 ? division.quotient : Dim::Unknown();
}

// Divides both by a factor that they share, which cannot be 0 since it divides the divisor.
// Returns false if there is none.
bool CancelCommonFactor(Dim& a, Dim& b) {
  const int64_t content = CommonFactor(b);
  if (const Dim quotient = PolynomialQuotient(a, DivideTerms(b, content)); quotient.is_known()) {
    a = quotient;
    b = content;
    return true;
  }
  if (a == kInt64Min) return false;
  if (const int64_t gcd = std::gcd(content, CommonFactor(a)); gcd > 1) {
    a = DivideTerms(a, gcd);
    b = DivideTerms(b, gcd);
    return true;
  }
  if (a.constant() != 0 || b.constant() != 0) return false;
  for (const Atom* factor : TermsOf(b)[0].atom->factors) {
    const LinearForm above = SplitOn(a, factor);
    const LinearForm below = SplitOn(b, factor);
    if (above.rest == 0 && below.rest == 0) {
      a = above.slope;
      b = below.slope;
      return true;
    }
  }
  return false;
}

// dim == divisor * whole + part, where `part` has a constant in [0, divisor) and no term that
// `divisor` divides.
struct Parts {
  Dim whole;
  Dim part;
};

Parts SplitMultiples(Dim dim, int64_t divisor) {
  SumBuilder whole;
  SumBuilder part;
  whole.add(FloorQuotient(dim.constant(), divisor));
  part.add(FloorRemainder(dim.constant(), divisor));
  for (const Term& term : TermsOf(dim)) {
    if (term.coefficient % divisor == 0) {
      whole.add(term.coefficient / divisor, term.atom);
    } else {
      part.add(term.coefficient, term.atom);
    }
  }
  return {whole.finish(), part.finish()};
}

// `a` is a formula and `divisor` is at least 2.
Dim FloorDivByInt(Dim a, int64_t divisor) {
  if (const int64_t gcd = std::gcd(CoefficientGcd(a), divisor); gcd > 1) {
    return FloorDiv(DivideTerms(a, gcd), divisor / gcd);
  }
  const auto [whole, part] = SplitMultiples(a, divisor);
  if (whole != 0) return whole + FloorDiv(part, divisor);
  if (AllNegative(a)) return -FloorDiv(divisor - 1 - a, divisor);

  // A choice among several quotients would depend on the order in which they were made.
  const Span<Term> terms = TermsOf(a);
  const auto merges = [](const Term& term) {
    return term.coefficient == 1 && term.atom->is_quotient_by_int();
  };
  if (std::count_if(terms.begin(), terms.end(), merges) == 1) {
    // (n//c + rest) // d == (n + c*rest) // (c*d)
    const Atom& quotient = *std::find_if(terms.begin(), terms.end(), merges)->atom;
    const Dim inner = quotient.args[1];
    const Dim merged = FloorDiv(quotient.args[0] + inner * (a - quotient.dim()), inner * divisor);
    if (merged.is_known()) return merged;
  }
  if (const Atom* atom = LoneAtom(a); atom && atom->is_extremum()) {
    Dim result = FloorDiv(atom->args[0] + a.constant(), divisor);
    for (const Dim arg : atom->args.drop_front(1)) {
      const Dim next = FloorDiv(arg + a.constant(), divisor);
      result = atom->kind == AtomKind::kMax ? Max(result, next) : Min(result, next);
    }
    return result;
  }
  if (Bounds(a).within({0, divisor - 1})) return 0;
  return TableOf(a).make_atom(AtomKind::kFloorDiv, Dims{a, divisor});
}

Dim ExactDivByInt(Dim a, int64_t divisor) {
  if (const int64_t gcd = std::gcd(CoefficientGcd(a), divisor); gcd > 1) {
    // With a constant that `gcd` does not divide, the caller's word can hold for no value.
    if (a.constant() % gcd != 0) return FloorDiv(a, divisor);
    return ExactDiv(DivideTerms(a, gcd), divisor / gcd);
  }
  if (AllNegative(a)) return -ExactDiv(-a, divisor);
  const auto [whole, part] = SplitMultiples(a, divisor);
  if (whole != 0) return whole + ExactDiv(part, divisor);
  if (const Atom* atom = LoneAtom(a); atom && atom->kind == AtomKind::kExactDiv && a.constant() == 0) {
    return ExactDiv(atom->args[0], atom->args[1] * divisor);
  }
  return TableOf(a).make_atom(AtomKind::kExactDiv, Dims{a, divisor});
}

Dim Divide(AtomKind kind, Dim a, Dim b) {
  if (!a.is_known() || !b.is_known() || b == 0) return Dim::Unknown();
  if (b == 1 || a == 0) return a;
  if (b == -1) return -a;
  if (a.is_int() && b.is_int()) return FloorQuotient(a.constant(), b.constant());
  if (b.is_int() ? b.constant() < 0 : AllNegative(b)) return Divide(kind, -a, -b);

  const bool exact = kind == AtomKind::kExactDiv;
  const auto compute = [&] {
    if (b.is_int()) return exact ? ExactDivByInt(a, b.constant()) : FloorDivByInt(a, b.constant());
    Dim above = a;
    Dim below = b;
    if (CancelCommonFactor(above, below)) return Divide(kind, above, below);
    return TableOf(b).make_atom(kind, Dims{a, b});
  };
  return TableOf(a, b).remember({exact ? Question::kExactDiv : Question::kFloorDiv, a, b}, compute).dim;
}

}  // namespace

Dim FloorDiv(Dim a, Dim b) { return Divide(AtomKind::kFloorDiv, a, b); }
Dim ExactDiv(Dim a, Dim b) { return Divide(AtomKind::kExactDiv, a, b); }

Dim CeilDiv(Dim a, Dim b) {
  if (a.is_int() && b.is_int() && b != 0 && b != -1) return CeilQuotient(a.constant(), b.constant());
  return Bounds(b).lo >= 0 ? FloorDiv(a + (b - 1), b) : -FloorDiv(-a, b);
}

Dim Mod(Dim a, Dim b) {
  if (!a.is_known() || !b.is_known() || b == 0) return Dim::Unknown();
  if (a.is_int() && b.is_int()) return FloorRemainder(a.constant(), b.constant());
  if (b.is_int()) return a - b * FloorDiv(a, b);
  if (PolynomialQuotient(a, b).is_known()) return 0;
  // A shift that wraps around an axis which is known to be long enough.
  if (a.is_int() && Bounds(b).lo > std::max(a.constant(), ~a.constant())) return a.constant() < 0 ? a + b : a;
  if (const Atom* atom = LoneAtom(a); atom && atom->kind == AtomKind::kMod) {
    if (a.constant() == 0 && atom->args[1] == b) return a;
  }
  return TableOf(b).make_atom(AtomKind::kMod, Dims{a, b});
}

void CancelByFacts(Dim& above, Dim& below, const Facts* facts) {
  if (!above.is_formula() || !below.is_formula() || !Concern(facts, TraitsOf(below))) return;
  const Dim divisor = DivideTerms(below, CommonFactor(below));
  const Division own = LongDivision(above, divisor);
  if (!own.remainder.is_formula()) return;
  // Taking a multiple of something that is 0 from the numerator may leave it without a remainder.
  for (const Bound& bound : facts->bounds) {
    if (!bound.range.is_point()) continue;
    const Division zero = LongDivision(Dim(bound.poly, 0) - bound.range.lo, divisor);
    if (!zero.remainder.is_formula()) continue;
    const int64_t scale = CommonFactor(zero.remainder);
    const Dim multiple = PolynomialQuotient(own.remainder, DivideTerms(zero.remainder, scale));
    const Dim numerator = own.quotient * scale - multiple * zero.quotient;
    const Dim denominator = Dim(scale) * CommonFactor(below);
    if (!multiple.is_known() || !numerator.is_known() || !denominator.is_known()) continue;
    above = numerator;
    below = denominator;
    return;
  }
}

Dim TruncDiv(Dim a, Dim b, const Facts* facts) {
  if (a.is_int() && b.is_int() && b != 0 && b != -1) return a.constant() / b.constant();
  if (ProveAtMost(0, b, facts)) {
    if (ProveAtMost(0, a, facts)) return FloorDiv(a, b);
    return FloorDiv(Max(a, 0, facts), b) - FloorDiv(Max(-a, 0, facts), b);
  }
  return ProveAtMost(b, 0, facts) ? -TruncDiv(a, -b, facts) : Dim::Unknown();
}

}  // namespace onnx_light::core
