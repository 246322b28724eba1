#pragma once

// The contents of float tensors. An element is an integer, a Dim::Real, a formula whose value the
// type holds exactly, or the correctly rounded ratio of two such formulas. Whatever else rounding
// could change is unknown.

#include <optional>

#include "symbolic/dim.h"
#include "values/dtype.h"

namespace onnx_light::core {

class OpContext;

Dim RealElement(double number);
// The number, if the element is one.
std::optional<double> NumberOf(Dim element);
// Whether the element is a whole number or a formula for one.
bool IsWhole(Dim element);

enum class RealOperation : uint8_t { kAdd, kSub, kMul, kDiv };

// The arithmetic of one float type at one node. Its formulas rest on the limits of size_limits.h.
class Reals {
 public:
  Reals(const OpContext& op, DType dtype) : op_(op), dtype_(dtype) {}

  // An integer, or an element of another float type, as an element of this one.
  Dim cast(Dim element) const;
  Dim compute(RealOperation operation, Dim a, Dim b) const;
  // Whether the type holds each integer from 0 to this one.
  bool counts_up_to(Dim whole) const;

 private:
  Dim rounded(double number) const;
  Dim ratio(Dim above, Dim below) const;
  bool holds(Dim whole) const;
  bool keeps_its_floor(Dim above, Dim below, bool rounds_again) const;

  const OpContext& op_;
  DType dtype_;
};

enum class Rounding : uint8_t { kDown, kUp, kTowardsZero };
// The element as an integer.
Dim RoundReal(Dim element, Rounding rounding, const Facts* facts);
// The nearest integer, and of two the even one.
Dim RoundToEven(Dim element);

// floor(size * scale) for an axis of `shape`, if that is what float32 and exact arithmetic both give;
// otherwise Unknown.
Dim ScaleSize(const OpContext& op, Span<Dim> shape, int64_t axis, Dim scale);

}  // namespace onnx_light::core
