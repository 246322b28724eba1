// Operators that cut a tensor along its axes.

#include "rules/common.h"
#include "symbolic/cases.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

// Exporters write "to the end" as the largest int32 or int64, and onnxruntime reads both so. tf2onnx also
// writes this.
constexpr int64_t kFar = 1'000'000'000;
// A longer formula is worked out again for each sign of the bounds.
constexpr int32_t kLongestPlainCut = 60;

struct Cut {
  Dim first;
  Dim length;
};

// One axis of a Slice, under some facts.
struct Slicer {
  const OpContext& op;
  const Facts* facts;
  Dim size;

  Dim max(Dim a, Dim b) const { return Max(a, b, facts); }
  Dim min(Dim a, Dim b) const { return Min(a, b, facts); }

  // Whether the axis is taken to be no longer than `most`.
  bool ends_within(int64_t most) const {
    if (most < kFar - 1 || (size.is_int() && size.constant() > most)) return false;
    if (most >= INT32_MAX - 1 || !size.is_formula()) return true;
    if (!op.workspace().trusts_size_limits || ProveAtMost(most + 1, size, facts)) return false;
    op.rests_on_limit(size, most);
    return true;
  }

  // The position that `index` names, not clamped.
  Dim position(Dim index) const {
    if (index.is_int() && ends_within(index.constant())) return size;
    if (index.is_int() && ends_within(~index.constant())) return -1;
    return index + IsLess(index, 0, facts) * size;
  }

  Cut forwards(Dim start, Dim end, Dim step) const {
    const Dim from = position(start);
    const Dim to = position(end);
    // min(to, size) - max(from, 0), spread out so that what cancels does.
    Dim span = min(to - from, size - from);
    if (!ProveAtMost(0, from, facts)) span = min(span, min(to, size));
    return {max(from, 0), max(CeilDiv(span, step), 0)};
  }

  Cut backwards(Dim start, Dim end, Dim step) const {
    // Here onnxruntime takes "to the end" to mean the front, and the standard does not.
    if (end.is_int() && end.constant() >= INT32_MAX) return {0, Dim::Unknown()};
    const Dim from = min(max(position(start), 0), size - 1);
    const Dim to = max(position(end), -1);
    return {from, max(CeilDiv(from - to, step), 0)};
  }

  Cut plainly(Dim start, Dim end, Dim step) const {
    if (ProveAtMost(0, step, facts)) return forwards(start, end, step);
    return ProveAtMost(step, 0, facts) ? backwards(start, end, -step) : Cut{0, Dim::Unknown()};
  }

  // The cut on each side of a fork, as one.
  Cut either(const Fork& fork, Dim start, Dim end_if_true, Dim end_if_false, Dim step) const {
    const auto on = [&](const Facts* side, Dim end) {
      if (side == kImpossible) return Cut();
      const Cut cut = Slicer{op, side, size}.plainly(Simplify(start, side), Simplify(end, side), step);
      return Cut{cut.first, Simplify(cut.length, side)};
    };
    const Cut yes = on(fork.if_true, end_if_true);
    const Cut no = on(fork.if_false, end_if_false);
    return {Choose(fork, yes.first, no.first), Choose(fork, yes.length, no.length)};
  }
};

// The f of an end that is INT32_MAX * f plus something small, as tf2onnx writes "to the end, if".
Dim FarPart(Dim end) {
  const auto times_far = [](int64_t number) { return FloorQuotient(SaturatingAdd(number, kFar), INT32_MAX); };
  SumBuilder part;
  part.add(times_far(end.constant()));
  for (const Term& term : TermsOf(end)) part.add(times_far(term.coefficient), term.atom);
  return part.finish();
}

Cut CutAxis(const OpContext& op, Dim size, Dim start, Dim end, Dim step) {
  op.require(step != 0, "a step is 0");
  // A longer step takes no more than this one, and this one leaves room for the arithmetic.
  constexpr int64_t kLongestStep = kInt64Max >> 8;
  if (step.is_int()) step = std::clamp(step.constant(), -kLongestStep, kLongestStep);
  // In so long an axis that is not so, and onnxruntime's "to the end" is a position for the standard.
  if (size.is_int() && size.constant() > (end == INT32_MAX ? INT32_MAX : kLongestStep))
    return {0, Dim::Unknown()};

  const Slicer slicer{op, op.facts(), size};
  if (const Dim far = TraitsOf(end).compound ? FarPart(end) : 0; far.is_formula()) {
    const Fork fork(far, op.facts());
    if (op.proves_at_most(0, far) && op.proves_at_most(far, 1) && ProveEqual(end, INT32_MAX, fork.if_true))
      return slicer.either(fork, start, INT32_MAX, end - far * INT32_MAX, step);
  }
  Cut cut = slicer.plainly(start, end, step);
  for (const Dim bound : {start, end}) {
    const Traits traits = TraitsOf(cut.length);
    if (!bound.is_formula() || traits.length <= kLongestPlainCut || traits.element) continue;
    const Dim is_negative = IsLess(bound, 0, op.facts());
    if (!is_negative.is_formula()) continue;
    const Dim length = slicer.either(Fork(is_negative, op.facts()), start, end, end, step).length;
    cut.length = Simpler(Simplify(cut.length, op.facts()), length);
  }
  return cut;
}

