// Operators that read or write elements by index.

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

// A range of positions must end inside the table that it looks up, unless it is empty.
void RequireRangeWithin(OpContext& op, const Value& indices, Dim size) {
  const Progression range = indices.progression();
  const Dim end = range.at(indices.size() - 1) + 1;
  if (TraitsOf(end).element || !op.proves_at_most(0, range.step)) return;
  if (op.proves_at_most(1, indices.size()) || op.proves_at_most(range.at(-1) + 1, size)) {
    op.require_at_most(end, size, "the last index");
  }
}

void Gather(OpContext& op) {
  const Value& x = op.input(0);
  const Value& indices = op.input(1);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank() || !indices.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  Dims shape(x.shape().first(axis));
  shape.append(indices.shape());
  shape.append(x.shape().drop_front(axis + 1));
  y.set_shape(shape);
  if (indices.contents().size() == 1 && !TraitsOf(indices.scalar()).element) {
    op.require_at_most(indices.scalar() + 1, x.dim(axis), "the index");
    op.require_at_most(-indices.scalar(), x.dim(axis), "the index");
  }
  if (indices.has_progression()) RequireRangeWithin(op, indices, x.dim(axis));
  if (!HasElements(x) && x.pieces().empty()) return;
  if (x.has_progression() && x.progression().step == 0) return y.set_progression(x.progression());
  if (!indices.has_contents()) return;
  FillContents(y, [&](Span<Dim> at) {
    Dims position(at.first(axis));
    position.push_back(
        FromFront(op, ElementAt(op, indices, at.drop_front(axis).first(indices.rank())), x.dim(axis)));
    position.append(at.drop_front(axis + indices.rank()));
    return ElementAt(op, x, position);
  });
}

// The position in `x` that the index at `at` names along one axis.
Dims AlongAxis(const OpContext& op, const Value& x, const Value& indices, Span<Dim> at, int64_t axis) {
  Dims position(at);
  position[axis] = FromFront(op, ElementAt(op, indices, at), x.dim(axis));
  return position;
}

// The position in `x` for `at`, whose leading entries choose a row of coordinates and whose others follow
// them.
Dims ByCoordinates(const OpContext& op, const Value& x, const Value& indices, Span<Dim> at, int64_t batch) {
  Dims row(at.first(indices.rank() - 1));
  row.push_back(0);
  Dims position(at.first(batch));
  for (const Dim index : LaneAt(op, indices, row, indices.rank() - 1))
    position.push_back(FromFront(op, index, x.dim(position.size())));
  position.append(at.drop_front(indices.rank() - 1));
  return position;
}

void GatherElements(OpContext& op) {
  const Value& x = op.input(0);
  const Value& indices = op.input(1);
  Output y = op.output_like(0, indices, x.dtype());
  if (!x.has_rank()) return;
  if (!indices.has_rank()) return y.set_rank(x.rank());
  op.require_rank(indices, x.rank(), "indices");
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  if (!HasElements(x) || !indices.has_contents()) return;
  FillContents(y, [&](Span<Dim> at) { return ElementAt(op, x, AlongAxis(op, x, indices, at, axis)); });
}

void GatherND(OpContext& op) {
  const Value& x = op.input(0);
  const Value& indices = op.input(1);
  Output y = op.output(0, x.dtype());
  op.require_min_rank(x, 1, "data");
  op.require_min_rank(indices, 1, "indices");
  const Dim depth = indices.dim(-1);
  if (!x.has_rank() || !depth.is_int()) return;
  const int64_t batch = op.integer("batch_dims", 0);
  op.require(batch >= 0, "batch_dims cannot be negative");
  // onnxruntime runs the older versions on indices without a depth.
  op.require(depth != 0 || op.opset() < 29, "the last dimension of indices must be greater than 0");
  op.require(batch < indices.rank() && depth.constant() <= x.rank() - batch, "indices of depth ", depth,
             " after ", batch, " batch dims do not fit rank ", x.rank());
  Dims shape(indices.shape().drop_back(1));
  shape.append(x.shape().drop_front(batch + depth.constant()));
  y.set_shape(shape);
  if (!HasElements(x) || indices.contents().empty() || x.shape().first(batch) != indices.shape().first(batch))
    return;
  FillContents(y, [&](Span<Dim> at) { return ElementAt(op, x, ByCoordinates(op, x, indices, at, batch)); });
}

