#include "simplify/edits.h"

#include "proto/fields.h"
#include "simplify/encoding.h"

namespace onnx_light::core::simplify {
namespace {

// Before it, a Constant node holds only floats.
constexpr int64_t kOpsetOfAnyConstant = 9;
constexpr int64_t kOpsetOfAxesOperands = 13;
constexpr int64_t kOpsetOfAnyIdentity = 16;

bool IsConstant(const Expression& expression) { return !expression.variable && expression.op_type.empty(); }

bool NeedsConstant(const Expression& expression) {
  return IsConstant(expression) ||
         std::any_of(expression.operands.begin(), expression.operands.end(), NeedsConstant);
}

// Identity has not always taken sequences and optionals.
bool CanBeCopied(const Variable& variable) {
  return variable.value.is_tensor() || variable.graph->opset >= kOpsetOfAnyIdentity;
}

void MoveUses(Variable& from, Variable& to) {
  const int32_t count = from.uses;
  if (count > 0) {
    Retain(&to);
    to.uses += count - 1;
    from.uses = 1;
    Release(&from);
  }
  from.replacement = &to;
}

}  // namespace

Expression Expression::Constant(std::string tensor) {
  Expression constant;
  constant.bytes = std::move(tensor);
  return constant;
}

Expression Expression::List(Span<Dim> numbers, DType dtype) {
  return Constant(EncodeTensor(dtype, Ints{numbers.size()}, numbers));
}

Expression Expression::Call(std::string_view op_type, std::vector<Expression> operands,
                            std::string attributes) {
  Expression call;
  call.op_type = op_type;
  call.operands = std::move(operands);
  call.bytes = std::move(attributes);
  return call;
}

Expression Expression::WithAxes(std::string_view op_type, Expression operand, Span<int64_t> axes,
                                int64_t opset) {
  if (opset < kOpsetOfAxesOperands) return Call(op_type, {std::move(operand)}, ListAttribute("axes", axes));
  Dims list;
  for (const int64_t axis : axes) list.push_back(axis);
  return Call(op_type, {std::move(operand), List(list)});
}

Editor::Editor(Draft& draft, Workspace& workspace)
    : draft_(draft), workspace_(workspace), parser_(draft.arena) {
  for (const Graph& graph : draft.graphs) {
    for (Variable* variable : graph.stored) {
      const Value& value = variable->value;
      // Weights keep their names, even where they happen to be equal.
      const bool is_small =
          value.has_contents() && (IsIndexType(value.dtype()) || value.contents().size() == 1);
      if (variable->uses == 0 || !variable->is_constant || variable->is_output || !is_small) continue;
      Variable*& first = pooled(graph, variable->tensor);
      if (!first) first = variable;
      if (first == variable || variable->is_input) continue;
      MoveUses(*variable, *first);
    }
    for (const Variable* variable : graph.stored) has_edited_ |= variable->uses == 0 && !variable->is_input;
    for (const Node* node = graph.first; node; node = node->next) has_edited_ |= !node->is_live;
  }
}

Variable*& Editor::pooled(const Graph& graph, std::string_view tensor) {
  proto::Writer key;
  key.varint(static_cast<uint64_t>(graph.message->index));
  WriteTensor(key, tensor, {});
  return constants_[std::string(key.bytes())];
}

bool Editor::apply(Node& node, const Edit& edit) {
  if (edit.kind == Edit::Kind::kNone || node.is_frozen || node.graph->opset == 0) return false;
  if (edit.kind == Edit::Kind::kCopy) {
    call_copy(node, edit.index);
    return has_edited_ = true;
  }
  if (edit.kind == Edit::Kind::kInline) {
    const auto may_need_copy = [](const Variable* output) {
      return output->is_output && !CanBeCopied(*output);
    };
    if (std::any_of(node.outputs.begin(), node.outputs.end(), may_need_copy)) return false;
    inline_body(node, *node.bodies[edit.index]);
    return has_edited_ = true;
  }
  const bool is_output = edit.kind == Edit::Kind::kResult && node.outputs[edit.index]->is_output;
  const bool can_store =
      (node.graph->takes_initializers && !is_output) || node.graph->opset >= kOpsetOfAnyConstant;
  if (!can_store && NeedsConstant(edit.expression)) return false;
  const bool is_made = edit.kind == Edit::Kind::kResult ? set_result(node, edit.index, edit.expression)
                                                        : set_operand(node, edit.index, edit.expression);
  has_edited_ |= is_made;
  return is_made;
}

void Editor::store(Variable& variable, std::string_view tensor) {
  variable.tensor = draft_.arena.copy(tensor);
  variable.is_constant = true;
  variable.value = ValueOfTensor(proto::ParseTensor(variable.tensor, draft_.arena), workspace_);
  variable.graph->stored.push_back(&variable);
}

Variable* Editor::build(const Expression& expression, Node& place) {
  if (expression.variable) return expression.variable;
  Variable** known = IsConstant(expression) ? &pooled(*place.graph, expression.bytes) : nullptr;
  if (known && *known && !(*known)->is_output) return *known;
  Variable& variable = *draft_.arena.make<Variable>();
  variable.name = draft_.new_name();
  variable.graph = place.graph;
  variable.value = expression.value;
  if (known) {
    store(variable, expression.bytes);
    return *known = &variable;
  }
  insert(place, variable, expression).name = variable.name;
  return &variable;
}

Node& Editor::insert(Node& place, Variable& output, const Expression& call) {
  Node& node = *draft_.arena.make<Node>();
  node.outputs = {draft_.arena.make(&output), 1};
  node.facts = place.facts;
  output.producer = &node;
  Link(node, *place.graph, &place);
  become(node, call);
  return node;
}

void Editor::become(Node& node, const Expression& call) {
  SmallVector<Variable*> inputs;
  for (const Expression& operand : call.operands) inputs.push_back(build(operand, node));
  set_inputs(node, inputs);
  proto::Writer message;
  message.bytes_field(proto::node_field::kOpType, call.op_type);
  message.raw(call.bytes);
  node.message = draft_.arena.make(parser_.node(draft_.arena.copy(message.bytes())));
  node.is_plain = true;
}

void Editor::set_inputs(Node& node, Span<Variable*> inputs) {
  const Span<Variable*> old = std::exchange(node.inputs, draft_.arena.copy(inputs));
  if (!node.is_live) return;
  for (Variable* input : inputs) Retain(input);
  for (Variable* input : old) Release(input);
}

bool Editor::set_operand(Node& node, int64_t index, const Expression& expression) {
  SmallVector<Variable*> inputs(node.inputs);
  inputs[index] = build(expression, node);
  if (inputs[index] == node.input(index)) return false;
  set_inputs(node, inputs);
  return true;
}

bool Editor::set_result(Node& node, int64_t index, const Expression& expression) {
  Variable& output = *node.outputs[index];
  if (expression.variable) return redirect(node, output, *expression.variable);
  if (!IsConstant(expression)) {
    become(node, expression);
    return true;
  }
  Variable*& known = pooled(*node.graph, expression.bytes);
  if (known && !known->is_output && !output.is_output) return redirect(node, output, *known);
  // The constant takes the name, and a node that stays for its other outputs gets a new one.
  Variable& constant = *draft_.arena.make(output);
  constant.producer = nullptr;
  constant.uses = 0;
  constant.declared = nullptr;
  store(constant, expression.bytes);
  if (!constant.is_output) known = &constant;
  MoveUses(output, constant);
  output.is_output = false;
  output.declared = nullptr;
  if (node.is_live) output.name = draft_.new_name();
  return true;
}

bool Editor::redirect(Node& node, Variable& output, Variable& target) {
  if (output.is_output) {
    // The name must stay, and runtimes want a node of the same graph for each output.
    const bool can_take_name =
        target.producer && !target.producer->is_opaque && target.graph == output.graph && !target.is_output;
    if (!can_take_name) {
      const bool is_copy = node.is("Identity") && node.input(0) == &target;
      if (is_copy || node.outputs.size() != 1 || !CanBeCopied(output)) return false;
      become(node, Expression::Call("Identity", {&target}));
      return true;
    }
    std::swap(target.name, output.name);
    std::swap(target.is_output, output.is_output);
    target.declared = std::exchange(output.declared, nullptr);
  }
  MoveUses(output, target);
  if (node.is_live) output.name = draft_.new_name();
  return true;
}

void Editor::call_copy(Node& node, int64_t index) {
  std::string name = Text(node.function->name, "_", index);
  const Span<proto::Function> functions = draft_.model->functions;
  const auto is_taken = [&] {
    const auto copy = draft_.copies.find(name);
    return (copy != draft_.copies.end() && copy->second != node.function) ||
           std::any_of(functions.begin(), functions.end(),
                       [&](const proto::Function& other) { return other.name == name; });
  };
  while (is_taken()) name += '_';
  draft_.copies.emplace(draft_.arena.copy(name), node.function);
  proto::Writer message;
  proto::CopyFieldsExcept(message, node.message->bytes, {proto::BytesTag(proto::node_field::kOpType)});
  message.bytes_field(proto::node_field::kOpType, name);
  node.message = draft_.arena.make(parser_.node(draft_.arena.copy(message.bytes())));
}

bool Editor::is_shared_name(std::string_view name, bool of_node) {
  if (name_counts_[0].empty()) count_names();
  return !name.empty() && name_counts_[of_node][name] > 1;
}

void Editor::count_names() {
  for (const Graph& graph : draft_.graphs) {
    for (const Variable* input : graph.inputs) ++name_counts_[0][input->name];
    for (const proto::Tensor& tensor : graph.message->initializers) ++name_counts_[0][tensor.name];
    for (const proto::Node& node : graph.message->nodes) {
      ++name_counts_[1][node.name];
      for (const std::string_view output : node.outputs) ++name_counts_[0][output];
    }
  }
}

void Editor::inline_body(Node& node, Graph& body) {
  Graph& graph = *node.graph;
  const auto adopt = [&](Variable& variable) {
    variable.graph = &graph;
    variable.is_output = variable.is_initializer = false;
    if (is_shared_name(variable.name, false)) variable.name = draft_.new_name();
  };
  for (Variable* variable : std::exchange(body.stored, {})) {
    adopt(*variable);
    graph.stored.push_back(variable);
  }
  for (Node* inner = std::exchange(body.first, nullptr); inner;) {
    Node& moved = *std::exchange(inner, inner->next);
    Link(moved, graph, &node);
    if (is_shared_name(moved.name, true)) moved.name = draft_.new_name();
    for (Variable* output : moved.outputs) adopt(*output);
    for (Graph* nested : moved.bodies) nested->parent = &graph;
  }
  // Copies take the place of the outputs, and go like any other.
  const Span<Variable*> outputs = std::exchange(node.outputs, {});
  for (int64_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]->uses == 0) continue;
    Variable* source = Current(body.outputs[static_cast<size_t>(i)]);
    insert(node, *outputs[i], Expression::Call("Identity", {source})).is_live = true;
    Retain(source);
  }
  set_inputs(node, {});
  node.is_live = false;
  for (const Graph* branch : node.bodies) {
    for (Variable* output : branch->outputs) Release(output);
  }
}

}  // namespace onnx_light::core::simplify
