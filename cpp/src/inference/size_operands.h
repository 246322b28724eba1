#pragma once

#include "proto/messages.h"

namespace onnx_light::core {

// Whether the elements of this input, and not only its shape, decide the shape of the node's outputs.
bool IsSizeOperand(const proto::Node& node, int64_t index);

}  // namespace onnx_light::core
