#include "expressions/parser.h"

#include <charconv>
#include <optional>

#include "base/checked.h"
#include "base/text.h"

namespace onnx_light::core {
namespace {

using onnx_optim::expressions::kMaxNesting;

// In the order of BinOpKind.
constexpr OperatorSyntax kOperators[] = {
    {"+", Precedence::kSum},      {"-", Precedence::kSum},      {"*", Precedence::kProduct},
    {"//", Precedence::kProduct}, {"/:", Precedence::kProduct}, {"%", Precedence::kProduct},
    {"^", Precedence::kMax},      {"&", Precedence::kMin},      {"/", Precedence::kProduct},
    {"**", Precedence::kPower},
};

constexpr size_t kLongestQuote = 200;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool StartsName(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) > 0x7F;
}
bool ContinuesName(char c) { return StartsName(c) || IsDigit(c) || c == '.'; }

class Parser {
 public:
  Parser(std::string_view text, Instructions& steps) : text_(text), steps_(steps) {}

  void parse() {
    skip(0);
    expression(Precedence::kMax);
    if (at_ < text_.size()) fail("an operator");
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

  // Passes `count` characters and the spaces after them.
  void skip(size_t count) {
    for (at_ += count; IsSpace(peek());) ++at_;
  }

  bool accept(char c) {
    if (peek() != c) return false;
    skip(1);
    return true;
  }

  std::string_view take_while(bool (*belongs)(char)) {
    size_t size = 0;
    while (belongs(peek(size))) ++size;
    const std::string_view taken = text_.substr(at_, size);
    skip(size);
    return taken;
  }

  [[noreturn]] void fail(const char* expected) const {
    throw NotAFormula(Text("expected ", expected, " at offset ", at_, " of '", text_.substr(0, kLongestQuote),
                           text_.size() > kLongestQuote ? "...'" : "'"));
  }

  std::optional<BinOpKind> peek_operator() const {
    std::optional<BinOpKind> longest;
    for (const OperatorSyntax& syntax : kOperators) {
      if (syntax.sign[0] != peek()) continue;
      const auto op = static_cast<BinOpKind>(&syntax - kOperators);
      if (syntax.sign.size() == 1) {
        longest = op;
      } else if (syntax.sign[1] == peek(1)) {
        return op;
      }
    }
    return longest;
  }

  void expression(Precedence loosest) {
    operand();
    for (auto op = peek_operator(); op && SyntaxOf(*op).level >= loosest; op = peek_operator()) {
      // Elsewhere a slash is more likely part of a node's name, and the result no integer.
      if (op == BinOpKind::TrueDiv && open_roundings_ == 0) fail("'//' or '/:'");
      skip(SyntaxOf(*op).sign.size());
      if (op == BinOpKind::Pow) {
        nested(Precedence::kPower);
      } else {
        expression(Above(SyntaxOf(*op).level));
      }
      steps_.push_back({Instruction::kBinary, static_cast<int64_t>(*op), {}});
    }
  }

  void nested(Precedence loosest) {
    if (++depth_ > kMaxNesting) refuse_nesting();
    expression(loosest);
    --depth_;
  }

  [[noreturn]] static void refuse_nesting() {
    throw std::runtime_error(Text("an expression may nest at most ", kMaxNesting, " deep"));
  }

  void operand() {
    if (IsDigit(peek())) return number();
    if (StartsName(peek())) return name_or_call();
    if (accept('(')) {
      nested(Precedence::kMax);
      if (!accept(')')) fail("')'");
      return;
    }
    const bool negates = accept('-');
    if (!negates && !accept('+')) fail("a number, a name or '('");
    if (negates && least_integer()) return;
    nested(Precedence::kPower);
    steps_.push_back(
        {Instruction::kUnary, static_cast<int64_t>(negates ? UnaryOpKind::USub : UnaryOpKind::UAdd), {}});
  }

  // -2^63 is the one number whose digits do not fit without their sign.
  bool least_integer() {
    const size_t start = at_;
    if (take_while(IsDigit) == "9223372036854775808" && peek_operator() != BinOpKind::Pow) {
      steps_.push_back({Instruction::kNumber, kInt64Min, {}});
      return true;
    }
    at_ = start;
    return false;
  }

  void number() {
    const std::string_view digits = take_while(IsDigit);
    if (ContinuesName(peek())) fail("an operator");
    int64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      throw std::runtime_error(Text("the number ", digits.substr(0, kLongestQuote), " overflows 64 bits"));
    }
    steps_.push_back({Instruction::kNumber, value, {}});
  }

  void name_or_call() {
    const std::string_view name = take_while(ContinuesName);
    if (!accept('(')) return steps_.push_back({Instruction::kName, 0, name});
    const bool rounds = name == "floor" || name == "ceiling" || name == "FloorToInt" || name == "CeilToInt";
    open_roundings_ += rounds;
    int64_t count = 0;
    while (!accept(')')) {
      if (count++ > 0 && !accept(',')) fail("',' or ')'");
      nested(Precedence::kMax);
    }
    open_roundings_ -= rounds;
    steps_.push_back({Instruction::kCall, count, name});
  }

  std::string_view text_;
  Instructions& steps_;
  size_t at_ = 0;
  int depth_ = 0;
  int open_roundings_ = 0;
};

}  // namespace

const OperatorSyntax& SyntaxOf(BinOpKind op) { return kOperators[static_cast<int>(op)]; }

Instructions ParseInstructions(std::string_view text) {
  Instructions steps;
  Parser(text, steps).parse();
  return steps;
}

}  // namespace onnx_light::core
