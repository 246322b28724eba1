#pragma once

#include "simplify/edits.h"

namespace onnx_light::core::simplify {

// Tries every rewrite on every live node.
void Rewrite(Draft& draft, Editor& editor);

}  // namespace onnx_light::core::simplify
