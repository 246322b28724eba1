#include "rules/elements.h"

#include <cmath>

#include "symbolic/cases.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

Interval RangeOf(DType integer) {
  switch (integer) {
    case DType::kInt8:
      return {INT8_MIN, INT8_MAX};
    case DType::kUint8:
      return {0, UINT8_MAX};
    case DType::kInt16:
      return {INT16_MIN, INT16_MAX};
    case DType::kUint16:
      return {0, UINT16_MAX};
    case DType::kInt32:
      return {INT32_MIN, INT32_MAX};
    case DType::kUint32:
      return {0, UINT32_MAX};
    default:
      return Interval::AtLeast(0);
  }
}

// Numbers wrap around as they do in a run.
template <class Operation>
Dim Wrapping(Dim a, Dim b, Operation operation) {
  if (!a.is_int() || !b.is_int()) return operation(a, b);
  return static_cast<int64_t>(
      operation(static_cast<uint64_t>(a.constant()), static_cast<uint64_t>(b.constant())));
}

// Exporters choose a size by multiplying it with a comparison, or with its negative. Otherwise Unknown.
Dim Gated(Dim gate, Dim size, const Facts* facts) {
  if (!TraitsOf(gate).compound || (TraitsOf(gate).symbols & TraitsOf(size).symbols) == 0)
    return Dim::Unknown();
  for (const int64_t sign : {1, -1}) {
    if (!ProveAtMost(0, gate * sign, facts) || !ProveAtMost(gate * sign, 1, facts)) continue;
    const Fork fork(gate * sign, facts);
    return Choose(fork, Simplify(size, fork.if_true), 0) * sign;
  }
  return Dim::Unknown();
}

Dim PowerOfTwo(Dim exponent, DType dtype) {
  const bool is_inside = exponent.is_int() && exponent.constant() >= 0 && exponent.constant() < 62 &&
                         RangeOf(dtype).contains(int64_t{1} << exponent.constant());
  return is_inside ? int64_t{1} << exponent.constant() : Dim::Unknown();
}

}  // namespace

Dim Elements::fitted(Dim integer) const {
  if (dtype_ == DType::kInt64 || dtype_ == DType::kBool || !integer.is_known()) return integer;
  const Interval range = RangeOf(dtype_);
  // Sizes are taken to fit 32 bits, but so large a multiple of one, as in a hash, wraps around at once.
  constexpr int64_t kLargestFactor = 1 << 24;
  for (const auto& [factor, atom] : range.hi <= UINT32_MAX ? TermsOf(integer) : Span<Term>()) {
    if (std::abs(factor) <= kLargestFactor) continue;
    if (!(Bounds(atom->dim(), facts_) * factor).within({-range.hi - 1, range.hi})) return Dim::Unknown();
  }
  // So does a size that is added to a number near the end of the range.
  const bool has_room = range.hi >= INT32_MAX && integer.constant() <= range.hi - kLargestFactor;
  const bool has_room_below = dtype_ == DType::kInt32 && integer.constant() >= range.lo + kLargestFactor;
  return (has_room || ProveAtMost(integer, range.hi, facts_)) &&
                 (has_room_below || ProveAtMost(range.lo, integer, facts_))
             ? integer
             : Dim::Unknown();
}

Dim Elements::add(Dim a, Dim b) const {
  return is_real_ ? Reals(op_, dtype_).compute(RealOperation::kAdd, a, b)
                  : fitted(Wrapping(a, b, std::plus()));
}

Dim Elements::sub(Dim a, Dim b) const {
  return is_real_ ? Reals(op_, dtype_).compute(RealOperation::kSub, a, b)
                  : fitted(Wrapping(a, b, std::minus()));
}

Dim Elements::mul(Dim a, Dim b) const {
  if (is_real_) return Reals(op_, dtype_).compute(RealOperation::kMul, a, b);
  const Dim product = Wrapping(a, b, std::multiplies());
  if (!a.is_formula() || !b.is_formula()) return fitted(product);
  return fitted(Simpler(product, Simpler(Gated(a, b, facts_), Gated(b, a, facts_))));
}

Dim Elements::div(Dim a, Dim b) const {
  return is_real_ ? Reals(op_, dtype_).compute(RealOperation::kDiv, a, b) : fitted(TruncDiv(a, b, facts_));
}

Dim Elements::fmod(Dim a, Dim b) const {
  if (!IsWhole(a) || !IsWhole(b) || (is_real_ && !ProveUnequal(b, 0, facts_))) return Dim::Unknown();
  return ProveAtMost(0, a, facts_) && ProveAtMost(0, b, facts_) ? Mod(a, b) : a - b * TruncDiv(a, b, facts_);
}

