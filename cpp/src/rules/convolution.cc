// Convolutions and pools.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

enum class AutoPad : uint8_t { kExplicit, kValid, kSame };

// A sliding window along each spatial axis.
class Windows {
 public:
  // `kernel` comes from the weights, and is unknown or empty without them.
  Windows(OpContext& op, int64_t count, Shape kernel, std::optional<Span<Dim>> pads = std::nullopt)
      : op_(op), count_(count), strides_(positive("strides")), dilations_(positive("dilations")) {
    kernel_ = op.has("kernel_shape") ? AsDims(positive("kernel_shape")) : Dims(kernel);
    if (kernel_.empty()) kernel_.resize(count, Dim::Unknown());
    const std::string_view mode = op.text("auto_pad", "NOTSET");
    if (mode == "VALID") auto_pad_ = AutoPad::kValid;
    if (mode == "SAME_UPPER" || mode == "SAME_LOWER") auto_pad_ = AutoPad::kSame;
    op.require(auto_pad_ != AutoPad::kExplicit || mode == "NOTSET" || mode.empty(),
               "auto_pad is unknown: ", mode);
    pads_ = pads ? Dims(*pads) : AsDims(op.ints("pads"));
    op.require(pads_.empty() || pads_.size() == 2 * count, "there are ", pads_.size(), " pads for ", count,
               " spatial axes");
    for (const Dim pad : pads_) op.require(!pad.is_int() || pad.constant() >= 0, "pads cannot be negative");
    // With both, onnx goes by the pads and onnxruntime by auto_pad.
    is_disputed_ =
        auto_pad_ != AutoPad::kExplicit && std::count(pads_.begin(), pads_.end(), 0) != pads_.size();
    pads_.resize(2 * count, 0);
  }

  AutoPad auto_pad() const { return auto_pad_; }
  bool is_disputed() const { return is_disputed_; }
  Dim stride(int64_t axis) const { return strides_[axis]; }
  bool is_dilated(int64_t axis) const { return reach(axis) != kernel_[axis]; }
  // From the first tap to the last.
  Dim reach(int64_t axis) const {
    return SizeSum(op_, SizeProduct(op_, kernel_[axis] - 1, dilations_[axis]), 1);
  }
  Dim pad_before(int64_t axis) const { return pads_[axis]; }
  Dim padding(int64_t axis) const { return pads_[axis] + pads_[axis + count_]; }

 private:
  Ints positive(const char* name) const {
    Ints numbers = op_.ints(name);
    if (numbers.empty()) numbers.resize(count_, 1);
    op_.require(numbers.size() == count_, name, " has ", numbers.size(), " entries for ", count_,
                " spatial axes");
    for (const int64_t number : numbers) op_.require(number > 0, name, " must be positive");
    return numbers;
  }

  OpContext& op_;
  int64_t count_;
  Ints strides_;
  Ints dilations_;
  Dims kernel_;
  Dims pads_;
  AutoPad auto_pad_ = AutoPad::kExplicit;
  bool is_disputed_ = false;
};

int64_t SpatialRank(OpContext& op, Shape x, const Value& weights = kUnknownValue) {
  op.require(x.size() >= 3, "the input must have rank 3 or more, not ", x.size());
  op.require_rank(weights, x.size(), "the weight tensor");
  return x.size() - 2;
}

Dim PooledSize(OpContext& op, const Windows& windows, int64_t axis, Dim size) {
  if (windows.is_disputed()) return Dim::Unknown();
  const Dim stride = windows.stride(axis);
  // onnxruntime pads as if there were no dilation.
  if (windows.auto_pad() == AutoPad::kSame)
    return windows.is_dilated(axis) ? Dim::Unknown() : CeilDiv(size, stride);
  const Dim room = size + windows.padding(axis) - windows.reach(axis);
  if (room.is_int() && room.constant() < 0) return Dim::Unknown();
  op.require_at_most(windows.reach(axis), size + windows.padding(axis), "the window");
  const Dim whole = FloorDiv(room, stride) + 1;
  if (op.integer("ceil_mode", 0) == 0) return whole;
  // A last window that would start in the trailing padding is dropped.
  const Dim partial = op.min(CeilDiv(room, stride) + 1, CeilDiv(size + windows.pad_before(axis), stride));
  // The standard ignores ceil_mode for VALID, and onnxruntime does not.
  return windows.auto_pad() == AutoPad::kValid && partial != whole ? Dim::Unknown() : partial;
}

