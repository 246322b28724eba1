// Operators that reduce or accumulate along axes.

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

Dims Reduced(Shape shape, Span<int64_t> axes, bool keeps_dims) {
  Dims reduced;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (!axes.contains(axis)) {
      reduced.push_back(shape[axis]);
    } else if (keeps_dims) {
      reduced.push_back(1);
    }
  }
  return reduced;
}

Output ReduceShape(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const bool keeps_dims = op.integer("keepdims") != 0;
  const auto listed = ListArgument(op, 1, "axes");
  const auto given = listed ? AllInts(*listed) : std::nullopt;
  if (given && given->empty() && op.integer("noop_with_empty_axes", 0) != 0) return op.output_like(0, x);

  if (x.rank() == 0 || (given && given->empty() && !keeps_dims)) {
    y.set_scalar();
  } else if (given && x.has_rank()) {
    Ints axes = given->empty() ? Iota(x.rank()) : *given;
    for (int64_t& axis : axes) axis = op.axis(axis, x.rank());
    y.set_shape(Reduced(x.shape(), axes, keeps_dims));
  } else if (x.has_rank()) {
    op.depends_on(op.input(1));
    Dims shape;
    for (const Dim dim : x.shape()) shape.push_back(dim == 1 ? dim : Dim::Unknown());
    if (keeps_dims) y.set_shape(shape);
    // Two axes could be the same one.
    if (!keeps_dims && listed && listed->size() == 1) y.set_rank(x.rank() - 1);
  }
  return y;
}

void Reduce(OpContext& op) { ReduceShape(op); }

using Fold = Dim (*)(const Elements&, Span<Dim>);

Dim Sum(const Elements& elements, Span<Dim> items) { return elements.sum(items); }
Dim Prod(const Elements& elements, Span<Dim> items) { return elements.product(items); }
Dim Mean(const Elements& elements, Span<Dim> items) { return elements.mean(items); }

template <Dim (Elements::*Function)(Dim) const>
Dim SumOf(const Elements& elements, Span<Dim> items) {
  Dims mapped;
  for (const Dim item : items) mapped.push_back((elements.*Function)(item));
  return elements.sum(mapped);
}

template <Dim (Elements::*Function)(Dim, Dim) const>
Dim Extreme(const Elements& elements, Span<Dim> items) {
  Dim extreme = items.empty() ? Dim::Unknown() : items[0];
  for (const Dim item : items.drop_front(1)) extreme = (elements.*Function)(extreme, item);
  return extreme;
}
constexpr Fold kGreatest = Extreme<&Elements::max>;
constexpr Fold kLeast = Extreme<&Elements::min>;

// The shape of the elements that go into one of the result; nothing if the axes are not known.
std::optional<Dims> GroupShape(OpContext& op) {
  const Value& x = op.input(0);
  const auto listed = ListArgument(op, 1, "axes");
  const auto axes = listed ? AllInts(*listed) : std::nullopt;
  if (!axes) return std::nullopt;
  if (x.rank() == 0 || (axes->empty() && op.integer("noop_with_empty_axes", 0) == 0)) return x.shape();
  Dims shape = Dims::Filled(x.rank(), 1);
  for (const int64_t axis : *axes) shape[axis] = x.dim(axis);
  return shape;
}

// The reduction of `count` elements of a range or a filled tensor.
Dim FoldProgression(OpContext& op, Fold fold, Dim count) {
  const Value& x = op.input(0);
  const Progression range = x.progression();
  const Elements elements(op, x.dtype());
  if (range.step != 0 && count != x.size()) return Dim::Unknown();
  if (fold == kGreatest || fold == kLeast)
    return op.proves_at_most(1, count) ? fold(elements, Dims{range.first, range.at(count - 1)})
                                       : Dim::Unknown();
  if (fold != Sum || !IsWhole(range.first) || (range.step != 0 && IsFloat(x.dtype()))) return Dim::Unknown();
  return elements.counted(range.first * count + range.step * FloorDiv(count * (count - 1), 2));
}

