#include "inference/labels.h"

#include "base/text.h"
#include "onnx_light/onnx_optim/expressions.h"
#include "symbolic/table.h"

namespace onnx_light::core {

std::optional<int64_t> SpeltSize(std::string_view label, const Sizes& sizes) {
  if (sizes.empty() || IsIdentifier(label)) return std::nullopt;
  try {
    const int64_t size = onnx_optim::expressions::evaluate_expression(std::string(label), sizes);
    return size >= 0 ? std::optional(size) : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool IsPartOf(std::string_view name, std::string_view label) {
  if (!IsIdentifier(name)) return false;
  for (size_t at = label.find(name); at != std::string_view::npos; at = label.find(name, at + 1)) {
    const auto is_word = [&](size_t place) {
      return place < label.size() && IsIdentifier(Text("_", label.substr(place, 1)));
    };
    if (!is_word(at - 1) && !is_word(at + name.size())) return true;
  }
  return false;
}

}  // namespace onnx_light::core
