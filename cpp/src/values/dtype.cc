#include "values/dtype.h"

#include "base/text.h"

namespace onnx_light::core {

void AppendText(std::string& out, DType dtype) {
#define NAME_OF(name, enumerator, number) #name,
  static constexpr std::string_view kNames[] = {ONNX_LIGHT_ELEMENT_TYPES(NAME_OF)};
#undef NAME_OF
  const auto number = static_cast<uint32_t>(dtype);
  if (dtype == DType::kUndefined) {
    out += '?';
  } else if (number >= std::size(kNames)) {
    out += Text("type", number);
  } else {
    // Not std::tolower, which goes by the locale.
    for (const char c : kNames[number]) out += c >= 'A' ? static_cast<char>(c - 'A' + 'a') : c;
  }
}

}  // namespace onnx_light::core
