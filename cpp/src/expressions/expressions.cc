// The string functions of expressions.h. Each call has a table of its own.

#include "onnx_light/onnx_optim/expressions.h"

#include "base/text.h"
#include "expressions/lowering.h"
#include "expressions/parser.h"
#include "expressions/printer.h"
#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::onnx_optim::expressions {
namespace {

using core::Dim;
using core::DimTable;
using core::Instruction;
using core::NotAFormula;
using core::ParseInstructions;

constexpr DimTable::Limits kLimits{/*terms=*/512, /*length=*/4000};

// The parser alone would take kDimInfinity for a name with a sign.
core::Instructions StepsOf(const std::string& text) {
  if (text == kDimInfinityText) throw NotAFormula("'+inf' marks the lack of a bound, and is no formula");
  return ParseInstructions(text);
}

Dim Read(const std::string& text, DimTable& table) { return Lower(StepsOf(text), table); }

std::string Spell(Dim dim) { return Print(dim, core::Spelling::kExpression); }

// What the prover finds depends on how a max, min or remainder was put together, so the printed text of one
// may simplify further. It is read back until it settles.
DimType Write(Dim dim, std::string_view source = {}, int rounds_left = 8) {
  if (dim.is_int()) return dim.constant();
  std::string text = Spell(dim);
  if (text == source || text.find_first_of("^&%") == std::string::npos || rounds_left == 0) return text;
  DimTable table(kLimits);
  const std::optional<Dim> again = ParseDim(text, table);
  return again ? Write(*again, text, rounds_left - 1) : text;
}

Dim Difference(Dim a, Dim b) { return Checked(a - b, a, b); }

std::string Bracketed(const DimType& dim) { return "(" + dim_to_string(dim) + ")"; }

// By its text: a caller's static initializer may run before this file's kDimInfinity is constructed.
bool IsInfinity(const DimType& dim) { return dim_to_string(dim) == kDimInfinityText; }

// At least one of the two is kDimInfinity. The other is a size, and so is not negative unless it says so.
DimType CombineWithInfinity(const DimType& a, BinOpKind op, const DimType& b) {
  const bool is_first = IsInfinity(a);
  const DimType& given = is_first ? b : a;
  DimType other = std::visit([](const auto& dim) { return simplify_expression(dim); }, given);
  const int64_t* number = std::get_if<int64_t>(&other);
  const bool is_zero = number && *number == 0;
  const bool is_size = !IsInfinity(other) && (!number || *number >= 0);
  const bool divides = op == BinOpKind::FloorDiv || op == BinOpKind::ExactDiv;

  if (op == BinOpKind::BitAnd) return other;
  if (op == BinOpKind::BitXor || op == BinOpKind::Add) return kDimInfinityText;
  if (op == BinOpKind::Sub && !IsInfinity(b)) return kDimInfinityText;
  if (op == BinOpKind::Mult && is_zero) return other;
  if (op == BinOpKind::Mult && (is_size || a == b)) return kDimInfinityText;
  if (divides && is_size && is_first && !is_zero) return kDimInfinityText;
  if (op == BinOpKind::FloorDiv && is_size && !is_first) return int64_t{0};
  if (op == BinOpKind::Mod && is_size && !is_first) return other;
  throw std::runtime_error(
      core::Text(Bracketed(a), core::SyntaxOf(op).sign, Bracketed(b), " is neither a size nor '+inf'"));
}

DimType Combine(const DimType& a, BinOpKind op, const DimType& b) {
  if (IsInfinity(a) || IsInfinity(b)) return CombineWithInfinity(a, op, b);
  return simplify_expression(core::Text(Bracketed(a), core::SyntaxOf(op).sign, Bracketed(b)));
}

// `side` is `symbol // divisor`; the symbol is null for any other form.
struct Chain {
  const core::Atom* symbol;
  int64_t divisor;
};

Chain AsChain(Dim side) {
  const core::Atom* atom = LoneAtom(side);
  if (atom && side.constant() == 0 && atom->kind == core::AtomKind::kFloorDiv && atom->args[1].is_int()) {
    return {AsSymbol(atom->args[0]), atom->args[1].constant()};
  }
  return {AsSymbol(side), 1};
}

}  // namespace

std::string simplify_result_to_string(const SimplifyResult& r) { return dim_to_string(r); }

SimplifyResult simplify_expression(const std::string& expr) {
  try {
    DimTable table(kLimits);
    return Write(Read(expr, table), expr);
  } catch (const NotAFormula&) {
    return expr;
  }
}

SimplifyResult simplify_expression(int64_t value) { return value; }

std::map<std::string, int64_t> simplify_two_expressions(const std::string& expr1, const std::string& expr2) {
  if (expr1 == kDimInfinityText && expr2 == kDimInfinityText) return {};
  DimTable table(kLimits);
  const Dim first = Read(expr1, table);
  const Dim difference = Difference(first, Read(expr2, table));
  std::map<std::string, int64_t> coefficients;
  if (difference.constant() != 0) coefficients["1"] = difference.constant();
  for (const core::Term& term : TermsOf(difference)) coefficients[Spell(term.atom->dim())] = term.coefficient;
  return coefficients;
}

