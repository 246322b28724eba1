#pragma once

// What users' rules in C++ and in Python share.

#include "values/op_context.h"

namespace onnx_light::core {

// The innermost tensor of a container. Nothing is known of that of any other value.
const Value& ItemOf(const Value& value);
// The contents of a float tensor, if all are numbers.
std::optional<std::vector<double>> NumbersOf(Span<Dim> contents);
// Ignored unless the output is a small tensor of an index type, with that many elements.
void SetRuleContents(OpContext& op, int64_t index, Span<Dim> contents);

}  // namespace onnx_light::core
