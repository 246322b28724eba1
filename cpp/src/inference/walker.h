#pragma once

#include <memory>

#include "inference/declarations.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {

// A broken type constraint. Unlike other errors at a node it ends the inference, at any depth.
class TypeError : public InferenceError {
 public:
  using InferenceError::InferenceError;
};

// Infers graphs, their subgraphs and the functions that they call, node by node.
class Walker {
 public:
  // All three must outlive the walker.
  Walker(const Settings& settings, Span<proto::Opset> opsets, Span<proto::Function> functions = {});

  // Subgraphs and functions may be visited this many nodes' worth for each node of the file.
  void allow_nodes(int64_t count);
  // Allows work, and limits memory, in proportion to a file's size.
  void allow_bytes(size_t size);

  // Infers the main graph. Bad nodes are listed in the scope's errors.
  const Scope& infer_main(const proto::Graph& graph, int64_t ir_version);

  // For inferring one node at a time: a scope that starts empty and has the model's opsets.
  Scope new_scope() { return Scope({&operators_, nullptr, {}}, nullptr, nullptr); }
  // Adds a value to it, giving symbols to what is open.
  Slot& define(Scope& scope, std::string_view name, Value value);
  // Infers a node whose inputs are in `scope`. `outputs` has a slot for each of the node's.
  void infer_node(const proto::Node& node, Scope& scope, Slot* outputs);
  // The outputs of a function for these inputs; null stands for an omitted one.
  GraphOutcome infer_call(const proto::Function& function, OperatorTable& operators,
                          Span<const Value*> inputs, Span<proto::Attribute> arguments, const Facts* facts);
  // The outputs of a subgraph of a node in `outer`.
  GraphOutcome infer_subgraph(const proto::Graph& graph, Scope& outer, Span<Value> inputs,
                              const Facts* facts);

  Workspace& workspace() { return workspace_; }
  OperatorTable& operators() { return operators_; }
  const Declarations& declarations() const { return declarations_; }
  // By graph index, the last visit of each graph outside functions; null if there was none.
  const std::vector<std::unique_ptr<Scope>>& visited() const { return visited_; }

 private:
  class NodeRun;

  Scope& visit(const proto::Graph& graph, std::unique_ptr<Scope> scope);
  void add_initializers(const proto::Graph& graph, Scope& scope, bool trusts_defaults);
  // Throws InvalidModel once subgraphs and functions have used up the allowance.
  void spend(const Scope& scope, int64_t cost);
  void infer_nodes(const proto::Graph& graph, Scope& scope);
  bool try_node(const proto::Node& node, Scope& scope, Slot* outputs, std::vector<int32_t>* waits_for);
  GraphOutcome outcome(const proto::Graph& graph, Scope& scope);
  Declarations::Names names_for(const Scope& scope, const Slot& slot) const;

  const Settings& settings_;
  Workspace workspace_;
  Declarations declarations_;
  FunctionLibrary library_;
  OperatorTable operators_;
  std::vector<std::unique_ptr<Scope>> visited_;
  int64_t visits_left_;
  int depth_ = 0;
  uint8_t nodes_since_poll_ = 0;  // wraps around
};

// `Add node 'sum' (float[N,3], float[4])`, as messages begin.
std::string DescribeNode(const proto::Node& node, Span<const Value*> inputs = {});

}  // namespace onnx_light::core
