// Conversions to and from quantized tensors.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

void Dequantize(OpContext& op, DType dtype) {
  op.output_like(0, op.input(0), dtype);
  op.has_scales({1, 2});
  // Elsewhere, integers of this width are indices.
  if (op.input(0).dtype() == DType::kInt32) op.count_parameters(0, {op.input(0).size()});
}

void DequantizeToFloat(OpContext& op) { Dequantize(op, DType::kFloat); }

void DynamicQuantizeLinear(OpContext& op) {
  op.output_like(0, op.input(0), DType::kUint8);
  op.output(1, DType::kFloat).set_scalar();
  op.output(2, DType::kUint8).set_scalar();
}

}  // namespace

void QuantizeLinear(OpContext& op) {
  const DType zero_point = op.input(2).dtype();
  const DType dtype = op.dtype("output_dtype", op.has_input(2) ? zero_point : DType::kUint8);
  op.output_like(0, op.input(0), dtype);
  op.has_scales({1, 2});
  op.require(zero_point == DType::kUndefined || zero_point == dtype, "output_dtype is ", dtype,
             ", but the zero point is ", zero_point);
}

void DequantizeLinear(OpContext& op) { Dequantize(op, op.dtype("output_dtype", op.input(1).dtype())); }

void RegisterQuantizationRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("QuantizeLinear", Since{10}, QuantizeLinear);
  onnx.add("DequantizeLinear", Since{10}, DequantizeToFloat);
  onnx.add("DequantizeLinear", Since{19}, DequantizeLinear);
  onnx.add("DynamicQuantizeLinear", Since{11}, DynamicQuantizeLinear);
}

}  // namespace onnx_light::core
