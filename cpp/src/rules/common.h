#pragma once

// What several families of rules share.

#include "rules/registry.h"

namespace onnx_light::core {

// Output 0 has the type and shape of input 0.
void SameAsInput(OpContext& op);

// The elements of a list-valued input, unknown ones included, if at least their number is known.
std::optional<Dims> ListOf(const Value& list);

// The same for an input that became one at some opset, and was the attribute `name` before.
// Empty if the node has neither.
std::optional<Dims> ListArgument(OpContext& op, int64_t input, std::string_view name);

// A required attribute that counts something.
int64_t PositiveAttribute(const OpContext& op, std::string_view name);

// A string attribute that is one of `choices`, of which the first is its default.
std::string_view Choice(const OpContext& op, std::string_view name,
                        std::initializer_list<std::string_view> choices);

Dims AsDims(Span<int64_t> numbers);
// 0, 1, ..., count-1.
Ints Iota(int64_t count);

// `value` has one axis for each of `dims`, and each is unified in place with that axis. Null skips one.
void UnifyShape(OpContext& op, const Value& value, const SmallVector<Dim*>& dims, const char* what);

// The sum and the product of sizes. Numbers whose result no size can hold make the node a bad one.
Dim SizeSum(const OpContext& op, Dim a, Dim b);
Dim SizeProduct(const OpContext& op, Dim a, Dim b);

// `total / parts`, for a node that cannot run with a remainder.
Dim DivideEvenly(OpContext& op, Dim total, Dim parts);

// The shape that the inputs in `indices` broadcast to; nothing if one has no rank.
std::optional<Dims> BroadcastInputs(OpContext& op, Span<int64_t> indices);

// [..., M, K] x [..., K, N] -> [..., M, N]; a vector lacks M or N.
Dims MatMulShape(OpContext& op, Shape a, Shape b);
// The [M, N] of a Gemm whose transA and transB attributes apply to `a` and `b`.
Dims GemmShape(OpContext& op, const Value& a, const Value& b);
// The shape that Concat gives; nothing if no operand has a rank.
std::optional<Dims> ConcatShape(OpContext& op, Span<const Value*> operands, int64_t axis);

// Whole rules, which onnxruntime's operators of the same names share.
void QuantizeLinear(OpContext& op);
void DequantizeLinear(OpContext& op);

// Sliding windows. Shapes are channels-first, and the attributes are those of the standard operator.
Dims ConvShape(OpContext& op, Shape x, const Value& weights);
// `pads` may be given where they are not an attribute.
Dims ConvTransposeShape(OpContext& op, Shape x, const Value& weights,
                        std::optional<Span<Dim>> pads = std::nullopt);
Dims PoolShape(OpContext& op, Shape x);
Dims GlobalPoolShape(OpContext& op, Shape x);

// A computed element, unless it is a number that would wrap around in `dtype`. Sizes are taken to fit.
inline Dim FittedTo(DType dtype, Dim element) {
  const bool wraps =
      dtype == DType::kInt32 && (element.constant() > INT32_MAX || element.constant() < INT32_MIN);
  return wraps ? Dim::Unknown() : element;
}
// Row-major strides of a shape of numbers.
Ints StridesOf(Shape shape);
// Sets the contents of `y`, if it is small, to those of `x` read from `offset` at `strides` per axis.
void CopyStrided(Output& y, const Value& x, Span<int64_t> strides, int64_t offset = 0);
// The progression of `x` once it is broadcast to the shape of `like`, if it still is one.
inline Progression StretchedProgression(const Value& x, const Value& like) {
  const Progression own = x.progression();
  return own.step == 0 || (x.size().is_known() && x.size() == like.size()) ? own : Progression();
}
// The contents of `x`, stretched to a small shape that it broadcasts to.
Dims StretchedContents(const Value& x, Shape shape);

}  // namespace onnx_light::core
