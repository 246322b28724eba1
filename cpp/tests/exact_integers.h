// The oracle of symbolic_test.cc: what each operation, normal form and printed text is worth, computed on
// wide integers without the library's arithmetic.

#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "expressions/parser.h"
#include "symbolic/polynomial.h"

namespace exact {

using namespace onnx_light::core;

__extension__ using Wide = __int128;
// Nothing where an operation is not defined.
using Number = std::optional<Wide>;
// The values of the symbols a, b and c.
using Assignment = std::array<int64_t, 3>;

// Thrown where even wide integers do not suffice.
struct TooWide : std::exception {};

enum class Op : uint8_t {
  // These are in the order of BinOpKind.
  kAdd,
  kSub,
  kMul,
  kFloorDiv,
  kExactDiv,
  kMod,
  kMax,
  kMin,
  kCeilDiv,
  kTruncDiv,
  kBroadcast,
  kIsLess,
  kIsEqual,
};

inline Wide Floor(Wide a, Wide b) {
  const Wide rest = (a % b + b) % b;
  return rest == a % b ? a / b : a / b - 1;
}

inline Number Compute(Op op, Number left, Number right) {
  if (!left || !right) return {};
  const Wide a = *left;
  const Wide b = *right;
  Wide result = 0;
  switch (op) {
    case Op::kAdd:
      return __builtin_add_overflow(a, b, &result) ? throw TooWide() : result;
    case Op::kSub:
      return __builtin_sub_overflow(a, b, &result) ? throw TooWide() : result;
    case Op::kMul:
      return __builtin_mul_overflow(a, b, &result) ? throw TooWide() : result;
    case Op::kFloorDiv:
      return b == 0 ? Number() : Floor(a, b);
    case Op::kExactDiv:
      return b == 0 || a % b != 0 ? Number() : a / b;
    case Op::kMod:
      return b == 0 ? Number() : a - b * Floor(a, b);
    case Op::kMax:
      return std::max(a, b);
    case Op::kMin:
      return std::min(a, b);
    case Op::kCeilDiv:
      return b == 0 ? Number() : -Floor(-a, b);
    case Op::kTruncDiv:
      return b == 0 ? Number() : a / b;
    case Op::kBroadcast:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return {};
      return a == 1 ? b : a;
    case Op::kIsLess:
      return a < b;
    case Op::kIsEqual:
      return a == b;
  }
  return {};
}

inline Number ValueOf(Dim dim, const Assignment& at);

inline Number ValueOf(const Atom& atom, const Assignment& at) {
  if (atom.kind == AtomKind::kSymbol) return at[atom.name[0] - 'a'];
  // In the order of AtomKind, from kFloorDiv on.
  constexpr Op kOps[] = {Op::kFloorDiv, Op::kExactDiv, Op::kMod, Op::kMax, Op::kMin, Op::kBroadcast};
  const Op op = kOps[static_cast<int>(atom.kind) - static_cast<int>(AtomKind::kFloorDiv)];
  Number value = ValueOf(atom.args[0], at);
  for (const Dim arg : atom.args.drop_front(1)) value = Compute(op, value, ValueOf(arg, at));
  return value;
}

inline Number ValueOf(Dim dim, const Assignment& at) {
  Number sum = dim.constant();
  for (const Term& term : TermsOf(dim)) {
    Number product = term.coefficient;
    for (const Atom* factor : term.atom->factors) product = Compute(Op::kMul, product, ValueOf(*factor, at));
    sum = Compute(Op::kAdd, sum, product);
  }
  return sum;
}

inline Number ValueOf(Span<Instruction> printed, const Assignment& at) {
  std::vector<Number> stack;
  const auto reduce = [&](Op op) {
    const Number right = stack.back();
    stack.pop_back();
    stack.back() = Compute(op, stack.back(), right);
  };
  for (const Instruction& step : printed) {
    if (step.kind == Instruction::kNumber) stack.emplace_back(step.number);
    if (step.kind == Instruction::kName) stack.emplace_back(at[step.name[0] - 'a']);
    if (step.kind == Instruction::kUnary) stack.back() = Compute(Op::kSub, 0, stack.back());
    if (step.kind == Instruction::kBinary) reduce(static_cast<Op>(step.number));
    if (step.kind != Instruction::kCall) continue;
    for (int64_t i = 1; i < step.number; ++i) reduce(step.name == "max" ? Op::kMax : Op::kMin);
  }
  return stack.back();
}

}  // namespace exact
