#pragma once

// Input dims whose names read like formulas, such as `past + seq`.

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "symbolic/dim.h"

namespace onnx_light::core {

// By the name of a dim.
using Sizes = std::unordered_map<std::string, int64_t>;

// The size that a label spells, if `sizes` has all of its parts.
std::optional<int64_t> SpeltSize(std::string_view label, const Sizes& sizes);
// The formula that it spells, if `value_of` knows all of its parts; otherwise Unknown.
Dim SpeltFormula(std::string_view label, const std::function<Dim(std::string_view)>& value_of);
// Whether `name` is one of its parts.
bool IsPartOf(std::string_view name, std::string_view label);

}  // namespace onnx_light::core
