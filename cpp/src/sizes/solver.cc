#include "sizes/solver.h"

#include <set>

#include "inference/labels.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

using Outcome = Search::Outcome;
using Clauses = Search::Clauses;

bool Mentions(const Clauses& clauses, Variable variable) {
  return std::any_of(clauses.begin(), clauses.end(), [&](const Clause* clause) {
    return std::binary_search(clause->variables.begin(), clause->variables.end(), variable);
  });
}

// The symbols that are added to another size somewhere, and without which no output is empty.
std::set<const Atom*> Parts(Analysis& analysis) {
  std::set<const Atom*> parts;
  analysis.main().for_each_instance([&](const Scope& graph) {
    for (const Slot& slot : graph.node_outputs) {
      for (const Dim dim : slot.value.shape()) {
        if (TermsOf(dim).size() < 2 && dim.constant() <= 0) continue;
        for (const Term& term : TermsOf(dim)) {
          if (term.coefficient == 1 && term.atom->kind == AtomKind::kSymbol) parts.insert(term.atom);
        }
      }
    }
  });
  for (const Slot* output : OutputsOf(analysis.main())) {
    for (const Dim dim : output->value.shape()) {
      for (const Atom* symbol : SymbolsOf(dim)) {
        const auto emptied = [&](const Atom& other) { return &other == symbol ? 0 : other.dim(); };
        if (parts.count(symbol) != 0 && Substitute(dim, emptied) == 0) parts.erase(symbol);
      }
    }
  }
  return parts;
}

// The sizes of `variable` on the line from one solution through another, or with the others as in the first.
SizeSet Through(const Box& first, const Box* second, Variable variable, const Clauses& clauses,
                Search& search) {
  std::vector<Linear> line(first.size());
  Interval range = Interval::AtLeast(0);
  for (size_t i = 0; i < line.size(); ++i) {
    line[i] = {first[i].lo, second ? (*second)[i].lo - first[i].lo : 0};
    if (!second && i == variable) line[i] = {search.box[i].lo, 1};
    const int64_t room =
        line[i].slope < 0 ? line[i].start - search.box[i].lo : search.box[i].hi - line[i].start;
    if (line[i].slope < 0 || (line[i].slope > 0 && search.box[i].has_hi()))
      range.hi = std::min(range.hi, room / std::abs(line[i].slope));
  }
  const auto [start, slope] = line[variable];
  LineSolution solution = SolveLine(clauses, line, range, search.work);
  for (Stride& stride : solution.strides) {
    stride = {SaturatingAdd(start, SaturatingMul(stride.first, slope)),
              SaturatingAdd(start, SaturatingMul(stride.last, slope)), SaturatingMul(stride.step, slope)};
    if (stride.step > SizeSet::kLongestPeriod || stride.first == kInfinity) return {};
  }
  return SizeSet(solution.strides);
}

}  // namespace

// The clauses that are left to ask in a box.
struct Solver::Problem {
  Problem(const std::vector<Clause>& all, const Box& box) {
    for (const Clause& clause : all) AddPruned(clause, box, owned);
    for (const Clause& clause : owned) clauses.push_back(&clause);
  }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  std::vector<Clause> owned;
  Clauses clauses;
};

