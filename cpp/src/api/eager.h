#pragma once

// Inference for graphs that are still being built, one node at a time.

#include <list>
#include <memory>

#include "inference/settings.h"

namespace onnx_light::core {

// How much is known of a value.
enum class Knowledge : uint8_t {
  kNoRank,  // or not even a type
  kShape,
  kSmall,     // a tensor of at most kMaxContents elements
  kContents,  // every element is a number
};

// A value of such a graph. Each connected graph has a session of its own, so unrelated ones cannot affect
// each other, and one that is dropped is freed. A node that joins two carries the values of one over.
//
// Not thread-safe, and that includes destroying one.
class EagerValue {
  struct Graph;

 public:
  using Owned = std::unique_ptr<EagerValue>;

  // A value of the given TypeProto. A dim_param that spells a dim of one of `sources` is that dim.
  static Owned Define(std::string_view type, Span<EagerValue*> sources);
  // The outputs of a NodeProto that lists no inputs. The first `input_count` operands are its inputs,
  // null where omitted; its subgraphs may refer to any operand by its index, in decimal. `imports` is
  // a ModelProto with the opsets. A bad node throws InferenceError.
  static std::vector<Owned> Infer(std::string_view imports, std::string_view node, Span<EagerValue*> operands,
                                  int64_t input_count, Settings settings);
  // The outputs of a ModelProto's graph, which has no initializers and gets these inputs in place of those
  // that it declares. A bad node throws InferenceError.
  static std::vector<Owned> InferModel(std::string_view model, Span<EagerValue*> inputs, Settings settings);

  EagerValue(std::shared_ptr<Graph> graph, const Value& value);
  EagerValue(const EagerValue&) = delete;
  EagerValue& operator=(const EagerValue&) = delete;
  ~EagerValue();

  // It lasts until the next call for any value of its graph.
  const Value& value() const { return value_; }
  Knowledge knowledge() const;
  // A TypeProto, or nothing if not even the element type is known.
  std::string type();
  // By its whole graph.
  size_t bytes_used() const;

 private:
  static std::shared_ptr<Graph> Join(Span<EagerValue*> values);
  static std::vector<Owned> Own(const std::shared_ptr<Graph>& graph, const GraphOutcome& outcome);
  static void Move(std::shared_ptr<Graph> from, const std::shared_ptr<Graph>& to);
  void collect_garbage();

  std::shared_ptr<Graph> graph_;
  std::list<EagerValue*>::iterator place_;
  Value value_;
};

}  // namespace onnx_light::core
