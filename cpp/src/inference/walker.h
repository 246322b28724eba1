#pragma once

#include <memory>

#include "inference/assumptions.h"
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
  // Both, in place of what is left of earlier allowances.
  void renew_allowance(int64_t nodes, size_t bytes);

  // Infers the main graph. Bad nodes are listed in the scope's errors.
  const Scope& infer_main(const proto::Graph& graph, int64_t ir_version);

  // Infers a node whose inputs are in `scope`. `outputs` has a slot for each of the node's.
  void infer_node(const proto::Node& node, Scope& scope, Slot* outputs);
  // The outputs of a function for these inputs; null stands for an omitted one.
  GraphOutcome infer_call(const proto::Function& function, OperatorTable& operators,
                          Span<const Value*> inputs, Span<proto::Attribute> arguments, const Facts* facts);

  Workspace& workspace() { return workspace_; }
  const Workspace& workspace() const { return workspace_; }
  const Declarations& declarations() const { return declarations_; }
  const Assumptions& assumptions() const { return assumptions_; }

 private:
  class NodeRun;

  // Each fills a new instance, and returns its outputs.
  GraphOutcome infer_body(Scope& scope, Span<const Value*> inputs);
  GraphOutcome infer_subgraph(Scope& scope, Span<Value> inputs);

  // Adds an input, giving symbols to what is open.
  Slot& define(Scope& scope, std::string_view name, Value value);
  void add_initializers(Scope& scope, bool trusts_defaults);
  void add_default(Scope& scope, Slot& input, const Value& stored, bool is_trusted);
  // Throws InvalidModel once subgraphs and functions have used up the allowance.
  void spend(const Scope& scope, int64_t work);
  void add_steps(Scope& scope);
  void infer_nodes(Scope& scope);
  void infer_with_producers(Scope& scope, int32_t first);
  void merge_constants(Scope& scope);
  const proto::Node& bind(const proto::Node& node, const Scope& scope);
  bool try_step(Scope& scope, int32_t index, std::vector<int32_t>* waits_for);
  GraphOutcome outcome(Scope& scope);

  const Settings& settings_;
  Workspace workspace_;
  Declarations declarations_;
  Assumptions assumptions_;
  FunctionLibrary library_;
  OperatorTable operators_;
  std::unique_ptr<Scope> main_;
  int64_t visits_left_;
  // Of the instances of functions, which all stay.
  size_t instance_bytes_ = 0;
  int depth_ = 0;
  uint8_t nodes_since_poll_ = 0;  // wraps around
};

// `Add node 'sum' (float[N,3], float[4])`, as messages begin.
std::string DescribeNode(const proto::Node& node, Span<const Value*> inputs = {});

}  // namespace onnx_light::core
