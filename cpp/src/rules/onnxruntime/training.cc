// What onnxruntime's training graphs use: losses, dropouts, collectives and calls into Python.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// These take ignore_index as an input, and may change the type.
void InternalLoss(OpContext& op, std::string_view op_type) {
  AsStandard(op, op_type);
  if (!op.has("output_type")) return;
  for (const int64_t i : {0, 1}) Retype(op, i, op.dtype("output_type", DType::kUndefined));
}

void SoftmaxCrossEntropyLossInternal(OpContext& op) { InternalLoss(op, "SoftmaxCrossEntropyLoss"); }
void NegativeLogLikelihoodLossInternal(OpContext& op) { InternalLoss(op, "NegativeLogLikelihoodLoss"); }

void BiasDropout(OpContext& op) {
  SameAsInput(op);
  op.output_like(1, op.input(0), DType::kBool);
}

void BitmaskDropout(OpContext& op) {
  SameAsInput(op);
  op.output(1, DType::kUint32).set_shape({CeilDiv(op.input(0).size(), 32)});
}

void AllReduce(OpContext& op) {
  for (int64_t i = 0; i < op.output_count(); ++i) op.output_like(i, op.input(i));
}

// Output 0 is the context of a torch.autograd.Function, and attributes describe the rest.
void PythonOp(OpContext& op) {
  op.output(0, DType::kInt64).set_scalar();
  const Ints dtypes = op.ints("output_tensor_types");
  const Ints ranks = op.ints("output_tensor_ranks");
  for (int64_t i = 0; i < dtypes.size(); ++i) {
    op.require(dtypes[i] >= 0 && dtypes[i] <= INT32_MAX, dtypes[i], " is no element type");
    op.output(i + 1, static_cast<DType>(dtypes[i])).set_rank(i < ranks.size() ? ranks[i] : -1);
  }
}

}  // namespace

void RegisterTrainingRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("SoftmaxCrossEntropyLossInternal", Since{1}, SoftmaxCrossEntropyLossInternal);
  microsoft.add("NegativeLogLikelihoodLossInternal", Since{1}, NegativeLogLikelihoodLossInternal);
  microsoft.add("BiasDropout", Since{1}, BiasDropout);
  microsoft.add({"BitmaskBiasDropout", "BitmaskDropout"}, Since{1}, BitmaskDropout);
  microsoft.add("AllReduce", Since{1}, AllReduce);
  microsoft.add("PythonOp", Since{1}, PythonOp, Cost::kProducts);
}

}  // namespace onnx_light::core::ort
