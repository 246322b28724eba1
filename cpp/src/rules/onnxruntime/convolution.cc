// Convolutions and pools that are fused, quantized or laid out differently.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void QLinearGlobalAveragePool(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  Dims shape = GlobalPoolShape(op, x.shape());
  if (op.integer("channels_last", 0) != 0) {
    shape[1] = 1;
    shape[-1] = x.dim(-1);
  }
  y.set_shape(shape);
}

}  // namespace

void RegisterConvolutionRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("FusedConv", Since{1}, StandardRule(registry, "Conv"));
  microsoft.add("QLinearGlobalAveragePool", Since{1}, QLinearGlobalAveragePool);
}

}  // namespace onnx_light::core::ort
