#pragma once

#include <string>

#include "symbolic/dim.h"

namespace onnx_light::core {

enum class Spelling : uint8_t {
  kModel,       // max(a,b), min(a,b), a//b
  kExpression,  // a^b, a&b, a/:b
};

// Equal forms print equally. An unknown dim, and a symbol that has no name yet, print as `?`.
std::string Print(Dim dim, Spelling spelling = Spelling::kModel);

inline void AppendText(std::string& out, Dim dim) { out += Print(dim); }

}  // namespace onnx_light::core
