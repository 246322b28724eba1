// Sums and products.

#include <numeric>
#include <tuple>

#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// An exact quotient absorbs what its divisor shares with the rest of its term: 6*(a/:4) is 3*(a/:2).
// Returns false if there is nothing to cancel.
bool CancelExactQuotient(const Term& term, Dim& cancelled) {
  const Span<const Atom*> factors = term.atom->factors;
  for (int64_t i = 0; i < factors.size(); ++i) {
    if (factors[i]->kind != AtomKind::kExactDiv) continue;
    const Dim divisor = factors[i]->args[1];
    Factors others(factors);
    others.erase(i);
    Dim common = 1;
    if (divisor.is_int() || (divisor.constant() == 0 && TermsOf(divisor).size() == 1)) {
      const int64_t number = divisor.is_int() ? divisor.constant() : TermsOf(divisor)[0].coefficient;
      common = std::gcd(term.coefficient, number);
    }
    if (divisor.is_formula() && divisor.constant() == 0 && TermsOf(divisor).size() == 1) {
      const Span<const Atom*> below = TermsOf(divisor)[0].atom->factors;
      const auto* shared = std::find_first_of(others.begin(), others.end(), below.begin(), below.end());
      if (shared != others.end()) {
        common = common * (*shared)->dim();
        others.erase(shared - others.begin());
      }
    }
    if (common == 1) continue;
    SumBuilder rest;
    rest.add_product(term.coefficient / (common.is_int() ? common.constant() : CoefficientGcd(common)),
                     others);
    cancelled = rest.finish() * ExactDiv(factors[i]->args[0], ExactDiv(divisor, common));
    return true;
  }
  return false;
}

Dim MultiplyFormulas(Dim a, Dim b) {
  DimTable& table = TableOf(a);
  if (TermsOf(a).size() * TermsOf(b).size() > int64_t{4} * table.limits().terms) return table.outgrow();
  SumBuilder sum;
  sum.add(a.constant(), b);
  sum.add(b.constant(), Dim(a.poly(), 0));
  for (const Term& x : TermsOf(a)) {
    for (const Term& y : TermsOf(b)) {
      int64_t coefficient = 0;
      if (MulOverflows(x.coefficient, y.coefficient, coefficient)) return Dim::Unknown();
      const Span<const Atom*> left = x.atom->factors;
      const Span<const Atom*> right = y.atom->factors;
      Factors factors;
      factors.resize(left.size() + right.size());
      std::merge(left.begin(), left.end(), right.begin(), right.end(), factors.begin(), ById);
      sum.add_product(coefficient, factors);
    }
  }
  return sum.finish();
}

Dim Combine(Dim a, int64_t scale, Dim b) {
  SumBuilder sum;
  sum.add(1, a);
  sum.add(scale, b);
  return sum.finish();
}

}  // namespace

void SumBuilder::merge(int64_t coefficient, const Atom* atom) {
  // Terms may yet cancel, but not this many.
  if (DimTable& table = *atom->alone->table; terms_.size() > int64_t{8} * table.limits().terms) {
    table.outgrow();
    failed_ = true;
    return;
  }
  int64_t at = terms_.size();
  while (at > 0 && terms_[at - 1].atom->id > atom->id) --at;
  if (at > 0 && terms_[at - 1].atom == atom) {
    int64_t& sum = terms_[at - 1].coefficient;
    failed_ |= AddOverflows(sum, coefficient, sum);
    if (sum == 0) terms_.erase(at - 1);
  } else if (coefficient != 0) {
    terms_.insert(at, {coefficient, atom});
  }
}

void SumBuilder::add(int64_t scale, Dim dim) {
  int64_t product = 0;
  failed_ |= !dim.is_known() || MulOverflows(scale, dim.constant(), product);
  add(product);
  for (const Term& term : TermsOf(dim)) {
    failed_ |= MulOverflows(scale, term.coefficient, product);
    add(product, term.atom);
  }
}

void SumBuilder::add_product(int64_t coefficient, Span<const Atom*> factors) {
  if (factors.empty()) return add(coefficient);
  add(coefficient, factors.size() == 1 ? factors[0] : factors[0]->alone->table->make_product(factors));
}