Dim Elements::pow(Dim a, Dim b) const {
  if (NumberOf(b) == 0.5) return IsWhole(sqrt(a)) ? sqrt(a) : Dim::Unknown();
  if (!b.is_int() || b.constant() < 0 || b.constant() > 62 || !IsWhole(a)) return Dim::Unknown();
  const Dim power = Product(Dims::Filled(b.constant(), a));
  // Runtimes compute powers in floating point, integer ones too.
  if (Reals(op_, is_real_ ? dtype_ : DType::kDouble).cast(power) != power) return Dim::Unknown();
  return is_real_ ? power : fitted(power);
}

Dim Elements::max(Dim a, Dim b) const {
  return IsWhole(a) && IsWhole(b) ? Max(a, b, facts_) : where(less(a, b), b, a);
}

Dim Elements::min(Dim a, Dim b) const {
  return IsWhole(a) && IsWhole(b) ? Min(a, b, facts_) : where(less(a, b), a, b);
}

Dim Elements::where(Dim condition, Dim a, Dim b) const {
  if (condition.is_int()) return Select(condition, a, b);
  if (!IsWhole(a) || !IsWhole(b)) return Dim::Unknown();
  return Choose(Fork(condition, facts_), a, b);
}

Dim Elements::less(Dim a, Dim b) const {
  if (IsWhole(a) && IsWhole(b)) return IsLess(a, b, facts_);
  const auto x = NumberOf(a);
  const auto y = NumberOf(b);
  if (x && y) return *x < *y;
  // Against a whole number, only the floor or the ceiling of the other counts.
  const Dim low = IsWhole(b) ? floor(a) : a;
  const Dim high = IsWhole(a) ? ceil(b) : b;
  return IsWhole(low) && IsWhole(high) ? IsLess(low, high, facts_) : Dim::Unknown();
}

Dim Elements::equal(Dim a, Dim b) const {
  return IsWhole(a) && IsWhole(b) ? IsEqual(a, b, facts_) : 1 - less(a, b) - less(b, a);
}

Dim Elements::bits_and(Dim a, Dim b) const {
  if (a.is_int() && b.is_int()) return a.constant() & b.constant();
  if (a.is_int()) std::swap(a, b);
  const auto masks_low_bits = [](int64_t bits) {
    return bits >= 0 && bits < kInt64Max && (bits & (bits + 1)) == 0;
  };
  if (b.is_int() && masks_low_bits(b.constant())) return Mod(a, b + 1);
  return b.is_int() && masks_low_bits(~b.constant()) ? a - Mod(a, -b) : Dim::Unknown();
}

Dim Elements::shift_left(Dim a, Dim b) const { return fitted(a * PowerOfTwo(b, dtype_)); }
Dim Elements::shift_right(Dim a, Dim b) const { return FloorDiv(a, PowerOfTwo(b, dtype_)); }

Dim Elements::sqrt(Dim a) const {
  const auto number = NumberOf(a);
  return number && is_real_ ? Reals(op_, dtype_).cast(RealElement(std::sqrt(*number))) : Dim::Unknown();
}

// Then no partial result is greater than the whole, or has more digits.
bool Elements::is_exact_in_any_order(Span<Dim> items) const {
  const auto is_size = [&](Dim item) { return IsWhole(item) && ProveAtMost(0, item, facts_); };
  return std::all_of(items.begin(), items.end(), is_size);
}

Dim Elements::sum(Span<Dim> items) const {
  if (is_real_ && items.size() <= 2)
    return add(items.empty() ? 0 : items[0], items.size() < 2 ? 0 : items[1]);
  if (is_real_ && !is_exact_in_any_order(items)) return Dim::Unknown();
  SumBuilder total;
  for (const Dim item : items) total.add(1, item);
  return counted(total.finish());
}

Dim Elements::product(Span<Dim> items) const {
  if (is_real_ && items.size() <= 2)
    return mul(items.empty() ? 1 : items[0], items.size() < 2 ? 1 : items[1]);
  if (is_real_ && !is_exact_in_any_order(items)) return Dim::Unknown();
  return counted(Product(items));
}

Dim Elements::mean(Span<Dim> items) const {
  // A runtime may multiply by the reciprocal instead.
  const bool divides_exactly = (items.size() & (items.size() - 1)) == 0;
  return !items.empty() && (divides_exactly || !is_real_) ? div(sum(items), items.size()) : Dim::Unknown();
}

Dim Elements::converted(Dim a) const {
  if (dtype_ == DType::kBool) return differ(a, 0);
  return is_real_ ? Reals(op_, dtype_).cast(a) : fitted(RoundReal(a, Rounding::kTowardsZero, facts_));
}

Progression Elements::converted(Progression whole, Dim count) const {
  if (whole.step == 0) return {converted(whole.first), 0};
  if (dtype_ == DType::kInt64) return whole;
  const bool holds =
      dtype_ != DType::kBool && counted(whole.first).is_known() && counted(whole.at(count - 1)).is_known();
  return holds ? whole : Progression();
}

Dim Elements::counted(Dim whole) const {
  if (!is_real_) return fitted(whole);
  return Reals(op_, dtype_).counts_up_to(whole) ? whole : Dim::Unknown();
}

}  // namespace onnx_light::core
