#include "sizes/search.h"

#include <map>

namespace onnx_light::core {
namespace {

constexpr int64_t kWork = 400'000;
// Sizes that are tried for one variable.
constexpr size_t kMostTries = 48;
constexpr int kDeepest = 200;
// No bound above this is looked for.
constexpr int64_t kFar = int64_t{1} << 40;

}  // namespace

Search::Search(Box box)
    : box(std::move(box)),
      wishes(this->box.size()),
      is_derived(this->box.size()),
      work(kWork),
      line_(this->box.size()) {}

const std::vector<Linear>& Search::line() {
  for (size_t variable = 0; variable < box.size(); ++variable) line_[variable] = {box[variable].lo, 0};
  return line_;
}

std::vector<Search::Clauses> Search::groups(const Clauses& clauses) const {
  std::map<Variable, Variable> leaders;
  const auto leader_of = [&](Variable variable) {
    for (Variable* next = &leaders.try_emplace(variable, variable).first->second; *next != variable;
         next = &leaders[variable])
      variable = *next = leaders[*next];
    return variable;
  };
  std::vector<std::pair<const Clause*, Variable>> open;
  for (const Clause* clause : clauses) {
    std::optional<Variable> first;
    for (const Variable variable : clause->variables) {
      if (!is_open(variable)) continue;
      const Variable leader = leader_of(variable);
      leaders[leader] = *(first = first.value_or(leader));
    }
    if (first) open.emplace_back(clause, *first);
  }
  std::map<Variable, Clauses> by_leader;
  for (const auto& [clause, variable] : open) by_leader[leader_of(variable)].push_back(clause);
  std::vector<Clauses> all;
  all.reserve(by_leader.size());
  for (auto& [leader, group] : by_leader) all.push_back(std::move(group));
  return all;
}

// Lowers the top of its range to where the ranges of the others leave room.
void Search::tighten(Variable variable, const Clauses& clauses) {
  Interval& range = box[variable];
  const Interval whole = range;
  const auto reaches = [&](int64_t size) {
    range = {size, whole.hi};
    return std::all_of(clauses.begin(), clauses.end(),
                       [&](const Clause* clause) { return MayHold(*clause, box); });
  };
  int64_t low = whole.lo - 1;
  int64_t high = std::min(whole.hi, kFar);
  const bool is_loose = high < whole.lo || reaches(high);
  // Most tops are near, so the steps grow from the low end before they halve what is left.
  for (int64_t step = 256; !is_loose && high - low > 1; step = std::min(step * 256, kFar)) {
    const int64_t size = low + std::min(step, (high - low) / 2);
    (reaches(size) ? low : high) = size;
  }
  range = {whole.lo, is_loose ? whole.hi : low};
}

bool Search::refutes(const Clauses& clauses, Variable unsplit, int& splits_left) {
  std::optional<Variable> widest;
  for (const Clause* clause : clauses) {
    if (!MayHold(*clause, box)) return true;
    for (const Variable variable : clause->variables) {
      if (variable == unsplit || !is_open(variable)) continue;
      if (!widest || box[variable].hi - box[variable].lo > box[*widest].hi - box[*widest].lo)
        widest = variable;
    }
  }
  if (!widest || --splits_left < 0 || box[*widest].lo > kFar) return false;
  const Interval whole = box[*widest];
  const int64_t middle = whole.has_hi() ? whole.lo + (whole.hi - whole.lo) / 2 : 2 * whole.lo;
  bool is_refuted = true;
  for (const Interval half : {Interval{whole.lo, middle}, Interval{middle + 1, whole.hi}}) {
    box[*widest] = half;
    is_refuted = is_refuted && refutes(clauses, unsplit, splits_left);
  }
  box[*widest] = whole;
  return is_refuted;
}

SizeSet Search::domain(Variable variable, const Clauses& clauses) {
  Clauses own;
  Clauses tied;
  for (const Clause* clause : clauses) {
    const std::vector<Variable>& all = clause->variables;
    if (!std::binary_search(all.begin(), all.end(), variable)) continue;
    const auto is_other = [&](Variable other) { return other != variable && is_open(other); };
    (std::any_of(all.begin(), all.end(), is_other) ? tied : own).push_back(clause);
    for (const Variable other : all) line_[other] = {box[other].lo, 0};
  }
  const Interval whole = box[variable];
  tied.insert(tied.end(), own.begin(), own.end());
  tighten(variable, tied);
  line_[variable] = {0, 1};
  const LineSolution solution = SolveLine(own, line_, std::exchange(box[variable], whole), work);
  is_exact &= solution.is_whole;
  return SizeSet(solution.strides);
}

Variable Search::hub_of(const Clauses& clauses) const {
  std::map<Variable, int64_t> uses;
  for (const Clause* clause : clauses) {
    for (const Variable variable : clause->variables) {
      if (is_open(variable)) ++uses[variable];
    }
  }
  const auto rank = [&](const auto& entry) { return std::pair(!is_derived[entry.first], entry.second); };
  return std::max_element(uses.begin(), uses.end(),
                          [&](const auto& a, const auto& b) { return rank(a) < rank(b); })
      ->first;
}

Search::Outcome Search::run_group(const Clauses& clauses) {
  if (depth_ >= kDeepest) return Outcome::kGaveUp;
  const Variable variable = hub_of(clauses);
  const SizeSet sizes = domain(variable, clauses);
  Nearest nearest(sizes, wishes[variable]);
  const Interval whole = box[variable];
  Outcome outcome = is_exact ? Outcome::kNone : Outcome::kGaveUp;
  size_t tries = 0;
  while (const std::optional<int64_t> size = nearest.take()) {
    if (++tries > kMostTries || work < 0) return Outcome::kGaveUp;
    box[variable] = Interval::Point(*size);
    ++depth_;
    const Outcome rest = run(clauses);
    --depth_;
    if (rest == Outcome::kFound) {
      trail_.emplace_back(variable, whole);
      return rest;
    }
    box[variable] = whole;
    if (rest == Outcome::kGaveUp) outcome = rest;
  }
  return outcome;
}

Search::Outcome Search::run(const Clauses& clauses) {
  Clauses settled;
  for (const Clause* clause : clauses) {
    const std::vector<Variable>& all = clause->variables;
    if (std::any_of(all.begin(), all.end(), [&](Variable variable) { return is_open(variable); })) continue;
    settled.push_back(clause);
    for (const Variable variable : all) line_[variable] = {box[variable].lo, 0};
  }
  if (SolveLine(settled, line_, Interval::Point(0), work).strides.empty()) return Outcome::kNone;
  const size_t height = trail_.size();
  for (const Clauses& group : groups(clauses)) {
    const Outcome outcome = run_group(group);
    if (outcome == Outcome::kFound) continue;
    for (; trail_.size() > height; trail_.pop_back()) box[trail_.back().first] = trail_.back().second;
    return outcome;
  }
  return Outcome::kFound;
}

}  // namespace onnx_light::core
