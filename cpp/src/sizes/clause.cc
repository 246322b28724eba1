#include "sizes/clause.h"

#include "analysis/evaluator.h"
#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

using Kind = Clause::Kind;

Clause Leaf(Kind kind, Dim dim) {
  // What overflows is not held against any size.
  if (!dim.is_known()) return {};
  Clause leaf{kind, dim};
  for (const Atom* symbol : SymbolsOf(dim)) leaf.variables.push_back(VariableOf(symbol));
  return leaf;
}

Clause Joint(Kind kind, std::vector<Clause> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  std::vector<Variable> variables;
  for (const Clause& part : parts)
    variables.insert(variables.end(), part.variables.begin(), part.variables.end());
  std::sort(variables.begin(), variables.end());
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return {kind, 0, std::move(parts), std::move(variables)};
}

std::vector<Clause> ClausesOf(const Region& region, const Requirements& requirements) {
  std::vector<Clause> clauses;
  for (const size_t index : region.requirements) {
    const Demand& demand = requirements.all()[index];
    if (demand.need.kind != Requirement::Kind::kWithinLimit)
      clauses.push_back(ClauseOf(demand.need, demand.unless_zero));
  }
  for (size_t i = 0; i < region.inner.size(); ++i) {
    const Region& inner = *region.inner[i];
    if (requirements.is_of_inputs(inner.runs)) {
      for (const Clause& clause : ClausesOf(inner, requirements))
        clauses.push_back(Joint(Kind::kAny, {Leaf(Kind::kNotNegative, -inner.runs), clause}));
    } else if (const Region* other = OtherBranch(region, i)) {
      clauses.push_back(Joint(Kind::kAny, {Joint(Kind::kAll, ClausesOf(inner, requirements)),
                                           Joint(Kind::kAll, ClausesOf(*other, requirements))}));
    }
  }
  return clauses;
}

void AddBounds(Dim dim, const Box& box, SmallVector<Bound>& bounds) {
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.atom->factors) {
      for (const Dim arg : atom->args) AddBounds(arg, box, bounds);
      if (atom->kind != AtomKind::kSymbol) continue;
      const Bound bound{atom->alone, box[VariableOf(atom)]};
      if (!bounds.contains(bound)) bounds.push_back(bound);
    }
  }
}

Interval RangeIn(const Box& box, Dim dim) {
  SmallVector<Bound> bounds;
  AddBounds(dim, box, bounds);
  const Facts facts(bounds);
  return Bounds(dim, &facts);
}

// Whether the clause holds somewhere in the box, as far as ranges tell, or else everywhere.
bool Holds(const Clause& clause, const Box& box, bool somewhere) {
  const auto holds = [&](const Clause& part) { return Holds(part, box, somewhere); };
  if (clause.kind == Kind::kAll) return std::all_of(clause.parts.begin(), clause.parts.end(), holds);
  if (clause.kind == Kind::kAny) return std::any_of(clause.parts.begin(), clause.parts.end(), holds);
  const Interval wanted = clause.kind == Kind::kZero ? Interval::Point(0) : Interval::AtLeast(0);
  const Interval range = RangeIn(box, clause.dim);
  return somewhere ? !(range & wanted).empty() : range.within(wanted);
}

}  // namespace

Clause ClauseOf(const Requirement& need, Span<Dim> unless_zero) {
  using Need = Requirement::Kind;
  const bool is_bound = need.kind == Need::kAtMost || need.kind == Need::kWithinLimit;
  const Factored sides = FactoredSides(need);
  std::vector<Clause> ways{is_bound ? Leaf(Kind::kNotNegative, need.b - need.a)
                                    : Leaf(Kind::kZero, sides.a - sides.b)};
  for (const Dim factor : sides.shared) ways.push_back(Leaf(Kind::kZero, factor));
  for (const Dim dim : unless_zero) ways.push_back(Leaf(Kind::kZero, dim));
  if (!is_bound && need.kind != Need::kEqual) ways.push_back(Leaf(Kind::kZero, need.a - 1));
  if (need.kind == Need::kBroadcast) ways.push_back(Leaf(Kind::kZero, need.b - 1));
  return Joint(Kind::kAny, std::move(ways));
}

std::vector<Clause> ClausesOf(const Requirements& requirements) {
  return ClausesOf(requirements.main(), requirements);
}

bool MayHold(const Clause& clause, const Box& box) { return Holds(clause, box, true); }

bool MustHold(const Clause& clause, const Box& box) { return Holds(clause, box, false); }

void AddPruned(const Clause& clause, const Box& box, std::vector<Clause>& clauses) {
  if (MustHold(clause, box)) return;
  if (clause.kind == Kind::kAll) {
    for (const Clause& part : clause.parts) AddPruned(part, box, clauses);
    return;
  }
  std::vector<Clause> ways;
  std::copy_if(clause.parts.begin(), clause.parts.end(), std::back_inserter(ways),
               [&](const Clause& way) { return MayHold(way, box); });
  if (ways.size() == 1) return AddPruned(ways[0], box, clauses);
  if (clause.kind == Kind::kAny) return clauses.push_back(Joint(Kind::kAny, std::move(ways)));
  clauses.push_back(clause);
}

}  // namespace onnx_light::core
