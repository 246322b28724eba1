// Matrix products that are fused or quantized, and mixtures of experts.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// An operand of FusedMatMul as a plain MatMul would take it.
Dims Untransposed(OpContext& op, Shape stored, const char* swaps_matrix, const char* swaps_batch) {
  Dims shape(stored);
  if (shape.size() < 2) return shape;
  if (IsSet(op, swaps_batch)) std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
  if (IsSet(op, swaps_matrix)) std::swap(shape[-2], shape[-1]);
  return shape;
}

void FusedMatMul(OpContext& op) {
  const Value& a = op.input(0);
  const Value& b = op.input(1);
  Output y = op.output(0, a.dtype());
  if (!a.has_rank() || !b.has_rank()) return;
  y.set_shape(MatMulShape(op, Untransposed(op, a.shape(), "transA", "transBatchA"),
                          Untransposed(op, b.shape(), "transB", "transBatchB")));
}

// Output `index` is input 0 times a matrix with these many columns, whose bytes are in input `weights`.
void MultiplyPacked(OpContext& op, int64_t index, DType dtype, int64_t weights, Dim columns) {
  const Value& a = op.input(0);
  SetLastDim(op, index, a, dtype, columns);
  op.count_macs({a.size(), columns});
  op.count_parameters(weights, {a.dim(-1), columns});
}

// Attributes give the sizes of the weights.
void MultiplyByAttributes(OpContext& op, int64_t weights) {
  const Value& a = op.input(0);
  MultiplyPacked(op, 0, a.dtype(), weights, PositiveAttribute(op, "N"));
  op.unify(a.dim(-1), op.integer("K"), "the last dimension and K");
}

void MatMulNBits(OpContext& op) {
  op.has_scales({2, 3, 4});
  MultiplyByAttributes(op, 1);
}

void MatMulNBitsQLoRA(OpContext& op) {
  MultiplyByAttributes(op, 1);
  op.count_macs({Dim::Unknown()});  // for the adapter
}

void QGemm(OpContext& op) {
  Output y = op.output(0, op.has_input(8) ? op.input(8).dtype() : DType::kFloat);
  y.set_shape(GemmShape(op, op.input(0), op.input(3)));
  op.has_scales({1, 2, 4, 5, 7, 8});
  op.count_parameters(6, {op.input(6).size()});
}

void GemmFloat8(OpContext& op) {
  Output y = op.output(0, op.dtype("dtype", DType::kFloat));
  y.set_shape(GemmShape(op, op.input(0), op.input(1)));
}

void FusedGemm(OpContext& op) { AsStandard(op, "Gemm"); }

void Multiply(OpContext& op, DType dtype) {
  AsStandard(op, "MatMul", {&op.input(0), &op.input(1)});
  Retype(op, 0, dtype);
}

void GemmFastGelu(OpContext& op) { Multiply(op, op.input(0).dtype()); }

void DynamicQuantizeMatMul(OpContext& op) {
  op.has_scales({2, 3});
  Multiply(op, op.input(0).dtype());
}

void MatMulIntegerToFloat(OpContext& op) {
  op.has_scales({2, 3, 4, 5});
  Multiply(op, op.input(2).dtype());
}

void MatMulInteger16(OpContext& op) {
  const DType a = op.input(0).dtype();
  const DType b = op.input(1).dtype();
  if (a == DType::kInt16 || b == DType::kInt16) return Multiply(op, DType::kInt32);
  Multiply(op, a == DType::kUint16 && b == a ? DType::kUint32 : DType::kUndefined);
}

void SparseToDenseMatMul(OpContext& op) {
  Output y = op.output(0, op.input(1).dtype());
  y.set_shape(GemmShape(op, op.input(0), op.input(1)));
  op.count_macs({Dim::Unknown()});  // it skips the zeros
}

void MatMulBnb4(OpContext& op) {
  if (op.integer("transB", 1) != 0) return MatMulNBits(op);
  op.has_scales({2});
  MultiplyPacked(op, 0, op.input(0).dtype(), 1, PositiveAttribute(op, "K"));
}

// Input 2 holds the shape of the packed weights.
void MatMulFpQ4(OpContext& op) {
  const Span<Dim> weights = op.input(2).contents();
  if (weights.size() != 2) op.depends_on(op.input(2));
  MultiplyPacked(op, 0, DType::kFloat, 1, weights.size() == 2 ? weights[1] : Dim::Unknown());
}

// The weights have a row for each output.
void MatMulBlockQuantized(OpContext& op) {
  op.has_scales({2, 3});
  MultiplyPacked(op, 0, op.input(0).dtype(), 1, op.input(1).dim(0));
}

void MatMulNBitsMlp(OpContext& op) {
  op.output_like(1, op.input(0));
  op.has_scales({4, 7});
  for (const int64_t weights : {3, 6}) MultiplyByAttributes(op, weights);
}

void MatMulNBitsQkv(OpContext& op) {
  const Value& a = op.input(0);
  op.output_like(3, a);
  op.has_scales({4, 7, 10});
  for (const int64_t i : {0, 1, 2})
    MultiplyPacked(op, i, a.dtype(), 3 + 3 * i, PositiveAttribute(op, i == 0 ? "Nq" : "Nkv"));
}

void CDist(OpContext& op) {
  const Value& a = op.input(0);
  const Value& b = op.input(1);
  op.output(0, a.dtype()).set_shape({a.dim(0), b.dim(0)});
  op.require_rank(a, 2, "A");
  op.require_rank(b, 2, "B");
  op.count_macs({a.size(), b.dim(0)});
}

