#pragma once

#include "analysis/analysis.h"
#include "cost/amount.h"

namespace onnx_light::core {

struct Weight {
  Amount parameters;
  Amount bytes;

  Weight& operator+=(const Weight& other) {
    parameters += other.parameters;
    bytes += other.bytes;
    return *this;
  }
};

// What a model stores: initializers, Constant nodes, and the tables of `ai.onnx.ml`. No data is read.
class Weights {
 public:
  explicit Weights(const Scope& main);

  // Each once, however often it is used.
  const Weight& total() const { return total_; }
  // What the node reads.
  Weight of(const Step& step) const;

 private:
  struct Stored {
    Weight weight;
    // Whether a rule has said how many parameters it holds.
    bool is_counted = false;
  };

  void add(const Scope& graph);
  void add(const Slot& slot, std::string_view bytes, const Value& value);
  void add_reads(const Step& step);

  // By their place in the file, which all calls of a function share.
  std::unordered_map<const char*, Stored> stored_;
  std::unordered_map<const Slot*, Stored*> by_slot_;
  std::unordered_multimap<const Step*, const Stored*> reads_;
  Weight total_;
};

}  // namespace onnx_light::core
