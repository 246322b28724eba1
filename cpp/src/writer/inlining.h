#pragma once

// onnxruntime's optimizer inlines an If that it can decide. If it then folds a Shape of a value that only
// that If still reads, it takes the value for unused and removes it.

#include <unordered_set>

#include "inference/scope.h"

namespace onnx_light::core {

// The If and Shape nodes of this graph that can meet so.
std::unordered_set<const Step*> FindInliningHazards(const Scope& scope);

}  // namespace onnx_light::core
