#include "rules/iteration.h"

#include "symbolic/cases.h"
#include "symbolic/rewrite.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// Each pass gives up something, so few are needed; after this many only the types are kept.
constexpr int kMaxPasses = 8;
constexpr int kMaxGuessingPasses = 3;
// A counter with a longer step soon wraps around, which a formula would not show.
constexpr int64_t kLongestStep = 1 << 16;

// Whether the two say the same; one is the result of joining the other with something.
bool SaysTheSame(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || a.dtype() != b.dtype() || a.rank() != b.rank() || a.shape() != b.shape())
    return false;
  if (a.has_contents() != b.has_contents() || a.contents() != b.contents() || a.length() != b.length())
    return false;
  if (!(a.progression() == b.progression()) || (!a.has_rank() && a.size() != b.size())) return false;
  if (a.chunking().chunk != b.chunking().chunk || a.has_items() != b.has_items() ||
      !std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(), SaysTheSame)) {
    return false;
  }
  for (int64_t axis = 0; axis < a.element().rank(); ++axis) {
    if (a.total(axis) != b.total(axis)) return false;
  }
  return a.element().kind() == ValueKind::kUnknown ? b.element().kind() == ValueKind::kUnknown
                                                   : SaysTheSame(a.element(), b.element());
}

}  // namespace

Value ForgetSince(OpContext& op, const Value& value, int32_t first_id) {
  Value result = MapDims(value, op.arena(),
                         [&](Dim dim) { return TraitsOf(dim).newest >= first_id ? Dim::Unknown() : dim; });
  for (const Dim dim : (value.is_tensor() ? value : value.element()).shape()) {
    if (TraitsOf(dim).newest >= first_id && op.workspace().rests_on_data(dim)) op.depends_on_data();
  }
  result.facts = nullptr;
  return result;
}

Iteration::Iteration(OpContext& op, const proto::Graph& body, Span<Value> initial)
    : op_(op), body_(body), initial_(initial), first_id_(op.workspace().table.next_id()) {
  op.require(body.inputs.size() > initial.size(), "the body has too few inputs");
  op.require(body.outputs.size() >= initial.size(), "the body has too few outputs");
}

Dim Iteration::at_trip(Dim dim, Dim trip) const { return Replace(dim, *AsSymbol(index_), trip); }

// Whether something other than the index makes it vary.
bool Iteration::has_own_symbol(Dim dim) const {
  bool found = false;
  ForEachAnonymousSymbol(
      dim, [&](const Atom& symbol) { found |= symbol.id >= first_id_ && symbol.dim() != index_; });
  return found;
}

Dim Iteration::symbol_for(Dim from, Dim to, bool by_data) {
  bool may_stay = free_sizes_.contains(from);
  for (const Change& change : changes_) {
    if (change.from == from && change.to == to) return change.symbol;
    may_stay &= change.from != from;
  }
  const Workspace& workspace = op_.workspace();
  const Cause cause = by_data || workspace.rests_on_data(to) ? Cause::kData : Cause::kNoFormula;
  const Dim symbol = may_stay ? from : op_.new_symbol(cause, !workspace.is_vague(to));
  changes_.push_back({from, to, symbol});
  if (!may_stay) free_sizes_.push_back(symbol);
  return symbol;
}

Dim Iteration::widened(Dim assumed, Dim next, bool is_size, const Facts* facts, bool guesses) {
  if (!IsWhole(assumed) || !IsWhole(next)) return assumed == next && !varies(next) ? next : Dim::Unknown();
  if (!has_own_symbol(assumed) && ProveEqual(at_trip(assumed, index_ + 1), next, facts)) return assumed;
  if (guesses && !varies(assumed)) {
    const Dim step = Simplify(next - assumed, facts);
    const Dim first_step = has_own_symbol(step) ? Dim::Unknown() : Simplify(at_trip(step, 0), facts);
    const Dim guess = assumed + first_step * index_;
    const bool is_short = first_step.constant() >= -kLongestStep && first_step.constant() <= kLongestStep;
    if (guess.is_known() && guess != assumed && is_short) return guess;
  }
  return is_size ? symbol_for(assumed, next, false) : Dim::Unknown();
}

// What a container says of its element holds for the items of all trips.
Value Iteration::with_steady_element(const Value& value) const {
  const bool is_sequence = value.kind() == ValueKind::kSequence;
  if (value.element().kind() == ValueKind::kUnknown || !value.items().empty()) return value;
  Arena& arena = op_.arena();
  const Value element = ForgetSince(op_, value.element(), first_id_);
  if (value.has_items()) return Value::SequenceOf({}, element, arena);
  if (is_sequence) return Value::Sequence(element, value.length(), arena, value.chunking());
  if (value.kind() == ValueKind::kMap) return Value::Map(value.dtype(), element, arena);
  return Value::Optional(element, value.length(), arena);
}

