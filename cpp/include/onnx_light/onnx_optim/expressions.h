/// Dims as text: parsing, simplifying, comparing, evaluating and renaming formulas such as
/// `2*batch//batch`. The Python module `onnx_light.onnx_optim.expressions` has the same names.
///
/// Every name stands for an integer that is at least 0. Arithmetic is Python's, on 64 bits: a division
/// by zero, an overflow, or nesting deeper than kMaxNesting throws std::runtime_error. Nothing is kept
/// between calls, so any thread may make them.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "onnx_light/config.h"

namespace onnx_light::onnx_optim::expressions {

/// How deep brackets, calls, signs and powers may nest. A flat chain such as `a+a+...` has no limit.
inline constexpr int kMaxNesting = 400;

enum class BinOpKind {  // NOLINT(performance-enum-size)
  Add,                  ///< `a + b`
  Sub,                  ///< `a - b`
  Mult,                 ///< `a * b`
  FloorDiv,             ///< `a // b`, rounded down
  ExactDiv,             ///< `a /: b`, whose writer vouches that nothing remains
  Mod,                  ///< `a % b`, with the sign of `b`
  BitXor,               ///< `a ^ b`, the greater
  BitAnd,               ///< `a & b`, the smaller
  TrueDiv,              ///< `a / b`, only inside `floor` or `ceiling`
  Pow,                  ///< `a ** b`
};

enum class UnaryOpKind {  // NOLINT(performance-enum-size)
  USub,                   ///< `-a`
  UAdd,                   ///< `+a`
};

/// How one expression relates to another at all values of their names.
enum class CompareResult {  // NOLINT(performance-enum-size)
  Smaller,
  Equal,
  Greater,
  Unknown,  ///< none of the others holds everywhere, or no proof was found
};

/// A node of the syntax tree; `dynamic_cast` tells which. Freeing a tree does not recurse.
struct Node {
  virtual ~Node() = default;
};

using NodePtr = std::unique_ptr<Node>;

struct Constant : Node {
  explicit Constant(int64_t number) : value(number) {}

  int64_t value;
};

struct Name : Node {
  explicit Name(std::string text) : id(std::move(text)) {}

  std::string id;
};

struct BinOp : Node {
  BinOp(NodePtr first, BinOpKind kind, NodePtr second)
      : left(std::move(first)), op(kind), right(std::move(second)) {}
  ~BinOp() override;

  NodePtr left;
  BinOpKind op;
  NodePtr right;
};

struct UnaryOp : Node {
  UnaryOp(UnaryOpKind kind, NodePtr child) : op(kind), operand(std::move(child)) {}
  ~UnaryOp() override;

  UnaryOpKind op;
  NodePtr operand;
};

struct Call : Node {
  Call(std::string function, std::vector<NodePtr> arguments)
      : func(std::move(function)), args(std::move(arguments)) {}
  ~Call() override;

  std::string func;
  std::vector<NodePtr> args;
};

/// A number, or the text of a formula that is none.
using SimplifyResult = std::variant<int64_t, std::string>;
/// A size that is a number, or a name or formula.
using DimType = std::variant<int64_t, std::string>;

inline constexpr char kDimInfinityText[] = "+inf";

/// Stands for the lack of an upper bound. No dim may have this name, and it is never part of a formula.
/// It compares greater than any formula, and the `dim_*` functions compute with it as with an upper bound.
// Not inline: C++20 may put it in read-only memory, where C++17 code would then construct it.
const DimType kDimInfinity = {std::string{kDimInfinityText}};

struct ExpressionComparison {
  CompareResult result;
  SimplifyResult difference;  ///< the second expression minus the first; "-inf" if only the first is infinite
};

/// Both ends are included.
struct DimRange {
  DimType lower;
  DimType upper;

