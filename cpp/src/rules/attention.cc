// Attention, and the other layers that transformers are built from.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// Queries, keys or values, split into heads.
struct Heads {
  Dim batch = Dim::Unknown();
  Dim count = Dim::Unknown();
  Dim length = Dim::Unknown();
  Dim size = Dim::Unknown();
};

// [batch, heads, length, size]
Heads Unpacked(OpContext& op, const Value& x, const char* what) {
  op.require_rank(x, 4, what);
  return {x.dim(0), x.dim(1), x.dim(2), x.dim(3)};
}

// [batch, length, count * size]
Heads Packed(OpContext& op, const Value& x, int64_t count, const char* what) {
  op.require_rank(x, 3, what);
  return {x.dim(0), count, x.dim(1), DivideEvenly(op, x.dim(2), count)};
}

void RequireGroups(OpContext& op, Dim heads, Dim groups) {
  if (heads.is_int() && groups.is_int() && heads != groups) DivideEvenly(op, heads, groups);
}

void Match(OpContext& op, Heads& q, Heads& k, Heads& v) {
  q.batch = op.unify(op.unify(q.batch, k.batch, "the batch sizes"), v.batch, "the batch sizes");
  k.length = op.unify(k.length, v.length, "the lengths of the keys and values");
  k.size = op.unify(k.size, q.size, "the head sizes of the queries and keys");
}

// What the standard has forbidden since opset 25.
void CheckAttentionOptions(const OpContext& op, int64_t rank) {
  op.require(op.has_output(1) == op.has_output(2), "present_key and present_value go together");
  op.require(!op.has_input(6) || !(op.has_input(4) || op.has_output(1)), "nonpad_kv_seqlen takes no cache");
  op.require(rank != 4 || !(op.has("q_num_heads") || op.has("kv_num_heads")), "head counts are for rank 3");
}

void Attention(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  const DType value_dtype = op.input(op.input(2).is_typed() ? 2 : 5).dtype();
  Output y = op.output(0, dtype);
  Output present_key = op.output(1, dtype);
  Output present_value = op.output(2, value_dtype);
  Output scores = op.output(3, dtype);
  op.require(op.has_input(4) == op.has_input(5), "past_key and past_value go together");
  for (const char* side : {"left_window_size", "right_window_size"})
    op.require(op.integer(side, -1) >= -1, side, " must be -1 or more");
  const int64_t rank = std::max({op.input(0).rank(), op.input(1).rank(), op.input(2).rank()});
  if (op.opset() >= 25) CheckAttentionOptions(op, rank);
  const auto heads = [&](int64_t input, std::string_view count, const char* what) {
    const Value& x = op.input(input);
    return rank == 3 ? Packed(op, x, PositiveAttribute(op, count), what) : Unpacked(op, x, what);
  };
  Heads q = heads(0, "q_num_heads", "Q");
  Heads k = heads(1, "kv_num_heads", "K");
  Heads v = heads(2, "kv_num_heads", "V");
  Match(op, q, k, v);
  k.count = op.unify(k.count, v.count, "the heads of the keys and values");
  RequireGroups(op, q.count, k.count);
  Dim past = op.has_input(4) ? Dim::Unknown() : 0;
  UnifyShape(op, op.input(4), {&q.batch, &k.count, &past, &k.size}, "past_key");
  UnifyShape(op, op.input(5), {&q.batch, &k.count, &past, &v.size}, "past_value");

  if (rank == 3) y.set_shape({q.batch, q.length, q.count * v.size});
  if (rank == 4) y.set_shape({q.batch, q.count, q.length, v.size});
  present_key.set_shape({q.batch, k.count, past + k.length, k.size});
  present_value.set_shape({q.batch, k.count, past + k.length, v.size});
  scores.set_shape({q.batch, q.count, q.length, past + k.length});
  op.count_macs(scores.value().shape(), {k.size + v.size});
}

void FlexAttention(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  Output y = op.output(0, dtype);
  Heads q = Unpacked(op, op.input(0), "Q");
  Heads k = Unpacked(op, op.input(1), "K");
  Heads v = Unpacked(op, op.input(2), "V");
  Match(op, q, k, v);
  RequireGroups(op, q.count, op.unify(k.count, v.count, "the heads of the keys and values"));
  y.set_shape({q.batch, q.count, q.length, v.size});
  op.count_macs({q.batch, q.count, q.length, k.length, k.size + v.size});

  const bool is_narrow = dtype != DType::kDouble && dtype != DType::kUndefined;
  const Value scores = Value::Tensor(op.dtype("softmax_precision", is_narrow ? DType::kFloat : dtype),
                                     Dims{q.batch, q.count, q.length, k.length}, op.arena());
  for (const char* name : {"score_mod", "prob_mod"}) {
    if (!op.has(name)) continue;
    const proto::Graph& modifier = op.graph(name);
    op.require(modifier.inputs.size() == 1 && modifier.outputs.size() == 1, name,
               " must have one input and one output");
    op.runner().report(op.runner().infer_subgraph(modifier, {&scores, 1}, op.facts()).errors);
    op.runner().count_runs(modifier, 1);
  }
}

