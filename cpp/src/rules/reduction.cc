// Operators that reduce or accumulate along axes.

#include "rules/common.h"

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
    op.depends_on_data();
    Dims shape;
    for (const Dim dim : x.shape()) shape.push_back(dim == 1 ? dim : Dim::Unknown());
    if (keeps_dims) y.set_shape(shape);
    // Two axes could be the same one.
    if (!keeps_dims && listed && listed->size() == 1) y.set_rank(x.rank() - 1);
  }
  return y;
}

void Reduce(OpContext& op) { ReduceShape(op); }

using Fold = Dim (*)(const OpContext&, Dim, Dim);

Dim FoldSum(const OpContext& /*op*/, Dim a, Dim b) { return a + b; }
Dim FoldProduct(const OpContext& /*op*/, Dim a, Dim b) { return a * b; }
Dim FoldMax(const OpContext& op, Dim a, Dim b) { return op.max(a, b); }
Dim FoldMin(const OpContext& op, Dim a, Dim b) { return op.min(a, b); }

// For each element of a small input, which of the `count` results it goes into; empty if that is not known.
Dims PlacesInResult(OpContext& op, int64_t count) {
  const Value& x = op.input(0);
  if (count == 1) return Dims::Filled(x.contents().size(), 0);
  const auto listed = ListArgument(op, 1, "axes");
  auto axes = listed ? AllInts(*listed) : std::nullopt;
  if (!axes) return {};
  for (int64_t& axis : *axes) axis = op.axis(axis, x.rank());
  Value places = Value::Tensor(DType::kInt64, Reduced(x.shape(), *axes, true), op.arena());
  const Dims numbers = AsDims(Iota(count));
  places.adopt_contents(numbers);
  return StretchedContents(places, x.shape());
}

// Follows the contents when sizes are reduced.
template <Fold Function>
void ReduceSizes(OpContext& op) {
  Output y = ReduceShape(op);
  const Value& x = op.input(0);
  if (!IsIndexType(x.dtype()) || !y.small_size()) return;
  if (x.has_progression() && y.small_size() == 1) {
    const Progression range = x.progression();
    if (Function == FoldSum && range.step == 0) y.set_contents(Dims{range.first * x.size()});
    if ((Function == FoldMax || Function == FoldMin) && op.proves_at_most(1, x.size())) {
      y.set_contents(Dims{Function(op, range.first, range.at(x.size() - 1))});
    }
  }
  if (!x.has_contents()) return;
  if (x.contents().empty() && (Function == FoldMax || Function == FoldMin)) return;
  Dims results = Dims::Filled(y.small_size().value_or(0), Function == FoldProduct);
  const Dims places = PlacesInResult(op, results.size());
  for (int64_t i = 0, started = 0; i < places.size(); ++i) {
    Dim& result = results[places[i].constant()];
    const bool is_first = places[i] == started;
    result = FittedTo(x.dtype(), is_first ? x.contents()[i] : Function(op, result, x.contents()[i]));
    started += is_first;
  }
  if (places.size() == x.contents().size()) y.set_contents(results);
}

void ArgReduce(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kInt64);
  if (!x.has_rank()) return;
  y.set_shape(Reduced(x.shape(), Ints{op.axis(op.integer("axis"), x.rank())}, op.integer("keepdims") != 0));
}

void CumSum(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  if (x.rank() != 1 || !x.has_contents() || !IsIndexType(x.dtype())) return;
  const bool is_exclusive = op.integer("exclusive") != 0;
  const bool is_reversed = op.integer("reverse") != 0;
  Dims contents(x.contents());
  Dim sum = 0;
  for (int64_t i = 0; i < contents.size(); ++i) {
    Dim& item = contents[is_reversed ? -1 - i : i];
    const Dim before = std::exchange(sum, FittedTo(x.dtype(), sum + item));
    item = is_exclusive ? before : sum;
  }
  y.set_contents(contents);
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
  onnx.add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean", "ReduceSumSquare"},
           Since{1}, Reduce);
  onnx.add("ReduceSum", Since{1}, ReduceSizes<FoldSum>);
  onnx.add("ReduceProd", Since{1}, ReduceSizes<FoldProduct>);
  onnx.add("ReduceMax", Since{1}, ReduceSizes<FoldMax>);
  onnx.add("ReduceMin", Since{1}, ReduceSizes<FoldMin>);
  onnx.add({"ArgMax", "ArgMin"}, Since{1}, ArgReduce);
  onnx.add("CumSum", Since{11}, CumSum);
  onnx.add("CumProd", Since{26}, SameAsInput);
  onnx.add("LogCumSumExp", Since{29}, AlongAxis);
  onnx.add({"Softmax", "LogSoftmax", "Hardmax"}, Since{1}, AlongAxis);
}

}  // namespace onnx_light::core
