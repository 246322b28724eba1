#pragma once

// What several families of rules share.

#include "rules/contents.h"
#include "rules/registry.h"

namespace onnx_light::core {

// Output 0 has the type and shape of input 0.
void SameAsInput(OpContext& op);

// The elements of a list-valued input, unknown ones included, if at least their number is known.
std::optional<Dims> ListOf(const Value& list);

// The same for the sizes of a split, which may be many.
std::optional<Dims> SizesOf(const Value& list);

// Like ListOf, for an input that became one at some opset, and was the attribute `name` before.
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

// The number of elements in the axes from `first` on; Unknown without a rank.
inline Dim SizeFrom(const Value& x, int64_t first) {
  return x.has_rank() ? Product(x.shape().drop_front(first)) : Dim::Unknown();
}

// The sum and the product of sizes. Numbers whose result no size can hold make the node a bad one.
Dim SizeSum(const OpContext& op, Dim a, Dim b);
Dim SizeProduct(const OpContext& op, Dim a, Dim b);

// `total / parts`, for a node that cannot run with a remainder.
Dim DivideEvenly(OpContext& op, Dim total, Dim parts);

// The shape that the inputs in `indices` broadcast to; nothing if one has no rank.
std::optional<Dims> BroadcastInputs(OpContext& op, Span<int64_t> indices);

// Of a linear attention, whose `step` has the tokens and the sides of a head's state as its factors.
void CountLinearAttention(OpContext& op, const Dims& step, Dim state_heads, Dim output_heads);

// These two, and the convolutions below, also count the multiply-adds.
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

}  // namespace onnx_light::core
