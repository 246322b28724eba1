// Layers that carry a state of fixed size from one call to the next.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// The weights are not laid out as the standard's.
void Lstm(OpContext& op) { AsStandard(op, "LSTM", {&op.input(0), &kUnknownValue, &kUnknownValue}); }

void AttnLstm(OpContext& op) {
  Lstm(op);
  op.count_macs({Dim::Unknown()});  // for the attention
}

void DynamicQuantizeLstm(OpContext& op) {
  Lstm(op);
  op.has_scales({8, 9, 10, 11});
}

// The states after the last few tokens may be stacked along a leading axis.
Dims WithStateWindow(const OpContext& op, Dims state) {
  if (IsSet(op, "state_window")) state.insert(0, PositiveAttribute(op, "state_window"));
  return state;
}

void LinearAttention(OpContext& op) {
  const Value& query = op.input(0);
  Output y = op.output(0, query.dtype());
  Output state = op.output(1, op.input(op.has_input(3) ? 3 : 0).dtype());
  op.require_rank(query, 3, "the query");
  const int64_t heads = PositiveAttribute(op, "q_num_heads");
  const int64_t kv_heads = PositiveAttribute(op, "kv_num_heads");
  const Dim key_size = DivideEvenly(op, query.dim(2), heads);
  const Dim value_size = DivideEvenly(op, op.input(2).dim(2), kv_heads);
  y.set_shape({query.dim(0), query.dim(1), value_size * std::max(heads, kv_heads)});
  state.set_shape(WithStateWindow(op, {query.dim(0), kv_heads, key_size, value_size}));
  CountLinearAttention(op, {query.dim(0), query.dim(1), key_size, value_size}, kv_heads,
                       std::max(heads, kv_heads));
}

// Tokens lie along one axis or two. The state is [batch, heads, value size, key size].
void GatedDeltaNet(OpContext& op) {
  const Value& query = op.input(0);
  const Value& value = op.input(2);
  const Value& initial = op.input(6);
  Output y = op.output(0, query.dtype());
  Output state = op.output(1, DType::kFloat);
  const bool is_packed = !op.has_input(2);
  if (is_packed && query.has_rank()) {
    Dims shape(query.shape().drop_back(1));
    shape.append(Dims{initial.dim(1), initial.dim(2)});
    y.set_shape(shape);
  } else if (!is_packed) {
    op.output_like(0, value, query.dtype());
  }
  Dim batch = value.rank() == 4 ? value.dim(0) : Dim::Unknown();
  if (op.has_input(3)) batch = op.input(3).dim(0) - 1;
  if (op.has_input(6)) batch = initial.dim(0);
  state.set_shape(is_packed ? Dims{batch, initial.dim(1), initial.dim(2), initial.dim(3)}
                            : Dims{batch, value.dim(-2), value.dim(-1), query.dim(-1)});
  op.output(2, DType::kFloat).set_shape({batch, IsSet(op, "state_update_capacity") ? Dim::Unknown() : 0});
}

void CausalConvWithState(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  if (IsSet(op, "input_channels")) SetLastDim(op, 0, x, x.dtype(), PositiveAttribute(op, "input_channels"));
  Output state = op.output(1, x.dtype());
  op.output(2, x.dtype()).set_shape({x.dim(0), op.integer("state_update_capacity", 0), op.input(1).dim(0)});
  if (!x.has_rank()) return;
  op.require_min_rank(x, 3, "the input");

  op.count_macs(op.result(0).shape(), {SizeFrom(op.input(1), 1)});
  const Dim reach = (op.input(1).dim(-1) - 1) * op.integer("dilation", 1);
  const bool has_channels_last = IsSet(op, "channels_last");
  Dims shape(op.result(0).shape());
  shape[has_channels_last ? 1 : -1] =
      IsSet(op, "state_length") ? PositiveAttribute(op, "state_length") : reach;
  if (op.integer("state_channels_last", -1) == (has_channels_last ? 0 : 1)) std::swap(shape[1], shape[2]);
  state.set_shape(WithStateWindow(op, shape));
}

void VarlenCausalConvWithState(OpContext& op) {
  const Value& x = op.input(0);
  const Value& initial = op.input(4);
  op.output_like(0, x);
  op.output_like(1, initial, x.dtype());
  op.count_macs({x.size(), SizeFrom(op.input(1), 1)});
  op.output(2, x.dtype()).set_shape({initial.dim(0), op.integer("state_update_capacity", 0), x.dim(1)});
}

// One sequence of R tokens, with snapshots of both states.
void Mamba2Verify(OpContext& op) {
  const Value& projection = op.input(0);
  const Dim inner = Dim(PositiveAttribute(op, "heads")) * op.integer("head_dim", 64);
  op.output(0, projection.dtype()).set_shape({projection.dim(0), inner});
  op.output_like(1, op.input(1));
  op.output_like(2, op.input(2));
  op.output(3, projection.dtype()).set_shape({projection.dim(0), op.input(1).dim(1)});
  op.output(4, DType::kFloat).set_shape({projection.dim(0), inner});
  op.require_rank(projection, 2, "the projection");
}

void SpeculativePrefixCommit(OpContext& op) {
  const Value& tokens = op.input(0);
  op.output(0, DType::kInt32).set_shape({tokens.rank() == 1 ? 1 : tokens.dim(0)});
  op.output_like(1, op.input(3));
  op.output_like(2, op.input(4));
}

void StateReplay(OpContext& op) { op.output_like(0, op.input(2)); }

}  // namespace

void RegisterStatefulRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("AttnLSTM", Since{1}, AttnLstm, Cost::kProducts);
  microsoft.add("DynamicQuantizeLSTM", Since{1}, DynamicQuantizeLstm, Cost::kProducts);
  microsoft.add("LinearAttention", Since{1}, LinearAttention, Cost::kProducts);
  microsoft.add("LinearAttentionGate", Since{1}, TwiceAsInput);
  microsoft.add("GatedDeltaNet", Since{1}, GatedDeltaNet, Cost::kProducts);
  microsoft.add("CausalConvWithState", Since{1}, CausalConvWithState, Cost::kProducts);
  microsoft.add("VarlenCausalConvWithState", Since{1}, VarlenCausalConvWithState, Cost::kProducts);
  microsoft.add("Mamba2Verify", Since{1}, Mamba2Verify, Cost::kProducts);
  microsoft.add("SpeculativePrefixCommit", Since{1}, SpeculativePrefixCommit);
  microsoft.add({"ConvStateReplay", "GatedDeltaNetStateReplay"}, Since{1}, StateReplay, Cost::kProducts);
  registry.domain("").add("GRUUnit", Since{1}, SameAsInput);
}

}  // namespace onnx_light::core::ort
