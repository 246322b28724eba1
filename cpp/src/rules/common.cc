#include "rules/common.h"

namespace onnx_light::core {

void SameAsInput(OpContext& op) { op.output_like(0, op.input(0)); }

std::optional<Dims> ListOf(const Value& list) {
  if (list.has_contents()) return Dims(list.contents());
  const Dim size = list.size();
  if (!list.has_rank() || !size.is_int() || size.constant() > 2 * kMaxRank) return std::nullopt;
  return Dims::Filled(size.constant(), Dim::Unknown());
}

std::optional<Dims> SizesOf(const Value& list) {
  if (!list.long_list().empty()) return AsDims(list.long_list());
  return ListOf(list);
}

std::optional<Dims> ListArgument(OpContext& op, int64_t input, std::string_view name) {
  return op.has_input(input) ? ListOf(op.input(input)) : AsDims(op.ints(name));
}

int64_t PositiveAttribute(const OpContext& op, std::string_view name) {
  const int64_t count = op.integer(name);
  op.require(count > 0, name, " must be positive");
  return count;
}

std::string_view Choice(const OpContext& op, std::string_view name,
                        std::initializer_list<std::string_view> choices) {
  const std::string_view given = op.text(name, *choices.begin());
  op.require(std::find(choices.begin(), choices.end(), given) != choices.end(), name, " is unknown: ", given);
  return given;
}

Dims AsDims(Span<int64_t> numbers) {
  Dims dims;
  for (const int64_t number : numbers) dims.push_back(number);
  return dims;
}

Ints Iota(int64_t count) {
  Ints numbers;
  for (int64_t i = 0; i < count; ++i) numbers.push_back(i);
  return numbers;
}

void UnifyShape(OpContext& op, const Value& value, const SmallVector<Dim*>& dims, const char* what) {
  op.require_rank(value, dims.size(), what);
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    if (dims[axis]) *dims[axis] = op.unify(*dims[axis], value.dim(axis), what);
  }
}

Dim SizeSum(const OpContext& op, Dim a, Dim b) {
  const Dim sum = a + b;
  op.require(sum.is_int() || !a.is_int() || !b.is_int(), a, " + ", b, " overflows int64");
  return sum;
}

Dim SizeProduct(const OpContext& op, Dim a, Dim b) {
  const Dim product = a * b;
  op.require(product.is_int() || !a.is_int() || !b.is_int(), a, " * ", b, " overflows int64");
  return product;
}

Dim DivideEvenly(OpContext& op, Dim total, Dim parts) {
  op.require(parts != 0, total, " does not divide into parts of 0");
  CancelByFacts(total, parts, op.facts());
  const Dim quotient = ExactDiv(total, parts);
  if (quotient.is_int() && quotient * parts == total) return quotient;
  const Dim remainder = Mod(total, parts);
  op.require(remainder == 0 || !remainder.is_int(), total, " is no multiple of ", parts);
  op.unify(remainder, 0, "the remainder of a division and 0");
  return quotient;
}

std::optional<Dims> BroadcastInputs(OpContext& op, Span<int64_t> indices) {
  Dims shape;
  for (const int64_t index : indices) {
    if (!op.input(index).has_rank()) return std::nullopt;
    shape = op.broadcast(shape, op.input(index).shape());
  }
  return shape;
}

}  // namespace onnx_light::core
