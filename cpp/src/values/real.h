#pragma once

// The contents of float and double tensors. An element is an integer, a Dim::Real, a formula whose
// value the type holds exactly, or the correctly rounded ratio of two such formulas. Whatever else
// rounding could change is unknown.

#include <optional>

#include "symbolic/dim.h"
#include "values/dtype.h"

namespace onnx_light::core {

// Sizes that pass through floating point are taken to be below this.
inline constexpr int64_t kFloatSizeLimit = int64_t{1} << 20;

// Notes that `dim` is one of a tensor, and so is below the limit even if it is a product.
void NoteSize(Dim dim);

Dim RealElement(double number);
// The number, if the element is one.
std::optional<double> NumberOf(Dim element);

// An integer, or an element of another float type, as an element of `dtype`.
Dim CastToReal(Dim element, DType dtype);

enum class RealOperation : uint8_t { kAdd, kSub, kMul, kDiv };
Dim ComputeReal(RealOperation operation, Dim a, Dim b, DType dtype, const Facts* facts);

enum class Rounding : uint8_t { kDown, kUp, kTowardsZero };
// The element as an integer.
Dim RoundReal(Dim element, Rounding rounding, const Facts* facts);

// floor(size * scale), if that is what float32 and exact arithmetic both give; otherwise Unknown.
Dim ScaleSize(Dim size, Dim scale);

// Whether the element is a whole number or a formula for one.
bool IsWhole(Dim element);

}  // namespace onnx_light::core
