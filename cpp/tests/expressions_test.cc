// The documented results of expressions.h. The property tests are in tests/expressions.

#include "onnx_light/onnx_optim/expressions.h"

#include <limits>

#include "check.h"
#include "expressions/lowering.h"
#include "symbolic/table.h"

namespace {

using namespace onnx_light::onnx_optim::expressions;
using Coefficients = std::map<std::string, int64_t>;
using Names = std::unordered_set<std::string>;

DimType Int(int64_t value) { return value; }
DimType Str(const std::string& text) { return text; }

std::string Repeat(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

void Trees() {
  const NodePtr tree = parse("2*batch//batch");
  const auto& quotient = dynamic_cast<const BinOp&>(*tree);
  const auto& product = dynamic_cast<const BinOp&>(*quotient.left);
  CHECK(quotient.op == BinOpKind::FloorDiv && product.op == BinOpKind::Mult);
  CHECK(dynamic_cast<const Constant&>(*product.left).value == 2);
  CHECK(dynamic_cast<const Name&>(*product.right).id == "batch");
  CHECK(dynamic_cast<const Name&>(*quotient.right).id == "batch");

  const NodePtr negated = parse("-f(a, 1)");
  const auto& sign = dynamic_cast<const UnaryOp&>(*negated);
  const auto& call = dynamic_cast<const Call&>(*sign.operand);
  CHECK(sign.op == UnaryOpKind::USub && call.func == "f" && call.args.size() == 2);

  CHECK(unparse(*parse("(a + b) * c")) == "(a+b)*c");
  CHECK(unparse(BinOp(std::make_unique<Constant>(-2), BinOpKind::Pow, parse("2"))) == "(-2)**2");
  CHECK_THROWS(std::runtime_error, unparse(UnaryOp(UnaryOpKind::UAdd, nullptr)));
  CHECK_THROWS(std::runtime_error, parse("a +"));
  CHECK_THROWS(std::runtime_error, parse("a $ b"));
  CHECK_THROWS(std::runtime_error, parse(std::string("a\0b", 3)));
}

void Simplifying() {
  CHECK(simplify_expression("2*batch//batch") == Int(2));
  CHECK(simplify_expression("2*batch//2") == Str("batch"));
  CHECK(simplify_expression("a + b") == Str("a+b"));
  CHECK(simplify_expression("a + b - a") == Str("b"));
  CHECK(simplify_expression("x - x") == Int(0));
  CHECK(simplify_expression("onnx::Gather_3") == Str("onnx::Gather_3"));
  CHECK(simplify_expression(0) == Int(0));
  CHECK(simplify_result_to_string(Int(-3)) == "-3" && simplify_result_to_string(Str("a")) == "a");
  CHECK_THROWS(std::runtime_error, simplify_expression("a//0"));
  CHECK_THROWS(std::runtime_error, simplify_expression("2**63"));
}

void CeilToIntTransformer() { CHECK(simplify_expression("CeilToInt(b+c, 2)") == Str("(1+b+c)//2")); }

void SimpleSimplifyTransformer() {
  for (const char* text : {"x^x", "x + 0", "x * 1"}) CHECK(simplify_expression(text) == Str("x"));
}

void MulDivCancellerTransformer() { CHECK(simplify_expression("2*x//x") == Int(2)); }

void ExactMulDivConstantFolderTransformer() { CHECK(simplify_expression("1024*a//2") == Str("512*a")); }

void MaxToXorTransformer() {
  for (const char* text : {"Max(a,b)", "max(a,b)"}) CHECK(simplify_expression(text) == Str("a^b"));
}

void ReorderCommutativeOpsTransformer() { CHECK(simplify_expression("d*c + b + a") == Str("a+b+c*d")); }

void MaxIntTransformer() { CHECK(simplify_expression("3^5") == Int(5)); }

void Comparing() {
  CHECK(simplify_two_expressions("s52+seq_length", "s52+s70") ==
        Coefficients{{"s70", -1}, {"seq_length", 1}});
  CHECK(simplify_two_expressions("e*2", "e+e").empty());
  CHECK(simplify_two_expressions("a", "a+2") == Coefficients{{"1", -2}});

  CHECK(compare_expressions("a+1", "a").result == CompareResult::Greater);
  CHECK(compare_expressions("a", "a+b+1").result == CompareResult::Smaller);
  CHECK(compare_expressions("2*a", "a+a").result == CompareResult::Equal);
  CHECK(compare_expressions("(a-3)//2+1", "0").result == CompareResult::Unknown);
  const ExpressionComparison open = compare_expressions("a", "b");
  CHECK(open.result == CompareResult::Unknown && open.difference == Str("b-a"));
}

void Evaluating() {
  CHECK(evaluate_expression("x - y", {{"x", 5}, {"y", 6}}) == -1);
  CHECK(evaluate_expression("-1//2", {}) == -1);
  CHECK(evaluate_expression("CeilToInt(7, 2)", {}) == 4);
  CHECK(evaluate_expression("CeilToInt(-7, 2)", {}) == -3);
  for (const char* text : {"1 +", "z", "f(1)", "1//0", "7/:2", "least//-1", "-least", "0*(least-1)"}) {
    CHECK_THROWS(std::runtime_error,
                 evaluate_expression(text, {{"least", std::numeric_limits<int64_t>::min()}}));
  }
}

void Renaming() {
  CHECK(parse_expression_tokens("a + b * c") == Names{"a", "b", "c"});
  CHECK(parse_expression_tokens("a +") == Names{"a +"});
  CHECK(rename_expression("s52 + seq_length", {{"s52", "B"}}) == "B+seq_length");
  CHECK(rename_expression("Max(s10, s3)", {{"s10", "E"}, {"s3", "D"}}) == "E^D");
  CHECK_THROWS(std::runtime_error, rename_expression("a +", {}));
  CHECK(rename_dynamic_expression("s9+seq_length", {{"s9", "cache_length"}, {"seq_length", "seq_length"}}) ==
        "cache_length+seq_length");
  CHECK(rename_dynamic_expression("Max(s10,s3)", {{"s10", "E"}, {"s3", "D"}}) == "E^D");
  CHECK(rename_dynamic_expression("1*s0*(s1+1)+0", {{"s0", "b"}, {"s1", "a"}}) == "b*(a+1)");
  CHECK(rename_dynamic_expression("a +", {{"a", "b"}}) == "a +");

  using Renamed = std::map<std::string, std::string>;
  CHECK(rename_dynamic_dimensions({{"s0", {"batch", "s12"}}, {"s12", {"batch", "s0"}}}, {"batch"}) ==
        Renamed{{"batch", "batch"}, {"s0", "batch"}, {"s12", "batch"}});
  CHECK(rename_dynamic_dimensions({{"s0", {"DYN0"}}}, {"DYN0"}) == Renamed{{"DYN0", "DYN0"}});
}

void Arithmetic() {
  CHECK(dim_to_string(Int(64)) == "64" && dim_to_string(Str("N")) == "N");
  CHECK(dim_mul(Int(3), Int(4)) == Int(12));
  CHECK(dim_mul("n", 2) == Str("2*n"));
  CHECK(dim_multi_mul({Int(2), Int(3), Int(4)}) == Int(24));
  CHECK(dim_multi_mul({}) == Int(1));
  CHECK(dim_add(Int(3), Int(4)) == Int(7));
  CHECK(dim_sub(Int(10), Int(3)) == Int(7));
  CHECK(dim_div(Int(7), Int(2)) == Int(3));
  CHECK(dim_div(Str("2*n"), Int(2)) == Str("n"));
  CHECK(dim_exact_div(Int(12), Int(4)) == Int(3));
  CHECK(dim_exact_div(Str("2*n"), Int(2)) == Str("n"));
  CHECK(dim_exact_div(Str("batch*4"), Int(2)) == Str("2*batch"));
  CHECK_THROWS(std::runtime_error, dim_exact_div(Int(7), Int(2)));
  CHECK_THROWS(std::runtime_error, dim_exact_div(Int(7), Int(0)));
  CHECK(dim_mod(Int(10), Int(3)) == Int(1));
  CHECK(dim_max(Int(7), Int(3)) == Int(7));
  CHECK(dim_max("n", "n") == Str("n"));
  CHECK(dim_min(Int(2), Int(9)) == Int(2));
}

void Ranges() {
  using P = std::pair<std::string, std::string>;
  auto ranges = dim_ranges_from_expressions({P{"a", "d//5"}});
  CHECK(ranges["a"] == DimRange{DimType{"d//5"}, DimType{"d//5"}});
  CHECK(ranges["d"] == DimRange{DimType{"5*a"}, DimType{"4+5*a"}});
  CHECK(dim_ranges_from_expressions({P{"a", "d//5"}}, {"d"}).size() == 1);
  CHECK(kDimInfinity == Str("+inf"));
  CHECK(dim_min(kDimInfinity, int64_t{3}) == DimType{int64_t{3}});
  CHECK(dim_max(Str("n"), kDimInfinity) == kDimInfinity);
  CHECK(compare_expressions("n", "+inf").result == CompareResult::Smaller);
  CHECK_THROWS(std::runtime_error, dim_sub(kDimInfinity, kDimInfinity));
}

void DeepTrees() {
  constexpr int kLength = 200000;
  const std::string chain = "a" + Repeat("+a", kLength - 1);
  CHECK(unparse(*parse(chain)) == chain);
  CHECK(evaluate_expression(chain, {{"a", 1}}) == kLength);
  CHECK(simplify_expression(chain) == Str(std::to_string(kLength) + "*a"));

  NodePtr built = parse("a");
  for (int i = 0; i < kLength; ++i) built = std::make_unique<UnaryOp>(UnaryOpKind::USub, std::move(built));
  CHECK(unparse(*built) == Repeat("-", kLength) + "a");

  CHECK(simplify_expression(Repeat("(", kMaxNesting) + "a" + Repeat(")", kMaxNesting)) == Str("a"));
  CHECK_THROWS(std::runtime_error, parse(Repeat("-", kMaxNesting + 1) + "a"));
}

void ParsingIntoATable() {
  onnx_light::core::DimTable table;
  CHECK(ParseDim("past + seq", table) == table.symbol("seq") + table.symbol("past"));
  for (const char* text : {"past +", "f(past)", "past//0", "99999999999999999999"})
    CHECK(!ParseDim(text, table));
}

}  // namespace

int main() {
  for (const auto test : {Trees, Simplifying, CeilToIntTransformer, SimpleSimplifyTransformer,
                          MulDivCancellerTransformer, ExactMulDivConstantFolderTransformer,
                          MaxToXorTransformer, ReorderCommutativeOpsTransformer, MaxIntTransformer, Comparing,
                          Evaluating, Renaming, Arithmetic, Ranges, DeepTrees, ParsingIntoATable}) {
    test();
  }
  return check::ExitCode();
}
