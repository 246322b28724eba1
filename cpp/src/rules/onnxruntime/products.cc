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

// The weights are packed, so attributes give their sizes.
void MatMulNBits(OpContext& op) {
  const Value& a = op.input(0);
  SetLastDim(op, 0, a, a.dtype(), PositiveAttribute(op, "N"));
  op.unify(a.dim(-1), op.integer("K"), "the last dimension and K");
}

void QGemm(OpContext& op) {
  Output y = op.output(0, op.has_input(8) ? op.input(8).dtype() : DType::kFloat);
  y.set_shape(GemmShape(op, op.input(0), op.input(3)));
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

void MatMulOfInputType(OpContext& op) { Multiply(op, op.input(0).dtype()); }
void MatMulIntegerToFloat(OpContext& op) { Multiply(op, op.input(2).dtype()); }

void MatMulInteger16(OpContext& op) {
  const DType a = op.input(0).dtype();
  const DType b = op.input(1).dtype();
  if (a == DType::kInt16 || b == DType::kInt16) return Multiply(op, DType::kInt32);
  Multiply(op, a == DType::kUint16 && b == a ? DType::kUint32 : DType::kUndefined);
}

void SparseToDenseMatMul(OpContext& op) {
  Output y = op.output(0, op.input(1).dtype());
  y.set_shape(GemmShape(op, op.input(0), op.input(1)));
}

void MatMulBnb4(OpContext& op) {
  if (op.integer("transB", 1) != 0) return MatMulNBits(op);
  SetLastDim(op, 0, op.input(0), op.input(0).dtype(), PositiveAttribute(op, "K"));
}

// Input 2 holds the shape of the packed weights.
void MatMulFpQ4(OpContext& op) {
  const Span<Dim> weights = op.input(2).contents();
  if (weights.size() != 2) op.depends_on(op.input(2));
  SetLastDim(op, 0, op.input(0), DType::kFloat, weights.size() == 2 ? weights[1] : Dim::Unknown());
}

// The weights have a row for each output.
void MatMulBlockQuantized(OpContext& op) {
  SetLastDim(op, 0, op.input(0), op.input(0).dtype(), op.input(1).dim(0));
}

void MatMulNBitsMlp(OpContext& op) {
  op.output_like(1, op.input(0));
  MatMulNBits(op);
}

void MatMulNBitsQkv(OpContext& op) {
  const Value& a = op.input(0);
  op.output_like(3, a);
  for (const int64_t i : {0, 1, 2})
    SetLastDim(op, i, a, a.dtype(), PositiveAttribute(op, i == 0 ? "Nq" : "Nkv"));
}

void CDist(OpContext& op) {
  const Value& a = op.input(0);
  const Value& b = op.input(1);
  op.output(0, a.dtype()).set_shape({a.dim(0), b.dim(0)});
  op.require_rank(a, 2, "A");
  op.require_rank(b, 2, "B");
}

// The columns of the weights are the router's, and then a gate and as many linear ones.
void RouterGateUpProj(OpContext& op) {
  const Value& x = op.input(0);
  const int64_t router = PositiveAttribute(op, "router_size");
  SetLastDim(op, 0, x, x.dtype(), router);
  op.require_rank(op.input(1), 2, "the weights");
  SetLastDim(op, 1, x, x.dtype(), DivideEvenly(op, op.input(1).dim(1) - router, 2));
}

// The weights have their logical shape, whatever the order of their bytes.
void QOrderedProduct(OpContext& op, int64_t weights) {
  SetLastDim(op, 0, op.input(0), DType::kInt8, op.input(weights).dim(-1));
}
void QOrderedMatMul(OpContext& op) { QOrderedProduct(op, 2); }
void QOrderedAttention(OpContext& op) { QOrderedProduct(op, 7); }

void MoEGroupRouter(OpContext& op) {
  const Value& x = op.input(0);
  const Dim tokens = x.has_rank() ? Product(x.shape().drop_back(1)) : Dim::Unknown();
  const Dim experts = op.has_input(2) ? op.input(2).dim(0) : x.dim(-1);
  for (const int64_t i : {0, 1, 2})
    op.output(i, i == 0 ? x.dtype() : DType::kFloat).set_shape({tokens, experts});
}

}  // namespace

void RegisterProductRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add({"FusedMatMul", "FusedMatMulActivation", "TransposeMatMul"}, Since{1}, FusedMatMul);
  microsoft.add({"DynamicQuantizeMatMul", "GemmFastGelu"}, Since{1}, MatMulOfInputType);
  microsoft.add("MatMulIntegerToFloat", Since{1}, MatMulIntegerToFloat);
  microsoft.add("MatMulInteger16", Since{1}, MatMulInteger16);
  microsoft.add({"MatMulNBits", "MatMulNBitsQLoRA", "MatMulPacked"}, Since{1}, MatMulNBits);
  microsoft.add("MatMulNBitsMlp", Since{1}, MatMulNBitsMlp);
  microsoft.add("MatMulNBitsQkv", Since{1}, MatMulNBitsQkv);
  microsoft.add("MatMulBnb4", Since{1}, MatMulBnb4);
  microsoft.add("MatMulFpQ4", Since{1}, MatMulFpQ4);
  microsoft.add({"MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight"}, Since{1},
                MatMulBlockQuantized);
  microsoft.add("FusedGemm", Since{1}, FusedGemm);
  microsoft.add("GemmFloat8", Since{1}, GemmFloat8);
  microsoft.add("QGemm", Since{1}, QGemm);
  microsoft.add("SparseToDenseMatMul", Since{1}, SparseToDenseMatMul);
  microsoft.add("CDist", Since{1}, CDist);
  microsoft.add({"MoE", "MoEPacked", "QMoE"}, Since{1}, SameAsInput);
  microsoft.add("RouterGateUpProj", Since{1}, RouterGateUpProj);
  microsoft.add("QOrderedMatMul", Since{1}, QOrderedMatMul);
  microsoft.add("QOrderedAttention", Since{1}, QOrderedAttention);
  microsoft.add("MoEGroupRouter", Since{1}, MoEGroupRouter);
}

}  // namespace onnx_light::core::ort
