#pragma once

#include "writer/precautions.h"

namespace onnx_light::core {

// onnxruntime merges nodes that compute the same, and keeps the annotations of either. So what is withheld
// from one value is withheld from its twins too.
void ShareWithTwins(const Scope& main, Precautions& precautions);

}  // namespace onnx_light::core
