#pragma once

// Running a loop's body until what is assumed of the values that it carries holds in every trip.
//
// A size or an element is first assumed to stay as it is, then to grow by a fixed step with the trip's
// index, and then to be anything. An assumption stands once the body gives it back for the next index.

#include "values/op_context.h"

namespace onnx_light::core {

// `value` without what it says in terms of symbols from `first_id` on, which belong to one run of a body.
// What is lost so is blamed on the data if those symbols are.
Value ForgetSince(OpContext& op, const Value& value, int32_t first_id);

class Iteration {
 public:
  // `initial` are the carried values, of which the condition is the first.
  Iteration(OpContext& op, const proto::Graph& body, Span<Value> initial);

  // The symbol for the index of a trip.
  Dim index() const { return index_; }
  // Whether `dim` may differ from trip to trip.
  bool varies(Dim dim) const { return TraitsOf(dim).newest >= first_id_; }

  // Infers the body for all trips at once, of which there are at most `limit`. The body's first input
  // is `index`, whose element is set here.
  void run(Value index, Dim limit);
  // Whether the body would come out more exact with this limit.
  bool learns_from(Dim limit) const;
  void report_errors() { op_.runner().report(std::move(outcome_.errors)); }

  // The condition at the end of a trip.
  Dim condition() const { return outcome_.outputs[0].scalar(); }
  // A body output as it is in the first trip.
  Value first_output(int64_t output) const;
  // A carried value after `trips` trips.
  Value final_value(int64_t output, Dim trips);

 private:
  // Sizes that were equal and change alike share a symbol.
  struct Change {
    Dim from;
    Dim to;
    Dim symbol;
  };

  bool has_own_symbol(Dim dim) const;
  Dim symbol_for(Dim from, Dim to, bool by_data);
  Dim widened(Dim assumed, Dim next, bool is_size, const Facts* facts, bool guesses);
  Value widened(const Value& assumed, const Value& next, const Facts* goes_on, bool guesses);
  Value with_steady_element(const Value& value) const;
  Dim at_trip(Dim dim, Dim trip) const;

  OpContext& op_;
  const proto::Graph& body_;
  SmallVector<Value> initial_;
  SmallVector<Value> assumed_;
  int32_t first_id_;
  Dim index_;
  Dim limit_;
  Dims free_sizes_;
  SmallVector<Change> changes_;
  GraphOutcome outcome_;
};

}  // namespace onnx_light::core