// onnxruntime lets the older versions through with any reduction.
void CheckReduction(const OpContext& op, DType dtype) {
  const std::string_view how = op.text("reduction", "none");
  op.require(how == "none" || how == "add" || how == "mul" || how == "max" || how == "min" || how == "mean",
             "Invalid scatter reduction: ", how);
  const bool is_real = dtype != DType::kBool && dtype != DType::kString && dtype != DType::kComplex64 &&
                       dtype != DType::kComplex128;
  op.require(how != "mean" || is_real, "a mean requires an integer or floating-point type");
}

// Exporters assign to an entry of a list of sizes with a scatter. `place` gives the position of an update.
template <class Place>
void Scatter(OpContext& op, Place place) {
  const Value& x = op.input(0);
  const Value& updates = op.input(2);
  Output y = op.output_like(0, x);
  if (op.opset() >= 29) CheckReduction(op, x.dtype());
  if (x.contents().empty() || op.input(1).contents().empty() || !updates.has_contents()) return;
  const std::string_view how = op.text("reduction", "none");
  if (how != "none" && (!IsInteger(x.dtype()) || how == "mean")) return;
  const Elements elements(op, x.dtype());
  Dims contents(x.contents());
  Ints written;
  ForEachPosition(updates.shape(), [&](Span<Dim> at) {
    const int64_t flat = FlatIndex(x.shape(), place(at));
    if (flat >= 0) {
      const Dim update = ElementAt(op, updates, at);
      Dim& element = contents[flat];
      if (how == "none") element = written.contains(flat) ? Dim::Unknown() : update;
      if (how == "add" || how == "mul")
        element = how == "add" ? elements.add(element, update) : elements.mul(element, update);
      if (how == "max" || how == "min")
        element = how == "max" ? elements.max(element, update) : elements.min(element, update);
    }
    written.push_back(flat);
  });
  if (!written.contains(-1)) y.set_contents(contents);
}

void ScatterElements(OpContext& op) {
  const Value& x = op.input(0);
  const Value& indices = op.input(1);
  Scatter(op, [&](Span<Dim> at) {
    if (at.size() != x.rank() || indices.shape() != op.input(2).shape()) return Dims();
    return AlongAxis(op, x, indices, at, op.axis(op.integer("axis"), x.rank()));
  });
}

void ScatterND(OpContext& op) {
  const Value& indices = op.input(1);
  Scatter(op, [&](Span<Dim> at) {
    return indices.rank() < 1 || at.size() + 1 < indices.rank()
               ? Dims()
               : ByCoordinates(op, op.input(0), indices, at, 0);
  });
}

void TensorScatter(OpContext& op) {
  const Value& cache = op.input(0);
  const Value& update = op.input(1);
  Output y = op.output_like(0, cache);
  if (!cache.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), cache.rank());
  op.require(axis > 0, "the axis cannot be that of the batch");
  op.require_rank(update, cache.rank(), "the update");
  Dims shape(cache.shape());
  for (int64_t i = 0; i < shape.size(); ++i) {
    if (i != axis) shape[i] = op.unify(shape[i], update.dim(i), "the dimensions beside the axis");
  }
  UnifyShape(op, op.input(2), {shape.begin()}, "write_indices");
  y.set_shape(shape);
}

}  // namespace

void RegisterIndexingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Gather", Since{1}, Gather);
  onnx.add("GatherElements", Since{11}, GatherElements);
  onnx.add("GatherND", Since{11}, GatherND);
  onnx.add({"Scatter", "ScatterElements"}, Since{9}, ScatterElements);
  onnx.add("ScatterND", Since{9}, ScatterND);
  onnx.add("TensorScatter", Since{24}, TensorScatter);
}

}  // namespace onnx_light::core
