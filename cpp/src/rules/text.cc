// Operators on strings.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

void RequireRowOrRows(OpContext& op, const Value& x) {
  op.require(x.rank() == 1 || x.rank() == 2, "the input must have rank 1 or 2, not ", x.rank());
}

void RegexFullMatch(OpContext& op) { op.output_like(0, op.input(0), DType::kBool); }

void StringConcat(OpContext& op) {
  Output y = op.output(0, DType::kString);
  if (const auto shape = BroadcastInputs(op, Iota(2))) y.set_shape(*shape);
}

void StringNormalizer(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kString);
  if (!x.has_rank()) return;
  RequireRowOrRows(op, x);
  Dims shape(x.shape());
  if (x.rank() == 2) shape[0] = op.unify(shape[0], 1, "the number of rows and 1");
  op.require_at_most(1, shape[-1], "one word");
  // One empty string stands in if no word is left.
  if (op.list_size("stopwords") > 0 && shape[-1] != 1) {
    shape[-1] = op.new_count(shape[-1]);
    op.assume(shape[-1], Interval::AtLeast(1));
  }
  y.set_shape(shape);
}

void StringSplit(OpContext& op) {
  const Value& x = op.input(0);
  Output parts = op.output(0, DType::kString);
  op.output_like(1, x, DType::kInt64);
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  shape.push_back(op.new_count());
  parts.set_shape(shape);
}

void TfIdfVectorizer(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kFloat);
  const Ints columns = op.ints("ngram_indexes");
  const auto [first, last] = std::minmax_element(columns.begin(), columns.end());
  op.require(!columns.empty() && *first >= 0, "ngram_indexes cannot be empty or negative");
  if (!x.has_rank()) return;
  RequireRowOrRows(op, x);
  Dims shape(x.shape());
  shape[-1] = Dim(*last) + 1;
  y.set_shape(shape);
}

}  // namespace

void RegisterTextRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("RegexFullMatch", Since{20}, RegexFullMatch);
  onnx.add("StringConcat", Since{20}, StringConcat);
  onnx.add("StringNormalizer", Since{10}, StringNormalizer);
  onnx.add("StringSplit", Since{20}, StringSplit);
  onnx.add("TfIdfVectorizer", Since{9}, TfIdfVectorizer);
}

}  // namespace onnx_light::core