// The shape of `x`, with open dims if only the weights tell its rank.
std::optional<Dims> InputShape(const Value& x, const Value& weights) {
  if (x.has_rank()) return Dims(x.shape());
  if (weights.has_rank()) return Dims::Filled(weights.rank(), Dim::Unknown());
  return std::nullopt;
}

void Convolve(OpContext& op, const Value& weights, DType dtype) {
  Output y = op.output(0, dtype);
  if (const auto x = InputShape(op.input(0), weights)) y.set_shape(ConvShape(op, *x, weights));
}

void Conv(OpContext& op) { Convolve(op, op.input(1), op.input(0).dtype()); }

void ConvInteger(OpContext& op) {
  op.has_scales({2, 3});
  Convolve(op, op.input(1), DType::kInt32);
}

void QLinearConv(OpContext& op) {
  op.has_scales({1, 2, 4, 5, 6, 7});
  op.count_parameters(8, {op.input(8).dim(0)});
  Convolve(op, op.input(3), op.input(7).dtype());
}

void ConvTranspose(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  if (const auto x = InputShape(op.input(0), op.input(1)))
    y.set_shape(ConvTransposeShape(op, *x, op.input(1)));
}

void Pool(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.output(1, DType::kInt64);
  y.set_shape(PoolShape(
      op, x.has_rank() ? Dims(x.shape()) : Dims::Filled(op.list_size("kernel_shape") + 2, Dim::Unknown())));
  op.output_like(1, y.value(), DType::kInt64);
}

void GlobalPool(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (x.has_rank()) y.set_shape(GlobalPoolShape(op, x.shape()));
}

void MaxUnpool(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (x.has_rank()) op.require_rank(op.input(1), x.rank(), "indices");
  if (op.has_input(2)) {
    op.depends_on(op.input(2));
    const auto given = ListOf(op.input(2));
    if (!given) return y.set_rank(x.rank());
    op.require_rank(x, given->size(), "for this output_shape, the input");
    return y.set_shape(*given);
  }
  if (!x.has_rank()) return;
  const Windows windows(op, SpatialRank(op, x.shape()), {});
  const Value& indices = op.input(1);
  Dims shape = indices.has_rank()
                   ? op.unify(x.shape(), indices.shape(), "the shapes of the values and indices")
                   : Dims(x.shape());
  for (int64_t axis = 0; axis + 2 < x.rank(); ++axis) {
    shape[axis + 2] =
        (shape[axis + 2] - 1) * windows.stride(axis) + windows.reach(axis) - windows.padding(axis);
  }
  y.set_shape(shape);
}

}  // namespace

Dims ConvShape(OpContext& op, Shape x, const Value& weights) {
  const Windows windows(op, SpatialRank(op, x, weights), weights.shape().drop_front(2));
  op.unify(x[1], weights.dim(1) * op.integer("group", 1), "the channels of the input and of the weights");
  Dims shape{x[0], weights.dim(0)};
  for (int64_t axis = 0; axis + 2 < x.size(); ++axis) {
    const Dim padded = x[axis + 2] + windows.padding(axis);
    if (windows.is_disputed()) {
      shape.push_back(Dim::Unknown());
    } else if (windows.auto_pad() == AutoPad::kSame) {
      // onnxruntime never pads by less than 0, which shows only with an empty kernel.
      const Dim same = CeilDiv(padded, windows.stride(axis));
      const Dim unpadded = FloorDiv(padded - windows.reach(axis), windows.stride(axis)) + 1;
      const Dim size = windows.reach(axis).is_formula() ? op.max(same, unpadded) : same;
      // Its quantized kernels differ from the others there.
      const bool is_agreed =
          !IsInteger(weights.dtype()) || size == same || op.proves_at_most(1, windows.reach(axis));
      shape.push_back(is_agreed ? size : Dim::Unknown());
    } else {
      op.require_at_most(windows.reach(axis), padded, "the kernel");
      shape.push_back(FloorDiv(padded - windows.reach(axis), windows.stride(axis)) + 1);
    }
  }
  op.count_macs(shape, {SizeFrom(weights, 1)});
  return shape;
}

