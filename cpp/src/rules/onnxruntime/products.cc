// Matrix products that are fused or quantized.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// An operand of FusedMatMul as a plain MatMul would take it.
Dims Untransposed(OpContext& op, Shape stored, const char* swaps_matrix, const char* swaps_batch) {
  Dims shape(stored);
  if (shape.size() < 2) return shape;
  if (op.integer(swaps_batch, 0) != 0) std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
  if (op.integer(swaps_matrix, 0) != 0) std::swap(shape[-2], shape[-1]);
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

}  // namespace

void RegisterProductRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("FusedMatMul", Since{1}, FusedMatMul);
  microsoft.add("MatMulNBits", Since{1}, MatMulNBits);
  microsoft.add("QGemm", Since{1}, QGemm);
}

}  // namespace onnx_light::core::ort
