#include "cost/operations.h"

#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

// Up to here, trips that no closed form adds up are added one by one.
constexpr int64_t kMostListedTrips = 1024;

// The sum of `each` over the trips of a loop, or Unknown.
Dim SumOverTrips(Dim each, const Nest& loop) {
  const Dim trips = loop.runs;
  if (!loop.index || !Mentions(each, *loop.index)) return each * trips;
  const auto [slope, constant] = SplitOn(each, loop.index);
  const auto [square, linear] = SplitOn(slope, loop.index);
  if (!Mentions(constant, *loop.index) && !Mentions(linear, *loop.index) && !Mentions(square, *loop.index)) {
    const Dim pairs = trips * (trips - 1);
    return constant * trips + FloorDiv(linear * pairs * 3 + square * pairs * (trips * 2 - 1), 6);
  }
  if (!trips.is_int() || trips.constant() > kMostListedTrips) return Dim::Unknown();
  Dim sum = 0;
  for (int64_t trip = 0; trip < trips.constant(); ++trip) sum = sum + Replace(each, *loop.index, trip);
  return sum;
}

}  // namespace

Amount Operations::of(const Step& step) const {
  const auto found = by_step_.find(&step);
  return found == by_step_.end() ? Amount() : found->second;
}

Amount Operations::count(const Scope& graph) {
  Amount sum;
  for (const int32_t index : graph.order) {
    const Step& step = graph.steps[static_cast<size_t>(index)];
    if (step.op->cost == Cost::kProducts || step.inner_count > 0) sum += by_step_[&step] = count(graph, step);
  }
  return sum;
}

Amount Operations::count(const Scope& graph, const Step& step) {
  Amount sum = step.op->cost == Cost::kProducts && !step.op->function ? count_own(graph, step) : Amount();
  std::optional<Amount> dearest;
  for (const Nest& nest : NestsOf(graph, step, gauge_)) {
    const Gauge::Aside aside(gauge_);
    nest.enter(gauge_);
    nests_.push_back(nest);
    const Amount inner = count(*nest.graph);
    nests_.pop_back();
    if (nest.kind != Nest::kBranch) sum += inner;
    if (nest.kind == Nest::kBranch)
      dearest = dearest ? Dearer(*dearest, inner, gauge_.given().facts()) : inner;
  }
  return sum += dearest.value_or(Amount());
}

Amount Operations::count_own(const Scope& graph, const Step& step) {
  Amount sum;
  bool is_counted = false;
  for (const Tally* tally = step.tallies; tally; tally = tally->next) {
    if (tally->weights) continue;
    sum += in_all_runs(graph, tally->factors, FactsAfter(step));
    is_counted = true;
  }
  sum.is_partial |= !is_counted;
  if (sum.is_partial) uncounted_.push_back(&step);
  return sum;
}

Amount Operations::in_all_runs(const Scope& graph, Span<Dim> factors, const Facts* facts) {
  Amount most = gauge_.product(graph, factors, facts);
  // Each trip may take another branch, so there only the dearest trip bounds them.
  bool is_summable = most.is_bound && !most.is_partial;
  for (const Nest& nest : nests_) {
    most = most * nest.most_runs;
    is_summable &= nest.kind != Nest::kBranch || nests_.front().graph == nest.graph;
  }
  if (!is_summable || nests_.empty()) return most;
  Dim exact = 1;
  for (const Dim factor : factors) exact = exact * gauge_.given().settled(graph, factor);
  for (auto nest = nests_.rbegin(); nest != nests_.rend(); ++nest) {
    if (nest->kind == Nest::kBody) exact = SumOverTrips(exact, *nest);
  }
  return gauge_.given().analysis().requirements().is_of_inputs(exact) ? Amount{exact} : most;
}

}  // namespace onnx_light::core