Value Iteration::widened(const Value& assumed, const Value& next, const Facts* goes_on, bool guesses) {
  Arena& arena = op_.arena();
  // An optional may come back as what it holds.
  const bool is_unwrapped = assumed.kind() == ValueKind::kOptional && next.kind() == assumed.element().kind();
  const Facts* facts = Union(goes_on, next.facts);
  return with_steady_element(
      Join(assumed, is_unwrapped ? Value::Optional(next, 1, arena) : next, arena,
           [&](Dim from, Dim to, bool is_size) { return widened(from, to, is_size, facts, guesses); }));
}

void Iteration::run(Value index, Dim limit) {
  // Proofs go from the newest atom back, so the index must be newer than its limit.
  index_ = op_.new_symbol(Cause::kNoFormula, true);
  AsSymbol(index_)->role = SymbolRole::kTrip;
  index.adopt_contents({op_.arena().make(index_), 1});
  limit_ = limit;
  const Facts* facts = Assume(op_.facts(), limit - index_, Interval::AtLeast(1));
  // A body that never runs is still annotated.
  if (facts == kImpossible) facts = op_.facts();
  assumed_.clear();
  for (const Value& value : initial_) {
    assumed_.push_back(MapDims(value, op_.arena(), [](Dim dim) { return dim; }));
    assumed_[-1].is_data_free = value.is_data_free && value.has_contents();
  }
  for (int pass = 1;; ++pass) {
    SmallVector<Value> inputs{index};
    inputs.append(assumed_);
    outcome_ = op_.runner().infer_subgraph(body_, inputs, facts);
    if (pass > kMaxPasses) {
      op_.reaches_limit();
      break;
    }

    // What the last trip gives back is never assumed.
    const Facts* goes_on = Assume(facts, limit - index_, Interval::AtLeast(2));
    goes_on = Assume(goes_on, condition(), Interval::AtLeast(1));
    changes_.clear();
    bool changed = false;
    for (int64_t i = 0; i < assumed_.size(); ++i) {
      const Value wider =
          widened(assumed_[i], outcome_.outputs[static_cast<size_t>(i)], goes_on, pass <= kMaxGuessingPasses);
      changed |= !SaysTheSame(wider, assumed_[i]) || wider.is_data_free != assumed_[i].is_data_free;
      assumed_[i] = wider;
    }
    if (!changed) break;
    if (pass < kMaxPasses) continue;
    for (Value& value : assumed_) value = Join(value, Value(), op_.arena());
  }
  // The symbols of the body stand for a size in one trip, so the final values get their own.
  changes_.clear();
  free_sizes_.clear();
}

bool Iteration::learns_from(Dim limit) const {
  return limit != 0 && !varies(limit) && !op_.proves_equal(limit, limit_) && !TraitsOf(limit).element;
}

Value Iteration::first_output(int64_t output) const {
  const Value first = MapDims(outcome_.outputs[static_cast<size_t>(output)], op_.arena(),
                              [&](Dim dim) { return IsWhole(dim) ? at_trip(dim, 0) : dim; });
  return ForgetSince(op_, first, first_id_);
}

Value Iteration::final_value(int64_t output, Dim trips) {
  const Value& last = outcome_.outputs[static_cast<size_t>(output)];
  const Value& given = initial_[output];
  if (trips == 0) return given;
  const Fork has_run(op_.min(trips, 1), op_.facts());
  const bool may_skip = has_run.if_false != kImpossible;
  const Value& initial = !may_skip ? last : given.kind() == last.kind() ? given : given.element();

  Value result = Join(last, initial, op_.arena(), [&](Dim after, Dim before, bool is_size) {
    if (!IsWhole(after) || !IsWhole(before))
      return after == before && !varies(after) ? after : Dim::Unknown();
    if (!has_own_symbol(after)) {
      const Dim chosen = Choose(has_run, Simplify(at_trip(after, trips - 1), has_run.if_true), before);
      if (chosen.is_known()) return chosen;
    }
    return is_size ? symbol_for(before, after, op_.workspace().rests_on_data(trips)) : Dim::Unknown();
  });
  result.is_data_free &= !op_.workspace().rests_on_data(trips);
  return with_steady_element(result);
}

}  // namespace onnx_light::core
