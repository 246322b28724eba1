#pragma once

#include <functional>

#include "proto/wire.h"

namespace onnx_light::core::proto {

// Calls `use` at each length-delimited field of each tensor of a serialized model, wherever it
// stands, in the order of the bytes. Fields and messages shorter than `shortest` are passed over.
void ForEachTensorField(std::string_view model, size_t shortest,
                        const std::function<void(const Reader&)>& use);

}  // namespace onnx_light::core::proto
