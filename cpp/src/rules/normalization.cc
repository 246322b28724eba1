// Operators that rescale a tensor by its statistics.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// The first of the normalised axes of input 0, whose shape goes to `y`.
int64_t NormalizeTrailingAxes(OpContext& op, Output& y) {
  const Value& x = op.input(0);
  const Value& scale = op.input(1);
  const int64_t axis = op.axis(op.integer("axis", -1), x.rank());
  // Over several axes, some runtimes ask only for the right number of scales.
  const bool is_plain = axis == x.rank() - 1 && scale.rank() == 1;
  y.set_shape(is_plain ? op.broadcast_to(scale.shape(), x.shape()) : Dims(x.shape()));
  return axis;
}

void RmsNormalization(OpContext& op) {
  const DType scale = op.input(1).dtype();
  Output y = op.output_like(0, op.input(0), scale);
  if (op.input(0).has_rank()) NormalizeTrailingAxes(op, y);
}

// Output 0 is input 0 as `dtype`, normalised from the attribute `axis` on. Any others are its statistics.
void NormalizeLayer(OpContext& op, DType dtype) {
  Output y = op.output_like(0, op.input(0), dtype);
  const DType stash = op.dtype("stash_type", DType::kFloat);
  for (int64_t i = 1; i < op.output_count(); ++i) op.output(i, stash);
  if (!op.input(0).has_rank()) return;
  const int64_t axis = NormalizeTrailingAxes(op, y);
  for (int64_t i = 1; i < op.output_count(); ++i) {
    Dims reduced(y.value().shape().first(axis));
    reduced.resize(y.value().rank(), 1);
    op.output(i, stash).set_shape(reduced);
  }
}

void LayerNormalization(OpContext& op) { NormalizeLayer(op, op.input(0).dtype()); }
void ScaleTypedNormalization(OpContext& op) { NormalizeLayer(op, op.input(1).dtype()); }

// Output 0 is like input 0, and each later input has one entry per channel. Returns their number.
Dim NormalizeChannels(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  Dim channels = x.rank() == 0 || x.rank() == 1 ? 1 : x.dim(1);
  for (int64_t i = 1; i < op.input_count(); ++i)
    UnifyShape(op, op.input(i), {&channels}, "a per-channel input");
  if (x.rank() < 2) return channels;
  Dims shape(x.shape());
  shape[1] = channels;
  y.set_shape(shape);
  return channels;
}

void InstanceNormalization(OpContext& op) {
  NormalizeChannels(op);
  op.require_min_rank(op.input(0), 2, "the input");
}

// Up to four statistics follow the result: mean, variance, mean, variance.
void BatchNormalization(OpContext& op) {
  const auto statistic = [&](int64_t output) -> const Value& { return op.input(output % 2 == 1 ? 3 : 4); };
  if (op.integer("spatial", 1) == 0) {
    SameAsInput(op);
    for (int64_t i = 1; i < op.output_count(); ++i) op.output_like(i, statistic(i));
    return;
  }
  const Dim channels = NormalizeChannels(op);
  for (int64_t i = 1; i < op.output_count(); ++i) op.output(i, statistic(i).dtype()).set_shape({channels});
}

void BatchNormalizationWithMode(OpContext& op) {
  BatchNormalization(op);
  const int64_t expected = op.integer("training_mode") != 0 ? 3 : 1;
  op.require(op.output_count() == expected, "this training_mode has ", expected, " outputs, not ",
             op.output_count());
}

// The first version has one scale for each group.
void ScaleGroups(OpContext& op) {
  SameAsInput(op);
  op.require_min_rank(op.input(0), 2, "the input");
  const int64_t groups = PositiveAttribute(op, "num_groups");
  if (op.input(0).dim(1).is_int()) DivideEvenly(op, op.input(0).dim(1), groups);
}

void GroupNormalization(OpContext& op) {
  ScaleGroups(op);
  const Value& x = op.input(0);
  Dims shape(x.shape());
  for (const Value* weights : {&op.input(1), &op.input(2)}) {
    op.require_rank(*weights, 1, "a per-channel input");
    // Its function body lets a single weight serve all channels.
    if (x.has_rank()) shape[1] = op.broadcast_to(weights->shape(), Dims{shape[1]})[0];
  }
  if (x.has_rank()) op.output(0, x.dtype()).set_shape(shape);
}

}  // namespace

void RegisterNormalizationRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("BatchNormalization", Since{1}, BatchNormalization);
  onnx.add("BatchNormalization", Since{14}, BatchNormalizationWithMode);
  onnx.add("GroupNormalization", Since{18}, ScaleGroups);
  onnx.add("GroupNormalization", Since{21}, GroupNormalization);
  onnx.add("InstanceNormalization", Since{1}, InstanceNormalization);
  // onnxruntime defines these two: the first for the opsets before the standard's.
  onnx.add({"LayerNormalization", "SimplifiedLayerNormalization"}, Since{1}, ScaleTypedNormalization);
  onnx.add("LayerNormalization", Since{17}, LayerNormalization);
  onnx.add("RMSNormalization", Since{23}, RmsNormalization);
  onnx.add({"LRN", "LpNormalization", "MeanVarianceNormalization"}, Since{1}, SameAsInput);
}

}  // namespace onnx_light::core