Dims ConvTransposeShape(OpContext& op, Shape x, const Value& weights, std::optional<Span<Dim>> pads) {
  const int64_t count = SpatialRank(op, x, weights);
  const Windows windows(op, count, weights.shape().drop_front(2), pads);
  op.unify(x[1], weights.dim(0), "the channels of the input and of the weights");
  const int64_t group = op.integer("group", 1);
  op.require(group > 0, "group must be positive");
  if (x[1].is_int()) DivideEvenly(op, x[1], group);
  op.require(!windows.is_disputed() || pads, "both auto_pad and pads are given");
  op.count_macs(x, {SizeFrom(weights, 1)});
  Dims shape{x[0], SizeProduct(op, weights.dim(1), group)};
  if (const Ints given = op.ints("output_shape"); !given.empty()) {
    op.require(given.size() == count || given.size() == x.size(), "output_shape does not fit rank ",
               x.size());
    shape.append(AsDims(given.span().last(count)));
    return shape;
  }
  Ints extra = op.ints("output_padding");
  if (extra.empty()) extra.resize(count, 0);
  op.require(extra.size() == count, "output_padding does not fit rank ", x.size());
  for (int64_t axis = 0; axis < count; ++axis) {
    op.require(extra[axis] >= 0, "output_padding cannot be negative");
    const Dim stride = windows.stride(axis);
    const Dim full = (x[axis + 2] - 1) * stride + windows.reach(axis) + extra[axis];
    const Dim same = x[axis + 2] * stride;
    if (windows.auto_pad() == AutoPad::kSame) {
      // onnxruntime can only crop to the standard's size, not grow to it.
      shape.push_back(!windows.is_disputed() && op.proves_at_most(same, full) ? same : Dim::Unknown());
    } else {
      shape.push_back(windows.is_disputed() ? Dim::Unknown() : full - windows.padding(axis));
    }
  }
  return shape;
}

Dims PoolShape(OpContext& op, Shape x) {
  op.require(op.has("kernel_shape"), "attribute 'kernel_shape' is missing");
  const Windows windows(op, SpatialRank(op, x), {});
  Dims shape(x);
  for (int64_t axis = 0; axis + 2 < x.size(); ++axis)
    shape[axis + 2] = PooledSize(op, windows, axis, x[axis + 2]);
  return shape;
}

Dims GlobalPoolShape(OpContext& op, Shape x) {
  op.require(x.size() >= 2, "the input must have rank 2 or more, not ", x.size());
  Dims shape(x.first(2));
  shape.resize(x.size(), 1);
  return shape;
}

void RegisterConvolutionRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add({"Conv", "DeformConv"}, Since{1}, Conv, Cost::kProducts);
  onnx.add("ConvInteger", Since{10}, ConvInteger, Cost::kProducts);
  onnx.add("QLinearConv", Since{10}, QLinearConv, Cost::kProducts);
  onnx.add("ConvTranspose", Since{1}, ConvTranspose, Cost::kProducts);
  onnx.add({"AveragePool", "LpPool", "MaxPool"}, Since{1}, Pool);
  onnx.add({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, Since{1}, GlobalPool);
  onnx.add("MaxUnpool", Since{9}, MaxUnpool);
}

}  // namespace onnx_light::core
