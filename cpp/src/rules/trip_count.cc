#include "rules/trip_count.h"

namespace onnx_light::core {
namespace {

// What a true condition at the end of a trip says of that trip's index.
struct Continuation {
  // The index is at most this, if it is known.
  Dim last = Dim::Unknown();
  // The same as facts.
  const Facts* facts = nullptr;
};

Continuation ContinuationOf(const OpContext& op, const Iteration& iteration) {
  const Facts* implied = Assume(nullptr, iteration.condition(), Interval::AtLeast(1));
  if (implied == kImpossible) return {-1, kImpossible};
  Continuation found;
  const auto note = [&](Dim slack) {
    const auto [slope, rest] = SplitOn(slack, AsSymbol(iteration.index()));
    if (iteration.varies(slope) || iteration.varies(rest) || !op.proves_at_most(slope, -1)) return;
    const Dim last =
        found.last.is_known() ? op.min(found.last, FloorDiv(rest, -slope)) : FloorDiv(rest, -slope);
    if (last.is_known()) found = {last, Assume(found.facts, slack, Interval::AtLeast(0))};
  };
  for (const Bound& bound : implied ? implied->bounds : Span<Bound>()) {
    if (bound.range.has_hi()) note(bound.range.hi - Dim(bound.poly, 0));
    if (bound.range.has_lo()) note(Dim(bound.poly, 0) - bound.range.lo);
  }
  return found;
}

}  // namespace

Dim CountTrips(OpContext& op, const Iteration& iteration, const Fork& starts, std::optional<Dim> limit) {
  if (starts.if_true == kImpossible || limit == 0) return 0;
  const Facts* facts = starts.if_true;
  const Dim condition = iteration.condition();
  const auto [last, up_to_last] = ContinuationOf(op, iteration);

  // Once the loop starts, it makes at most this many trips, and all of them unless the condition fails early.
  Dim most = Max(last + 2, 1, facts);
  if (limit) most = last.is_known() ? Min(*limit, most, facts) : *limit;
  const Facts* early = Union(facts, up_to_last);
  if (limit) early = Assume(early, *limit - iteration.index(), Interval::AtLeast(2));
  Dim trips = early == kImpossible || ProveAtMost(1, condition, early) ? most : Dim::Unknown();
  if (!trips.is_known() && limit && !iteration.varies(condition))
    trips = Choose(Fork(condition, facts), *limit, Min(*limit, 1, facts));
  trips = Choose(starts, trips, 0);
  if (trips.is_known()) return trips;

  const auto is_data = [&](Dim dim) { return op.workspace().rests_on_data(dim); };
  const bool is_by_data = is_data(condition) || is_data(starts.condition) || is_data(limit.value_or(0)) ||
                          (!condition.is_known() && !iteration.first_output(0).is_data_free);
  trips = op.new_symbol(is_by_data ? Cause::kData : Cause::kNoFormula, true);
  op.assume(limit.value_or(Dim::Unknown()) - trips, Interval::AtLeast(0));
  if (starts.if_false == kImpossible && (!limit || op.proves_at_most(1, *limit)))
    op.assume(trips, Interval::AtLeast(1));
  return trips;
}

}  // namespace onnx_light::core
