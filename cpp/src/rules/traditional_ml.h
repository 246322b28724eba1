#pragma once

#include "rules/registry.h"

namespace onnx_light::core {

// The rule for an ai.onnx.ml operator as shape_traditionalml.h documents it, or null. The registry
// has the same rules, followed by what runtimes add to them.
Rule DocumentedMlRule(std::string_view op_type);

}  // namespace onnx_light::core
