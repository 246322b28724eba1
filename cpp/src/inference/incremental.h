#pragma once

// Inference for a graph that is still being built, one node at a time.

#include <memory>

#include "proto/messages.h"
#include "values/value.h"

namespace onnx_light::core {

// How much is known of a value.
enum class Knowledge : uint8_t {
  kNoRank,  // or not even a type
  kShape,
  kSmall,     // a tensor of at most kMaxContents elements
  kContents,  // every element is a number
};

// All values share one table of dims, so any two can meet, and equal names are equal sizes. Nothing
// in a table can be freed alone. Instead the whole table is replaced once most of it serves values
// that are gone; those that remain are then stale, and their owner infers them again.
//
// Not thread-safe, and that includes destroying a Result.
class IncrementalInference {
 public:
  struct Share;
  struct Result {
    Value value;
    std::shared_ptr<const Share> share;
  };
  using Results = std::vector<Result>;

  IncrementalInference();
  ~IncrementalInference();

  // Makes every Result stale if that frees more than it costs to infer the live ones again.
  void collect_garbage();
  bool is_stale(const Result& result) const;
  size_t bytes_used() const;

  // A value of the given TypeProto. A dim_param that spells a dim of one of `sources` is that dim.
  Result define(std::string_view type, Span<const Result*> sources);

  // The outputs of a NodeProto that lists no inputs. The first `input_count` operands are its inputs,
  // null where omitted; its subgraphs may refer to any operand by its index, in decimal. `imports` is
  // a ModelProto with the opsets. A bad node throws InferenceError if `strict`.
  Results infer(std::string_view imports, std::string_view node, Span<const Result*> operands,
                int64_t input_count, bool strict);

  // A TypeProto in which every dim that is no formula of named dims is open.
  std::string type_of(const Result& result);

 private:
  struct Generation;

  std::unique_ptr<Generation> generation_;
};

Knowledge KnowledgeOf(const Value& value);

}  // namespace onnx_light::core
