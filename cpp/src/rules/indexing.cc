// Operators that read or write elements by index, and those that find indices.

#include "rules/common.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// `index` counted from the front, or -1 unless it is a number within `size`.
int64_t Within(Dim index, int64_t size) {
  if (!index.is_int() || index.constant() < -size || index.constant() >= size) return -1;
  return index.constant() < 0 ? index.constant() + size : index.constant();
}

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
  if (const Dim index = indices.scalar(); x.has_progression() && x.rank() == 1) {
    y.set_progression({x.progression().at(index + IsLess(index, 0, op.facts()) * x.dim(0)), 0});
  }
  if (!x.has_contents() || !indices.has_contents() || y.small_size().value_or(0) == 0 || x.contents().empty())
    return;

  const int64_t size = x.dim(axis).constant();
  const int64_t width = Product(x.shape().drop_front(axis + 1)).constant();
  Dims contents;
  for (int64_t block = 0; block < x.contents().size(); block += size * width) {
    for (const Dim index : indices.contents()) {
      const int64_t row = Within(index, size);
      for (int64_t i = 0; i < width; ++i)
        contents.push_back(row < 0 ? Dim::Unknown() : x.contents()[block + row * width + i]);
    }
  }
  y.set_contents(contents);
}

void GatherElements(OpContext& op) {
  const Value& x = op.input(0);
  const Value& indices = op.input(1);
  Output y = op.output_like(0, indices, x.dtype());
  if (!x.has_rank()) return;
  if (!indices.has_rank()) return y.set_rank(x.rank());
  op.require_rank(indices, x.rank(), "indices");
  op.axis(op.integer("axis"), x.rank());
  if (x.rank() != 1 || !x.has_contents() || !indices.has_contents()) return;
  Dims contents;
  for (const Dim index : indices.contents()) {
    const int64_t at = Within(index, x.contents().size());
    contents.push_back(at < 0 ? Dim::Unknown() : x.contents()[at]);
  }
  y.set_contents(contents);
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

// Exporters assign to an entry of a list of sizes with a scatter.
void Scatter(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  if (op.opset() >= 29) CheckReduction(op, x.dtype());
  const bool assigns = op.text("reduction", "none") == "none";
  const auto indices = op.input(1).ints();
  const Span<Dim> updates = op.input(2).contents();
  if (x.rank() != 1 || !x.has_contents() || !indices || indices->size() != updates.size()) return;
  if (!assigns || op.input(1).size() != op.input(2).size()) return;
  Dims contents(x.contents());
  Ints written;
  for (int64_t i = 0; i < updates.size(); ++i) {
    const int64_t at = Within((*indices)[i], contents.size());
    if (at < 0 || written.contains(at)) return;
    written.push_back(at);
    contents[at] = updates[i];
  }
  y.set_contents(contents);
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

void TopK(OpContext& op) {
  const Value& x = op.input(0);
  Output values = op.output(0, x.dtype());
  Output indices = op.output(1, DType::kInt64);
  if (!x.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  if (op.has_input(1)) op.unify(op.input(1).size(), 1, "the number of elements in K and 1");
  const Dim k = op.has_input(1) ? op.input(1).scalar() : op.integer("k");
  if (!k.is_known()) op.depends_on_data();
  op.require_at_most(k, x.dim(axis), "K");
  Dims shape(x.shape());
  shape[axis] = k;
  values.set_shape(shape);
  indices.set_shape(shape);
}

// Before opset 11, exporters build a range from the indices of such a tensor.
bool IsFilledWithNonZero(const Value& x) {
  const auto [first, step] = x.progression();
  return x.has_progression() && step == 0 && NumberOf(first).value_or(0) != 0;
}

// How many elements are not 0.
Dim CountNonZero(OpContext& op, const Value& x, Dim at_most) {
  if (IsFilledWithNonZero(x)) return x.size();
  const Span<Dim> contents = x.contents();
  if (!x.has_contents() ||
      !std::all_of(contents.begin(), contents.end(), [](Dim item) { return NumberOf(item).has_value(); })) {
    return op.new_count(at_most);
  }
  return contents.size() - std::count(contents.begin(), contents.end(), 0);
}

void NonZero(OpContext& op) {
  const Value& x = op.input(0);
  // Runtimes disagree on the first dim for a scalar.
  Output y = op.output(0, DType::kInt64);
  y.set_shape({x.rank() > 0 ? x.rank() : Dim::Unknown(), CountNonZero(op, x, x.size())});
  if (x.rank() == 1 && IsFilledWithNonZero(x)) y.set_progression({0, 1});
  const auto numbers = x.rank() == 1 ? x.ints() : std::nullopt;
  if (!numbers) return;
  Dims contents;
  for (int64_t i = 0; i < numbers->size(); ++i) {
    if ((*numbers)[i] != 0) contents.push_back(i);
  }
  y.set_contents(contents);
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
  const Dim count = fits ? CountNonZero(op, condition, condition.size()) : op.new_count(candidates);
  if (const auto shape = Selected(op, x, count)) y.set_shape(*shape);
}

// How many of the `candidates` differ.
Dim CountDistinct(OpContext& op, const Value& x, Dim candidates) {
  if (op.proves_at_most(candidates, 1) && !op.has("axis")) return candidates;
  auto numbers = x.rank() == 1 || !op.has("axis") ? x.ints() : std::nullopt;
  if (!numbers) return op.new_count(candidates);
  std::sort(numbers->begin(), numbers->end());
  return std::unique(numbers->begin(), numbers->end()) - numbers->begin();
}

void Unique(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim candidates = CandidateCount(op, x);
  const Dim count = CountDistinct(op, x, candidates);
  if (const auto shape = Selected(op, x, count)) y.set_shape(*shape);
  op.output(1, DType::kInt64).set_shape({count});
  op.output(2, DType::kInt64).set_shape({candidates});
  op.output(3, DType::kInt64).set_shape({count});
}

void NonMaxSuppression(OpContext& op) {
  op.output(0, DType::kInt64).set_shape({op.new_count(op.input(1).size()), 3});
}

}  // namespace

void RegisterIndexingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Gather", Since{1}, Gather);
  onnx.add("GatherElements", Since{11}, GatherElements);
  onnx.add("GatherND", Since{11}, GatherND);
  onnx.add({"Scatter", "ScatterElements", "ScatterND"}, Since{9}, Scatter);
  onnx.add("TensorScatter", Since{24}, TensorScatter);
  onnx.add("TopK", Since{1}, TopK);
  onnx.add("NonZero", Since{9}, NonZero);
  onnx.add("Compress", Since{9}, Compress);
  onnx.add("Unique", Since{11}, Unique);
  onnx.add("NonMaxSuppression", Since{10}, NonMaxSuppression);
}

}  // namespace onnx_light::core
