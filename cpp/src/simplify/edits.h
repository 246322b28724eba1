#pragma once

// What a rewrite returns, and the one place that applies it. No edit changes what any value holds, so each
// is right whatever others are made.

#include <unordered_map>

#include "simplify/draft.h"

namespace onnx_light::core::simplify {

// A value that exists, a constant, or a new node on other expressions.
struct Expression {
  Expression() = default;
  Expression(Variable* existing) : variable(existing) {}
  static Expression Constant(std::string tensor);
  static Expression List(Span<Dim> numbers, DType dtype = DType::kInt64);
  // `attributes` are fields of the NodeProto.
  static Expression Call(std::string_view op_type, std::vector<Expression> operands,
                         std::string attributes = {});
  // Squeeze or Unsqueeze, whose axes have changed their place between opsets.
  static Expression WithAxes(std::string_view op_type, Expression operand, Span<int64_t> axes, int64_t opset);

  Variable* variable = nullptr;
  std::string_view op_type;
  // The tensor, or the attributes.
  std::string bytes;
  std::vector<Expression> operands;
  // What is known of a new node's output.
  Value value;
};

struct Edit {
  enum class Kind : uint8_t {
    kNone,
    kResult,   // the node's output is computed as `expression`
    kOperand,  // the node reads `expression`
    kInline,   // the nodes of one of its bodies take the node's place
    kCopy,     // the node calls a copy of its function; those with one index share it
  };
  static Edit Result(Expression expression, int64_t index = 0) {
    return {Kind::kResult, index, std::move(expression)};
  }
  static Edit Operand(int64_t index, Expression expression) {
    return {Kind::kOperand, index, std::move(expression)};
  }
  static Edit Inline(int64_t body) { return {Kind::kInline, body, {}}; }
  static Edit Copy(int64_t index) { return {Kind::kCopy, index, {}}; }

  Kind kind = Kind::kNone;
  int64_t index = 0;
  Expression expression;
};

class Editor {
 public:
  // Merges the equal small constants of each graph.
  Editor(Draft& draft, Workspace& workspace);

  // New nodes come just before `node`, and those that are no longer needed die. Returns false if the edit
  // would change nothing, or needs what the model's opset lacks.
  bool apply(Node& node, const Edit& edit);
  bool has_edited() const { return has_edited_; }

 private:
  bool set_result(Node& node, int64_t index, const Expression& expression);
  bool set_operand(Node& node, int64_t index, const Expression& expression);
  bool redirect(Node& node, Variable& output, Variable& target);
  void inline_body(Node& node, Graph& body);
  void call_copy(Node& node, int64_t index);

  Variable* build(const Expression& expression, Node& place);
  Node& insert(Node& place, Variable& output, const Expression& call);
  void become(Node& node, const Expression& call);
  void set_inputs(Node& node, Span<Variable*> inputs);
  void store(Variable& variable, std::string_view tensor);
  Variable*& pooled(const Graph& graph, std::string_view tensor);
  bool is_shared_name(std::string_view name, bool of_node);
  void count_names();

  Draft& draft_;
  Workspace& workspace_;
  proto::Parser parser_;
  // By the graph and the tensor without its name.
  std::unordered_map<std::string, Variable*> constants_;
  // How often each name of a value, and of a node, occurs in the model. Counted when first needed.
  std::unordered_map<std::string_view, int32_t> name_counts_[2];
  bool has_edited_ = false;
};

}  // namespace onnx_light::core::simplify