Dim SumBuilder::finish() {
  if (failed_) return Dim::Unknown();
  if (terms_.empty()) return constant_;
  for (int64_t i = 0; i < terms_.size(); ++i) {
    // Coefficients must be safe to negate.
    if (terms_[i].coefficient == kInt64Min) return Dim::Unknown();
    Dim cancelled;
    if (terms_[i].atom->traits.exact && CancelExactQuotient(terms_[i], cancelled)) {
      terms_.erase(i);
      add(1, cancelled);
      return finish();
    }
  }
  if (constant_ == kInt64Min) return Dim::Unknown();
  return terms_[0].atom->alone->table->make_sum(terms_, constant_);
}

Dim AnySum(Dim a, Dim b) {
  if (a.is_int()) std::swap(a, b);
  if (!a.is_known() || !b.is_int()) return Combine(a, 1, b);
  int64_t sum = 0;
  const bool overflows = AddOverflows(a.constant(), b.constant(), sum) || (sum == kInt64Min && !a.is_int());
  return overflows ? Dim::Unknown() : Dim(a.poly(), sum);
}

Dim AnyDifference(Dim a, Dim b) {
  if (b.is_int() && b != kInt64Min) return a + -b.constant();
  if (b.is_int() && a.is_int() && a.constant() < 0) return a.constant() - b.constant();
  if (a.is_formula() && a.poly() == b.poly() && AreSmall(a, b)) return a.constant() - b.constant();
  return Combine(a, -1, b);
}

Dim AnyProduct(Dim a, Dim b) {
  if (a.is_int()) std::swap(a, b);
  if (a == 0 || b == 0) return 0;
  if (!a.is_known() || !b.is_known()) return Dim::Unknown();
  if (b == 1) return a;
  if (a.is_int()) {
    int64_t product = 0;
    return MulOverflows(a.constant(), b.constant(), product) ? Dim::Unknown() : product;
  }
  if (b.is_int()) return Combine(0, b.constant(), a);
  return TableOf(a).remember({Question::kMultiply, a, b}, [&] { return MultiplyFormulas(a, b); }).dim;
}

Dim Product(Span<Dim> factors) {
  Dim number = 1;
  Dim formula = 1;
  for (const Dim factor : factors) {
    if (factor == 1) continue;
    Dim& product = factor.is_int() ? number : formula;
    product = product * factor;
  }
  return formula == 1 ? number : number * formula;
}

int64_t CoefficientGcd(Dim dim) {
  int64_t gcd = 0;
  for (const Term& term : TermsOf(dim)) {
    if (term.coefficient == 1 || term.coefficient == -1) return 1;
    gcd = std::gcd(gcd, term.coefficient);
  }
  return gcd;
}

int64_t CommonFactor(Dim formula) { return std::gcd(CoefficientGcd(formula), formula.constant()); }

Dim DivideTerms(Dim dim, int64_t divisor) {
  if (divisor == 1) return dim;
  SumBuilder sum;
  sum.add(FloorQuotient(dim.constant(), divisor));
  for (const Term& term : TermsOf(dim)) sum.add(term.coefficient / divisor, term.atom);
  return sum.finish();
}

LinearForm SplitOn(Dim dim, const Atom* atom) {
  SumBuilder slope;
  SumBuilder rest;
  rest.add(dim.constant());
  for (const Term& term : TermsOf(dim)) {
    const Span<const Atom*> factors = term.atom->factors;
    const auto* found = std::find(factors.begin(), factors.end(), atom);
    if (found == factors.end()) {
      rest.add(term.coefficient, term.atom);
      continue;
    }
    Factors others(factors);
    others.erase(found - factors.begin());
    slope.add_product(term.coefficient, others);
  }
  return {slope.finish(), rest.finish()};
}

Dim Select(Dim condition, Dim if_true, Dim if_false) {
  if (condition.is_int()) return condition == 0 ? if_false : if_true;
  return if_true == if_false ? if_true : if_false + condition * (if_true - if_false);
}

Dim Simpler(Dim a, Dim b) {
  if (!a.is_known() || b.is_int()) return b;
  if (!a.is_formula() || !b.is_formula()) return a;
  const auto cost = [](Dim dim) {
    const Traits& traits = dim.poly()->traits;
    const bool is_symbol = AsSymbol(dim) != nullptr;
    return std::tuple(traits.element, traits.anonymous, is_symbol ? 0 : traits.length, dim.poly()->id);
  };
  return cost(b) < cost(a) ? b : a;
}

}  // namespace onnx_light::core
