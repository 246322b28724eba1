// Convolutions, pools and other image operators that are fused, quantized or laid out differently.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

enum class Channels : uint8_t { kFirst, kLast };

// `x` with its channels moved there from the other end.
Value MoveChannels(OpContext& op, const Value& x, Channels to) {
  if (x.rank() < 3) return x.without_contents();
  Dims shape(x.shape());
  std::rotate(shape.begin() + 1, to == Channels::kFirst ? shape.end() - 1 : shape.begin() + 2, shape.end());
  return Value::Tensor(x.dtype(), shape, op.arena());
}

// The standard operator, with the channels of input 0 and output 0 where `channels` says.
void AsStandardWith(OpContext& op, Channels channels, std::string_view op_type, Inputs inputs) {
  if (channels == Channels::kFirst) return AsStandard(op, op_type, inputs);
  op.require(!inputs.empty(), "the input is missing");
  const Value x = MoveChannels(op, op.input(0), Channels::kFirst);
  inputs[0] = &x;
  AsStandard(op, op_type, inputs);
  op.set_output(0, MoveChannels(op, op.result(0), Channels::kLast));
}

Channels ChannelsOf(const OpContext& op) {
  return op.node().domain != kMicrosoftDomain || IsSet(op, "channels_last") ? Channels::kLast
                                                                            : Channels::kFirst;
}

void FusedConv(OpContext& op) { AsStandard(op, "Conv"); }
void MaxpoolWithMask(OpContext& op) { AsStandard(op, "MaxPool"); }
void NhwcFusedConv(OpContext& op) { AsStandardWith(op, Channels::kLast, "Conv", InputsOf(op)); }
void NhwcMaxPool(OpContext& op) { AsStandardWith(op, Channels::kLast, "MaxPool", InputsOf(op)); }
void QLinearConv(OpContext& op) { AsStandardWith(op, ChannelsOf(op), "QLinearConv", InputsOf(op)); }
void QLinearAveragePool(OpContext& op) { AsStandardWith(op, ChannelsOf(op), "AveragePool", InputsOf(op)); }
void QLinearGlobalAveragePool(OpContext& op) {
  AsStandardWith(op, ChannelsOf(op), "GlobalAveragePool", InputsOf(op));
}
void NhwcNamesake(OpContext& op) { AsStandardWith(op, Channels::kLast, op.node().op_type, InputsOf(op)); }

// Here the weights have their channels last too.
void NhwcConv(OpContext& op) {
  const Value weights = MoveChannels(op, op.input(1), Channels::kFirst);
  AsStandardWith(op, Channels::kLast, "Conv", {&op.input(0), &weights});
}

void QLinearConvTranspose(OpContext& op) {
  AsStandardWith(op, Channels::kLast, "ConvTranspose", {&op.input(0), &op.input(3)});
  Retype(op, 0, op.input(7).dtype());
}

void NhwcMaxUnpool(OpContext& op) {
  const Value indices = MoveChannels(op, op.input(1), Channels::kFirst);
  // No kernel defines the order of a given output shape.
  if (op.has_input(2)) return op.output(0, op.input(0).dtype()).set_rank(op.input(0).rank());
  AsStandardWith(op, Channels::kLast, "MaxUnpool", {&op.input(0), &indices});
}

// No kernel defines the layout of the indices.
void NhwcMaxPoolWithIndices(OpContext& op) {
  NhwcMaxPool(op);
  op.output(1, DType::kInt64).set_rank(op.input(0).rank());
}

void ConvTransposeWithDynamicPads(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 3, "the input");
  if (!op.input(2).has_contents()) op.depends_on(op.input(2));
  const Dims pads = ListOf(op.input(2)).value_or(Dims::Filled(2 * (x.rank() - 2), Dim::Unknown()));
  y.set_shape(ConvTransposeShape(op, x.shape(), op.input(1), pads));
}

// Pads the channels to whole blocks, whose size depends on the processor and divides this one.
void ReorderInput(OpContext& op) {
  constexpr int64_t kWidestBlock = 16;
  const Value x = IsSet(op, "channels_last") ? MoveChannels(op, op.input(0), Channels::kFirst) : op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 2, "the input");
  Dims shape(x.shape());
  if (Mod(shape[1], kWidestBlock) != 0) shape[1] = Dim::Unknown();
  y.set_shape(shape);
}

void ReorderOutput(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 2, "the input");
  Dims shape(x.shape());
  shape[1] = PositiveAttribute(op, "channels");
  y.set_shape(shape);
  if (IsSet(op, "channels_last")) op.set_output(0, MoveChannels(op, y.value(), Channels::kLast));
}

