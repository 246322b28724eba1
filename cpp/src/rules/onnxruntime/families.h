#pragma once

// onnxruntime's own operators. They have no schema here, so their rules spell out attribute defaults.

#include "rules/common.h"

namespace onnx_light::core::ort {

using Inputs = SmallVector<const Value*>;

// The node's inputs, null where omitted.
Inputs InputsOf(const OpContext& op);

// Infers the node as the standard operator `op_type`, on `inputs` or on its own.
void AsStandard(OpContext& op, std::string_view op_type, const Inputs& inputs);
inline void AsStandard(OpContext& op, std::string_view op_type) { AsStandard(op, op_type, InputsOf(op)); }
// The rule of an operator that is the standard one of the same name.
void Namesake(OpContext& op);
// Gives an output that is already set another element type.
inline void Retype(OpContext& op, int64_t index, DType dtype) {
  op.output_like(index, Value(op.result(index)), dtype);
}

// An attribute that is off by default.
inline bool IsSet(const OpContext& op, std::string_view name) { return op.integer(name, 0) != 0; }
// The size that a one-element input holds.
Dim SizeInput(OpContext& op, int64_t index);

// Outputs 0 and 1 have the type and shape of input 0.
void TwiceAsInput(OpContext& op);
// Output `index` is `x` with another last dim.
void SetLastDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim last);
// Output `index` is `x` with one more dim.
void SetExtraDim(OpContext& op, int64_t index, const Value& x, DType dtype, Dim extra);
// Output 0 is `x` with `axis` counting its windows, which lie along a new last axis.
void SetUnfolded(OpContext& op, const Value& x, int64_t axis, Dim size, Dim step);

void RegisterAtenRules(Registry& registry);
void RegisterAttentionRules(Registry& registry);
void RegisterConvolutionRules(Registry& registry);
void RegisterNormalizationRules(Registry& registry);
void RegisterProductRules(Registry& registry);
void RegisterStatefulRules(Registry& registry);
void RegisterTensorRules(Registry& registry);
void RegisterTextRules(Registry& registry);
void RegisterTokenSelectionRules(Registry& registry);
void RegisterTrainingRules(Registry& registry);

}  // namespace onnx_light::core::ort
