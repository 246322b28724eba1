#include "inference/labels.h"

#include "base/text.h"
#include "expressions/lowering.h"
#include "expressions/parser.h"
#include "symbolic/table.h"

namespace onnx_light::core {

Dim SpeltFormula(std::string_view label, const std::function<Dim(std::string_view)>& value_of) {
  if (IsIdentifier(label)) return Dim::Unknown();
  try {
    return Lower(ParseInstructions(label), [&](std::string_view name) {
      const Dim part = value_of(name);
      return part.is_known() ? part : throw NotAFormula("a part is missing");
    });
  } catch (const std::runtime_error&) {
    return Dim::Unknown();
  }
}

std::optional<int64_t> SpeltSize(std::string_view label, const Sizes& sizes) {
  if (sizes.empty()) return std::nullopt;
  const Dim size = SpeltFormula(label, [&](std::string_view name) {
    const auto given = sizes.find(std::string(name));
    return given == sizes.end() ? Dim::Unknown() : given->second;
  });
  return size.is_int() && size.constant() >= 0 ? std::optional(size.constant()) : std::nullopt;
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
