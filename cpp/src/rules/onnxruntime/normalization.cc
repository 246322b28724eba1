// Normalizations, with the additions and look-ups that are fused into them.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void SimplifiedLayerNormalization(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x, op.input(1).dtype());
  Output inverse_deviation = op.output(1, op.dtype("stash_type", DType::kFloat));
  if (!x.has_rank()) return;
  Dims shape(x.shape().first(op.axis(op.integer("axis", -1), x.rank())));
  shape.resize(x.rank(), 1);
  inverse_deviation.set_shape(shape);
}

void SkipLayerNormalization(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  op.output_like(3, x);
  for (const int64_t statistic : {1, 2}) {
    if (op.has_output(statistic)) SetLastDim(op, statistic, x, DType::kFloat, 1);
  }
}

void EmbedLayerNormalization(OpContext& op) {
  const Value& ids = op.input(0);
  const Value& words = op.input(2);
  Output y = op.output(0, words.dtype());
  op.output(1, DType::kInt32).set_shape({ids.dim(0)});
  op.require_rank(ids, 2, "input_ids");
  op.require_rank(words, 2, "word_embedding");
  y.set_shape({ids.dim(0), ids.dim(1), words.dim(1)});
  op.output_like(2, y.value());
}

}  // namespace

void RegisterNormalizationRules(Registry& registry) {
  registry.domain("").add("SimplifiedLayerNormalization", Since{1}, SimplifiedLayerNormalization);
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, Since{1},
                SkipLayerNormalization);
  microsoft.add("EmbedLayerNormalization", Since{1}, EmbedLayerNormalization);
}

}  // namespace onnx_light::core::ort
