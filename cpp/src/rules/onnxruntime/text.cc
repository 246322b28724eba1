// Tokenizing, hashing and generating text.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void Tokenizer(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kString);
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  shape.push_back(op.new_count());
  y.set_shape(shape);
}

}  // namespace

void RegisterTextRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("Tokenizer", Since{1}, Tokenizer);
}

}  // namespace onnx_light::core::ort
