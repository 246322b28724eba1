#pragma once

// Running a body until the values that it carries from trip to trip have a shape that holds in all.

#include "values/op_context.h"

namespace onnx_light::core {

class Iteration {
 public:
  // `initial` are the carried values. The body takes them from input `first_input` on, and gives
  // them back from output `first_output` on.
  Iteration(OpContext& op, const proto::Graph& body, Span<Value> initial, int64_t first_input,
            int64_t first_output);

  // Infers the body for all trips at once. The carried places in `inputs` are filled here.
  void run(SmallVector<Value> inputs);

  // A body output as it is in every trip.
  Value output(int64_t index) const;
  // A carried value after `trips` trips.
  Value final_value(int64_t index, Dim trips) const;

 private:
  Value widened(const Value& assumed, const Value& next, bool& changed);
  Dim widened(Dim assumed, Dim next, const Facts* facts, bool& changed);
  Dim final_dim(Dim initial, Dim assumed, Dim next, Dim trips) const;

  OpContext& op_;
  const proto::Graph& body_;
  SmallVector<Value> initial_;
  SmallVector<Value> assumed_;
  int64_t first_input_;
  int64_t first_output_;
  int32_t first_id_;
  std::vector<Value> outputs_;
};

}  // namespace onnx_light::core
