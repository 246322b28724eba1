// Attention, with its key and value caches and its position encodings.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// The widths that input 1 projects to, for queries, keys and values at once.
struct Projection {
  explicit Projection(OpContext& op) {
    op.require_rank(op.input(1), 2, "the weights");
    const Ints widths = op.ints("qkv_hidden_sizes");
    op.require(widths.empty() || widths.size() == 3, "qkv_hidden_sizes must have 3 entries");
    keys = widths.empty() ? FloorDiv(op.input(1).dim(1), 3) : widths[1];
    values = widths.empty() ? keys : widths[2];
  }

  Dim keys;
  Dim values;
};

// Keys and values share one cache: [2, batch, heads, length, head size].
void ProjectingAttention(OpContext& op, DType dtype, int64_t past_index, int64_t used_index) {
  const Value& x = op.input(0);
  const Value& past = op.input(past_index);
  Output y = op.output(0, dtype);
  Output present = op.output(1, dtype);
  op.require_rank(x, 3, "the input");
  op.require_rank(past, 5, "the past");
  const int64_t heads = PositiveAttribute(op, "num_heads");
  const auto [key_width, width] = Projection(op);
  y.set_shape({x.dim(0), x.dim(1), width});

  Dim length = x.dim(1);
  if (op.has_input(past_index)) length = length + past.dim(3);
  Dim attended = length;
  if (IsSet(op, "past_present_share_buffer")) {
    length = past.dim(3);
    attended = x.dim(1) + op.input(used_index).scalar();
  }
  op.count_macs({x.dim(0), x.dim(1), op.input(1).size()});
  op.count_macs({x.dim(0), x.dim(1), attended, key_width + width});
  present.set_shape({2, x.dim(0), heads, length, FloorDiv(width, heads)});
}

void Attention(OpContext& op) { ProjectingAttention(op, op.input(0).dtype(), 4, 6); }

void QAttention(OpContext& op) {
  op.has_scales({3, 4, 6, 7});
  ProjectingAttention(op, op.input(2).dtype(), 8, op.input_count());
}

void DecoderMaskedSelfAttention(OpContext& op) {
  Attention(op);
  op.output_like(1, op.input(4));
}

void PackedAttention(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  op.require_rank(op.input(0), 2, "the input");
  y.set_shape({op.input(0).dim(0), Projection(op).values});
}

void PackedMultiHeadAttention(OpContext& op) {
  const Value& query = op.input(0);
  // Without a key, the query is [tokens, heads, 3, head size].
  const Dim width = op.has_input(1) ? op.input(2).dim(1) : query.dim(1) * query.dim(3);
  op.output(0, query.dtype()).set_shape({query.dim(0), width});
}

// What multi-head attention needs to know of its keys and values, whichever way they are laid out.
struct KeysAndValues {
  Dim length = Dim::Unknown();
  Dim key_head_size = Dim::Unknown();
  Dim value_width = Dim::Unknown();
};

KeysAndValues ReadKeysAndValues(OpContext& op, Dim heads) {
  const Value& query = op.input(0);
  const Value& key = op.input(1);
  const Value& value = op.input(2);
  if (!op.has_input(1)) {
    // [batch, length, heads, 3, head size], or the last three in one.
    if (query.rank() == 5) return {query.dim(1), query.dim(4), heads * query.dim(4)};
    if (query.rank() != 3) return {};
    return {query.dim(1), FloorDiv(query.dim(2), heads * 3), FloorDiv(query.dim(2), 3)};
  }
  const Dim head_size = FloorDiv(query.dim(2), heads);
  // [batch, length, heads, 2, head size]
  if (!op.has_input(2)) return {key.dim(1), head_size, query.dim(2)};
  // [batch, heads, length, head size]
  if (value.rank() == 4) return {key.dim(2), head_size, heads * value.dim(3)};
  if (value.rank() == 3) return {key.dim(1), head_size, value.dim(2)};
  return {Dim::Unknown(), head_size, Dim::Unknown()};
}