void CheckUpdateRule(const OpContext& op) {
  const std::string_view rule = Choice(op, "update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule == "gated" || rule == "gated_delta";
  const bool corrects = rule == "delta" || rule == "gated_delta";
  op.require(op.has_input(4) == decays, "update_rule ", rule, decays ? " needs" : " takes no", " decay");
  op.require(op.has_input(5) == corrects, "update_rule ", rule, corrects ? " needs" : " takes no", " beta");
}

void LinearAttention(OpContext& op) {
  const DType state_dtype = op.input(op.has_input(3) ? 3 : 0).dtype();
  Output y = op.output(0, op.input(0).dtype());
  Output state = op.output(1, state_dtype);
  Output states = op.output(2, state_dtype);
  CheckUpdateRule(op);
  Heads q = Packed(op, op.input(0), PositiveAttribute(op, "q_num_heads"), "the query");
  Heads k = Packed(op, op.input(1), PositiveAttribute(op, "kv_num_heads"), "the key");
  // Either the queries or the values may have several heads for each key.
  const bool expands_values = op.integer("v_num_heads", 0) != 0;
  Heads v = Packed(op, op.input(2), PositiveAttribute(op, expands_values ? "v_num_heads" : "kv_num_heads"),
                   "the value");
  const Dim output_heads = expands_values ? v.count : q.count;
  RequireGroups(op, output_heads, k.count);
  op.require(!expands_values || q.count == k.count, "with v_num_heads, the other head counts must be equal");
  Match(op, q, k, v);
  Dim length = op.unify(q.length, k.length, "the lengths of the queries and keys");
  UnifyShape(op, op.input(3), {&q.batch, &v.count, &k.size, &v.size}, "past_state");
  UnifyShape(op, op.input(4), {&q.batch, &length, nullptr}, "decay");
  UnifyShape(op, op.input(5), {&q.batch, &length, nullptr}, "beta");
  const auto require_width = [&](Dim width, Dim other, const char* what) {
    op.require(!op.proves_unequal(width, v.count) || !op.proves_unequal(width, other), what, " has width ",
               width, ", not ", v.count, " or ", other);
  };
  require_width(op.input(4).dim(2), v.count * k.size, "decay");
  require_width(op.input(5).dim(2), 1, "beta");

  y.set_shape({q.batch, length, output_heads * v.size});
  state.set_shape({q.batch, v.count, k.size, v.size});
  states.set_shape({q.batch, length, v.count, k.size, v.size});
  CountLinearAttention(op, {q.batch, length, k.size, v.size}, v.count, output_heads);
}

void CausalConvWithState(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  Output state = op.output(1, x.dtype());
  op.require_rank(x, 3, "the input");
  Choice(op, "activation", {"none", "silu", "swish"});
  const int64_t dilation = op.integer("dilation", 1);
  op.require(dilation > 0, "dilation must be positive");
  Dim batch = x.dim(0);
  Dim channels = x.dim(1);
  Dim per_group = 1;
  Dim history = SizeProduct(op, op.input(1).dim(2) - 1, dilation);
  UnifyShape(op, op.input(1), {&channels, &per_group, nullptr}, "the weight");
  UnifyShape(op, op.input(2), {&channels}, "the bias");
  UnifyShape(op, op.input(3), {&batch, &channels, &history}, "past_state");
  SizeSum(op, history, 1);  // the reach of the kernel
  y.set_shape({batch, channels, x.dim(2)});
  state.set_shape({batch, channels, history});
  op.count_macs(y.value().shape(), {op.input(1).dim(2)});
}

void RotaryEmbedding(OpContext& op) {
  SameAsInput(op);
  if (op.input(0).rank() == 3) {
    op.require(op.has("num_heads"), "an input of rank 3 needs num_heads");
  } else {
    op.require_rank(op.input(0), 4, "the input");
  }
}

void GatedActivation(OpContext& op) {
  const Value& gate = op.input(0);
  const Value& linear = op.input(1);
  Output y = op.output_like(0, gate.has_rank() ? gate : linear, gate.dtype());
  if (gate.has_rank() && linear.has_rank())
    y.set_shape(op.unify(gate.shape(), linear.shape(), "the shapes of the gate and the value"));
}

void GeGlu(OpContext& op) {
  GatedActivation(op);
  const std::string_view approximate = op.text("approximate");
  op.require(approximate == "none" || approximate == "tanh", "'approximate' must be 'none' or 'tanh'");
}

void GroupedMatMul(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  Dim rows = Dim::Unknown();
  Dim inner = Dim::Unknown();
  Dim groups = Dim::Unknown();
  Dim columns = Dim::Unknown();
  const bool is_transposed = op.integer("transB") != 0;
  UnifyShape(op, op.input(0), {&rows, &inner}, "the input");
  UnifyShape(op, op.input(1), {&groups, is_transposed ? &columns : &inner, is_transposed ? &inner : &columns},
             "the weights");
  UnifyShape(op, op.input(2), {&rows, nullptr}, "group_indices");
  UnifyShape(op, op.input(3), {&groups, &columns}, "the bias");
  y.set_shape({rows, op.input(2).dim(1), columns});
  op.count_macs(y.value().shape(), {inner});
}

}  // namespace

// Each token is added to the state and read from it. The delta rule, which has a beta, first reads its key.
void CountLinearAttention(OpContext& op, const Dims& step, Dim state_heads, Dim output_heads) {
  op.count_macs(step, {state_heads * (op.has_input(5) ? 2 : 1) + output_heads});
}

void RegisterAttentionRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Attention", Since{23}, Attention, Cost::kProducts);
  onnx.add("CausalConvWithState", Since{27}, CausalConvWithState, Cost::kProducts);
  onnx.add("GeGLU", Since{29}, GeGlu);
  onnx.add("GroupedMatMul", Since{29}, GroupedMatMul, Cost::kProducts);
  onnx.add("LinearAttention", Since{27}, LinearAttention, Cost::kProducts);
  onnx.add("RotaryEmbedding", Since{23}, RotaryEmbedding);
  onnx.add("SwiGLU", Since{28}, GatedActivation);
  registry.domain("ai.onnx.preview").add("FlexAttention", Since{1}, FlexAttention, Cost::kProducts);
}

}  // namespace onnx_light::core
