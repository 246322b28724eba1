#pragma once

#include "values/op_context.h"

namespace onnx_light::core {

// What holds for a value that is `a` where the condition is 1 and `b` where it is 0. The facts of each
// hold on its side.
Value Either(OpContext& op, Dim condition, const Value& a, const Value& b);

}  // namespace onnx_light::core