// The past keys are followed by the past values and, if those two are buffers, by the length in use.
template <int64_t PastKey>
void MultiHeadAttention(OpContext& op) {
  const Value& query = op.input(0);
  const Value& past = op.input(PastKey);
  Output y = op.output(0, query.dtype());
  Output present_key = op.output(1, query.dtype());
  Output present_value = op.output(2, query.dtype());
  // The schema lets the scores have another type.
  Output scores = op.output(3, query.dtype() == DType::kFloat ? DType::kFloat : DType::kUndefined);
  op.require(!query.has_rank() || query.rank() == 3 || query.rank() == 5, "the query must have rank 3 or 5");
  op.require_rank(past, 4, "the past");
  const Dim heads = PositiveAttribute(op, "num_heads");
  const KeysAndValues fresh = ReadKeysAndValues(op, heads);
  y.set_shape({query.dim(0), query.dim(1), fresh.value_width});

  Dim total = fresh.length;
  Dim stored = total;
  if (op.has_input(PastKey) && op.has_input(PastKey + 2)) {
    total = total + SizeInput(op, PastKey + 2);
    stored = past.dim(2);
  } else if (op.has_input(PastKey)) {
    stored = total = total + past.dim(2);
  }
  present_key.set_shape({query.dim(0), heads, stored, fresh.key_head_size});
  present_value.set_shape({query.dim(0), heads, stored, FloorDiv(fresh.value_width, heads)});
  scores.set_shape({query.dim(0), heads, query.dim(1), total});
  op.count_macs({query.dim(0), query.dim(1), total, heads * fresh.key_head_size + fresh.value_width});
}

// Without a key, each row of the query holds the keys and values too.
Dim GroupedHeadSize(OpContext& op) {
  const Dim heads = PositiveAttribute(op, "num_heads");
  const Dim kv_heads = PositiveAttribute(op, "kv_num_heads");
  return DivideEvenly(op, op.input(0).dim(-1), op.has_input(1) ? heads : heads + kv_heads * 2);
}

// Sets output 0 of an attention whose query heads share key heads, and returns the size of a head.
Dim SetGroupedOutput(OpContext& op, DType dtype, int64_t rank) {
  const Value& query = op.input(0);
  Output y = op.output(0, dtype);
  op.require_rank(query, rank, "the query");
  const Dim head_size = GroupedHeadSize(op);
  const int64_t value_head_size = op.integer("v_head_size", 0);
  Dims shape;
  for (int64_t axis = 0; axis + 1 < rank; ++axis) shape.push_back(query.dim(axis));
  shape.push_back((value_head_size > 0 ? value_head_size : head_size) * op.integer("num_heads"));
  y.set_shape(shape);
  return head_size;
}

// A past that is long enough is a buffer to write into; a shorter one grows to `total`.
void SetGroupedCaches(OpContext& op, Dim head_size, Dim total) {
  const Value& query = op.input(0);
  const bool is_quantized =
      op.text("k_quant_type", "NONE") != "NONE" || op.text("v_quant_type", "NONE") != "NONE";
  for (const int64_t i : {1, 2}) {
    const Value& past = op.input(i + 2);
    const bool has_past = op.has_input(i + 2);
    Output present = op.output(i, has_past || is_quantized ? past.dtype() : query.dtype());
    op.require_rank(past, 4, "the past");
    Dim length = has_past ? op.max(total, past.dim(2)) : total;
    if (IsSet(op, "sliding_window_cache")) length = past.dim(2);
    const Dim last = is_quantized || !head_size.is_known() ? past.dim(3) : head_size;
    present.set_shape({query.dim(0), op.integer("kv_num_heads"), length, last});
  }
}

void GroupQueryAttention(OpContext& op) {
  const Value& query = op.input(0);
  const Dim total = SizeInput(op, 6);
  const Dim head_size = SetGroupedOutput(op, query.dtype(), 3);
  SetGroupedCaches(op, head_size, total);
  op.count_macs(
      {query.dim(0), query.dim(1), total, head_size * op.integer("num_heads") + op.result(0).dim(2)});
  op.output(3, query.dtype()).set_shape({query.dim(0), op.integer("num_heads"), query.dim(1), total});
}

