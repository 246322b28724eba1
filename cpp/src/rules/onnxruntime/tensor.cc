// Elementwise operators, and those that select or rearrange elements.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void QLinearBinary(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  if (const auto shape = BroadcastInputs(op, Ints{0, 3})) y.set_shape(*shape);
}

// After the output's scale and zero point, each operand comes with its own two.
void QLinearConcat(OpContext& op) {
  Output y = op.output(0, op.input(1).dtype());
  SmallVector<const Value*> operands;
  for (int64_t i = 2; i < op.input_count(); i += 3) operands.push_back(&op.input(i));
  if (const auto shape = ConcatShape(op, operands, op.integer("axis"))) y.set_shape(*shape);
}

}  // namespace

void RegisterTensorRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add({"BiasGelu", "FastGelu", "Gelu", "QuickGelu"}, Since{1}, SameAsInput);
  microsoft.add({"QLinearAdd", "QLinearMul"}, Since{1}, QLinearBinary);
  microsoft.add("QLinearConcat", Since{1}, QLinearConcat);
}

}  // namespace onnx_light::core::ort
