#include "api/eager.h"

#include "inference/inferred_model.h"
#include "inference/session.h"
#include "proto/fields.h"
#include "symbolic/prover.h"
#include "values/carry.h"

namespace onnx_light::core {
namespace {

// Less than the arena holds when it turns to huge blocks.
constexpr size_t kTolerableGarbage = kHugePage;
// Graphs that weigh less than this count as equally light.
constexpr size_t kLeastWeight = 4096;

// Each under its index in decimal.
SmallVector<Operand> Numbered(Span<EagerValue*> values, Arena& arena) {
  SmallVector<Operand> operands;
  for (int64_t i = 0; i < values.size(); ++i)
    operands.push_back(values[i] ? Operand{arena.copy(std::to_string(i)), values[i]->value()} : Operand{});
  return operands;
}

SmallVector<const Value*> ValuesOf(Span<EagerValue*> inputs) {
  SmallVector<const Value*> values;
  for (const EagerValue* input : inputs) values.push_back(input ? &input->value() : nullptr);
  return values;
}

// The caller knows which node it asked about, and has better names for its inputs.
[[noreturn]] void RaiseWithoutNode(std::string_view message, const proto::Node& node,
                                   Span<EagerValue*> inputs) {
  const SmallVector<const Value*> values = ValuesOf(inputs);
  for (const std::string& start : {DescribeNode(node, values) + ": ", "in " + DescribeNode(node) + ": "}) {
    if (message.substr(0, start.size()) == start) message.remove_prefix(start.size());
  }
  throw InferenceError(std::string(message));
}

}  // namespace

struct EagerValue::Graph {
  // In proportion to the time that it takes to move.
  size_t weight() const { return kLeastWeight + session.bytes_used() + values.size() * sizeof(EagerValue); }

  Session session;
  std::list<EagerValue*> values;  // oldest first
  size_t weight_without_garbage = 0;
};

EagerValue::EagerValue(std::shared_ptr<Graph> graph, const Value& value)
    : graph_(std::move(graph)), place_(graph_->values.insert(graph_->values.end(), this)), value_(value) {}

EagerValue::~EagerValue() { graph_->values.erase(place_); }

size_t EagerValue::bytes_used() const { return graph_->session.bytes_used(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy keeps it alive once its values have left
void EagerValue::Move(std::shared_ptr<Graph> from, const std::shared_ptr<Graph>& to) {
  std::vector<Value*> values;
  values.reserve(from->values.size());
  for (EagerValue* held : from->values) values.push_back(&held->value_);
  Carry(from->session.workspace(), to->session.workspace(), values);
  for (EagerValue* held : from->values) held->graph_ = to;
  to->values.splice(to->values.end(), from->values);
}

// Nothing in a session can be freed alone, so the values that are still in use leave for a new one.
void EagerValue::collect_garbage() {
  if (graph_->session.is_busy() || bytes_used() <= 2 * graph_->weight_without_garbage + kTolerableGarbage)
    return;
  Move(graph_, std::make_shared<Graph>());
  graph_->weight_without_garbage = graph_->weight();
}

// A graph moves only into one of at least half its weight, so a value seldom moves. Otherwise the earlier
// operand stays, and its names are preferred where two dims are equal.
std::shared_ptr<EagerValue::Graph> EagerValue::Join(Span<EagerValue*> values) {
  std::shared_ptr<Graph> joined;
  for (EagerValue* value : values) {
    if (!value || value->graph_ == joined) continue;
    value->graph_->session.require_idle();
    value->collect_garbage();
    std::shared_ptr<Graph> other = value->graph_;
    if (!joined || other->weight() > 2 * joined->weight()) joined.swap(other);
    if (other) Move(other, joined);
  }
  return joined ? joined : std::make_shared<Graph>();
}

std::vector<EagerValue::Owned> EagerValue::Own(const std::shared_ptr<Graph>& graph,
                                               const GraphOutcome& outcome) {
  RaiseErrors(outcome.errors);
  std::vector<Owned> outputs;
  outputs.reserve(outcome.outputs.size());
  for (const Value& output : outcome.outputs) outputs.push_back(std::make_unique<EagerValue>(graph, output));
  return outputs;
}

EagerValue::Owned EagerValue::Define(std::string_view type, Span<EagerValue*> sources) {
  const std::shared_ptr<Graph> graph = Join(sources);
  Arena arena;
  return std::make_unique<EagerValue>(graph, graph->session.define_type(type, Numbered(sources, arena)));
}

std::vector<EagerValue::Owned> EagerValue::Infer(std::string_view imports, std::string_view bytes,
                                                 Span<EagerValue*> values, int64_t input_count,
                                                 Settings settings) {
  settings.check_type = true;
  const std::shared_ptr<Graph> graph = Join(values);
  Arena arena;
  proto::Parser parser(arena);
  const SmallVector<Operand> operands = Numbered(values, arena);
  // Users' rules and schemas read the message, so it must list the inputs.
  proto::Writer message;
  if (input_count > 0) {
    for (const Operand& input : operands.span().first(input_count))
      message.bytes_field(proto::node_field::kInput, input.name);
    message.raw(bytes);
    bytes = message.bytes();
  }
  const proto::Node node = parser.node(bytes);
  try {
    return Own(graph,
               graph->session.infer(node, operands, parser.model(imports).opsets, std::move(settings)));
  } catch (const InferenceError& error) {
    RaiseWithoutNode(error.what(), node, values.first(input_count));
  }
}

std::vector<EagerValue::Owned> EagerValue::InferModel(std::string_view bytes, Span<EagerValue*> inputs,
                                                      Settings settings) {
  settings.check_type = true;
  const std::shared_ptr<Graph> graph = Join(inputs);
  Arena arena;
  const proto::Model model = proto::Parser(arena).model(bytes);
  if (!model.graph) throw InvalidModel("the model has no graph");
  // As in a function, the names of its dims then mean nothing to the caller.
  proto::Function function;
  function.opsets = model.opsets;
  function.body = *model.graph;
  return Own(graph, graph->session.call(function, ValuesOf(inputs), {}, std::move(settings)));
}

std::string EagerValue::type() {
  collect_garbage();
  return value_.is_typed() ? graph_->session.write_type(value_) : std::string();
}

Knowledge EagerValue::knowledge() const {
  if (!value_.is_typed() || (value_.is_tensor() && !value_.has_rank())) return Knowledge::kNoRank;
  if (!value_.is_tensor()) return Knowledge::kShape;
  const auto is_number = [](Dim element) { return element.is_int() || element.is_real(); };
  if (value_.has_contents() && std::all_of(value_.contents().begin(), value_.contents().end(), is_number)) {
    return Knowledge::kContents;
  }
  int64_t most = 1;
  for (const Dim dim : value_.shape()) most = SaturatingMul(most, Bounds(dim, value_.facts).hi);
  return most <= kMaxContents ? Knowledge::kSmall : Knowledge::kShape;
}

}  // namespace onnx_light::core