Solver::Solver(Analysis& analysis) : analysis_(analysis), clauses_(ClausesOf(analysis.requirements())) {
  size_t count = dims().empty() ? 0 : VariableOf(*std::max_element(dims().begin(), dims().end(), ById)) + 1;
  // The dims of a replaceable default are variables too.
  for (const Clause& clause : clauses_)
    count = std::max(count, clause.variables.empty() ? 0 : clause.variables.back() + 1);
  free_.assign(count, Interval::AtLeast(0));
  is_derived_.resize(count);
  const std::set<const Atom*> parts = Parts(analysis);
  for (const Atom* dim : dims()) {
    free_[VariableOf(dim)].lo = parts.count(dim) == 0;
    is_derived_[VariableOf(dim)] = !IsIdentifier(dim->name);
  }
  for (const auto& [need, region, unless_zero] : analysis.requirements().all()) {
    const bool is_equality =
        need.kind != Requirement::Kind::kAtMost && need.kind != Requirement::Kind::kWithinLimit;
    for (const auto& [one, other] : {std::pair(need.a, need.b), std::pair(need.b, need.a)}) {
      if (is_equality && AsSymbol(one) && other.is_formula() && !AsSymbol(other) &&
          VariableOf(AsSymbol(one)) < count)
        is_derived_[VariableOf(AsSymbol(one))] = true;
    }
    // The ranges of single dims do not show that a total is bound by the limit on its sum.
    if (!is_equality || need.kind == Requirement::Kind::kBroadcast || region->outer) continue;
    for (const auto& [one, other] : {std::pair(need.a, need.b), std::pair(need.b, need.a)}) {
      const Interval range = Bounds(other, region->facts);
      if (AsSymbol(one) && TermsOf(other).size() > 1 && range.has_hi() &&
          (one == need.a || need.kind == Requirement::Kind::kEqual)) {
        clauses_.push_back(ClauseOf(
            {Requirement::Kind::kAtMost, one, std::max<int64_t>(range.hi, 1), nullptr}, unless_zero));
      }
    }
  }
}

Variable Solver::variable_of(std::string_view dim) const {
  std::vector<std::string_view> names;
  for (const Atom* symbol : dims()) {
    if (symbol->name == dim) return VariableOf(symbol);
    names.push_back(symbol->name);
  }
  RejectName("input dim", dim, names);
}

Box Solver::box_of(const Sizes& sizes) const {
  analysis_.check(sizes);
  Box box = free_;
  Evaluator at_sizes(sizes);
  for (const Atom* dim : sizes.empty() ? std::vector<const Atom*>() : dims()) {
    if (const Dim size = at_sizes(dim->dim()); size.is_int())
      box[VariableOf(dim)] = Interval::Point(std::min(size.constant(), kInfinity - 1));
  }
  return box;
}

Search Solver::search_in(Box box) const {
  analysis_.poll();
  Search search(std::move(box));
  search.is_derived = is_derived_;
  return search;
}

Outcome Solver::admits(const Sizes& sizes) {
  Search search = search_in(box_of(sizes));
  return search.run(Problem(clauses_, search.box).clauses);
}

// Each solution for one size of the variable serves many others, so few sizes are searched for.
LegalSizes Solver::legal_in(Variable variable, const Clauses& clauses, const Box& box) const {
  Search search = search_in(box);
  SizeSet undecided = search.domain(variable, clauses);
  LegalSizes legal{{}, search.is_exact ? kInfinity : undecided.max().value_or(0)};
  const auto is_tied = [&](const Clause* clause) {
    const auto is_other = [&](Variable other) { return other != variable && search.is_open(other); };
    return std::any_of(clause->variables.begin(), clause->variables.end(), is_other);
  };
  if (std::none_of(clauses.begin(), clauses.end(), is_tied)) return {undecided, legal.whole_up_to};

  constexpr int64_t kMostSolutions = 256;
  std::optional<Box> earlier;
  int64_t solutions = 0;
  int64_t failures = 0;
  const auto add = [&](const SizeSet& more) {
    if (!more.is_commensurate(undecided) || !more.is_commensurate(legal.set)) return;
    legal.set = legal.set.with(more);
    undecided = undecided.without(more);
  };
  for (std::optional<int64_t> size = undecided.min(); size; size = undecided.next(*size + 1)) {
    // Past a few periods without a new solution, an endless set is taken to repeat.
    const bool repeats =
        earlier && legal.set.is_endless() && *size > (*earlier)[variable].lo + 2 * legal.set.period() + 32;
    if (repeats || search.work < 0 || solutions > kMostSolutions) {
      legal.whole_up_to = std::min(legal.whole_up_to, *size - 1);
      break;
    }
    search.box[variable] = Interval::Point(*size);
    const Outcome outcome = search.run(clauses);
    search.work -= 64;
    Box found = std::exchange(search.box, box);
    if (outcome == Outcome::kGaveUp) legal.whole_up_to = std::min(legal.whole_up_to, *size - 1);
    // After 8, 16, 32... failures, try to rule out all the rest at once.
    failures += outcome != Outcome::kFound;
    if (outcome != Outcome::kFound && failures >= 8 && (failures & (failures - 1)) == 0) {
      int splits = 100;
      search.box[variable] = {*size, box[variable].hi};
      if (search.refutes(clauses, variable, splits)) break;
    }
    if (outcome != Outcome::kFound) continue;
    ++solutions;
    add(SizeSet({{*size, *size}}));
    add(Through(found, nullptr, variable, clauses, search));
    if (earlier && undecided.next(*size)) add(Through(*earlier, &found, variable, clauses, search));
    earlier = std::move(found);
  }
  return legal;
}

