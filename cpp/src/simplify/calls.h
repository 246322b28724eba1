#pragma once

#include "simplify/edits.h"

namespace onnx_light::core::simplify {

// A function that is called with several fixed shapes has to measure its inputs. This gives it a copy for
// each.
void SeparateCalls(Draft& draft, Editor& editor);

}  // namespace onnx_light::core::simplify
