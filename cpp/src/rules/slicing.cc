// Operators that cut a tensor along its axes.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// Exporters write "to the end" as the largest int32 or int64, and onnxruntime reads both so.
bool IsFarRight(Dim index) { return index.is_int() && index.constant() >= INT32_MAX; }
bool IsFarLeft(Dim index) { return index.is_int() && index.constant() <= -INT32_MAX; }

// The position that `index` names in an axis of `size`, not clamped.
Dim Position(const OpContext& op, Dim index, Dim size) {
  const int64_t known_size = size.is_int() ? size.constant() : 0;
  if (IsFarRight(index) && index.constant() >= known_size) return size;
  if (IsFarLeft(index) && index.constant() < -known_size) return -1;
  return index + IsLess(index, 0, op.facts()) * size;
}

struct Cut {
  Dim first;
  Dim length;
};

Cut CutForwards(const OpContext& op, Dim size, Dim start, Dim end, Dim step) {
  const Dim from = Position(op, start, size);
  const Dim to = Position(op, end, size);
  // min(to, size) - max(from, 0), spread out so that what cancels does.
  Dim span = op.min(to - from, size - from);
  if (!op.proves_at_most(0, from)) span = op.min(span, op.min(to, size));
  return {op.max(from, 0), op.max(CeilDiv(span, step), 0)};
}

Cut CutBackwards(const OpContext& op, Dim size, Dim start, Dim end, Dim step) {
  // Here onnxruntime takes "to the end" to mean the front, and the standard does not.
  if (IsFarRight(end)) return {0, Dim::Unknown()};
  const Dim from = op.min(op.max(Position(op, start, size), 0), size - 1);
  const Dim to = op.max(Position(op, end, size), -1);
  return {from, op.max(CeilDiv(from - to, step), 0)};
}

Cut CutAxis(const OpContext& op, Dim size, Dim start, Dim end, Dim step) {
  op.require(step != 0, "a step is 0");
  // A longer step takes no more than this one, and this one leaves room for the arithmetic.
  constexpr int64_t kLongestStep = kInt64Max >> 8;
  if (step.is_int()) step = std::clamp(step.constant(), -kLongestStep, kLongestStep);
  // In so long an axis that is not so, and onnxruntime's "to the end" is a position for the standard.
  if (size.is_int() && size.constant() > (end == INT32_MAX ? INT32_MAX : kLongestStep))
    return {0, Dim::Unknown()};
  if (op.proves_at_most(0, step)) return CutForwards(op, size, start, end, step);
  if (op.proves_at_most(step, 0)) return CutBackwards(op, size, start, end, -step);
  return {0, Dim::Unknown()};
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
  if (!given || !starts || !ends || !steps) op.depends_on_data();
  if (!given) return y.set_rank(x.rank());
  const Ints axes = op.axes(*given, x.rank());
  const auto entry = [&](const std::optional<Dims>& list, int64_t i) {
    op.require(!list || list->size() == axes.size(), "starts, ends, axes and steps differ in length");
    return list ? (*list)[i] : Dim::Unknown();
  };

  Dims shape(x.shape());
  bool has_contents = x.has_contents();
  Ints strides = has_contents ? StridesOf(x.shape()) : Ints();
  int64_t offset = 0;
  Progression progression;
  for (int64_t i = 0; i < axes.size(); ++i) {
    const Dim step = steps && steps->empty() ? 1 : entry(steps, i);
    const Cut cut = CutAxis(op, x.dim(axes[i]), entry(starts, i), entry(ends, i), step);
    shape[axes[i]] = cut.length;
    if (x.has_progression() && x.rank() == 1)
      progression = {x.progression().at(cut.first), x.progression().step * step};
    has_contents &= cut.first.is_int() && cut.length.is_int() && step.is_int();
    if (!has_contents || cut.length == 0) continue;
    offset = SaturatingAdd(offset, SaturatingMul(cut.first.constant(), strides[axes[i]]));
    strides[axes[i]] = cut.length == 1 ? 0 : SaturatingMul(strides[axes[i]], step.constant());
  }
  y.set_shape(shape);
  if (has_contents) CopyStrided(y, x, strides, offset);
  if (shape.size() == 1 && shape[0].is_known()) y.set_progression(progression);
}

// The sizes when none are given.
Dims EqualParts(OpContext& op, Dim size) {
  const int64_t count = op.output_count();
  op.require(op.opset() < 18 || op.has("num_outputs") || op.has_input(1),
             "split or num_outputs must be given");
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
  if (op.has_input(1) && !op.input(1).has_contents()) op.depends_on_data();
  Dims sizes = ListArgument(op, 1, "split").value_or(Dims::Filled(op.output_count(), Dim::Unknown()));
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

  const bool has_contents = x.has_contents() && AllInts(sizes);
  const Ints strides = has_contents ? StridesOf(x.shape()) : Ints();
  Dims shape(x.shape());
  int64_t start = 0;
  for (int64_t i = 0; i < sizes.size(); ++i) {
    Output y = op.output(i, x.dtype());
    shape[axis] = sizes[i];
    y.set_shape(shape);
    if (!has_contents) continue;
    CopyStrided(y, x, strides, SaturatingMul(start, strides[axis]));
    start = SaturatingAdd(start, sizes[i].constant());
  }
}

}  // namespace

void RegisterSlicingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Slice", Since{1}, Slice);
  onnx.add("Split", Since{1}, Split);
}

}  // namespace onnx_light::core