LegalSizes Solver::legal(std::string_view dim, const Sizes& sizes) {
  const Variable variable = variable_of(dim);
  Sizes others = sizes;
  others.erase(std::string(dim));
  if (const auto known = free_legal_.find(variable); others.empty() && known != free_legal_.end())
    return known->second;
  Box box = box_of(others);
  box[variable] = Interval::AtLeast(0);
  const Problem problem(clauses_, box);
  Search search = search_in(box);
  Clauses own;
  for (Clauses& group : search.groups(problem.clauses)) {
    if (Mentions(group, variable)) own = std::move(group);
  }
  const std::set<const Clause*> is_own(own.begin(), own.end());
  Clauses rest;
  std::copy_if(problem.clauses.begin(), problem.clauses.end(), std::back_inserter(rest),
               [&](const Clause* clause) { return is_own.count(clause) == 0; });
  LegalSizes legal = search.run(rest) == Outcome::kNone ? LegalSizes() : legal_in(variable, own, box);
  legal.dim = dim;
  legal.others = std::move(others);
  if (legal.others.empty()) free_legal_.emplace(variable, legal);
  return legal;
}

bool Solver::contains(const LegalSizes& legal, int64_t size) {
  if (size <= legal.whole_up_to || legal.set.contains(size)) return legal.set.contains(size);
  Box box = box_of(legal.others);
  box[variable_of(legal.dim)] = Interval::Point(std::min(size, kInfinity - 1));
  return search_in(box).run(Problem(clauses_, box).clauses) == Outcome::kFound;
}

// Branch and bound over the given dims of one group of clauses.
class Solver::Descent {
 public:
  Descent(const Solver& solver, const Clauses& clauses, const Box& wanted, Box box)
      : solver_(solver), clauses_(clauses), wanted_(wanted), box_(std::move(box)) {}

  // Returns `box` with the variables fixed, if they can be.
  std::optional<Box> run(std::vector<Variable> variables) {
    variables_ = std::move(variables);
    least_.assign(variables_.size() + 1, 0);
    for (size_t i = variables_.size(); i-- > 0;) {
      const SizeSet sizes = solver_.legal_in(variables_[i], clauses_, box_).set;
      const std::optional<int64_t> size = Nearest(sizes, wish(i)).take();
      if (!size) return std::nullopt;
      least_[i] = SaturatingAdd(least_[i + 1], std::abs(*size - wish(i)));
    }
    descend(0, 0);
    return best_;
  }

 private:
  int64_t wish(size_t index) const { return wanted_[variables_[index]].lo; }

  void descend(size_t index, int64_t distance) {
    if (index == variables_.size()) {
      best_ = box_;
      best_distance_ = distance;
      return;
    }
    Interval& range = box_[variables_[index]];
    const Interval whole = range;
    const SizeSet sizes = solver_.legal_in(variables_[index], clauses_, box_).set;
    Nearest nearest(sizes, wish(index));
    while (const std::optional<int64_t> size = nearest.take()) {
      const int64_t so_far = SaturatingAdd(distance, std::abs(*size - wish(index)));
      if (SaturatingAdd(so_far, least_[index + 1]) >= best_distance_) break;
      --steps_;
      if (steps_ < (best_ ? 0 : -kSteps)) break;
      range = Interval::Point(*size);
      descend(index + 1, so_far);
    }
    range = whole;
  }