// The columns of the weights are the router's, and then a gate and as many linear ones.
void RouterGateUpProj(OpContext& op) {
  const Value& x = op.input(0);
  const int64_t router = PositiveAttribute(op, "router_size");
  SetLastDim(op, 0, x, x.dtype(), router);
  op.require_rank(op.input(1), 2, "the weights");
  SetLastDim(op, 1, x, x.dtype(), DivideEvenly(op, op.input(1).dim(1) - router, 2));
  op.count_macs({x.size(), op.input(1).dim(1)});
}

// The weights have their logical shape, whatever the order of their bytes.
void QOrderedProduct(OpContext& op, int64_t weights) {
  SetLastDim(op, 0, op.input(0), DType::kInt8, op.input(weights).dim(-1));
}
void QOrderedAttention(OpContext& op) { QOrderedProduct(op, 7); }

void QOrderedMatMul(OpContext& op) {
  QOrderedProduct(op, 2);
  op.count_macs({op.input(0).size(), op.input(2).dim(-1)});
}

// Each token goes through the layers of k experts. An element of `weights` holds `packed` numbers.
void CountExperts(OpContext& op, int64_t weights, Dim packed) {
  if (!op.has_input(weights)) return;
  const Value& x = op.input(0);
  op.count_macs(x.shape().drop_back(1),
                {x.has_rank() ? op.integer("k", 1) : Dim::Unknown(), SizeFrom(op.input(weights), 1), packed});
  op.count_parameters(weights, {op.input(weights).size(), packed});
}

void MoE(OpContext& op) {
  SameAsInput(op);
  for (const int64_t weights : {2, 4, 6}) CountExperts(op, weights, 1);
}

void QMoE(OpContext& op) {
  SameAsInput(op);
  op.has_scales({3, 6, 9, 11, 12, 13, 15, 16, 17, 18, 19, 20});
  for (const int64_t layer : {1, 2, 3}) {
    const int64_t bits =
        op.integer(Text("fc", layer, "_expert_weight_bits"), op.integer("expert_weight_bits", 4));
    CountExperts(op, 3 * layer - 1, bits > 0 && 8 % bits == 0 ? 8 / bits : Dim::Unknown());
  }
}

void MoEGroupRouter(OpContext& op) {
  const Value& x = op.input(0);
  const Dim tokens = x.has_rank() ? Product(x.shape().drop_back(1)) : Dim::Unknown();
  const Dim experts = op.has_input(2) ? op.input(2).dim(0) : x.dim(-1);
  op.count_macs({x.size(), op.has_input(2) ? experts : 0});
  for (const int64_t i : {0, 1, 2})
    op.output(i, i == 0 ? x.dtype() : DType::kFloat).set_shape({tokens, experts});
}

}  // namespace

void RegisterProductRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add({"FusedMatMul", "FusedMatMulActivation", "TransposeMatMul"}, Since{1}, FusedMatMul,
                Cost::kProducts);
  microsoft.add("DynamicQuantizeMatMul", Since{1}, DynamicQuantizeMatMul, Cost::kProducts);
  microsoft.add("GemmFastGelu", Since{1}, GemmFastGelu, Cost::kProducts);
  microsoft.add("MatMulIntegerToFloat", Since{1}, MatMulIntegerToFloat, Cost::kProducts);
  microsoft.add("MatMulInteger16", Since{1}, MatMulInteger16, Cost::kProducts);
  microsoft.add({"MatMulNBits", "MatMulPacked"}, Since{1}, MatMulNBits, Cost::kProducts);
  microsoft.add("MatMulNBitsQLoRA", Since{1}, MatMulNBitsQLoRA, Cost::kProducts);
  microsoft.add("MatMulNBitsMlp", Since{1}, MatMulNBitsMlp, Cost::kProducts);
  microsoft.add("MatMulNBitsQkv", Since{1}, MatMulNBitsQkv, Cost::kProducts);
  microsoft.add("MatMulBnb4", Since{1}, MatMulBnb4, Cost::kProducts);
  microsoft.add("MatMulFpQ4", Since{1}, MatMulFpQ4, Cost::kProducts);
  microsoft.add({"MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight"}, Since{1},
                MatMulBlockQuantized, Cost::kProducts);
  microsoft.add("FusedGemm", Since{1}, FusedGemm, Cost::kProducts);
  microsoft.add("GemmFloat8", Since{1}, GemmFloat8, Cost::kProducts);
  microsoft.add("QGemm", Since{1}, QGemm, Cost::kProducts);
  microsoft.add("SparseToDenseMatMul", Since{1}, SparseToDenseMatMul, Cost::kProducts);
  microsoft.add("CDist", Since{1}, CDist, Cost::kProducts);
  microsoft.add("MoE", Since{1}, MoE, Cost::kProducts);
  microsoft.add("QMoE", Since{1}, QMoE, Cost::kProducts);
  microsoft.add("MoEPacked", Since{1}, SameAsInput, Cost::kProducts);
  microsoft.add("RouterGateUpProj", Since{1}, RouterGateUpProj, Cost::kProducts);
  microsoft.add("QOrderedMatMul", Since{1}, QOrderedMatMul, Cost::kProducts);
  microsoft.add("QOrderedAttention", Since{1}, QOrderedAttention, Cost::kProducts);
  microsoft.add("MoEGroupRouter", Since{1}, MoEGroupRouter, Cost::kProducts);
}

}  // namespace onnx_light::core::ort
