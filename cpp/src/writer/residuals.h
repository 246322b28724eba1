#pragma once

// onnxruntime fuses a residual Add and the layer normalization after it once the operands of the Add are
// spelt alike. On a CPU the fused kernel is slower than the two nodes.

#include "inference/scope.h"

namespace onnx_light::core {

struct Residual {
  const Slot* shortcut;
  // The operand that is computed later.
  const Slot* branch;
};

// Those whose dims are not all numbers, since onnxruntime works those out for itself.
std::vector<Residual> FindResiduals(const Scope& main);

// Whether the file's own annotations lead to the fusion.
bool DeclaresResiduals(const Scope& main);

}  // namespace onnx_light::core
