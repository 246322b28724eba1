#pragma once

#include "values/op_context.h"
#include "values/real.h"

namespace onnx_light::core {

// The arithmetic of one element type.
class Elements {
 public:
  Elements(const OpContext& op, DType dtype)
      : op_(op), facts_(op.facts()), dtype_(dtype), is_real_(IsFloat(dtype)) {}

  static bool Follow(DType dtype) { return IsInteger(dtype) || IsFloat(dtype) || dtype == DType::kBool; }

  Dim add(Dim a, Dim b) const;
  Dim sub(Dim a, Dim b) const;
  Dim mul(Dim a, Dim b) const;
  Dim div(Dim a, Dim b) const;
  Dim mod(Dim a, Dim b) const { return is_real_ ? Dim::Unknown() : Mod(a, b); }
  Dim fmod(Dim a, Dim b) const;
  Dim pow(Dim a, Dim b) const;

  Dim max(Dim a, Dim b) const;
  Dim min(Dim a, Dim b) const;
  Dim where(Dim condition, Dim a, Dim b) const;

  Dim less(Dim a, Dim b) const;
  Dim greater(Dim a, Dim b) const { return less(b, a); }
  Dim less_or_equal(Dim a, Dim b) const { return greater_or_equal(b, a); }
  Dim greater_or_equal(Dim a, Dim b) const { return 1 - less(a, b); }
  Dim equal(Dim a, Dim b) const;

  Dim both(Dim a, Dim b) const { return a == 0 || b == 0 ? 0 : min(a, b); }
  Dim either(Dim a, Dim b) const { return a == 1 || b == 1 ? 1 : max(a, b); }
  Dim differ(Dim a, Dim b) const { return 1 - equal(a, b); }

  Dim bits_and(Dim a, Dim b) const;
  Dim bits_or(Dim a, Dim b) const { return fitted(a - bits_and(a, b) + b); }
  Dim bits_xor(Dim a, Dim b) const { return fitted(bits_or(a, b) - bits_and(a, b)); }
  Dim bits_not(Dim a) const { return fitted(-1 - a); }
  Dim shift_left(Dim a, Dim b) const;
  Dim shift_right(Dim a, Dim b) const;

  Dim negate(Dim a) const { return sub(0, a); }
  Dim invert(Dim a) const { return sub(1, a); }
  Dim abs(Dim a) const { return max(a, negate(a)); }
  Dim square(Dim a) const { return mul(a, a); }
  Dim relu(Dim a) const { return max(a, 0); }
  Dim sign(Dim a) const { return less(0, a) - less(a, 0); }
  Dim reciprocal(Dim a) const { return div(1, a); }
  Dim floor(Dim a) const { return RoundReal(a, Rounding::kDown, facts_); }
  Dim ceil(Dim a) const { return RoundReal(a, Rounding::kUp, facts_); }
  Dim round(Dim a) const { return RoundToEven(a); }
  Dim sqrt(Dim a) const;

  // The sum or product in any order, as a runtime may take it.
  Dim sum(Span<Dim> items) const;
  Dim product(Span<Dim> items) const;
  Dim mean(Span<Dim> items) const;

  // An element of another type as one of this type.
  Dim converted(Dim a) const;
  // `count` whole numbers as elements of this type, if it holds them all.
  Progression converted(Progression whole, Dim count) const;
  // A whole number, if this type holds it and all those between it and 0.
  Dim counted(Dim whole) const;

 private:
  bool is_exact_in_any_order(Span<Dim> items) const;
  // An integer, unless it would wrap around.
  Dim fitted(Dim integer) const;

  const OpContext& op_;
  const Facts* facts_;
  DType dtype_;
  bool is_real_;
};

}  // namespace onnx_light::core
