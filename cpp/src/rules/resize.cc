// Resize and Upsample.

#include <cmath>

#include "rules/common.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// An empty tensor stands for an omitted input.
bool IsGiven(const OpContext& op, int64_t input) {
  return op.has_input(input) && op.input(input).size() != 0;
}

Dims PerAxis(OpContext& op, const Value& list, int64_t count) {
  if (!list.has_contents()) op.depends_on(list);
  Dims entries = ListOf(list).value_or(Dims::Filled(count, Dim::Unknown()));
  op.require(entries.size() == count, "there are ", entries.size(), " scales or sizes for ", count, " axes");
  return entries;
}

// The sizes under one common scale, where float32 and float64 round them alike.
Dims KeepingAspectRatio(Span<Dim> from, Span<Dim> to, bool fits_inside) {
  Dims sizes = Dims::Filled(from.size(), Dim::Unknown());
  if (from.size() == 1) return to;
  const auto before = AllInts(from);
  const auto box = AllInts(to);
  if (!before || !box || before->contains(0)) return sizes;
  double scale = fits_inside ? HUGE_VAL : 0;
  for (int64_t i = 0; i < from.size(); ++i) {
    const double ratio = static_cast<double>((*box)[i]) / static_cast<double>((*before)[i]);
    scale = fits_inside ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (int64_t i = 0; i < from.size(); ++i) {
    const double exact = std::round(scale * static_cast<double>((*before)[i]));
    const float single = std::round(static_cast<float>(scale) * static_cast<float>((*before)[i]));
    if (exact == single && RealElement(exact).is_int()) sizes[i] = RealElement(exact);
  }
  return sizes;
}

void Upsample(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  Dims scales;
  if (op.has_input(1)) {
    scales = PerAxis(op, op.input(1), x.rank());
  } else if (op.has("height_scale")) {
    scales = {1, 1, RealElement(op.real("height_scale", 1)), RealElement(op.real("width_scale", 1))};
  } else {
    for (const double scale : op.reals("scales")) scales.push_back(RealElement(scale));
  }
  op.require_rank(x, scales.size(), "for these scales, the input");
  for (int64_t axis = 0; axis < x.rank(); ++axis) scales[axis] = ScaleSize(op, x.shape(), axis, scales[axis]);
  y.set_shape(scales);
}

void Resize(OpContext& op) {
  constexpr int64_t kRoi = 1;
  constexpr int64_t kScales = 2;
  constexpr int64_t kSizes = 3;
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  // An input whose length is not known may be the empty one.
  const auto is_certain = [&](int64_t input) {
    return IsGiven(op, input) && op.input(input).size().is_int();
  };
  // Before opset 13 the scales cannot be omitted, so a placeholder may stand there.
  const bool has_scales =
      is_certain(kScales) && (op.opset() >= 13 || op.input(kScales).has_contents() || !is_certain(kSizes));
  op.require(!has_scales || !is_certain(kSizes), "both scales and sizes are given");
  op.require(IsGiven(op, kScales) || IsGiven(op, kSizes), "neither scales nor sizes are given");
  const bool by_size = IsGiven(op, kSizes) && !has_scales;
  const Value& list = op.input(by_size ? kSizes : kScales);
  int64_t rank = x.rank();
  if (rank < 0 && !op.has("axes") && list.has_contents()) rank = list.contents().size();
  if (rank < 0) return;

  const Ints axes = op.axes(op.ints("axes", Iota(rank)), rank);
  Dims sizes = PerAxis(op, list, axes.size());
  Dims before;
  for (const int64_t axis : axes) before.push_back(x.dim(axis));
  const std::string_view policy =
      Choice(op, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (!by_size) {
    // The standard scales the cropped region, and runtimes the whole axis.
    const bool crops = op.text("coordinate_transformation_mode") == "tf_crop_and_resize";
    const Span<Dim> roi = op.input(kRoi).contents();
    for (int64_t i = 0; i < axes.size(); ++i) {
      const bool is_whole = roi.size() == 2 * axes.size() && roi[i] == 0 && roi[i + axes.size()] == 1;
      sizes[i] = crops && !is_whole ? Dim::Unknown() : ScaleSize(op, x.shape(), axes[i], sizes[i]);
    }
  } else if (policy != "stretch") {
    // onnxruntime leaves an axis that is counted from the back as it is, and scales the others without it.
    const Ints given = op.ints("axes");
    const bool is_disputed = sizes.span() != before.span() &&
                             std::any_of(given.begin(), given.end(), [](int64_t axis) { return axis < 0; });
    sizes = is_disputed ? Dims::Filled(axes.size(), Dim::Unknown())
                        : KeepingAspectRatio(before, sizes, policy == "not_larger");
  }
  Dims shape;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(x.dim(axis));
  for (int64_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  y.set_shape(shape);
}

}  // namespace

void RegisterResizeRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Upsample", Since{1}, Upsample);
  onnx.add("Resize", Since{10}, Upsample);
  onnx.add("Resize", Since{11}, Resize);
}

}  // namespace onnx_light::core
