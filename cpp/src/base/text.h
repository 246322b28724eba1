#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "base/small_vector.h"

namespace onnx_light::core {

inline void AppendText(std::string& out, std::string_view text) { out += text; }

template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
void AppendText(std::string& out, Number number) {
  out += std::to_string(number);
}

template <class T>
void AppendText(std::string& out, Span<T> items) {
  out += '[';
  for (const T& item : items) {
    if (&item != items.begin()) out += ',';
    AppendText(out, item);
  }
  out += ']';
}

template <class T, int N>
void AppendText(std::string& out, const SmallVector<T, N>& items) {
  AppendText(out, items.span());
}

// Joins anything that has an AppendText overload.
template <class... Parts>
std::string Text(const Parts&... parts) {
  std::string out;
  (AppendText(out, parts), ...);
  return out;
}

}  // namespace onnx_light::core