ExpressionComparison compare_expressions(const std::string& expr1, const std::string& expr2) {
  DimTable table(kLimits);
  if (expr1 == kDimInfinityText || expr2 == kDimInfinityText) {
    if (expr1 == expr2) return {CompareResult::Equal, int64_t{0}};
    const bool is_first = expr1 == kDimInfinityText;
    Read(is_first ? expr2 : expr1, table);  // throws unless it is a formula
    if (is_first) return {CompareResult::Greater, "-inf"};
    return {CompareResult::Smaller, kDimInfinityText};
  }
  const Dim first = Read(expr1, table);
  const Dim difference = Difference(Read(expr2, table), first);
  if (ProveEqual(difference, 0)) return {CompareResult::Equal, int64_t{0}};
  if (ProveAtMost(1, difference)) return {CompareResult::Smaller, Write(difference)};
  return {ProveAtMost(difference, -1) ? CompareResult::Greater : CompareResult::Unknown, Write(difference)};
}

int64_t evaluate_expression(const std::string& expr,
                            const std::unordered_map<std::string, int64_t>& context) {
  const auto value_of = [&](std::string_view name) {
    const auto found = context.find(std::string(name));
    if (found == context.end()) throw std::runtime_error(core::Text("no value is given for '", name, "'"));
    return Dim(found->second);
  };
  return core::Lower(StepsOf(expr), value_of).constant();
}

std::unordered_set<std::string> parse_expression_tokens(const std::string& expr) {
  if (expr == kDimInfinityText) return {};
  try {
    std::unordered_set<std::string> names;
    for (const Instruction& step : ParseInstructions(expr)) {
      if (step.kind == Instruction::kName) names.emplace(step.name);
    }
    return names;
  } catch (const std::runtime_error&) {
    return {expr};
  }
}

std::map<std::string, std::string> rename_dynamic_dimensions(
    const std::map<std::string, std::unordered_set<std::string>>& constraints,
    const std::unordered_set<std::string>& original, const std::string& ban_prefix) {
  std::map<std::string, std::string> renamed;
  for (const std::string& name : original) renamed[name] = name;
  for (const auto& [name, aliases] : constraints) {
    const std::string* chosen = nullptr;
    const auto consider = [&](const std::string& member) {
      const bool banned = !ban_prefix.empty() && member.compare(0, ban_prefix.size(), ban_prefix) == 0;
      if (!banned && original.count(member) && (!chosen || member < *chosen)) chosen = &member;
    };
    consider(name);
    for (const std::string& alias : aliases) consider(alias);
    if (!chosen) continue;
    renamed.emplace(name, *chosen);
    for (const std::string& alias : aliases) renamed.emplace(alias, *chosen);
  }
  return renamed;
}

std::string dim_to_string(const DimType& d) {
  const int64_t* number = std::get_if<int64_t>(&d);
  return number ? std::to_string(*number) : std::get<std::string>(d);
}

DimType dim_add(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::Add, b); }
DimType dim_sub(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::Sub, b); }
DimType dim_mul(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::Mult, b); }
DimType dim_div(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::FloorDiv, b); }
DimType dim_exact_div(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::ExactDiv, b); }
DimType dim_mod(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::Mod, b); }
DimType dim_max(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::BitXor, b); }
DimType dim_min(const DimType& a, const DimType& b) { return Combine(a, BinOpKind::BitAnd, b); }

DimType dim_multi_mul(const std::vector<DimType>& args) {
  std::string product;
  bool is_unbounded = false;
  for (const DimType& arg : args) {
    if (IsInfinity(arg)) {
      is_unbounded = true;
    } else {
      product += (product.empty() ? "" : "*") + Bracketed(arg);
    }
  }
  const DimType finite = product.empty() ? int64_t{1} : simplify_expression(product);
  return is_unbounded ? dim_mul(kDimInfinityText, finite) : finite;
}

std::unordered_map<std::string, DimRange> dim_ranges_from_expressions(
    const std::vector<std::pair<std::string, std::string>>& equalities,
    const std::vector<std::string>& tokens) {
  std::unordered_map<std::string, DimRange> ranges;
  std::unordered_map<std::string, int64_t> widths;
  const auto bound = [&](Dim side, Dim other) {
    const auto [symbol, divisor] = AsChain(side);
    if (!symbol) return;
    const std::string name(symbol->name);
    if (!tokens.empty() && std::find(tokens.begin(), tokens.end(), name) == tokens.end()) return;
    if (parse_expression_tokens(Spell(other)).count(name)) return;
    const Dim lower = Checked(other * divisor, other, divisor);
    const Dim upper = Checked(lower + (divisor - 1), lower, divisor);
    if (const auto known = widths.find(name); known != widths.end() && known->second <= divisor) return;
    widths[name] = divisor;
    ranges[name] = {Write(lower), Write(upper)};
  };
  for (const auto& [left_text, right_text] : equalities) {
    try {
      DimTable table(kLimits);
      const Dim left = Read(left_text, table);
      const Dim right = Read(right_text, table);
      bound(left, right);
      bound(right, left);
    } catch (const NotAFormula&) {
      continue;
    }
  }
  return ranges;
}

}  // namespace onnx_light::onnx_optim::expressions
