#pragma once

// Applying a rule to operands that are one of two tensors, as after an If whose branches differ in rank.

#include "values/op_context.h"

namespace onnx_light::core {

// Applies the rule to each side, and joins the results. A side on which the node cannot run is ruled out,
// for this node's outputs and what follows from them.
void ApplyToAlternatives(OpContext& op, Rule rule);

inline void ApplyRule(OpContext& op, Rule rule) {
  if (op.workspace().has_alternatives) return ApplyToAlternatives(op, rule);
  rule(op);
}

}  // namespace onnx_light::core
