// Dropping and restoring padding tokens, and choosing the tokens that sparse attention reads.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void RemovePadding(OpContext& op) {
  const Value& x = op.input(0);
  op.output(0, x.dtype()).set_shape({op.new_count(x.dim(0) * x.dim(1)), x.dim(2)});
  op.output(1, DType::kInt32).set_shape({x.dim(0), x.dim(1)});
  op.output(2, DType::kInt32).set_shape({x.dim(0) + 1});
  op.output(3, DType::kInt32).set_shape({1});
  op.require_rank(x, 3, "the input");
}

void RestorePadding(OpContext& op) {
  const Value& x = op.input(0);
  const Value& offsets = op.input(1);
  op.output(0, x.dtype()).set_shape({offsets.dim(0), offsets.dim(1), x.dim(1)});
  op.require_rank(x, 2, "the input");
  op.require_rank(offsets, 2, "token_offset");
}

// Whether an indexer selects single tokens, and not compressed blocks of them.
bool SelectsTokens(const OpContext& op) {
  const std::string_view policy = op.text("policy_mode");
  op.require(policy == "qsa" || policy == "csa", "policy_mode is unknown: ", policy);
  return policy == "qsa";
}

Dim SelectionWidth(const OpContext& op) {
  if (!SelectsTokens(op)) return PositiveAttribute(op, "index_topk");
  return Dim(PositiveAttribute(op, "token_budget")) + PositiveAttribute(op, "compress_ratio") - 1;
}

void SparseAttentionIndexer(OpContext& op) {
  const Value& query = op.input(0);
  const Value& past = op.input(7);
  op.output(0, DType::kInt32).set_shape({query.dim(0), query.dim(1), SelectionWidth(op)});
  Dim added = query.dim(1);
  if (!SelectsTokens(op)) {
    // The buffer holds the last whole block, if there is one, and the tokens after it.
    const Value& buffer = op.input(13);
    const Dim block = PositiveAttribute(op, "compress_ratio");
    const Dim pending = Mod(buffer.dim(2), block) + query.dim(1);
    added = FloorDiv(pending, block);
    const Dim kept = op.min(buffer.dim(2) + query.dim(1), block + Mod(pending, block));
    op.output(2, query.dtype()).set_shape({2, query.dim(0), kept, buffer.dim(3)});
  }
  const Dim length = op.has_input(12) ? past.dim(1) : past.dim(1) + added;
  op.output(1, query.dtype()).set_shape({query.dim(0), length, past.dim(2)});
}

void PackedSparseAttentionIndexer(OpContext& op) {
  const Value& query = op.input(0);
  const Value& keys = op.input(12);
  const int64_t padded_width = op.integer("max_output_entries", 0);
  op.output(0, DType::kInt32).set_shape({query.dim(0), padded_width > 0 ? padded_width : SelectionWidth(op)});
  op.output(1, DType::kInt32).set_shape({query.dim(0)});
  for (const int64_t state : {2, 3, 4, 5}) op.output_like(state, op.input(state + 10));
  op.output(6, query.dtype()).set_shape({keys.dim(0), op.integer("state_update_capacity", 0), keys.dim(2)});
  op.output(7, DType::kInt32).set_shape({query.dim(0)});
  op.output(8, DType::kInt32).set_shape({keys.dim(0)});
}

void PackedSparseAttentionIndexerMerge(OpContext& op) {
  const Dim queries = op.input(2).dim(0);
  op.output(0, DType::kInt32).set_shape({queries, PositiveAttribute(op, "max_output_entries")});
  for (const int64_t i : {1, 2}) op.output(i, DType::kInt32).set_shape({queries});
}

}  // namespace

void RegisterTokenSelectionRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("RemovePadding", Since{1}, RemovePadding);
  microsoft.add("RestorePadding", Since{1}, RestorePadding);
  microsoft.add("SparseAttentionIndexer", Since{1}, SparseAttentionIndexer, Cost::kProducts);
  microsoft.add("PackedSparseAttentionIndexer", Since{1}, PackedSparseAttentionIndexer, Cost::kProducts);
  microsoft.add("PackedSparseAttentionIndexerMerge", Since{1}, PackedSparseAttentionIndexerMerge);
}

}  // namespace onnx_light::core::ort