// Follows the contents when sizes are reduced.
void ReduceSizes(OpContext& op, Fold fold) {
  Output y = ReduceShape(op);
  const Value& x = op.input(0);
  if (!Elements::Follow(x.dtype()) || !y.value().has_rank()) return;
  const Elements elements(op, x.dtype());
  if (fold == Sum && x.mask().is_binary && y.small_size() == 1)
    return y.set_contents(Dims{elements.counted(op.count_nonzero(x))});
  const auto group = HasElements(x) ? GroupShape(op) : std::nullopt;
  if (!group) return;
  if (x.has_progression()) return y.set_progression({FoldProgression(op, fold, Product(*group)), 0});
  if (!y.small_size()) return;

  Dims groups(x.shape());
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    groups[axis] = groups[axis] == (*group)[axis] ? 1 : groups[axis];
  Dims results;
  ForEachPosition(groups, [&](Span<Dim> corner) {
    Dims items;
    ForEachPosition(*group, [&](Span<Dim> offset) {
      Dims position(corner);
      for (int64_t axis = 0; axis < x.rank(); ++axis) position[axis] = position[axis] + offset[axis];
      items.push_back(ElementAt(op, x, position));
    });
    results.push_back(fold(elements, items));
  });
  y.set_contents(results);
}

template <Fold Function>
void ReduceWith(OpContext& op) {
  ReduceSizes(op, Function);
}

// `Beats` is strict, so that the first of several extremes is found.
template <Dim (Elements::*Beats)(Dim, Dim) const>
void ArgReduce(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kInt64);
  if (!x.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  const bool keeps_dims = op.integer("keepdims") != 0;
  y.set_shape(Reduced(x.shape(), Ints{axis}, keeps_dims));
  if (x.contents().empty() || HasRunTimeElements(x) || !Elements::Follow(x.dtype())) return;
  const Elements elements(op, x.dtype());
  const bool finds_last = op.integer("select_last_index", 0) != 0;
  FillContents(y, [&](Dims position) {
    if (!keeps_dims) position.insert(axis, 0);
    const Dims lane = LaneAt(op, x, position, axis);
    Dim best = lane[0];
    Dim found = 0;
    for (int64_t i = 1; i < lane.size(); ++i) {
      const Dim wins = finds_last ? 1 - (elements.*Beats)(best, lane[i]) : (elements.*Beats)(lane[i], best);
      found = elements.where(wins, i, found);
      best = elements.where(wins, lane[i], best);
    }
    return found;
  });
}

template <Fold Function>
void Accumulate(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  const Dim given = x.rank() == 1 ? 0 : op.input(1).scalar();
  if (!HasElements(x) || !given.is_int() || x.rank() < 1 || !Elements::Follow(x.dtype())) return;
  const int64_t axis = op.axis(given.constant(), x.rank());
  const int64_t own = op.integer("exclusive") != 0 ? 0 : 1;
  const bool is_reversed = op.integer("reverse") != 0;
  const Elements elements(op, x.dtype());
  if (x.has_progression()) {
    // Positions are often counted up from a tensor of ones.
    const auto [each, step] = x.progression();
    if (Function == Sum && step == 0 && IsWhole(each) && !is_reversed && x.size() == x.dim(axis))
      y.set_progression(elements.converted({each * own, each}, x.size()));
    return;
  }
  FillContents(y, [&](Span<Dim> position) {
    const Dims lane = LaneAt(op, x, position, axis);
    const int64_t at = position[axis].constant();
    return Function(elements,
                    is_reversed ? lane.span().drop_front(at + 1 - own) : lane.span().first(at + own));
  });
}

void AlongAxis(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  // The older versions flatten at the axis, so the rank itself is one too.
  const int64_t axis = op.integer("axis");
  if (x.has_rank() && (op.opset() >= 11 || axis != x.rank())) op.axis(axis, x.rank());
}

}  // namespace

void RegisterReductionRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add({"ReduceL2", "ReduceLogSum", "ReduceLogSumExp"}, Since{1}, Reduce);
  onnx.add("ReduceSum", Since{1}, ReduceWith<Sum>);
  onnx.add("ReduceProd", Since{1}, ReduceWith<Prod>);
  onnx.add("ReduceMean", Since{1}, ReduceWith<Mean>);
  onnx.add("ReduceL1", Since{1}, ReduceWith<SumOf<&Elements::abs>>);
  onnx.add("ReduceSumSquare", Since{1}, ReduceWith<SumOf<&Elements::square>>);
  onnx.add("ReduceMax", Since{1}, ReduceWith<kGreatest>);
  onnx.add("ReduceMin", Since{1}, ReduceWith<kLeast>);
  onnx.add("ArgMax", Since{1}, ArgReduce<&Elements::greater>);
  onnx.add("ArgMin", Since{1}, ArgReduce<&Elements::less>);
  onnx.add("CumSum", Since{11}, Accumulate<Sum>);
  onnx.add("CumProd", Since{26}, Accumulate<Prod>);
  onnx.add("LogCumSumExp", Since{29}, AlongAxis);
  onnx.add({"Softmax", "LogSoftmax", "Hardmax"}, Since{1}, AlongAxis);
}

}  // namespace onnx_light::core