// The caches are buffers, updated in place.
template <int64_t Rank>
void BufferedAttention(OpContext& op) {
  op.output_like(1, op.input(3));
  op.output_like(2, op.input(4));
  SetGroupedOutput(op, op.input(0).dtype(), Rank);
}

void DynamicSparseAttention(OpContext& op) {
  const Value& query = op.input(0);
  const Dim head_size = SetGroupedOutput(op, IsSet(op, "output_bf16") ? DType::kBfloat16 : query.dtype(), 3);
  for (const int64_t i : {1, 2}) {
    const Value& past = op.input(i + 2);
    const Dim length = op.has_input(i + 2) ? past.dim(2) : SizeInput(op, 10);
    op.output(i, past.dtype()).set_shape({query.dim(0), op.integer("kv_num_heads"), length, head_size});
  }
  op.output(3, DType::kInt32);
}

// The layout is [length, batch, hidden], and four boolean inputs choose what is cached.
void DecoderAttention(OpContext& op) {
  const Value& query = op.input(0);
  op.output_like(0, query);
  op.depends_on_data();
  const Dim heads = PositiveAttribute(op, "num_heads");
  for (const int64_t cache : {1, 2}) {
    op.output(cache, query.dtype())
        .set_shape({query.dim(1), heads, Dim::Unknown(), FloorDiv(query.dim(2), heads)});
  }
}

void GemmaRotaryEmbedding(OpContext& op) {
  op.output_like(0, op.input(1));
  op.output_like(1, op.input(3));
}

void RelativePositionBias(OpContext& op) {
  const Value& table = op.input(0);
  op.output(0, table.dtype()).set_shape({1, table.dim(1), SizeInput(op, 1), SizeInput(op, 2)});
}

void GatedRelativePositionBias(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  // Packed queries come with the offsets of a padded batch.
  const Value& batch = op.input(op.has_input(6) ? 6 : 0);
  y.set_shape({batch.dim(0), PositiveAttribute(op, "num_heads"), batch.dim(1), batch.dim(1)});
}

}  // namespace

void RegisterAttentionRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("Attention", Since{1}, Attention, Cost::kProducts);
  microsoft.add("QAttention", Since{1}, QAttention, Cost::kProducts);
  microsoft.add("PackedAttention", Since{1}, PackedAttention, Cost::kProducts);
  microsoft.add("PackedMultiHeadAttention", Since{1}, PackedMultiHeadAttention, Cost::kProducts);
  microsoft.add("DecoderAttention", Since{1}, DecoderAttention, Cost::kProducts);
  microsoft.add("DecoderMaskedSelfAttention", Since{1}, DecoderMaskedSelfAttention, Cost::kProducts);
  microsoft.add("MultiHeadAttention", Since{1}, MultiHeadAttention<6>, Cost::kProducts);
  microsoft.add("DecoderMaskedMultiHeadAttention", Since{1}, MultiHeadAttention<5>, Cost::kProducts);
  microsoft.add("GroupQueryAttention", Since{1}, GroupQueryAttention, Cost::kProducts);
  microsoft.add("SparseAttention", Since{1}, BufferedAttention<3>, Cost::kProducts);
  microsoft.add({"PagedAttention", "SparsePagedAttention"}, Since{1}, BufferedAttention<2>, Cost::kProducts);
  microsoft.add("DynamicSparseAttention", Since{1}, DynamicSparseAttention, Cost::kProducts);
  microsoft.add({"LongformerAttention", "QOrderedLongformerAttention"}, Since{1}, SameAsInput,
                Cost::kProducts);
  microsoft.add({"MRotaryEmbedding", "RotaryEmbedding"}, Since{1}, SameAsInput);
  microsoft.add("GemmaRotaryEmbedding", Since{1}, GemmaRotaryEmbedding);
  microsoft.add("RelativePositionBias", Since{1}, RelativePositionBias);
  microsoft.add("GatedRelativePositionBias", Since{1}, GatedRelativePositionBias, Cost::kProducts);
  registry.domain("").add("DisentangledAttention_TRT", Since{1}, SameAsInput);
}

}  // namespace onnx_light::core::ort
