#include "values/real.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

constexpr double kLargestWhole = 9007199254740992.0;  // 2^53
// Of a formula that counts as a size whatever its constant.
constexpr int64_t kLargestOffset = 1024;

// The integers up to this are all exact.
double ExactRange(DType dtype) { return dtype == DType::kFloat ? 16777216.0 : kLargestWhole; }

double RoundedTo(DType dtype, double number) {
  if (dtype != DType::kFloat) return number;
  return std::abs(number) > FLT_MAX ? number * HUGE_VAL : static_cast<float>(number);
}

// An upper bound on |dim| when every symbol and size is below kFloatSizeLimit.
double Magnitude(Dim dim) {
  if (!dim.is_known()) return HUGE_VAL;
  double sum = 0;
  for (const Term& term : TermsOf(dim)) {
    double product = std::abs(static_cast<double>(term.coefficient));
    for (const Atom* atom : term.atom->factors) {
      double size = 0;
      if (atom->kind == AtomKind::kSymbol) size = atom->traits.element ? HUGE_VAL : kFloatSizeLimit - 1;
      for (const Dim arg : atom->args) size = std::max(size, Magnitude(arg));
      if (atom->is_quotient_by_int()) size = std::ceil(size / static_cast<double>(atom->args[1].constant()));
      const auto bound = static_cast<double>(std::max(-atom->bounds.lo, atom->bounds.hi));
      product *= std::min(size, bound);
    }
    sum += product;
  }
  if (dim.is_formula() && dim.poly()->is_size) sum = std::min<double>(sum, kFloatSizeLimit + kLargestOffset);
  return sum + std::abs(static_cast<double>(dim.constant()));
}

struct Fraction {
  Dim above = Dim::Unknown();
  Dim below = 1;

  // Dividing by a power of two does not round.
  bool is_exact() const {
    return above.is_known() && below.is_int() && (below.constant() & (below.constant() - 1)) == 0;
  }
};

Fraction FractionOf(Dim element) {
  if (const Atom* atom = LoneAtom(element); atom && atom->kind == AtomKind::kRatio) {
    return {atom->args[0], atom->args[1]};
  }
  if (!element.is_real()) return {element, 1};
  for (int64_t below = 2; below <= kFloatSizeLimit; below *= 2) {
    const Dim above = RealElement(element.real() * static_cast<double>(below));
    if (above.is_int()) return {above, below};
  }
  return {};
}

// `was_held` says that both parts were elements already, so that a formula among them is in range.
Dim ElementOf(Fraction fraction, DType dtype, const Facts* facts, bool was_held = false) {
  const auto fits = [&](Dim part) {
    return (was_held && part.is_formula()) || Magnitude(part) <= ExactRange(dtype);
  };
  auto& [above, below] = fraction;
  if (!above.is_known() || !below.is_known()) return Dim::Unknown();
  if (below.is_int() && below.constant() < 0) fraction = {-above, -below};
  if (!ProveAtMost(1, below, facts) || !fits(below)) return Dim::Unknown();
  if (above.is_int() && below.is_int()) {
    // It may have been rounded on the way, which only a whole number is safe from.
    const Dim quotient = FloorDiv(above, below);
    return quotient * below == above ? CastToReal(quotient, dtype) : Dim::Unknown();
  }
  if (below.is_int()) {
    const int64_t gcd = std::gcd(below.constant(), std::gcd(CoefficientGcd(above), above.constant()));
    fraction = {DivideTerms(above, gcd), below.constant() / gcd};
  }
  // Below this range a quotient that is not whole never rounds to a whole number.
  if (!fits(above)) return Dim::Unknown();
  return below == 1 ? above : TableOf(above, below).make_atom(AtomKind::kRatio, Dims{above, below});
}

