// Normalizations, with the additions, gates and look-ups that are fused into them.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void SkipLayerNormalization(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  op.output_like(3, x);
  for (const int64_t statistic : {1, 2}) {
    if (op.has_output(statistic)) SetLastDim(op, statistic, x, DType::kFloat, 1);
  }
}

void Embed(OpContext& op, DType dtype) {
  const Value& ids = op.input(0);
  const Value& words = op.input(2);
  Output y = op.output(0, dtype);
  op.output(1, DType::kInt32).set_shape({ids.dim(0)});
  op.require_rank(ids, 2, "input_ids");
  op.require_rank(words, 2, "word_embedding");
  y.set_shape({ids.dim(0), ids.dim(1), words.dim(1)});
  op.output_like(2, y.value());
}

void EmbedLayerNormalization(OpContext& op) { Embed(op, op.input(2).dtype()); }
void QEmbedLayerNormalization(OpContext& op) { Embed(op, DType::kFloat); }

// The input is [batch, sequence, heads, stride], of which a slice of the last axis is used.
void RmsNormRotary(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, IsSet(op, "output_fp16") ? DType::kFloat16 : DType::kBfloat16);
  Output normalized = op.output(1, DType::kFloat);
  op.require_rank(x, 4, "the input");
  const Dim width = IsSet(op, "input_width") ? PositiveAttribute(op, "input_width") : x.dim(3);
  const Dims tokens = IsSet(op, "flatten_batch") ? Dims{1, x.dim(0) * x.dim(1)} : Dims{x.dim(0), x.dim(1)};
  y.set_shape({tokens[0], tokens[1], x.dim(2) * width});
  normalized.set_shape({x.dim(0), x.dim(1), x.dim(2), width});
}

// The streams of a hyper-connection are [..., branches, hidden], or [..., branches * hidden].
void HyperConnectionPreMix(OpContext& op) {
  const Value& streams = op.input(0);
  Output y = op.output(0, streams.dtype());
  if (IsSet(op, "num_branches")) {
    const Dim hidden = DivideEvenly(op, streams.dim(-1), PositiveAttribute(op, "num_branches"));
    return SetLastDim(op, 0, streams, streams.dtype(), hidden);
  }
  if (!streams.has_rank()) return;
  op.require_min_rank(streams, 2, "the streams");
  Dims shape(streams.shape());
  shape.erase(shape.size() - 2);
  y.set_shape(shape);
}

void HyperConnectionLowRankMix(OpContext& op) {
  const Value& streams = op.input(0);
  HyperConnectionPreMix(op);
  SetLastDim(op, 1, streams, streams.dtype(), PositiveAttribute(op, "num_branches"));
  op.output_like(2, streams);
}

}  // namespace

void RegisterNormalizationRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, Since{1},
                SkipLayerNormalization);
  microsoft.add("EmbedLayerNormalization", Since{1}, EmbedLayerNormalization);
  microsoft.add("QEmbedLayerNormalization", Since{1}, QEmbedLayerNormalization);
  microsoft.add({"BranchwiseRMSNorm", "GatedRMSNorm", "GroupNorm", "HyperConnectionPostMix",
                 "QOrderedLayerNormalization"},
                Since{1}, SameAsInput);
  microsoft.add("RMSNormRotary", Since{1}, RmsNormRotary);
  microsoft.add({"EngramGate", "SkipGroupNorm"}, Since{1}, TwiceAsInput);
  microsoft.add("HyperConnectionPreMix", Since{1}, HyperConnectionPreMix);
  microsoft.add("HyperConnectionLowRankMix", Since{1}, HyperConnectionLowRankMix, Cost::kProducts);
}

}  // namespace onnx_light::core::ort
