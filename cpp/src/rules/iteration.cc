#include "rules/iteration.h"

#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

// Each pass gives up something, so few are needed; after this many only the types are kept.
constexpr int kMaxPasses = 8;

bool ArisesSince(Dim dim, int32_t first_id) { return TraitsOf(dim).newest >= first_id; }

Value TypeOnly(const Value& value, Arena& arena) { return Join(value, Value(), arena); }

// Whether the two say the same; one is the result of joining the other with something.
bool SaysTheSame(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || a.dtype() != b.dtype() || a.rank() != b.rank() || a.shape() != b.shape())
    return false;
  if (a.has_contents() != b.has_contents() || a.contents() != b.contents() || a.length() != b.length())
    return false;
  if (!(a.progression() == b.progression())) return false;
  if (a.chunking() != b.chunking() || a.has_items() != b.has_items() ||
      !std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(), SaysTheSame)) {
    return false;
  }
  return a.element().kind() == ValueKind::kUnknown ? b.element().kind() == ValueKind::kUnknown
                                                   : SaysTheSame(a.element(), b.element());
}

// `value` without what it says in terms of symbols from `first_id` on, which belong to one trip.
Value ForgetSince(const Value& value, int32_t first_id, Arena& arena) {
  Value result =
      MapDims(value, arena, [&](Dim dim) { return ArisesSince(dim, first_id) ? Dim::Unknown() : dim; });
  result.facts = nullptr;
  return result;
}

}  // namespace

Iteration::Iteration(OpContext& op, const proto::Graph& body, Span<Value> initial, int64_t first_input,
                     int64_t first_output)
    : op_(op),
      body_(body),
      initial_(initial),
      assumed_(initial),
      first_input_(first_input),
      first_output_(first_output),
      first_id_(op.workspace().table.next_id()) {
  op.require(body.outputs.size() >= first_output + initial.size(), "the body has too few outputs");
  for (Value& value : assumed_) {
    if (!value.has_rank()) value.set_size(Dim::Unknown(), op.arena());
  }
}

// A dim that changes becomes a symbol of its own, so that the next pass shows how it changes.
Dim Iteration::widened(Dim assumed, Dim next, const Facts* facts, bool& changed) {
  if (ArisesSince(assumed, first_id_) || !assumed.is_known() || ProveEqual(assumed, next, facts))
    return assumed;
  changed = true;
  return op_.new_symbol(Cause::kNoFormula, !op_.workspace().is_vague(next));
}

Value Iteration::widened(const Value& assumed, const Value& next, bool& changed) {
  Arena& arena = op_.arena();
  const bool is_sequence = assumed.kind() == ValueKind::kSequence && next.kind() == ValueKind::kSequence;
  // An optional may come back as what it holds.
  const bool is_unwrapped = assumed.kind() == ValueKind::kOptional && next.kind() == assumed.element().kind();
  Value result = Join(
      assumed, ForgetSince(is_unwrapped ? Value::Optional(next, 1, arena) : next, first_id_, arena), arena);
  if (result.has_rank()) {
    Dims shape;
    for (int64_t axis = 0; axis < assumed.rank(); ++axis) {
      shape.push_back(widened(assumed.dim(axis), next.dim(axis), next.facts, changed));
    }
    result.adopt_shape(arena.copy(shape.span()));
  } else if (is_sequence && !result.has_items()) {
    result = Value::Sequence(result.element(), widened(assumed.length(), next.length(), next.facts, changed),
                             arena);
  }
  changed |= !SaysTheSame(result, assumed);
  return result;
}

void Iteration::run(SmallVector<Value> inputs) {
  op_.require(body_.inputs.size() >= inputs.size(), "the body has too few inputs");
  for (int pass = 1;; ++pass) {
    for (int64_t i = 0; i < assumed_.size(); ++i) inputs[first_input_ + i] = assumed_[i];
    GraphOutcome outcome = op_.runner().infer_subgraph(body_, inputs, op_.facts());
    outputs_ = std::move(outcome.outputs);
    bool changed = false;
    for (int64_t i = 0; i < assumed_.size() && pass <= kMaxPasses; ++i) {
      assumed_[i] = widened(assumed_[i], outputs_[static_cast<size_t>(first_output_ + i)], changed);
    }
    if (!changed) return op_.runner().report(std::move(outcome.errors));
    if (pass < kMaxPasses) continue;
    for (Value& value : assumed_) value = TypeOnly(value, op_.arena());
  }
}

Value Iteration::output(int64_t index) const {
  return ForgetSince(outputs_[static_cast<size_t>(index)], first_id_, op_.arena());
}

Dim Iteration::final_dim(Dim initial, Dim assumed, Dim next, Dim trips) const {
  if (!ArisesSince(assumed, first_id_)) return assumed;
  if (const Dim growth = next - assumed; !ArisesSince(growth, first_id_)) return initial + growth * trips;
  if (!ArisesSince(next, first_id_)) return Select(op_.min(trips, 1), next, initial);
  return op_.new_symbol(Cause::kData, !op_.workspace().is_vague(next));
}

Value Iteration::final_value(int64_t index, Dim trips) const {
  Arena& arena = op_.arena();
  const Value& initial = initial_[index];
  const Value& assumed = assumed_[index];
  const Value& next = outputs_[static_cast<size_t>(first_output_ + index)];
  if (trips == 0) return initial;
  const bool has_run = op_.proves_at_most(1, trips);
  Value result = has_run || assumed.kind() != next.kind() ? output(first_output_ + index)
                                                          : ForgetSince(assumed, first_id_, arena);
  if (!has_run && assumed.kind() != next.kind())
    result = Join(result, initial.kind() == next.kind() ? initial : initial.element(), arena);

  if (result.has_rank() && assumed.has_rank()) {
    Dims shape(result.shape());
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      if (!shape[axis].is_known())
        shape[axis] = final_dim(initial.dim(axis), assumed.dim(axis), next.dim(axis), trips);
    }
    result.adopt_shape(arena.copy(shape.span()));
  } else if (result.kind() == ValueKind::kSequence && !result.length().is_known()) {
    result = Value::Sequence(result.element(),
                             final_dim(initial.length(), assumed.length(), next.length(), trips), arena);
  }
  return result;
}

}  // namespace onnx_light::core
