#include "sizes/advice.h"

#include <map>
#include <random>
#include <set>

namespace onnx_light::core {
namespace {

// Its first members, and its last or some far ones.
std::vector<int64_t> Samples(const SizeSet& set) {
  std::vector<int64_t> sizes;
  for (const int64_t wish : {int64_t{1}, int64_t{100}, set.max().value_or(100'000)}) {
    Nearest nearest(set, wish);
    for (int taken = 0; taken < 8; ++taken) {
      if (const std::optional<int64_t> size = nearest.take(); size && *size > 0) sizes.push_back(*size);
    }
  }
  return sizes;
}

// By variable: `batch` for a dim that comes first in an input, and `other` for the rest.
std::vector<int64_t> ByRole(Solver& solver, int64_t batch, int64_t other) {
  std::vector<int64_t> sizes(solver.box_of({}).size(), other);
  for (const Slot* input : InputsOf(solver.analysis().main())) {
    const Atom* first = input->value.rank() > 1 ? AsSymbol(input->value.dim(0)) : nullptr;
    if (first) sizes[VariableOf(first)] = batch;
  }
  return sizes;
}

}  // namespace

Sizes UsualSizes(Solver& solver, const Sizes& given) {
  std::optional<Sizes> found;
  for (int64_t wish = 256; !found && wish > 0; wish /= 8)
    found = solver.pick(solver.box_of(given), ByRole(solver, 1, wish));
  Sizes sizes = found.value_or(given);
  // A mask may have a length of 1 and be stretched, but usually has the whole length.
  const std::vector<int64_t> is_long = ByRole(solver, 0, 1);
  for (const Atom* dim : found ? solver.dims() : std::vector<const Atom*>()) {
    const std::string name(dim->name);
    if (sizes[name] == 1 && is_long[VariableOf(dim)] != 0 && given.count(name) == 0)
      sizes[name] = solver.legal(name, sizes).set.max().value_or(1);
  }
  for (const auto& [name, size] : given) sizes[name] = size;
  return sizes;
}

std::vector<Sizes> TestSizes(Solver& solver, int count, bool are_equal) {
  const Box free = solver.box_of({});
  std::vector<SizeSet> legal(free.size());
  for (const Atom* dim : solver.dims()) legal[VariableOf(dim)] = solver.legal(dim->name, {}).set;
  std::vector<int64_t> wishes(free.size(), 1);
  std::vector<Sizes> all;
  for (int64_t round = 0; round < count; ++round) {
    // Wider gaps tell more formulas apart, but many dims would grow large.
    const int64_t gap = are_equal ? 0 : solver.dims().size() <= 8 ? 1 + round : 1;
    int64_t least = 2 + round;
    std::set<int64_t> taken;
    for (const Atom* dim : solver.dims()) {
      const SizeSet& sizes = legal[VariableOf(dim)];
      int64_t& wish = wishes[VariableOf(dim)];
      std::optional<int64_t> size = sizes.next(std::max(wish + 1, std::exchange(least, least + gap)));
      while (size && !are_equal && !taken.insert(*size).second) size = sizes.next(*size + 1);
      wish = size.value_or(std::max<int64_t>(sizes.max().value_or(0) - round, 1));
    }
    const std::optional<Sizes> sizes = solver.pick(free, wishes);
    if (sizes && std::find(all.begin(), all.end(), *sizes) == all.end()) all.push_back(*sizes);
  }
  return all;
}

std::vector<Sizes> ProfileSizes(Solver& solver) {
  // For a dim without a greatest size: one that comes first in an input, and any other.
  constexpr int64_t kLargestBatch = 8;
  constexpr int64_t kLargestOther = 1024;
  Box box = solver.box_of({});
  std::vector<int64_t> tops = ByRole(solver, kLargestBatch, kLargestOther);
  const std::optional<Sizes> least = solver.pick(box, std::vector<int64_t>(box.size()));
  if (!least) return {};
  const auto size_in = [](const Sizes& sizes, const Atom* dim) { return sizes.at(std::string(dim->name)); };
  int64_t cap = 1;
  for (const Atom* dim : solver.dims()) {
    box[VariableOf(dim)].lo = size_in(*least, dim);
    cap = std::max(
        cap, tops[VariableOf(dim)] = solver.legal(dim->name, {}).set.max().value_or(tops[VariableOf(dim)]));
  }
  // Dims that share a limit, as in past+seq <= 512, get equal shares of it.
  Sizes most = *least;
  for (; cap > 0; cap /= 2) {
    std::vector<int64_t> wishes = tops;
    for (int64_t& wish : wishes) wish = std::min(wish, cap);
    most = solver.pick(box, wishes).value_or(most);
    const auto has_share = [&](const Atom* dim) {
      return SaturatingMul(2, size_in(most, dim)) >= wishes[VariableOf(dim)];
    };
    if (std::all_of(solver.dims().begin(), solver.dims().end(), has_share)) break;
  }
  std::vector<int64_t> middles(box.size());
  for (const Atom* dim : solver.dims()) {
    Interval& range = box[VariableOf(dim)];
    range.hi = size_in(most, dim);
    middles[VariableOf(dim)] = range.hi / 2;
  }
  return {*least, solver.pick(box, middles).value_or(most), most};
}

std::vector<size_t> Ties(Solver& solver) {
  constexpr int kTries = 300;
  const Requirements& requirements = solver.analysis().requirements();
  std::map<const Atom*, std::vector<int64_t>> samples;
  std::vector<Linear> point(solver.box_of({}).size());
  std::vector<size_t> ties;
  for (const size_t index : requirements.needs()) {
    const Demand& demand = requirements.all()[index];
    const Clause clause = ClauseOf(demand.need);
    std::vector<const Atom*> dims;
    for (const Atom* dim : solver.dims()) {
      if (std::binary_search(clause.variables.begin(), clause.variables.end(), VariableOf(dim)))
        dims.push_back(dim);
    }
    if (clause.variables.size() != dims.size() || (dims.size() < 2 && !demand.region->outer)) continue;
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same model gives the same text
    bool holds = true;
    for (int64_t tries = 0, work = 0; holds && tries < kTries; ++tries) {
      for (const Atom* dim : dims) {
        const auto [entry, is_new] = samples.try_emplace(dim);
        if (is_new) entry->second = Samples(solver.legal(dim->name, {}).set);
        point[VariableOf(dim)] = {entry->second.empty() ? 1 : entry->second[random() % entry->second.size()],
                                  0};
      }
      holds = !SolveLine({&clause}, point, Interval::Point(0), work).strides.empty();
    }
    if (!holds) ties.push_back(index);
  }
  return ties;
}

}  // namespace onnx_light::core
