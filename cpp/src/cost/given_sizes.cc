#include "cost/given_sizes.h"

#include "symbolic/rewrite.h"

namespace onnx_light::core {

GivenSizes::GivenSizes(Solver& solver, const Sizes& sizes, const Atom* sought)
    : solver_(solver), sought_(sought), box_(solver.box_of(sizes)) {
  for (const auto& [name, size] : sizes) {
    if (const Atom* symbol = analysis().workspace().table.find_symbol(name)) values_.emplace(symbol, size);
  }
  solve_requirements();
  spell_labels(sizes);
  solve_requirements();
  const auto assume = [&](Dim dim, Interval range) {
    const Facts* more = Assume(facts_, substituted(dim), range);
    if (more != kImpossible) facts_ = more;
  };
  for (const Atom* dim : solver.dims()) {
    if (values_.count(dim) == 0) assume(dim->dim(), box_[VariableOf(dim)]);
  }
  const Facts* known = analysis().requirements().main().facts;
  for (const Bound& bound : known ? known->bounds : Span<Bound>()) {
    const Dim dim = analysis().model().assumptions().plain(Dim(bound.poly, 0));
    if (analysis().requirements().is_of_inputs(dim)) assume(dim, bound.range);
  }
}

Dim GivenSizes::substituted(Dim dim) const {
  if (values_.empty()) return dim;
  return Substitute(dim, [&](const Atom& symbol) {
    const auto given = values_.find(&symbol);
    return given == values_.end() ? symbol.dim() : given->second;
  });
}

bool GivenSizes::define(const Atom& symbol, Dim value) {
  value = substituted(value);
  if (&symbol == sought_ || !value.is_known() || Mentions(value, symbol) ||
      !values_.emplace(&symbol, value).second)
    return false;
  for (auto& [other, formula] : values_) formula = Replace(formula, symbol, value);
  return true;
}

// For the newest symbol that stands alone on its side.
bool GivenSizes::solve(Dim zero) {
  const Span<Term> terms = TermsOf(zero);
  for (int64_t i = terms.size() - 1; i >= 0; --i) {
    const auto [sign, atom] = terms[i];
    const auto is_beside = [&, sign = sign](const Term& term) {
      return (term.coefficient > 0) == (sign > 0);
    };
    const bool is_alone = std::count_if(terms.begin(), terms.end(), is_beside) == 1;
    if (atom->kind == AtomKind::kSymbol && std::abs(sign) == 1 && is_alone &&
        define(*atom, atom->dim() - zero * sign))
      return true;
  }
  return false;
}

void GivenSizes::solve_requirements() {
  using Kind = Requirement::Kind;
  const Requirements& requirements = analysis().requirements();
  for (bool is_new = true; std::exchange(is_new, false);) {
    mask_ = {};
    for (const size_t index : requirements.main().requirements) {
      const auto& [need, region, unless_zero] = requirements.all()[index];
      const bool is_mask = (need.kind == Kind::kBroadcast || need.kind == Kind::kBroadcastTo) &&
                           (AsSymbol(need.a) != nullptr) != (AsSymbol(need.b) != nullptr) &&
                           need.a.is_formula() && need.b.is_formula();
      if (!unless_zero.empty()) continue;
      if (need.kind == Kind::kEqual || (is_mask && sought_)) is_new |= solve(substituted(need.a - need.b));
      if (need.kind == Kind::kBroadcastTo && !mask_.first)
        mask_ = {AsSymbol(substituted(need.a)), substituted(need.b)};
    }
  }
}

// A label such as `past + seq` may be false, so it is believed only as far as the caller relies on it.
void GivenSizes::spell_labels(const Sizes& sizes) {
  bool is_relied_on = false;
  const auto part = [&](std::string_view name) {
    const auto given = sizes.find(std::string(name));
    const Atom* symbol = analysis().workspace().table.find_symbol(name);
    is_relied_on |= given != sizes.end() || (symbol && symbol == sought_);
    if (given != sizes.end()) return Dim(given->second);
    return symbol && (symbol == sought_ || substituted(symbol->dim()).is_int()) ? symbol->dim()
                                                                                : Dim::Unknown();
  };
  for (const Atom* dim : solver_.dims()) {
    const Dim spelt = SpeltFormula(dim->name, part);
    if (std::exchange(is_relied_on, false)) define(*dim, spelt);
  }
}

Dim GivenSizes::settled_formula(const Scope& graph, Dim dim) {
  auto& [asker, answer] = settled_[dim.poly()];
  if (std::exchange(asker, &graph) != &graph) {
    const Dim own(dim.poly(), 0);
    const Assumptions& assumptions = analysis().model().assumptions();
    answer = substituted(assumptions.plain(own));
    if (!answer.is_int()) {
      const Dim shortest = assumptions.plain(SimplifyFully(own, analysis().requirements().facts(graph)));
      answer = Simplify(Simpler(substituted(shortest), answer), facts_);
    }
  }
  return answer + dim.constant();
}

std::vector<Sizes> GivenSizes::samples() const {
  std::vector<Variable> open;
  for (const Atom* dim : solver_.dims()) {
    if (values_.count(dim) == 0) open.push_back(VariableOf(dim));
  }
  std::vector<Sizes> samples;
  const auto add = [&](const std::vector<int64_t>& wishes) {
    std::optional<Sizes> sizes = solver_.pick(box_, wishes);
    if (sizes && std::find(samples.begin(), samples.end(), *sizes) == samples.end())
      samples.push_back(std::move(*sizes));
  };
  constexpr int64_t kLarge = 1024;
  constexpr size_t kMostAlone = 4;
  for (const int64_t wish : {kLarge, int64_t{64}, int64_t{8}}) add(std::vector<int64_t>(box_.size(), wish));
  for (size_t i = 0; i < std::min(open.size(), kMostAlone); ++i) {
    std::vector<int64_t> wishes(box_.size(), 0);
    wishes[open[i]] = kLarge;
    add(wishes);
  }
  add(std::vector<int64_t>(box_.size(), 0));
  return samples;
}

}  // namespace onnx_light::core
