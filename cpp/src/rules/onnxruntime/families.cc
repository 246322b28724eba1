#include "rules/onnxruntime/families.h"

namespace onnx_light::core {
namespace ort {

Rule StandardRule(const Registry& registry, std::string_view op_type) {
  const Registry::Entry* newest = nullptr;
  for (const Registry::Entry& entry : registry.entries()) {
    if (!entry.domain.empty() || entry.op_type != op_type) continue;
    if (!newest || entry.since > newest->since) newest = &entry;
  }
  return newest ? newest->rule : nullptr;
}

void SetLastDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim last) {
  Output y = op.output(index, dtype);
  if (!x.has_rank()) return;
  op.require_min_rank(x, 1, "the input");
  Dims shape(x.shape());
  shape[-1] = last;
  y.set_shape(shape);
}

}  // namespace ort

void RegisterOnnxRuntimeRules(Registry& registry) {
  ort::RegisterAttentionRules(registry);
  ort::RegisterConvolutionRules(registry);
  ort::RegisterNormalizationRules(registry);
  ort::RegisterProductRules(registry);
  ort::RegisterTensorRules(registry);
  ort::RegisterTextRules(registry);
}

}  // namespace onnx_light::core
