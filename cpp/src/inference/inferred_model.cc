#include "inference/inferred_model.h"

#include "base/printable.h"

namespace onnx_light::core {
namespace {

const proto::Graph kEmptyGraph;

// A file that is cut off between two fields still parses; what it lacks gives it away.
const proto::Graph* MainGraph(const proto::Model& model) {
  if (model.bytes.empty()) return &kEmptyGraph;
  if (!model.graph) proto::Malformed("it has no graph");
  if (model.opsets.empty() && model.ir_version >= 3 && !model.graph->nodes.empty()) {
    proto::Malformed("it imports no opset, so it may be cut off");
  }
  return model.graph;
}

// glibc keeps freed pages for the next call only up to twice its largest block, and faulting them in
// again takes longer than the inference. So one block is larger than all the rest, up to glibc's limit.
size_t FirstBlockFor(std::string_view model) { return std::min<size_t>(8 * model.size(), 12 * kHugePage); }

// Before IR 3 there were no imports, and only the first opset.
Span<proto::Opset> OpsetsOf(const proto::Model& model) {
  static const proto::Opset kFirst{"", 1};
  return model.opsets.empty() ? Span<proto::Opset>(&kFirst, 1) : model.opsets;
}

}  // namespace

void RaiseErrors(const std::vector<std::string>& errors) {
  std::string message;
  for (const std::string& error : errors) message += Text(message.empty() ? "" : "\n", Printable(error));
  if (!errors.empty()) throw InferenceError(message);
}

InferredModel::InferredModel(std::string_view bytes, Settings settings)
    : settings_(std::move(settings)),
      arena_(FirstBlockFor(bytes)),
      parser_(arena_),
      model_(parser_.model(bytes)),
      graph_(MainGraph(model_)),
      walker_(settings_, OpsetsOf(model_), model_.functions),
      types_(walker_.workspace()) {
  walker_.allow_nodes(parser_.node_count() + graph_->initializers.size() + graph_->inputs.size());
  walker_.allow_bytes(bytes.size());
  scope_ = &walker_.infer_main(*graph_, model_.ir_version);
  if (settings_.strict) RaiseErrors(scope_->errors);
  NameSymbols(model_, *scope_, types_);
}

const std::vector<proto::GraphPatch>& InferredModel::patches() {
  if (settings_.assumes()) throw std::invalid_argument("what rests on assumptions is never written");
  if (patches_.empty()) patches_ = Annotate(*scope_, settings_, walker_.declarations(), types_);
  return patches_;
}

InferredModel::Summary InferredModel::summary() {
  Summary summary;
  const auto count = [&](const Slot& slot) {
    if (slot.name.empty()) return;
    const Value* tensor = &slot.value;
    while (tensor->element().is_typed()) tensor = &tensor->element();
    const auto is_exact = [&](Dim dim) {
      const Dim written = types_.written(dim);
      return written.is_known() && !TraitsOf(written).anonymous;
    };
    // The values of a map are scalars, and nobody declares that.
    const bool has_shape = tensor->has_rank() || slot.value.element().kind() == ValueKind::kMap;
    if (!slot.value.is_typed() || !has_shape) {
      ++summary.unknown;
    } else {
      ++(std::all_of(tensor->shape().begin(), tensor->shape().end(), is_exact) ? summary.exact
                                                                               : summary.partial);
    }
  };
  scope_->for_each_instance([&](const Scope& scope) {
    if (scope.may_run()) std::for_each(scope.node_outputs.begin(), scope.node_outputs.end(), count);
  });
  return summary;
}

}  // namespace onnx_light::core