void NchwcUpsample(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  Dims shape = AsDims(op.ints("scales"));
  op.require_rank(x, shape.size(), "for these scales, the input");
  for (int64_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * x.dim(axis);
  y.set_shape(shape);
}

void Crop(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(x, 4, "the input");
  // Left, top, right and bottom.
  const Ints border = op.ints("border");
  Dims kept = AsDims(op.ints("scale"));
  op.require(border.size() == 4 && (kept.empty() || kept.size() == 2), "border needs 4 entries, and scale 2");
  if (kept.empty()) kept = {x.dim(2) - border[1] - border[3], x.dim(3) - border[0] - border[2]};
  y.set_shape({x.dim(0), x.dim(1), kept[0], kept[1]});
}

void CropAndResize(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(x, 4, "the input");
  if (!op.input(3).has_contents()) op.depends_on(op.input(3));
  const Dims size = ListOf(op.input(3)).value_or(Dims::Filled(2, Dim::Unknown()));
  op.require(size.size() == 2, "crop_size must have 2 entries");
  y.set_shape({op.input(1).dim(0), x.dim(1), size[0], size[1]});
}

// A square patch for each box, from a pyramid of feature maps.
void PyramidPatches(OpContext& op) {
  const Value& boxes = op.input(0);
  const Dim side = PositiveAttribute(op, "pooled_size");
  op.output(0, boxes.dtype()).set_shape({boxes.dim(0), boxes.dim(1), op.input(1).dim(1), side, side});
}

void EfficientNms(OpContext& op) {
  const Value& boxes = op.input(0);
  const Dim count = PositiveAttribute(op, "max_output_boxes");
  op.output(0, DType::kInt32).set_shape({boxes.dim(0), 1});
  op.output(1, boxes.dtype()).set_shape({boxes.dim(0), count, 4});
  op.output(2, boxes.dtype()).set_shape({boxes.dim(0), count});
  op.output(3, DType::kInt32).set_shape({boxes.dim(0), count});
}

}  // namespace

void RegisterConvolutionRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("FusedConv", Since{1}, FusedConv, Cost::kProducts);
  microsoft.add("NhwcConv", Since{1}, NhwcConv, Cost::kProducts);
  microsoft.add("NhwcFusedConv", Since{1}, NhwcFusedConv, Cost::kProducts);
  microsoft.add("QLinearConv", Since{1}, QLinearConv, Cost::kProducts);
  microsoft.add("ConvTransposeWithDynamicPads", Since{1}, ConvTransposeWithDynamicPads, Cost::kProducts);
  microsoft.add("MaxpoolWithMask", Since{1}, MaxpoolWithMask);
  microsoft.add("NhwcMaxPool", Since{1}, NhwcMaxPool);
  microsoft.add("QLinearAveragePool", Since{1}, QLinearAveragePool);
  microsoft.add("QLinearGlobalAveragePool", Since{1}, QLinearGlobalAveragePool);
  microsoft.add("CropAndResize", Since{1}, CropAndResize);
  microsoft.add("GridSample", Since{1}, Namesake);

  // Blocks of channels are interleaved in memory, which shapes do not show.
  auto nchwc = registry.domain("com.microsoft.nchwc");
  nchwc.add("Conv", Since{1}, Namesake, Cost::kProducts);
  nchwc.add({"AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"}, Since{1}, Namesake);
  nchwc.add("ReorderInput", Since{1}, ReorderInput);
  nchwc.add("ReorderOutput", Since{1}, ReorderOutput);
  nchwc.add("Upsample", Since{1}, NchwcUpsample);

  auto nhwc = registry.domain("com.ms.internal.nhwc");
  nhwc.add({"AveragePool", "BatchNormalization", "DepthToSpace", "GlobalAveragePool", "GlobalLpPool",
            "GlobalMaxPool", "GridSample", "InstanceNormalization", "LRN", "LpPool", "SpaceToDepth"},
           Since{1}, NhwcNamesake);
  nhwc.add({"Conv", "ConvTranspose", "QLinearConv"}, Since{1}, NhwcNamesake, Cost::kProducts);
  nhwc.add("MaxPool", Since{1}, NhwcMaxPoolWithIndices);
  nhwc.add("MaxUnpool", Since{1}, NhwcMaxUnpool);
  nhwc.add("QLinearAveragePool", Since{1}, QLinearAveragePool);
  nhwc.add("QLinearConvTranspose", Since{1}, QLinearConvTranspose, Cost::kProducts);
  // Its scales and sizes are permuted like its input.
  nhwc.add("Resize", Since{11}, Namesake);

  auto onnx = registry.domain("");
  onnx.add("Crop", Since{1}, Crop);
  onnx.add("EfficientNMS_TRT", Since{1}, EfficientNms);
  onnx.add({"MultilevelCropAndResize_TRT", "PyramidROIAlign_TRT"}, Since{1}, PyramidPatches);
}

}  // namespace onnx_light::core::ort
