#include "rules/onnxruntime/families.h"

namespace onnx_light::core {
namespace ort {

Inputs InputsOf(const OpContext& op) {
  Inputs inputs;
  for (int64_t i = 0; i < op.input_count(); ++i) inputs.push_back(op.has_input(i) ? &op.input(i) : nullptr);
  return inputs;
}

void AsStandard(OpContext& op, std::string_view op_type, const Inputs& inputs) {
  const Registry::Match standard = Registry::Builtin().find("", op_type, kInt64Max);
  op.require(standard.rule != nullptr, "there is no standard ", op_type);
  // Standard rules count on the number of inputs that their schema asks for.
  op.require(inputs.size() >= standard.schema->min_inputs, "inputs are missing");
  op.delegate(standard.rule, standard.schema, inputs);
}

void Namesake(OpContext& op) { AsStandard(op, op.node().op_type); }

Dim SizeInput(OpContext& op, int64_t index) {
  const Dim size = op.input(index).scalar();
  if (size.is_known()) return size;
  op.depends_on(op.input(index));
  return Dim::Unknown();
}

void TwiceAsInput(OpContext& op) {
  op.output_like(0, op.input(0));
  op.output_like(1, op.input(0));
}

void SetLastDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim last) {
  Output y = op.output(index, dtype);
  if (!x.has_rank()) return;
  op.require_min_rank(x, 1, "the input");
  Dims shape(x.shape());
  shape[-1] = last;
  y.set_shape(shape);
}

void SetExtraDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim extra) {
  Output y = op.output(index, dtype);
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  shape.push_back(extra);
  y.set_shape(shape);
}

void SetUnfolded(OpContext& op, const Value& x, int64_t axis, Dim size, Dim step) {
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  Dim& windows = shape[op.axis(axis, x.rank())];
  op.require_at_most(size, windows, "the window");
  windows = FloorDiv(windows - size, step) + 1;
  shape.push_back(size);
  y.set_shape(shape);
}

}  // namespace ort

void RegisterOnnxRuntimeRules(Registry& registry) {
  ort::RegisterAtenRules(registry);
  ort::RegisterAttentionRules(registry);
  ort::RegisterConvolutionRules(registry);
  ort::RegisterNormalizationRules(registry);
  ort::RegisterProductRules(registry);
  ort::RegisterStatefulRules(registry);
  ort::RegisterTensorRules(registry);
  ort::RegisterTextRules(registry);
  ort::RegisterTokenSelectionRules(registry);
  ort::RegisterTrainingRules(registry);
}

}  // namespace onnx_light::core
