// Operators with subgraphs.

#include "rules/common.h"
#include "rules/either.h"
#include "rules/iteration.h"
#include "rules/trip_count.h"

namespace onnx_light::core {
namespace {

using Values = SmallVector<Value>;

Values InputsFrom(const OpContext& op, int64_t first, int64_t count) {
  Values values;
  for (int64_t i = 0; i < count; ++i) values.push_back(op.input(first + i));
  return values;
}

void If(OpContext& op) {
  const Dim count = op.input(0).size();
  op.require(!count.is_int() || count == 1, "the condition must have one element, not ", count);
  const Dim condition = op.input(0).scalar();
  const bool is_of_sizes = condition.is_known() && !TraitsOf(condition).element;
  struct Branch {
    GraphOutcome outcome;
    bool can_run;
  };
  // A branch that cannot run is still annotated.
  const auto infer = [&](const char* name, int64_t taken_at) {
    const proto::Graph& graph = op.graph(name);
    op.require(graph.outputs.size() == op.output_count(), name, " has ", graph.outputs.size(),
               " outputs, not ", op.output_count());
    const Facts* facts = Assume(op.facts(), condition, Interval::Point(taken_at));
    const bool can_run = facts != kImpossible;
    Branch branch{op.runner().infer_subgraph(graph, {}, can_run ? facts : nullptr), can_run};
    const Dim runs = taken_at == 1 ? condition : 1 - condition;
    op.runner().count_runs(graph, !can_run ? 0 : is_of_sizes ? runs : Dim::Unknown());
    for (Value& value : branch.outcome.outputs) value.facts = Union(value.facts, can_run ? facts : nullptr);
    return branch;
  };
  const Branch yes = infer("then_branch", 1);
  const Branch no = infer("else_branch", 0);
  // A branch that fails is no error where the input sizes can choose the other.
  const auto works = [](const Branch& branch) { return branch.can_run && branch.outcome.errors.empty(); };
  if (!is_of_sizes || (!works(yes) && !works(no))) {
    if (yes.can_run) op.runner().report(yes.outcome.errors);
    if (no.can_run) op.runner().report(no.outcome.errors);
  }
  for (size_t i = 0; i < yes.outcome.outputs.size(); ++i) {
    const Value& a = yes.outcome.outputs[i];
    const Value& b = no.outcome.outputs[i];
    op.require(!a.is_typed() || !b.is_typed() ||
                   (a.is_tensor() ? a.dtype() == b.dtype() && b.is_tensor() : TypeName(a) == TypeName(b)),
               "the branches give different types: ", TypeName(a), " and ", TypeName(b));
    op.set_output(static_cast<int64_t>(i), !no.can_run ? a : !yes.can_run ? b : Either(op, condition, a, b));
  }
}

// One `item` for each trip, along `axis`.
void Stack(OpContext& op, int64_t output, const Value& item, Dim trips, int64_t axis = 0) {
  op.require(item.is_tensor() || item.kind() == ValueKind::kUnknown, "a scan output must be a tensor");
  Output y = op.output(output, item.dtype());
  if (!item.has_rank()) return;
  Dims shape(item.shape());
  shape.insert(op.axis(axis, item.rank() + 1), trips);
  y.set_shape(shape);
}

// The counter or the condition of a Loop body, which runtimes make a scalar or a list of one as declared.
Value LoopScalar(OpContext& op, const proto::ValueInfo& declared, DType dtype, Dim element) {
  const bool is_list = !proto::ParseType(declared.type, op.arena()).dims.empty();
  Value value = Value::Tensor(dtype, Dims::Filled(is_list ? 1 : 0, 1), op.arena());
  value.adopt_contents({op.arena().make(element), 1});
  value.is_data_free = true;
  return value;
}

void Loop(OpContext& op) {
  const proto::Graph& body = op.graph("body");
  const int64_t carried = std::max<int64_t>(op.input_count() - 2, 0);
  op.require(body.inputs.size() >= 2, "the body has too few inputs");
  op.require(body.outputs.size() > op.output_count(), "the body has too few outputs");
  // The condition is carried like the other values, and the body only runs while it is true.
  Values initial{LoopScalar(op, body.inputs[1], DType::kBool, 1)};
  initial.append(InputsFrom(op, 2, carried));
  Iteration iteration(op, body, initial);
  const Value index = LoopScalar(op, body.inputs[0], DType::kInt64, 0);

  // Exporters write the largest integer for no limit.
  const Dim given = op.input(0).scalar();
  const bool has_limit = op.has_input(0) && !(given.is_int() && given.constant() > kInt64Max / 2);
  const Dim limit = has_limit ? op.max(given, 0) : Dim::Unknown();
  iteration.run(index, limit);

  // onnxruntime stops on a false condition even where the standard says to ignore it.
  const Fork starts(op.has_input(1) ? op.input(1).scalar() : 1, op.facts());
  const Dim trips = CountTrips(op, iteration, starts, has_limit ? std::optional(limit) : std::nullopt);
  if (iteration.learns_from(trips)) iteration.run(index, trips);
  iteration.report_errors();
  op.runner().count_runs(body, trips);
  for (int64_t i = 0; i < op.output_count(); ++i) {
    if (i < carried) {
      op.set_output(i, iteration.final_value(i + 1, trips));
    } else {
      Stack(op, i, iteration.first_output(i + 1), trips);
    }
  }
}

// The outputs of a body as they are in each of its runs, when it carries nothing that changes shape.
std::vector<Value> RepeatedOutputs(OpContext& op, const proto::Graph& body, Span<Value> inputs) {
  op.require(body.inputs.size() >= inputs.size(), "the body has too few inputs");
  const int32_t first_id = op.workspace().table.next_id();
  GraphOutcome outcome = op.runner().infer_subgraph(body, inputs, op.facts());
  op.runner().report(std::move(outcome.errors));
  for (Value& output : outcome.outputs) output = ForgetSince(op, output, first_id);
  return std::move(outcome.outputs);
}

// `value` without one axis, whose size must be `size`.
Value Peel(OpContext& op, const Value& value, int64_t axis, Dim& size) {
  if (!value.has_rank()) return Value::Tensor(value.dtype());
  Dims shape(value.shape());
  axis = op.axis(axis, value.rank());
  size = op.unify(size, shape[axis], "the lengths of the scanned inputs");
  shape.erase(axis);
  return Value::Tensor(value.dtype(), shape, op.arena());
}

// The last state of a Scan has the shape of the first, and a body that has run may tell more of it.
void KeepState(OpContext& op, int64_t output, const Value& initial, const Value& next) {
  Output y = op.output_like(output, initial.has_rank() ? initial : next,
                            initial.is_typed() ? initial.dtype() : next.dtype());
  if (!initial.has_rank() || initial.rank() != next.rank()) return;
  Dims shape(initial.shape());
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_int() && next.dim(axis).is_int()) shape[axis] = next.dim(axis);
  }
  y.set_shape(shape);
}

