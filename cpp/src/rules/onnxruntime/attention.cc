// Attention over padded batches, with its key and value caches.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// Projects its input itself. Keys and values share one cache: [2, batch, heads, length, head size].
void ProjectingAttention(OpContext& op, DType dtype, int64_t past_index) {
  const Value& x = op.input(0);
  const Value& past = op.input(past_index);
  Output y = op.output(0, dtype);
  Output present = op.output(1, dtype);
  op.require_rank(x, 3, "the input");
  op.require_rank(op.input(1), 2, "the weights");
  op.require_rank(past, 5, "past");
  const int64_t heads = PositiveAttribute(op, "num_heads");
  const Ints sizes = op.ints("qkv_hidden_sizes");
  op.require(sizes.empty() || sizes.size() == 3, "qkv_hidden_sizes must have 3 entries");
  const Dim hidden = sizes.empty() ? FloorDiv(op.input(1).dim(1), 3) : sizes[2];
  y.set_shape({x.dim(0), x.dim(1), hidden});

  Dim length = x.dim(1);
  if (op.has_input(past_index)) length = length + past.dim(3);
  if (op.integer("past_present_share_buffer", 0) != 0) length = past.dim(3);
  present.set_shape({2, x.dim(0), heads, length, FloorDiv(hidden, heads)});
}

void Attention(OpContext& op) { ProjectingAttention(op, op.input(0).dtype(), 4); }

void GroupQueryAttention(OpContext& op) {
  const Value& query = op.input(0);
  const bool has_past = op.has_input(3);
  Output y = op.output(0, query.dtype());
  op.require_rank(query, 3, "the query");
  const Dim heads = PositiveAttribute(op, "num_heads");
  const Dim kv_heads = PositiveAttribute(op, "kv_num_heads");
  const bool is_packed = !op.has_input(1);
  const Dim head_size = DivideEvenly(op, query.dim(2), is_packed ? heads + kv_heads * 2 : heads);
  y.set_shape({query.dim(0), query.dim(1), is_packed ? heads * head_size : query.dim(2)});

  // A past that is long enough is a buffer to write into; a shorter one grows to the total.
  const Dim total = op.input(6).scalar();
  if (!total.is_known()) op.depends_on_data();
  for (const int64_t i : {1, 2}) {
    const Value& past = op.input(i + 2);
    Output present = op.output(i, has_past ? past.dtype() : query.dtype());
    op.require_rank(past, 4, "the past");
    Dim length = has_past ? op.max(total, past.dim(2)) : total;
    if (op.integer("sliding_window_cache", 0) != 0) length = past.dim(2);
    present.set_shape({query.dim(0), kv_heads, length, has_past ? past.dim(3) : head_size});
  }
  op.output(3, query.dtype()).set_shape({query.dim(0), heads, query.dim(1), total});
}

}  // namespace

void RegisterAttentionRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("Attention", Since{1}, Attention);
  microsoft.add("GroupQueryAttention", Since{1}, GroupQueryAttention);
  microsoft.add("RotaryEmbedding", Since{1}, SameAsInput);
}

}  // namespace onnx_light::core::ort
