#pragma once

#include <string>
#include <string_view>

namespace onnx_light::core {

// `text` with `\xNN` for the bytes of control codes, line breaks and marks that reorder text. Messages
// quote names from the model, and end up on terminals.
std::string Printable(std::string_view text);

}  // namespace onnx_light::core
