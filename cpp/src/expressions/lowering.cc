#include "expressions/lowering.h"

#include <numeric>

#include "base/text.h"
#include "expressions/parser.h"
#include "symbolic/rewrite.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// SymPy writes `(a+1)//2` as `floor(a/2 + 1/2)`, so an operand is a fraction until it is rounded.
struct Fraction {
  Dim above;
  Dim below = 1;
};

Dim Times(Dim a, Dim b) { return b == 1 ? a : Checked(a * b, a, b); }

Dim NonZero(Dim divisor) {
  if (divisor == 0) throw std::runtime_error("division by zero");
  return divisor;
}

Dim Whole(Fraction x) {
  if (x.below != 1) throw NotAFormula("a fraction stands where an integer is needed");
  return x.above;
}

Dim Ceiling(Dim a, Dim b) { return Checked(CeilDiv(a, NonZero(b)), a, b); }

Dim Power(Dim base, Dim exponent) {
  if (!exponent.is_int() || exponent.constant() < 0)
    throw NotAFormula("an exponent must be a number from 0 up");
  Dim power = 1;
  for (int64_t left = exponent.constant(); left > 0; left /= 2) {
    if (left % 2 != 0) power = Times(power, base);
    if (left > 1) base = Times(base, base);
  }
  return power;
}

Dim Compute(BinOpKind op, Dim a, Dim b) {
  switch (op) {
    case BinOpKind::Add:
      return a + b;
    case BinOpKind::Sub:
      return a - b;
    case BinOpKind::FloorDiv:
      return FloorDiv(a, NonZero(b));
    case BinOpKind::ExactDiv:
      if (NonZero(b).is_int() && a.is_int() && Mod(a, b) != 0) {
        throw std::runtime_error(Text(b.constant(), " does not divide ", a.constant(), " exactly"));
      }
      return ExactDiv(a, b);
    case BinOpKind::Mod:
      return Mod(a, NonZero(b));
    case BinOpKind::BitXor:
      return Max(a, b);
    default:
      return Min(a, b);
  }
}

void ToCommonDenominator(Fraction& x, Fraction& y) {
  if (x.below == y.below) return;
  const bool positive =
      x.below.is_int() && y.below.is_int() && std::min(x.below.constant(), y.below.constant()) > 0;
  const int64_t shared = positive ? std::gcd(x.below.constant(), y.below.constant()) : 1;
  const Dim for_x = FloorDiv(y.below, shared);
  const Dim for_y = FloorDiv(x.below, shared);
  x = {Times(x.above, for_x), Times(x.below, for_x)};
  y = {Times(y.above, for_y), x.below};
}

Fraction Apply(BinOpKind op, Fraction x, Fraction y) {
  if (op == BinOpKind::Mult) return {Times(x.above, y.above), Times(x.below, y.below)};
  if (op == BinOpKind::TrueDiv) return {Times(x.above, y.below), Times(x.below, NonZero(y.above))};
  if (op == BinOpKind::Pow) return {Power(x.above, Whole(y)), Power(x.below, Whole(y))};

  ToCommonDenominator(x, y);
  const bool selects = op == BinOpKind::BitXor || op == BinOpKind::BitAnd;
  if (selects && x.below != 1) {
    // The square of the denominator is positive, so the numerators over it keep their order.
    y.above = Times(y.above, x.below);
    x = {Times(x.above, x.below), Times(x.below, x.below)};
  }
  const bool divides = op == BinOpKind::FloorDiv || op == BinOpKind::ExactDiv;
  return {Checked(Compute(op, x.above, y.above), x.above, y.above), divides ? 1 : x.below};
}

Fraction Negated(Fraction x) { return Apply(BinOpKind::Sub, {0}, x); }

Fraction Fold(BinOpKind op, Span<Fraction> args) {
  Fraction result = args[0];
  for (const Fraction arg : args.drop_front(1)) result = Apply(op, result, arg);
  return result;
}

Fraction ApplyFunction(std::string_view name, Span<Fraction> args) {
  if (!args.empty()) {
    if (name == "Max" || name == "max") return Fold(BinOpKind::BitXor, args);
    if (name == "Min" || name == "min") return Fold(BinOpKind::BitAnd, args);
  }
  if (args.size() == 1) {
    const Fraction x = args[0];
    if (name == "floor" || name == "FloorToInt") return Apply(BinOpKind::FloorDiv, x, {1});
    if (name == "ceiling" || name == "CeilToInt") return {Ceiling(x.above, x.below)};
    if (name == "Abs" || name == "abs") return Apply(BinOpKind::BitXor, x, Negated(x));
  }
  if (args.size() == 2) {
    if (name == "Mod" || name == "PythonMod") return Fold(BinOpKind::Mod, args);
    if (name == "FloorDiv") return Fold(BinOpKind::FloorDiv, args);
    if (name == "IntTrueDiv") return Fold(BinOpKind::TrueDiv, args);
    if (name == "CeilToInt" || name == "CeilDiv") {
      const Fraction ratio = Fold(BinOpKind::TrueDiv, args);
      return {Ceiling(ratio.above, ratio.below)};
    }
  }
  throw NotAFormula(Text("there is no function ", name, " of ", args.size(), " argument(s)"));
}

}  // namespace

Dim Checked(Dim result, Dim a, Dim b) {
  if (result.is_known()) return result;
  if ((a.is_formula() || b.is_formula()) && TableOf(a, b).outgrown()) {
    throw NotAFormula("the formula is too long or too deep once it is expanded");
  }
  throw std::runtime_error("the arithmetic overflows 64 bits");
}

Dim Lower(Span<Instruction> steps, const std::function<Dim(std::string_view)>& value_of) {
  SmallVector<Fraction> stack;
  const auto replace = [&](int64_t count, Fraction result) {
    stack.resize(stack.size() - count);
    stack.push_back(result);
  };
  for (const Instruction& step : steps) {
    switch (step.kind) {
      case Instruction::kNumber:
        stack.push_back({step.number});
        break;
      case Instruction::kName:
        stack.push_back({value_of(step.name)});
        break;
      case Instruction::kUnary:
        if (step.unary() == UnaryOpKind::USub) replace(1, Negated(stack[-1]));
        break;
      case Instruction::kBinary:
        replace(2, Apply(step.binary(), stack[-2], stack[-1]));
        break;
      case Instruction::kCall:
        replace(step.number, ApplyFunction(step.name, stack.span().last(step.number)));
        break;
    }
  }
  return Whole(stack[0]);
}

Dim Lower(Span<Instruction> steps, DimTable& table) {
  return Simplify(Lower(steps, [&](std::string_view name) { return table.symbol(name); }), nullptr);
}

std::optional<Dim> ParseDim(std::string_view text, DimTable& table) {
  try {
    return Lower(ParseInstructions(text), table);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace onnx_light::core
