// The ATen node calls the PyTorch operator that its attribute names. All arguments are inputs.

#include "rules/onnxruntime/families.h"
#include "values/real.h"

namespace onnx_light::core::ort {
namespace {

Dim Argument(OpContext& op, int64_t index, Dim fallback) {
  return op.has_input(index) ? SizeInput(op, index) : fallback;
}

// The entry for `axis` of a list in which one entry may stand for all.
Dim PerAxis(OpContext& op, int64_t index, int64_t axis, Dim fallback) {
  const Value& list = op.input(index);
  if (!op.has_input(index) || list.size() == 0) return fallback;
  if (!list.has_contents()) op.depends_on(list);
  return axis < list.contents().size() ? list.contents()[axis] : list.scalar();
}

void Embedding(OpContext& op) { AsStandard(op, "Gather", {&op.input(0), &op.input(1)}); }
void NumpyT(OpContext& op) { AsStandard(op, "Transpose", {&op.input(0)}); }

// PyTorch promotes mixed types.
void Binary(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  Output y = op.output(0, dtype == op.input(1).dtype() ? dtype : DType::kUndefined);
  if (const auto shape = BroadcastInputs(op, Ints{0, 1})) y.set_shape(*shape);
}

// The arguments are the axis, without which all are reduced, and keepdim.
void Reduce(OpContext& op, DType dtype) {
  const Value& x = op.input(0);
  Output y = op.output(0, dtype);
  const Dim keeps_dims = Argument(op, 2, 0);
  if (x.rank() == 0 || (!op.has_input(1) && keeps_dims == 0)) return y.set_scalar();
  if (!x.has_rank() || !keeps_dims.is_int()) return;
  if (!op.has_input(1)) return y.set_shape(Dims::Filled(x.rank(), 1));
  const Dim given = SizeInput(op, 1);
  if (!given.is_int()) return y.set_rank(keeps_dims == 0 ? x.rank() - 1 : x.rank());
  const int64_t axis = op.axis(given.constant(), x.rank());
  Dims shape(x.shape());
  shape[axis] = 1;
  if (keeps_dims == 0) shape.erase(axis);
  y.set_shape(shape);
}

void Argmax(OpContext& op) { Reduce(op, DType::kInt64); }

// Only the overload that takes an axis returns indices.
void Extreme(OpContext& op) {
  if (op.input_count() == 2 && op.output_count() == 1) return Binary(op);
  Reduce(op, op.input(0).dtype());
  op.output_like(1, op.result(0), DType::kInt64);
}

void Diagonal(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const auto given = AllInts(Dims{Argument(op, 2, 0), Argument(op, 3, 1)});
  if (!x.has_rank() || !given) return y.set_rank(x.rank() - 1);
  const Ints axes = op.axes(*given, x.rank());
  Dims shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) shape.push_back(x.dim(axis));
  }
  const Dim offset = Argument(op, 1, 0);
  shape.push_back(op.max(op.min(x.dim(axes[0]) + op.min(offset, 0), x.dim(axes[1]) - op.max(offset, 0)), 0));
  y.set_shape(shape);
}

void Multinomial(OpContext& op) { SetLastDim(op, 0, op.input(0), DType::kInt64, SizeInput(op, 1)); }

void Unfold(OpContext& op) {
  const Value& x = op.input(0);
  const Dim axis = SizeInput(op, 1);
  if (axis.is_int() && x.rank() > 0)
    return SetUnfolded(op, x, axis.constant(), SizeInput(op, 2), SizeInput(op, 3));
  op.output(0, x.dtype()).set_rank(x.has_rank() ? x.rank() + 1 : -1);
}

// Output 0 is input 0 with other sizes along its last axes.
void SetSpatialDims(OpContext& op, Span<Dim> sizes) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, sizes.size() + 1, "the input");
  Dims shape(x.shape().drop_back(sizes.size()));
  shape.append(sizes);
  y.set_shape(shape);
}

