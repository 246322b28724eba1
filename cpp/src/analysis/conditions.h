#pragma once

// Requirements as Python expressions.

#include "analysis/requirements.h"

namespace onnx_light::core {

// One word for programs, such as `at_most`.
std::string_view KindName(Requirement::Kind kind);
// Such as `seq <= 512` or `total == past+seq or total == 1`.
std::string NeedText(const Requirement& need, DimTable& table);
// What demands it, as messages call that.
std::string PlaceText(const Demand& demand);
// When the region runs; empty for the main graph.
std::string WhenText(const Region& region, const Requirements& requirements, DimTable& table);
// What holds in every run that succeeds: the need is met, or its region is skipped.
std::string ConditionText(const Demand& demand, const Requirements& requirements, DimTable& table);

}  // namespace onnx_light::core