  friend bool operator==(const DimRange& a, const DimRange& b) {
    return a.lower == b.lower && a.upper == b.upper;
  }
  friend bool operator!=(const DimRange& a, const DimRange& b) { return !(a == b); }
};

/// The tree of `expr`, as written. Operators bind as in Python; from loosest to tightest they are
/// `^`, `&`, `+ -`, `* // /: % /`, signs, `**`. Throws std::runtime_error on bad syntax.
NodePtr parse(const std::string& expr);

/// The text of a tree, without spaces, and with just the brackets that `parse` needs to rebuild it.
std::string unparse(const Node& node);

std::string simplify_result_to_string(const SimplifyResult& r);

/// The normal form of `expr`, which is the one that shape inference uses: `a + b - a` gives `b`, and
/// `2*batch//batch` the integer 2. Text that is no formula (`onnx::Gather_3`), calls an unknown function
/// or is too large to expand comes back as it is.
SimplifyResult simplify_expression(const std::string& expr);
SimplifyResult simplify_expression(int64_t value);

/// The coefficient of each term of `expr1 - expr2`, with the constant under the key "1". Zeros are left
/// out, so an empty map proves the two equal. Throws std::runtime_error unless both are formulas.
std::map<std::string, int64_t> simplify_two_expressions(const std::string& expr1, const std::string& expr2);

/// What can be proved of `expr1` against `expr2`. Throws std::runtime_error unless both are formulas.
ExpressionComparison compare_expressions(const std::string& expr1, const std::string& expr2);

/// The value of `expr`; here names may be negative. Throws std::runtime_error on bad syntax, a name that
/// `context` lacks, an unknown function, or a `/:` that leaves a remainder.
int64_t evaluate_expression(const std::string& expr, const std::unordered_map<std::string, int64_t>& context);

/// The names in `expr`, those of functions aside; just `expr` itself if it does not parse.
std::unordered_set<std::string> parse_expression_tokens(const std::string& expr);

/// `expr` with its names replaced all at once, `Max(a,b)` spelt `a^b`, and no spaces. Nothing is
/// simplified. Throws std::runtime_error if `expr` does not parse.
std::string rename_expression(const std::string& expr,
                              const std::unordered_map<std::string, std::string>& mapping);

/// As `rename_expression`, and `x^x`, `x+0` and `x*1` become `x`. Nothing is reordered or expanded.
/// Text that does not parse comes back as it is.
std::string rename_dynamic_expression(const std::string& expression,
                                      const std::unordered_map<std::string, std::string>& replacements);

/// Maps an exporter's names to the user's. `constraints` gives the names that each name equals; such a
/// group takes its alphabetically first member that is in `original` and does not start with
/// `ban_prefix`. Names in `original` map to themselves, and a group without such a member is left out.
std::map<std::string, std::string> rename_dynamic_dimensions(
    const std::map<std::string, std::unordered_set<std::string>>& constraints,
    const std::unordered_set<std::string>& original, const std::string& ban_prefix = "DYN");

std::string dim_to_string(const DimType& d);

/// Each of these gives what `simplify_expression` makes of `(a) OP (b)`. With kDimInfinity, a result that
/// is neither a size nor infinite, as in `3 - inf`, throws std::runtime_error.
DimType dim_add(const DimType& a, const DimType& b);
DimType dim_sub(const DimType& a, const DimType& b);
DimType dim_mul(const DimType& a, const DimType& b);
/// Rounds down.
DimType dim_div(const DimType& a, const DimType& b);
/// For a `b` that divides `a`, so that later factors cancel it. Two numbers that leave a remainder throw
/// std::runtime_error.
DimType dim_exact_div(const DimType& a, const DimType& b);
DimType dim_mod(const DimType& a, const DimType& b);
DimType dim_max(const DimType& a, const DimType& b);
DimType dim_min(const DimType& a, const DimType& b);
/// The product of all, which is 1 for none.
DimType dim_multi_mul(const std::vector<DimType>& args);

/// The range of each name that stands on one side only of an equality, alone or floor-divided by positive
/// numbers: `a == d//5` puts `a` at `d//5`, and `d` between `5*a` and `4+5*a`. Of several ranges for a name
/// the narrowest is kept, and the first among equals. Other names are left out, as are those not in
/// `tokens` unless that is empty.
std::unordered_map<std::string, DimRange> dim_ranges_from_expressions(
    const std::vector<std::pair<std::string, std::string>>& equalities,
    const std::vector<std::string>& tokens = {});

}  // namespace onnx_light::onnx_optim::expressions
