#pragma once

#include <cstdint>
#include <cstring>

#include "base/small_vector.h"

namespace onnx_light::core {

struct Facts;
struct Poly;

// An integer, or a formula: an interned polynomial plus a constant. Formulas are normalised when
// they are built, so `==` compares handles; that two handles differ proves nothing (see prover.h).
//
// Arithmetic gives Unknown() on overflow, on division by zero and when a formula outgrows its limit.
class Dim {
 public:
  constexpr Dim() = default;
  constexpr Dim(int64_t value) : constant_(value) {}
  Dim(const Poly* poly, int64_t constant) : tag_(reinterpret_cast<uintptr_t>(poly)), constant_(constant) {}

  static constexpr Dim Unknown() {
    Dim dim;
    dim.tag_ = kUnknown;
    return dim;
  }
  // A number that is no integer. Only the contents of float tensors hold one, and the arithmetic
  // here treats it as unknown.
  static Dim Real(double value) {
    Dim dim;
    dim.tag_ = kReal;
    std::memcpy(&dim.constant_, &value, sizeof value);
    return dim;
  }

  bool is_int() const { return tag_ == kInteger; }
  bool is_formula() const { return tag_ > kReal; }
  bool is_known() const { return is_int() || is_formula(); }
  bool is_real() const { return tag_ == kReal; }

  // The integer, or a formula's constant term.
  int64_t constant() const { return constant_; }
  Dim with_constant(int64_t constant) const {
    Dim dim = *this;
    dim.constant_ = constant;
    return dim;
  }
  // Null unless this is a formula.
  const Poly* poly() const {
    return is_formula() ? reinterpret_cast<const Poly*>(tag_) : nullptr;  // NOLINT(performance-no-int-to-ptr)
  }
  double real() const {
    double value = 0;
    std::memcpy(&value, &constant_, sizeof value);
    return value;
  }
  uint64_t hash() const { return tag_ + static_cast<uint64_t>(constant_) * 0xD6E8FEB86659FD93ULL; }

  friend bool operator==(Dim a, Dim b) { return a.tag_ == b.tag_ && a.constant_ == b.constant_; }
  friend bool operator!=(Dim a, Dim b) { return !(a == b); }

 private:
  enum Tag : uint8_t { kInteger, kUnknown, kReal };

  uintptr_t tag_ = kInteger;
  int64_t constant_ = 0;
};

using Dims = SmallVector<Dim>;

// The three operators, for any dims. Most operands are small numbers, for which those need no call.
Dim AnySum(Dim a, Dim b);
Dim AnyDifference(Dim a, Dim b);
Dim AnyProduct(Dim a, Dim b);

// Whether both constants lie in [0, 2^31), so that nothing overflows.
inline bool AreSmall(Dim a, Dim b) { return static_cast<uint64_t>(a.constant() | b.constant()) >> 31 == 0; }

inline Dim operator+(Dim a, Dim b) {
  return b.is_int() && a.is_known() && AreSmall(a, b) ? a.with_constant(a.constant() + b.constant())
                                                      : AnySum(a, b);
}
inline Dim operator-(Dim a, Dim b) {
  return b.is_int() && a.is_known() && AreSmall(a, b) ? a.with_constant(a.constant() - b.constant())
                                                      : AnyDifference(a, b);
}
inline Dim operator*(Dim a, Dim b) {
  return a.is_int() && b.is_int() && AreSmall(a, b) ? a.constant() * b.constant() : AnyProduct(a, b);
}
inline Dim operator-(Dim a) { return Dim(0) - a; }
Dim Product(Span<Dim> factors);

// Python's `//` and `%`.
Dim FloorDiv(Dim a, Dim b);
Dim Mod(Dim a, Dim b);
Dim CeilDiv(Dim a, Dim b);
// The caller vouches that `b` divides `a`, so the quotient cancels against later factors.
Dim ExactDiv(Dim a, Dim b);

// With `facts`, the results below hold only where those facts do.
Dim Max(Dim a, Dim b, const Facts* facts = nullptr);
Dim Min(Dim a, Dim b, const Facts* facts = nullptr);
// The same as Max, for a caller that has already dropped each operand that another covers.
Dim MaxOfDistinct(Span<Dim> operands);
// The size that `a` and `b` broadcast to, given that they do.
Dim Broadcast(Dim a, Dim b, const Facts* facts = nullptr);
// Turns above/below into an equal fraction over a number, if an equality among the facts gives one.
void CancelByFacts(Dim& above, Dim& below, const Facts* facts);
// C's `/`, which rounds towards zero.
Dim TruncDiv(Dim a, Dim b, const Facts* facts = nullptr);
// 1 where the comparison holds and 0 elsewhere.
Dim IsLess(Dim a, Dim b, const Facts* facts = nullptr);
Dim IsEqual(Dim a, Dim b, const Facts* facts = nullptr);
// `condition` is 0 or 1.
Dim Select(Dim condition, Dim if_true, Dim if_false);

// Of two dims that are known to be equal, the one that tells a reader more.
Dim Simpler(Dim a, Dim b);

}  // namespace onnx_light::core
