// Operators that find elements by their values.

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

constexpr int64_t kMostSorted = 16;
// Sorting more formulas takes long, and gives none that is of use.
constexpr int64_t kMostSortedFormulas = 4;

struct Ranking {
  Dims values;
  Dims indices;
};

// A stable sort by exchanging neighbours, which works on formulas too.
Ranking Ranked(const Elements& elements, const Dims& lane, bool is_descending) {
  Ranking ranking{lane, AsDims(Iota(lane.size()))};
  auto& [values, indices] = ranking;
  for (int64_t end = 1; end < lane.size(); ++end) {
    for (int64_t i = end; i > 0; --i) {
      const Dim left = values[i - 1];
      const Dim right = values[i];
      const Dim swaps = is_descending ? elements.less(left, right) : elements.less(right, left);
      values[is_descending ? i - 1 : i] = elements.max(left, right);
      values[is_descending ? i : i - 1] = elements.min(left, right);
      const Dim first = swaps.is_int() ? Select(swaps, indices[i], indices[i - 1]) : Dim::Unknown();
      indices[i] = swaps.is_int() ? Select(swaps, indices[i - 1], indices[i]) : Dim::Unknown();
      indices[i - 1] = first;
    }
  }
  return ranking;
}

void TopK(OpContext& op) {
  const Value& x = op.input(0);
  Output values = op.output(0, x.dtype());
  Output indices = op.output(1, DType::kInt64);
  if (!x.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  if (op.has_input(1)) op.unify(op.input(1).size(), 1, "the number of elements in K and 1");
  const Dim k = op.has_input(1) ? op.input(1).scalar() : op.integer("k");
  if (!k.is_known()) op.depends_on(op.input(1));
  op.require_at_most(k, x.dim(axis), "K");
  Dims shape(x.shape());
  shape[axis] = k;
  values.set_shape(shape);
  indices.set_shape(shape);

  const Span<Dim> contents = x.contents();
  const int64_t formulas = std::count_if(contents.begin(), contents.end(), std::mem_fn(&Dim::is_formula));
  if (contents.empty() || contents.size() > kMostSorted || formulas > kMostSortedFormulas ||
      HasRunTimeElements(x))
    return;
  if (op.integer("sorted", 1) == 0 || !Elements::Follow(x.dtype())) return;
  const auto ranked = [&](Span<Dim> at) {
    return Ranked(Elements(op, x.dtype()), LaneAt(op, x, at, axis), op.integer("largest", 1) != 0);
  };
  FillContents(values, [&](Span<Dim> at) { return ranked(at).values[at[axis].constant()]; });
  FillContents(indices, [&](Span<Dim> at) { return ranked(at).indices[at[axis].constant()]; });
}

// Before opset 11, exporters build a range from the indices of such a tensor.
bool IsFilledWithNonZero(const Value& x) {
  const auto [first, step] = x.progression();
  return x.has_progression() && step == 0 && NumberOf(first).value_or(0) != 0;
}

// For each element, 1 unless it is 0.
Dims NonZeroFlags(const OpContext& op, const Value& x) {
  Dims flags;
  for (const Dim item : x.contents()) flags.push_back(Elements(op, DType::kBool).converted(item));
  return flags;
}

// How many elements are not 0.
Dim CountNonZero(OpContext& op, const Value& x) {
  if (IsFilledWithNonZero(x)) return x.size();
  const bool is_known = x.has_contents() && !HasRunTimeElements(x);
  const Dim count = is_known ? Elements(op, DType::kInt64).sum(NonZeroFlags(op, x)) : Dim::Unknown();
  return count.is_known() ? count : op.count_nonzero(x);
}

// The row-major indices of those elements, if they are known.
std::optional<Ints> FindNonZero(const OpContext& op, const Value& x) {
  const auto flags = x.has_contents() ? AllInts(NonZeroFlags(op, x)) : std::nullopt;
  if (!flags) return std::nullopt;
  Ints found;
  for (int64_t i = 0; i < flags->size(); ++i) {
    if ((*flags)[i] != 0) found.push_back(i);
  }
  return found;
}

void NonZero(OpContext& op) {
  const Value& x = op.input(0);
  // Runtimes disagree on the first dim for a scalar.
  Output y = op.output(0, DType::kInt64);
  y.set_shape({x.rank() > 0 ? x.rank() : Dim::Unknown(), CountNonZero(op, x)});
  if (x.rank() == 1 && IsFilledWithNonZero(x)) y.set_progression({0, 1});
  const auto found = FindNonZero(op, x);
  if (!found) return;
  const Ints strides = StridesOf(x.shape());
  FillContents(y, [&](Span<Dim> at) {
    const int64_t axis = at[0].constant();
    return (*found)[at[1].constant()] / strides[axis] % x.dim(axis).constant();
  });
}

// The shape of `x` with `count` along the axis, or flattened to `count` without one.
std::optional<Dims> Selected(OpContext& op, const Value& x, Dim count) {
  if (!op.has("axis")) return Dims{count};
  if (!x.has_rank()) return std::nullopt;
  Dims shape(x.shape());
  shape[op.axis(op.integer("axis"), x.rank())] = count;
  return shape;
}

Dim CandidateCount(OpContext& op, const Value& x) {
  if (!op.has("axis")) return x.size();
  return x.has_rank() ? x.dim(op.axis(op.integer("axis"), x.rank())) : Dim::Unknown();
}

void Compress(OpContext& op) {
  const Value& x = op.input(0);
  const Value& condition = op.input(1);
  Output y = op.output(0, x.dtype());
  const Dim candidates = CandidateCount(op, x);
  const bool fits = op.proves_at_most(condition.size(), candidates);
  const Dim count = fits ? CountNonZero(op, condition) : op.new_count(candidates, condition);
  if (const auto shape = Selected(op, x, count)) y.set_shape(*shape);
  const auto found = fits && x.has_contents() ? FindNonZero(op, condition) : std::nullopt;
  if (!found) return;
  FillContents(y, [&](Dims position) {
    if (!op.has("axis")) return x.contents()[(*found)[position[0].constant()]];
    Dim& index = position[op.integer("axis")];
    index = (*found)[index.constant()];
    return ElementAt(op, x, position);
  });
}

// The distinct elements in the order of the result, if all are known.
std::optional<Ints> Distinct(OpContext& op, const Value& x) {
  const auto numbers = x.rank() == 1 || !op.has("axis") ? x.ints() : std::nullopt;
  if (!numbers) return std::nullopt;
  Ints distinct;
  for (const int64_t number : *numbers) {
    if (!distinct.contains(number)) distinct.push_back(number);
  }
  if (op.integer("sorted") != 0) std::sort(distinct.begin(), distinct.end());
  return distinct;
}

void Unique(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim candidates = CandidateCount(op, x);
  const auto distinct = Distinct(op, x);
  const bool are_too_few = op.proves_at_most(candidates, 1) && !op.has("axis");
  const Dim count = distinct ? distinct->size() : are_too_few ? candidates : op.new_count(candidates, x);
  if (const auto shape = Selected(op, x, count)) y.set_shape(*shape);
  if (distinct) y.set_contents(AsDims(*distinct));
  op.output(1, DType::kInt64).set_shape({count});
  op.output(2, DType::kInt64).set_shape({candidates});
  op.output(3, DType::kInt64).set_shape({count});
}

void NonMaxSuppression(OpContext& op) {
  op.output(0, DType::kInt64).set_shape({op.new_count(op.input(1).size()), 3});
}

}  // namespace

void RegisterSearchingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("TopK", Since{1}, TopK);
  onnx.add("NonZero", Since{9}, NonZero);
  onnx.add("Compress", Since{9}, Compress);
  onnx.add("Unique", Since{11}, Unique);
  onnx.add("NonMaxSuppression", Since{10}, NonMaxSuppression);
}

}  // namespace onnx_light::core
