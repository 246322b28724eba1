// RNN, GRU and LSTM.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

Dim DirectionCount(OpContext& op) {
  const std::string_view direction = op.text("direction", "forward");
  if (direction == "bidirectional") return 2;
  return direction == "forward" || direction == "reverse" ? 1 : Dim::Unknown();
}

template <int64_t Gates>
void Recurrent(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  for (int64_t i = 0; i < op.output_count(); ++i) op.output(i, dtype);
  const bool is_batch_first = op.integer("layout", 0) != 0;
  const int64_t hidden_size = op.integer("hidden_size", 0);
  Dim hidden = hidden_size > 0 ? hidden_size : Dim::Unknown();
  Dim directions = DirectionCount(op);
  Dim steps = Dim::Unknown();
  Dim batch = Dim::Unknown();
  Dim features = Dim::Unknown();
  const auto in_layout = [&](Dim* other, Dim* last) {
    return is_batch_first ? SmallVector<Dim*>{&batch, other, last} : SmallVector<Dim*>{other, &batch, last};
  };
  UnifyShape(op, op.input(0), in_layout(&steps, &features), "X");
  UnifyShape(op, op.input(1), {&directions, nullptr, &features}, "W");
  UnifyShape(op, op.input(2), {&directions, nullptr, &hidden}, "R");
  UnifyShape(op, op.input(4), {&batch}, "sequence_lens");
  UnifyShape(op, op.input(5), in_layout(&directions, &hidden), "initial_h");
  UnifyShape(op, op.input(6), in_layout(&directions, &hidden), "initial_c");
  op.count_macs({steps, batch, directions, Gates, hidden, features + hidden});

  op.output(0, dtype).set_shape(is_batch_first ? Dims{batch, steps, directions, hidden}
                                               : Dims{steps, directions, batch, hidden});
  const Dims state = is_batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  for (int64_t i = 1; i < op.output_count(); ++i) op.output(i, dtype).set_shape(state);
}

}  // namespace

void RegisterRecurrentRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("GRU", Since{1}, Recurrent<3>, Cost::kProducts);
  onnx.add("LSTM", Since{1}, Recurrent<4>, Cost::kProducts);
  onnx.add("RNN", Since{1}, Recurrent<1>, Cost::kProducts);
}

}  // namespace onnx_light::core
