#include "inference/session.h"

#include "inference/budget.h"
#include "writer/sight.h"
#include "writer/type_writer.h"

namespace onnx_light::core {
namespace {

bool IsWritable(Dim dim) {
  return dim.is_formula() && !TraitsOf(dim).anonymous &&
         (AsSymbol(dim) || Print(dim).size() <= kMaxFormulaLength);
}

std::optional<Dim> FindSpelt(std::string_view text, Span<Operand> sources) {
  for (const Operand& source : text.empty() ? Span<Operand>() : sources) {
    for (const Dim dim : Innermost(source.value).shape()) {
      if (IsWritable(dim) && Print(dim) == text) return dim;
    }
  }
  return std::nullopt;
}

}  // namespace

// One node or function. Each has the allowance of a model of its size, and leaves no view of itself behind.
class Session::Run {
 public:
  Run(Session& session, Settings settings, int64_t work, size_t bytes)
      : session_(session), first_origin_(session.workspace().origins.size()) {
    session.require_idle();
    session.is_busy_ = true;
    session.settings_ = std::move(settings);
    session.walker_.renew_allowance(work + session.function_work_, bytes);
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  ~Run() {
    Workspace& workspace = session_.workspace();
    for (size_t i = first_origin_; i < workspace.origins.size(); ++i)
      workspace.origins[i] = workspace.origins[i].detached();
    workspace.arena().set_limit(SIZE_MAX);
    // A rule may hold what holds this session.
    session_.settings_ = {};
    session_.is_busy_ = false;
  }

 private:
  Session& session_;
  size_t first_origin_;
};

size_t Session::bytes_used() const {
  return workspace().table.arena().bytes_used() + workspace().origins.size() * sizeof(Origin);
}

void Session::require_idle() const {
  if (is_busy_) throw std::logic_error("a rule cannot add to the graph or the context that it is called for");
}

void Session::add_functions(Span<proto::Function> functions) {
  proto::Parser parser(workspace().arena());
  for (const proto::Function& function : functions)
    functions_.push_back(parser.function(workspace().arena().copy(function.body.bytes)));
  function_work_ += parser.node_count();
}

Value Session::define(Value value) {
  Close(workspace(), value,
        {{value.has_rank() ? Cause::kUnnamedInput : Cause::kShapelessInput, nullptr, {}}});
  return value;
}

Value Session::define_type(std::string_view type, Span<Operand> sources) {
  Arena& arena = workspace().arena();
  const auto read = [&](const proto::Dimension& dimension) {
    const std::optional<Dim> spelt = FindSpelt(dimension.param, sources);
    return spelt ? *spelt : DeclaredDim(dimension, workspace().table);
  };
  return define(with_own_bytes(ValueOfType(proto::ParseType(type, arena), arena, read)));
}

Value Session::define_tensor(std::string_view tensor) {
  return define(ValueOfTensor(proto::ParseTensor(tensor, workspace().arena()), workspace()));
}

// An opaque type is all that a value keeps as a view.
Value Session::with_own_bytes(const Value& value) {
  if (Innermost(value).kind() != ValueKind::kOpaque) return value;
  Arena& arena = workspace().arena();
  if (value.kind() == ValueKind::kOpaque) return Value::Opaque(arena.copy(value.opaque_message()), arena);
  const Value element = with_own_bytes(value.element());
  if (value.kind() == ValueKind::kMap) return Value::Map(value.dtype(), element, arena);
  return value.kind() == ValueKind::kOptional ? Value::Optional(element, value.length(), arena)
                                              : Value::Sequence(element, value.length(), arena);
}

NodeOutcome Session::infer(const proto::Node& node, Span<Operand> operands, Span<proto::Opset> opsets,
                           Settings settings) {
  const Run run(*this, std::move(settings), node.has_graph ? WorkOfInnerNames(node) : 1, node.bytes.size());
  // Operators are looked up anew, since rules and opsets may change from node to node.
  FunctionLibrary library(functions_, settings_);
  OperatorTable operators(library, opsets);
  Scope scope({&operators, nullptr, {}}, nullptr, nullptr);
  scope.reserve(operands.size());
  for (const Operand& operand : operands) {
    if (!scope.find_here(operand.name)) scope.add(operand.name).value = operand.value;
  }
  SmallVector<Slot, 4> slots;
  for (const std::string_view name : node.outputs) slots.push_back(Slot(name));
  walker_.infer_node(node, scope, slots.begin());

  NodeOutcome outcome;
  outcome.outputs.reserve(static_cast<size_t>(slots.size()));
  for (const Slot& slot : slots) outcome.outputs.push_back(with_own_bytes(slot.value));
  outcome.errors = std::move(scope.errors);
  const Operator& op = *scope.steps[0].op;
  outcome.has_rule = op.rule || op.user_rule || op.function;
  outcome.schema = op.schema;
  return outcome;
}

GraphOutcome Session::call(const proto::Function& function, Span<const Value*> inputs,
                           Span<proto::Attribute> arguments, Settings settings) {
  const Run run(*this, std::move(settings), WorkOf(function.body), function.body.bytes.size());
  FunctionLibrary library(functions_, settings_);
  OperatorTable operators(library, function.opsets);
  GraphOutcome outcome = walker_.infer_call(function, operators, inputs, arguments, nullptr);
  for (Value& output : outcome.outputs) output = with_own_bytes(output);
  return outcome;
}

std::string Session::write_type(const Value& value) {
  const auto shown = [](Dim dim) { return dim.is_int() || IsWritable(dim) ? dim : Dim::Unknown(); };
  proto::Writer out;
  TypeWriter(workspace()).write(out, MapDims(value.without_contents(), workspace().arena(), shown));
  return std::string(out.bytes());
}

}  // namespace onnx_light::core
