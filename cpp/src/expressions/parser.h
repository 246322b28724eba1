#pragma once

#include <string_view>

#include "base/small_vector.h"
#include "onnx_light/onnx_optim/expressions.h"

namespace onnx_light::core {

using onnx_optim::expressions::BinOpKind;
using onnx_optim::expressions::UnaryOpKind;

// Text that has no normal form, though its arithmetic may be sound: bad syntax, an unknown function, or a
// formula too large to expand.
class NotAFormula : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// How tightly an operator binds, from loosest to tightest.
enum class Precedence : uint8_t { kMax, kMin, kSum, kProduct, kSign, kPower, kAtom };

inline Precedence Above(Precedence level) { return static_cast<Precedence>(static_cast<int>(level) + 1); }

struct OperatorSyntax {
  std::string_view sign;
  Precedence level;
};
const OperatorSyntax& SyntaxOf(BinOpKind op);

// An expression is kept in postfix order, so that what reads it needs no recursion.
struct Instruction {
  enum Kind : uint8_t { kNumber, kName, kUnary, kBinary, kCall };

  Kind kind;
  int64_t number;         // the value, the operator, or how many arguments a call has
  std::string_view name;  // of a symbol or function; a view of the parsed text

  BinOpKind binary() const { return static_cast<BinOpKind>(number); }
  UnaryOpKind unary() const { return static_cast<UnaryOpKind>(number); }
};
using Instructions = SmallVector<Instruction, 32>;

// Throws NotAFormula on bad syntax, and std::runtime_error on a number or nesting past its limit.
Instructions ParseInstructions(std::string_view text);

}  // namespace onnx_light::core
