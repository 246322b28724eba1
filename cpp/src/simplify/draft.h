#pragma once

// A model while it is rewritten: its graphs, with values in place of names and with what inference knows
// of each. Only the Editor changes it.

#include <deque>

#include "inference/inferred_model.h"

namespace onnx_light::core::simplify {

struct Graph;
struct Node;

struct Variable {
  std::string_view name;
  // What holds of it in every successful run of the model, in all calls of its function.
  Value value;
  Graph* graph = nullptr;
  Node* producer = nullptr;
  // What its readers read instead.
  Variable* replacement = nullptr;
  const proto::ValueInfo* declared = nullptr;
  // The TensorProto of an initializer, or of a constant that an edit made.
  std::string_view tensor;
  // By live nodes, and as an output.
  int32_t uses = 0;
  bool is_input = false;
  bool is_output = false;
  // In the file, and in this graph.
  bool is_initializer = false;
  // It has a tensor that no caller can replace.
  bool is_constant = false;
};

inline Variable* Current(Variable* variable) {
  while (variable && variable->replacement) variable = variable->replacement;
  return variable;
}

struct Node {
  // Null if it is omitted.
  Variable* input(int64_t index) const { return index < inputs.size() ? Current(inputs[index]) : nullptr; }
  const Value& operand(int64_t index) const { return input(index) ? input(index)->value : kUnknownValue; }
  Variable& output() const { return *outputs[0]; }
  const Value& result() const { return output().value; }
  // Whether it is this operator of the standard, with attributes that can be read and just one output.
  bool is(std::string_view op_type) const { return is_plain && outputs.size() == 1 && type() == op_type; }
  bool is_any(std::initializer_list<std::string_view> op_types) const {
    return std::any_of(op_types.begin(), op_types.end(), [&](std::string_view name) { return is(name); });
  }
  std::string_view type() const { return message->op_type; }
  const proto::Attribute* attribute(std::string_view attribute_name) const;
  int64_t integer(std::string_view attribute_name, int64_t fallback) const {
    return attribute(attribute_name) ? attribute(attribute_name)->integer : fallback;
  }
  // Whether it is a Cast with which a quantized weight may begin to be decoded.
  bool widens_bytes() const {
    const DType from = operand(0).dtype();
    return is("Cast") && (from == DType::kInt8 || from == DType::kUint8) && IsFloat(result().dtype());
  }
  // Whether it is plain and its outputs depend on nothing but its inputs and attributes.
  bool is_pure() const;

  // For its operator and its attributes.
  const proto::Node* message = nullptr;
  std::string_view name;
  Span<Variable*> inputs;
  // An output that is omitted has no name.
  Span<Variable*> outputs;
  // In the order of its attributes.
  Span<Graph*> bodies;
  // The function that it calls, if any.
  const proto::Function* function = nullptr;
  // What holds whenever it runs.
  const Facts* facts = nullptr;
  Graph* graph = nullptr;
  Node* previous = nullptr;
  Node* next = nullptr;
  bool is_live = false;
  // An operator of the standard that can run, with no subgraph and no attribute from a caller.
  bool is_plain = false;
  // Nothing is known of its operator, which may do more than compute its outputs.
  bool is_opaque = false;
  // onnx's own inference refuses it or gets it wrong, once that knows enough of its operands.
  bool misleads_loaders = false;
  // It keeps that inference from knowing enough, so no edit is made at it.
  bool is_frozen = false;
};

struct Graph {
  // Whether its nodes may read the values of `other`.
  bool sees(const Graph* other) const { return this == other || (parent && parent->sees(other)); }

  const proto::Graph* message = nullptr;
  Graph* parent = nullptr;
  // Of the standard's domain.
  int64_t opset = 0;
  // Otherwise its constants are nodes.
  bool takes_initializers = false;
  std::vector<Variable*> inputs;
  std::vector<Variable*> outputs;
  // Those that have a tensor.
  std::vector<Variable*> stored;
  // Producers come first.
  Node* first = nullptr;
  Node* last = nullptr;
};

// These count one use more or less. A node is live while any of its outputs is in use.
void Retain(Variable* variable);
void Release(Variable* variable);
// Puts the node into `graph`, before `place` or else at the end.
void Link(Node& node, Graph& graph, Node* place);

struct Draft {
  // Calls `use` with each live node, at any depth, after those that it depends on.
  void for_each_live(const std::function<void(Node&)>& use) const;
  // One that the model does not have.
  std::string_view new_name();

  const proto::Model* model = nullptr;
  Arena arena;
  std::deque<Graph> graphs;
  // The main graph, and then the body of each function that is called.
  std::vector<Graph*> roots;
  // Functions that edits add, by name. Each is a copy of one that the model has.
  std::map<std::string_view, const proto::Function*> copies;
  // Why the model must stay as it is; empty if it need not.
  std::string obstacle;
  uint64_t next_name = 0;
};

inline constexpr std::string_view kNewNamePrefix = "simplified_";

// Fills an empty draft. The inference must have collected requirements, and must outlive it.
void ReadDraft(InferredModel& inferred, Draft& draft);
// The ModelProto, with the annotations that it had for the values that are left.
std::string WriteDraft(const Draft& draft);

}  // namespace onnx_light::core::simplify
