#include "values/real.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "values/size_limits.h"

namespace onnx_light::core {
namespace {

constexpr double kLargestWhole = 9007199254740992.0;  // 2^53

int SignificantBits(DType dtype) {
  if (IsHalfFloat(dtype)) return dtype == DType::kFloat16 ? 11 : 8;
  return dtype == DType::kFloat ? FLT_MANT_DIG : DBL_MANT_DIG;
}

// The integers up to this are all exact.
int64_t ExactRange(DType dtype) { return int64_t{1} << SignificantBits(dtype); }

bool IsPowerOfTwo(Dim dim) {
  return dim.is_int() && dim.constant() > 0 && (dim.constant() & (dim.constant() - 1)) == 0;
}

// A factor of two only changes the exponent of a float.
Dim WithoutPowersOfTwo(Dim whole) {
  const int64_t content = whole.is_formula() ? CommonFactor(whole) : 1;
  return DivideTerms(whole, content & -content);
}

struct Fraction {
  Dim above = Dim::Unknown();
  Dim below = 1;

  // Dividing by a power of two does not round.
  bool is_exact() const { return above.is_known() && IsPowerOfTwo(below); }
};

Fraction FractionOf(Dim element) {
  if (const Atom* atom = LoneAtom(element); atom && atom->kind == AtomKind::kRatio) {
    return {atom->args[0], atom->args[1]};
  }
  if (!element.is_real()) return {element, 1};
  for (int64_t below = 2; below <= kImageSideLimit; below *= 2) {
    const Dim above = RealElement(element.real() * static_cast<double>(below));
    if (above.is_int()) return {above, below};
  }
  return {};
}

// floor(size * scale) for a scale so little above a fraction that the size times the one, rounded or
// not, has no other floor than times the other. As a float, 1/3 is rounded up, and 0.7 is not.
Dim ScaleByFractionJustBelow(const OpContext& op, Shape shape, Dim size, double scale) {
  constexpr int64_t kLargestBelow = 100;
  for (int64_t below = 2; below <= kLargestBelow && scale > 0; ++below) {
    const double scaled = scale * static_cast<double>(below);
    const double excess = scaled - std::floor(scaled) + scaled / kSizeLimit;
    if (excess * kImageSideLimit >= 1) continue;
    const double most = std::min<double>(std::ceil(1 / excess) - 1, kSizeLimit);
    if (!StaysWithin(op, size, static_cast<int64_t>(most), shape)) break;
    return FloorDiv(size * RealElement(std::floor(scaled)), below);
  }
  return Dim::Unknown();
}

double Compute(RealOperation operation, double a, double b) {
  if (operation == RealOperation::kAdd) return a + b;
  if (operation == RealOperation::kSub) return a - b;
  if (operation == RealOperation::kMul) return a * b;
  return b == 0 ? NAN : a / b;
}

}  // namespace

Dim RealElement(double number) {
  if (std::isnan(number)) return Dim::Unknown();
  const bool is_whole = std::abs(number) <= kLargestWhole && number == std::floor(number);
  return is_whole ? Dim(static_cast<int64_t>(number)) : Dim::Real(number);
}

std::optional<double> NumberOf(Dim element) {
  if (element.is_real()) return element.real();
  if (element.is_int()) return static_cast<double>(element.constant());
  return std::nullopt;
}

bool IsWhole(Dim element) {
  const Atom* atom = LoneAtom(element);
  return element.is_known() && !(atom && atom->kind == AtomKind::kRatio);
}

Dim Reals::rounded(double number) const {
  if (dtype_ == DType::kDouble) return RealElement(number);
  if (dtype_ == DType::kFloat)
    return RealElement(std::abs(number) > FLT_MAX ? number * HUGE_VAL : static_cast<float>(number));
  // Runtimes may skip the rounding to a half type, so only what needs none is known.
  constexpr int kLargestExponent = 13;
  int exponent = 0;
  const double digits = std::ldexp(std::frexp(number, &exponent), SignificantBits(dtype_));
  const bool is_exact = digits == std::floor(digits) && std::abs(exponent) <= kLargestExponent;
  return is_exact && std::isfinite(number) ? RealElement(number) : Dim::Unknown();
}

bool Reals::counts_up_to(Dim whole) const { return StaysWithin(op_, whole, ExactRange(dtype_)); }

bool Reals::holds(Dim whole) const {
  if (whole.is_int()) return cast(whole) == whole;
  return counts_up_to(IsHalfFloat(dtype_) ? whole : WithoutPowersOfTwo(whole));
}

Dim Reals::cast(Dim element) const {
  if (const auto number = NumberOf(element)) {
    // Rounding twice, through a double, could differ from rounding once.
    return element.is_int() && std::abs(*number) >= kLargestWhole ? Dim::Unknown() : rounded(*number);
  }
  const Fraction fraction = FractionOf(element);
  return fraction.is_exact() ? ratio(fraction.above, fraction.below) : Dim::Unknown();
}

// The element that an operation gives whose exact result is above/below.
Dim Reals::ratio(Dim above, Dim below) const {
  if (!above.is_known() || !below.is_known()) return Dim::Unknown();
  if (below.is_int() && below.constant() < 0) return ratio(-above, -below);
  if (!op_.proves_at_most(1, below)) return Dim::Unknown();
  if (above.is_int() && below.is_int()) {
    // It may have been rounded on the way, which only a whole number is safe from.
    const Dim quotient = FloorDiv(above, below);
    return quotient * below == above ? cast(quotient) : Dim::Unknown();
  }
  if (below.is_int()) {
    const int64_t gcd = std::gcd(below.constant(), CommonFactor(above));
    above = DivideTerms(above, gcd);
    below = below.constant() / gcd;
  } else if (Mod(above, below) == 0) {
    return ratio(FloorDiv(above, below), 1);
  }
  if (below == 1) return holds(above) ? above : Dim::Unknown();
  if (!keeps_its_floor(above, below, false) || !holds(below)) return Dim::Unknown();
  return TableOf(above, below).make_atom(AtomKind::kRatio, Dims{above, below});
}

// Whether a ratio that is not whole never rounds to a whole number, from which it is 1/below away. One
// rounding cannot bridge more than half a step. Nor can any number of them bridge 3/4 of the coarsest
// step, since ties go to the even side.
bool Reals::keeps_its_floor(Dim above, Dim below, bool rounds_again) const {
  const int64_t range = ExactRange(dtype_);
  if (!below.is_int() || below.constant() > range)
    return StaysWithin(op_, above, rounds_again ? range / 2 - 1 : range);
  int64_t steps = 1;
  while (4 * steps <= (rounds_again ? 3 : 2) * below.constant()) steps *= 2;
  // Up to range / steps, there are that many steps from one whole number to the next.
  return StaysWithin(op_, above, SaturatingMul(range / steps, below.constant()));
}

Dim Reals::compute(RealOperation operation, Dim a, Dim b) const {
  const auto left = NumberOf(a);
  const auto right = NumberOf(b);
  if (left && right) return rounded(Compute(operation, *left, *right));

  const Fraction x = FractionOf(a);
  const Fraction y = FractionOf(b);
  const bool is_shift = (operation == RealOperation::kAdd || operation == RealOperation::kSub) &&
                        (x.below == 1 || y.below == 1);
  const bool rounds_again = !x.is_exact() || !y.is_exact();
  if (rounds_again && !is_shift) return Dim::Unknown();
  if (operation == RealOperation::kMul) return ratio(x.above * y.above, x.below * y.below);
  if (operation == RealOperation::kDiv) return ratio(x.above * y.below, x.below * y.above);
  const Dim second = y.above * x.below;
  const Dim sum = x.above * y.below + (operation == RealOperation::kAdd ? second : -second);
  const Dim below = x.below * y.below;
  const Dim shifted = (x.below == 1 ? y : x).above;
  if (rounds_again && !(keeps_its_floor(shifted, below, true) && keeps_its_floor(sum, below, true)))
    return Dim::Unknown();
  return ratio(sum, below);
}

Dim RoundReal(Dim element, Rounding rounding, const Facts* facts) {
  if (element.is_real()) {
    const double number = element.real();
    const bool down = rounding == Rounding::kDown || (rounding == Rounding::kTowardsZero && number > 0);
    const Dim rounded = RealElement(down ? std::floor(number) : std::ceil(number));
    return rounded.is_int() ? rounded : Dim::Unknown();
  }
  const auto [above, below] = FractionOf(element);
  if (below == 1) return above;
  if (rounding == Rounding::kTowardsZero) return TruncDiv(above, below, facts);
  return rounding == Rounding::kDown ? FloorDiv(above, below) : CeilDiv(above, below);
}

Dim RoundToEven(Dim element) {
  if (element.is_real()) return RealElement(std::nearbyint(element.real()));
  const Fraction fraction = FractionOf(element);
  const auto [above, below] = fraction;
  if (below == 1) return above;
  // Rounding could have moved any other ratio onto a half.
  if (!fraction.is_exact()) return Dim::Unknown();
  return FloorDiv(above + (below.constant() / 2 - 1) + Mod(FloorDiv(above, below), 2), below);
}

Dim ScaleSize(const OpContext& op, Shape shape, int64_t axis, Dim scale) {
  const Dim size = axis < shape.size() ? shape[axis] : Dim::Unknown();
  const auto factor = NumberOf(scale);
  if (size.is_int() && factor) {
    const Reals floats(op, DType::kFloat);
    const double exact = static_cast<double>(size.constant()) * *factor;
    const Dim floor = RoundReal(RealElement(exact), Rounding::kDown, nullptr);
    const Dim single = floats.compute(RealOperation::kMul, floats.cast(size), scale);
    return RoundReal(single, Rounding::kDown, nullptr) == floor ? floor : Dim::Unknown();
  }
  const auto fits = [&](Dim whole) { return StaysWithin(op, WithoutPowersOfTwo(whole), kSizeLimit, shape); };
  const Fraction fraction = FractionOf(scale);
  const Dim product = size * fraction.above;
  if (fraction.is_exact() && fits(product) && fits(size)) return FloorDiv(product, fraction.below);
  return factor ? ScaleByFractionJustBelow(op, shape, size, *factor) : Dim::Unknown();
}

}  // namespace onnx_light::core