void ScanInputs(OpContext& op, Values inputs) {
  const proto::Graph& body = op.graph("body");
  const int64_t scanned = op.integer("num_scan_inputs");
  op.require(scanned >= 0 && scanned <= inputs.size(), "num_scan_inputs does not fit the inputs");
  const int64_t carried = inputs.size() - scanned;
  op.require(op.output_count() >= carried, "there are more loop state variables than outputs");
  op.require(body.outputs.size() >= op.output_count(), "the body has too few outputs");
  const Ints input_axes = op.ints("scan_input_axes", Ints::Filled(scanned, 0));
  const Ints output_axes = op.ints("scan_output_axes", Ints::Filled(op.output_count() - carried, 0));
  op.require(input_axes.size() == scanned && output_axes.size() == op.output_count() - carried,
             "there must be one axis for each scanned input and output");
  Dim trips = Dim::Unknown();
  for (int64_t i = 0; i < scanned; ++i)
    inputs[carried + i] = Peel(op, inputs[carried + i], input_axes[i], trips);

  // Unlike a Loop, a Scan keeps the shape of its state.
  for (int64_t i = 0; i < carried; ++i) inputs[i] = inputs[i].without_contents();
  const std::vector<Value> items = RepeatedOutputs(op, body, inputs);
  op.runner().count_runs(body, trips);
  for (int64_t i = 0; i < op.output_count(); ++i) {
    const Value& item = items[static_cast<size_t>(i)];
    if (i >= carried) {
      Stack(op, i, item, trips, output_axes[i - carried]);
    } else {
      KeepState(op, i, inputs[i], op.proves_at_most(1, trips) ? item : Value::Tensor(item.dtype()));
    }
  }
}

void Scan(OpContext& op) { ScanInputs(op, InputsFrom(op, 0, op.input_count())); }

// The first version has sequence lengths as its first input, and a batch axis on everything else.
void BatchedScan(OpContext& op) {
  Values inputs = InputsFrom(op, 1, op.input_count() - 1);
  Dim batch = Dim::Unknown();
  for (Value& input : inputs) input = Peel(op, input, 0, batch);
  ScanInputs(op, inputs);
  for (int64_t i = 0; i < op.output_count(); ++i) Stack(op, i, Value(op.result(i)), batch);
}

void SequenceMap(OpContext& op) {
  const proto::Graph& body = op.graph("body");
  op.require(body.inputs.size() == op.input_count() && body.outputs.size() == op.output_count(),
             "the body must have as many inputs and outputs as the node");
  Values inputs = InputsFrom(op, 0, op.input_count());
  Dim length = Dim::Unknown();
  bool has_items = true;
  for (Value& input : inputs) {
    has_items &= input.is_tensor() || input.has_items();
    if (input.kind() != ValueKind::kSequence) continue;
    length = op.unify(length, input.length(), "the lengths of the sequences");
    input = input.element();
  }
  constexpr int64_t kMostItems = 16;
  has_items &= length.is_int() && length.constant() > 1 && length.constant() <= kMostItems;
  std::vector<Values> items(static_cast<size_t>(body.outputs.size()));
  for (int64_t item = 0; has_items && item < length.constant(); ++item) {
    Values given = InputsFrom(op, 0, op.input_count());
    for (Value& input : given) input = input.has_items() ? input.items()[item] : input;
    size_t output = 0;
    for (const Value& value : RepeatedOutputs(op, body, given)) items[output++].push_back(value);
  }
  // This visit comes last, since the body's annotations must hold for every item.
  int64_t output = 0;
  for (const Value& any : RepeatedOutputs(op, body, inputs)) {
    const Values& each = items[static_cast<size_t>(output)];
    op.set_output(output++, has_items ? Value::SequenceOf(each, any, op.arena())
                                      : Value::Sequence(any, length, op.arena()));
  }
  op.runner().count_runs(body, length);
}

}  // namespace

void RegisterControlFlowRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("If", Since{1}, If);
  onnx.add("Loop", Since{1}, Loop);
  onnx.add("Scan", Since{8}, BatchedScan);
  onnx.add("Scan", Since{9}, Scan);
  onnx.add("SequenceMap", Since{17}, SequenceMap);
}

}  // namespace onnx_light::core