// Gives `y` the elements of `x` at these indices along each axis.
void TakeElements(const OpContext& op, Output& y, const Value& x, Span<Progression> taken) {
  const auto element = [&](Dims position) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) position[axis] = taken[axis].at(position[axis]);
    return ElementAt(op, x, position);
  };
  if (y.small_size()) return FillContents(y, element);
  if (!x.has_progression()) return;
  const Progression range = x.progression();
  if (range.step == 0) return y.set_progression(range);
  // A range may lie along any one axis.
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == x.size() && y.value().dim(axis) == y.value().size())
      return y.set_progression({range.at(taken[axis].first), range.step * taken[axis].step});
  }
}

void Slice(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require(op.has_input(2) || (op.has("starts") && op.has("ends")), "starts or ends are missing");
  const auto starts = ListArgument(op, 1, "starts");
  const auto ends = ListArgument(op, 2, "ends");
  const auto steps = ListArgument(op, 4, "steps");
  std::optional<Ints> given;
  if (op.has_input(3) || op.has("axes")) {
    given = op.has_input(3) ? op.input(3).ints() : op.ints("axes");
  } else if (starts) {
    given = Iota(starts->size());
  } else if (ends) {
    given = Iota(ends->size());
  }
  for (int64_t i = 1; i < op.input_count(); ++i) {
    if (!op.input(i).has_contents() || (i == 3 && !given)) op.depends_on(op.input(i));
  }
  if (!given) return y.set_rank(x.rank());
  const Ints axes = op.axes(*given, x.rank());
  const auto entry = [&](const std::optional<Dims>& list, int64_t i) {
    op.require(!list || list->size() == axes.size(), "starts, ends, axes and steps differ in length");
    return list ? (*list)[i] : Dim::Unknown();
  };

  Dims shape(x.shape());
  SmallVector<Progression> taken = SmallVector<Progression>::Filled(HasElements(x) ? x.rank() : 0, {0, 1});
  for (int64_t i = 0; i < axes.size(); ++i) {
    const Dim step = steps && steps->empty() ? 1 : entry(steps, i);
    const Cut cut = CutAxis(op, x.dim(axes[i]), entry(starts, i), entry(ends, i), step);
    shape[axes[i]] = cut.length;
    if (!taken.empty()) taken[axes[i]] = {cut.first, step};
  }
  y.set_shape(shape);
  if (!taken.empty() && !shape.contains(Dim::Unknown())) TakeElements(op, y, x, taken);
}

// The sizes when none are given.
Dims EqualParts(OpContext& op, Dim size) {
  const int64_t count = op.output_count();
  // From opset 18 on the standard asks for num_outputs, and onnxruntime does not.
  if (!op.has("num_outputs")) return Dims::Filled(count, DivideEvenly(op, size, count));
  // Trailing outputs may be left out.
  const int64_t whole = op.integer("num_outputs");
  op.require(whole >= count, "num_outputs is less than the number of outputs");
  Dims parts = Dims::Filled(count, CeilDiv(size, whole));
  const Dim rest = size - parts[0] * (count - 1);
  parts[-1] = whole == count ? rest : op.min(parts[0], rest);
  // Runtimes disagree when the full parts do not fit.
  return parts[-1].is_int() && parts[-1].constant() < 0 ? Dims::Filled(count, Dim::Unknown()) : parts;
}

void Split(OpContext& op) {
  const Value& x = op.input(0);
  for (int64_t i = 0; i < op.output_count(); ++i) op.output(i, x.dtype());
  if (!x.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis", 0), x.rank());
  if (!op.input(1).has_contents()) op.depends_on(op.input(1));
  const auto given = op.has_input(1) ? SizesOf(op.input(1)) : AsDims(op.ints("split"));
  Dims sizes = given.value_or(Dims::Filled(op.output_count(), Dim::Unknown()));
  if (sizes.empty()) {
    sizes = EqualParts(op, x.dim(axis));
  } else {
    op.require(!op.has("num_outputs"), "both split and num_outputs are given");
    op.require(sizes.size() == op.output_count(), "there are ", sizes.size(), " sizes for ",
               op.output_count(), " outputs");
    SumBuilder total;
    for (const Dim size : sizes) {
      op.require_at_most(0, size, "a size");
      total.add(1, size);
    }
    op.unify(total.finish(), x.dim(axis), "the sum of the sizes and the dimension");
  }

  Dims shape(x.shape());
  auto taken = SmallVector<Progression>::Filled(x.rank(), {0, 1});
  for (int64_t i = 0; i < sizes.size(); ++i) {
    Output y = op.output(i, x.dtype());
    shape[axis] = sizes[i];
    y.set_shape(shape);
    if (!HasElements(x)) continue;
    TakeElements(op, y, x, taken);
    taken[axis].first = taken[axis].first + sizes[i];
  }
}

}  // namespace

void RegisterSlicingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Slice", Since{1}, Slice);
  onnx.add("Split", Since{1}, Split);
}

}  // namespace onnx_light::core