// The arguments are the kernel, stride, padding, dilation if there is one, and ceil_mode.
void Pool2d(OpContext& op, bool has_dilation) {
  const Dim rounds_up = Argument(op, has_dilation ? 5 : 4, 0);
  Dims sizes;
  for (const int64_t axis : {0, 1}) {
    const Dim kernel = PerAxis(op, 1, axis, Dim::Unknown());
    const Dim stride = PerAxis(op, 2, axis, kernel);
    const Dim padding = PerAxis(op, 3, axis, 0);
    const Dim reach = (kernel - 1) * (has_dilation ? PerAxis(op, 4, axis, 1) : 1) + 1;
    const Dim before_padding_ends = op.input(0).dim(axis - 2) + padding;
    const Dim room = before_padding_ends + padding - reach;
    const Dim partial = op.min(CeilDiv(room, stride) + 1, CeilDiv(before_padding_ends, stride));
    sizes.push_back(rounds_up == 0 ? FloorDiv(room, stride) + 1 : rounds_up == 1 ? partial : Dim::Unknown());
  }
  SetSpatialDims(op, sizes);
}

void AvgPool2d(OpContext& op) { Pool2d(op, false); }

void MaxPool2dWithIndices(OpContext& op) {
  Pool2d(op, true);
  op.output_like(1, op.result(0), DType::kInt64);
}

void AdaptiveAvgPool2d(OpContext& op) {
  SetSpatialDims(op, Dims{PerAxis(op, 1, 0, Dim::Unknown()), PerAxis(op, 1, 1, Dim::Unknown())});
}

// Input 1 has the sizes; without it, input `Scales` has the factors.
template <int64_t Rank, int64_t Scales>
void Upsample(OpContext& op) {
  Dims sizes;
  for (int64_t axis = 0; axis < Rank; ++axis) {
    const Dim scale = op.has_input(1) ? Dim::Unknown() : PerAxis(op, Scales, axis, Dim::Unknown());
    sizes.push_back(PerAxis(op, 1, axis, ScaleSize(op, op.input(0).shape(), axis + 2, scale)));
  }
  SetSpatialDims(op, sizes);
}

void NativeGroupNorm(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  // With weights of another type, the type of the statistics depends on the device.
  const bool is_mixed = op.has_input(1) && op.input(1).dtype() != x.dtype();
  for (const int64_t statistic : {1, 2}) {
    op.output(statistic, is_mixed ? DType::kUndefined : x.dtype()).set_shape({x.dim(0), SizeInput(op, 6)});
  }
}

void Aten(OpContext& op) {
  static constexpr std::pair<std::string_view, Rule> kRules[] = {
      {"_adaptive_avg_pool2d", AdaptiveAvgPool2d},
      {"argmax", Argmax},
      {"avg_pool2d", AvgPool2d},
      {"bitwise_or", Binary},
      {"diagonal", Diagonal},
      {"embedding", Embedding},
      {"max", Extreme},
      {"max_pool2d_with_indices", MaxPool2dWithIndices},
      {"min", Extreme},
      {"multinomial", Multinomial},
      {"native_group_norm", NativeGroupNorm},
      {"numpy_T", NumpyT},
      {"unfold", Unfold},
      {"upsample_bicubic2d", Upsample<2, 3>},
      {"upsample_nearest1d", Upsample<1, 2>},
      {"upsample_nearest2d", Upsample<2, 2>},
      {"upsample_nearest3d", Upsample<3, 2>},
  };
  const std::string_view called = op.text("operator");
  for (const auto& [name, rule] : kRules) {
    if (name != called) continue;
    op.count_macs({0});
    return rule(op);
  }
}

}  // namespace

void RegisterAtenRules(Registry& registry) {
  registry.domain("org.pytorch.aten").add("ATen", Since{1}, Aten, Cost::kProducts);
}

}  // namespace onnx_light::core::ort
