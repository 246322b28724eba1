// From text to the normal form.

#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "symbolic/dim.h"

namespace onnx_light::core {

class DimTable;
struct Instruction;

// The dim that `text` spells, over the symbols of `table`; new names are added to it. Nothing if `text` is no
// formula, overflows, divides by zero or is past a limit.
std::optional<Dim> ParseDim(std::string_view text, DimTable& table);

// Computes parsed steps, with `value_of` each name; numbers for all of them give a number. The result is
// known: otherwise this throws NotAFormula, or std::runtime_error for an overflow or a bad division.
Dim Lower(Span<Instruction> steps, const std::function<Dim(std::string_view)>& value_of);
Dim Lower(Span<Instruction> steps, DimTable& table);

// `result`, which was computed from `a` and `b`, if it is known. Otherwise throws as Lower does.
Dim Checked(Dim result, Dim a, Dim b);

}  // namespace onnx_light::core