// A fraction so little below `scale` that no size times the one, rounded or not, has another floor than
// times the other. As a float, 1/3 is rounded up and has one; 0.7 is rounded down and has none.
Fraction FractionJustBelow(double scale) {
  constexpr int64_t kLargestBelow = 100;
  for (int64_t below = 2; below <= kLargestBelow && scale > 0; ++below) {
    const double scaled = scale * static_cast<double>(below);
    const double excess = scaled - std::floor(scaled) + scaled / ExactRange(DType::kFloat);
    if (excess * kFloatSizeLimit < 1) return {RealElement(std::floor(scaled)), below};
  }
  return {};
}

double Compute(RealOperation operation, double a, double b) {
  if (operation == RealOperation::kAdd) return a + b;
  if (operation == RealOperation::kSub) return a - b;
  if (operation == RealOperation::kMul) return a * b;
  return b == 0 ? NAN : a / b;
}

}  // namespace

void NoteSize(Dim dim) {
  if (dim.is_formula() && std::abs(dim.constant()) <= kLargestOffset) dim.poly()->is_size = true;
}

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

Dim CastToReal(Dim element, DType dtype) {
  if (const auto number = NumberOf(element)) {
    // Rounding twice, through a double, could differ from rounding once.
    if (element.is_int() && std::abs(*number) >= kLargestWhole) return Dim::Unknown();
    return RealElement(RoundedTo(dtype, *number));
  }
  const Fraction fraction = FractionOf(element);
  return Magnitude(fraction.above) <= ExactRange(dtype) ? element : Dim::Unknown();
}

Dim ComputeReal(RealOperation operation, Dim a, Dim b, DType dtype, const Facts* facts) {
  const auto left = NumberOf(a);
  const auto right = NumberOf(b);
  if (left && right) return RealElement(RoundedTo(dtype, Compute(operation, *left, *right)));

  const Fraction x = FractionOf(a);
  const Fraction y = FractionOf(b);
  const bool is_shift = (operation == RealOperation::kAdd || operation == RealOperation::kSub) &&
                        (x.below == 1 || y.below == 1);
  const bool rounds_again = !x.is_exact() || !y.is_exact();
  if (rounds_again && !is_shift) return Dim::Unknown();
  if (operation == RealOperation::kMul)
    return ElementOf({x.above * y.above, x.below * y.below}, dtype, facts);
  if (operation == RealOperation::kDiv)
    return ElementOf({x.above * y.below, x.below * y.above}, dtype, facts, x.below == 1 && y.below == 1);
  const Dim second = y.above * x.below;
  const Dim sum = x.above * y.below + (operation == RealOperation::kAdd ? second : -second);
  // Adding whole numbers to a rounded ratio, however often, adds at most one more rounding's error.
  if (rounds_again &&
      2 * std::max({Magnitude(x.above), Magnitude(y.above), Magnitude(sum)}) >= ExactRange(dtype)) {
    return Dim::Unknown();
  }
  return ElementOf({sum, x.below * y.below}, dtype, facts);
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

Dim ScaleSize(Dim size, Dim scale) {
  if (scale == 1) return size;
  const auto factor = NumberOf(scale);
  if (size.is_int() && factor) {
    const double exact = static_cast<double>(size.constant()) * *factor;
    const Dim floor = RoundReal(RealElement(exact), Rounding::kDown, nullptr);
    const Dim single =
        ComputeReal(RealOperation::kMul, CastToReal(size, DType::kFloat), scale, DType::kFloat, nullptr);
    return RoundReal(single, Rounding::kDown, nullptr) == floor ? floor : Dim::Unknown();
  }
  // A whole scale gives a size of its own, which is below the limit like any other.
  if (IsWhole(scale)) return size * scale;
  if (const Fraction near = factor ? FractionJustBelow(*factor) : Fraction(); near.above.is_known()) {
    return FloorDiv(size * near.above, near.below);
  }
  const Fraction fraction = FractionOf(scale);
  const bool fits =
      fraction.is_exact() && Magnitude(fraction.above) * kFloatSizeLimit <= ExactRange(DType::kFloat);
  return fits ? FloorDiv(size * fraction.above, fraction.below) : Dim::Unknown();
}

}  // namespace onnx_light::core
