#pragma once

// onnxruntime's own operators. They have no schema here, so their rules spell out attribute defaults.

#include "rules/common.h"

namespace onnx_light::core::ort {

// The newest rule of a standard operator, for its namesakes and variants.
Rule StandardRule(const Registry& registry, std::string_view op_type);

// Output `index` is `x` with another last dim.
void SetLastDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim last);

void RegisterAttentionRules(Registry& registry);
void RegisterConvolutionRules(Registry& registry);
void RegisterNormalizationRules(Registry& registry);
void RegisterProductRules(Registry& registry);
void RegisterTensorRules(Registry& registry);
void RegisterTextRules(Registry& registry);

}  // namespace onnx_light::core::ort