  static constexpr int64_t kSteps = 3000;

  const Solver& solver_;
  const Clauses& clauses_;
  const Box& wanted_;
  Box box_;
  std::vector<Variable> variables_;
  // The least distance that the variables from each index on add.
  std::vector<int64_t> least_;
  std::optional<Box> best_;
  int64_t best_distance_ = kInfinity;
  int64_t steps_ = kSteps;
};

std::optional<Sizes> Solver::nearest(const Sizes& sizes) {
  if (admits(sizes) == Outcome::kFound) return sizes;
  const Box wanted = box_of(sizes);
  Box box = free_;
  std::vector<const Atom*> given;
  for (const Atom* dim : dims()) {
    if (sizes.count(std::string(dim->name)) == 0) continue;
    given.push_back(dim);
    box[VariableOf(dim)].lo = std::min(box[VariableOf(dim)].lo, wanted[VariableOf(dim)].lo);
  }
  const Problem problem(clauses_, box);
  Sizes result = sizes;
  for (const Clauses& group : search_in(box).groups(problem.clauses)) {
    std::vector<const Atom*> own;
    std::vector<Variable> variables;
    Search as_given = search_in(box);
    for (const Atom* dim : given) {
      if (!Mentions(group, VariableOf(dim))) continue;
      own.push_back(dim);
      variables.push_back(VariableOf(dim));
      as_given.box[VariableOf(dim)] = wanted[VariableOf(dim)];
    }
    if (as_given.run(group) == Outcome::kFound) continue;
    const std::optional<Box> best =
        own.empty() ? std::nullopt : Descent(*this, group, wanted, box).run(variables);
    if (!best) return std::nullopt;
    for (const Atom* dim : own) result[std::string(dim->name)] = (*best)[VariableOf(dim)].lo;
  }
  if (admits(result) == Outcome::kFound) return result;
  // A label cannot have the size that it spells, so the result has to name it.
  Box rest = box_of(result);
  std::vector<int64_t> wishes(rest.size());
  std::vector<std::string> labels;
  for (const Atom* dim : dims()) {
    if (result.count(std::string(dim->name)) != 0 || !rest[VariableOf(dim)].is_point()) continue;
    wishes[VariableOf(dim)] = std::exchange(rest[VariableOf(dim)], free_[VariableOf(dim)]).lo;
    labels.emplace_back(dim->name);
  }
  const std::optional<Sizes> all = pick(rest, wishes);
  if (!all) return std::nullopt;
  for (const std::string& label : labels) result[label] = all->at(label);
  return result;
}

std::optional<Sizes> Solver::pick(Box box, std::vector<int64_t> wishes) {
  const Problem problem(clauses_, box);
  Search search = search_in(box);
  search.wishes = std::move(wishes);
  // Each dim has a clause, so that the search fixes it.
  std::vector<Clause> anchors;
  for (const Atom* dim : dims())
    anchors.push_back(ClauseOf({Requirement::Kind::kAtMost, 0, dim->dim(), nullptr}));
  Clauses clauses = problem.clauses;
  for (const Clause& anchor : anchors) clauses.push_back(&anchor);
  if (search.run(clauses) != Outcome::kFound) return std::nullopt;
  Sizes sizes;
  for (const Atom* dim : dims()) sizes.emplace(dim->name, search.box[VariableOf(dim)].lo);
  for (const Atom* dim : dims()) {
    const std::optional<int64_t> spelt = SpeltSize(dim->name, sizes);
    if (!spelt || !box[VariableOf(dim)].contains(*spelt)) continue;
    const Interval found = std::exchange(search.box[VariableOf(dim)], Interval::Point(*spelt));
    if (search.run(problem.clauses) != Outcome::kFound) search.box[VariableOf(dim)] = found;
    sizes[std::string(dim->name)] = search.box[VariableOf(dim)].lo;
  }
  return sizes;
}

}  // namespace onnx_light::core
