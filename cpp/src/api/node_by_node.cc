#include "api/node_by_node.h"

#include "expressions/lowering.h"
#include "inference/inferred_model.h"
#include "proto/fields.h"
#include "rules/traditional_ml.h"

namespace onnx_light::core {
namespace {

using onnx_optim::OptimDim;

// `value` with the elements at `data`, if they are of the kind that is followed.
Value WithData(const Value& value, const void* data, Workspace& workspace) {
  const std::optional<Ints> dims = value.has_rank() ? AllInts(value.shape()) : std::nullopt;
  const bool is_followed = IsIndexType(value.dtype()) || value.dtype() == DType::kFloat;
  if (!data || !dims || !is_followed || value.kind() != ValueKind::kTensor) return value;
  const Dim count = value.size();
  if (!count.is_int() || count.constant() > kMaxContents) return value;
  proto::Tensor tensor;
  tensor.raw_data = {static_cast<const char*>(data),
                     static_cast<size_t>(count.constant()) * (value.dtype() == DType::kInt64 ? 8 : 4)};
  tensor.dims = *dims;
  tensor.data_type = static_cast<int32_t>(value.dtype());
  return ValueOfTensor(tensor, workspace);
}

// A name such as `past + 1` need not mean what it says. It stands alone, or in brackets in a formula.
bool MentionsLabel(std::string_view text, const DimTable& table) {
  for (size_t open = text.find('('); open != std::string_view::npos; open = text.find('(', open + 1)) {
    for (size_t close = text.find(')', open); close != std::string_view::npos;
         close = text.find(')', close + 1)) {
      if (table.is_label(text.substr(open + 1, close - open - 1))) return true;
    }
  }
  return table.is_label(text);
}

}  // namespace

NodeByNode::NodeByNode(std::string_view model_bytes, Settings settings) {
  InferredModel model(model_bytes, std::move(settings));
  model.patches();  // so that new symbols have the names that they would have in the file
  const auto add = [&](std::string_view name) {
    const Slot* slot = model.scope().find_here(name);
    if (!slot) return;
    const Value& value = slot->is_defined_twice ? kUnknownValue : slot->value;
    const auto spell = [&](Dim dim) { return PublicDim(dim, model.types()); };
    adopt(name, PublicTensor(value, spell), value, model.workspace().table);
  };
  for (const proto::ValueInfo& input : model.graph().inputs) add(input.name);
  for (const proto::Tensor& initializer : model.graph().initializers) add(initializer.name);
  for (const Slot& output : model.scope().node_outputs) add(output.name);
  for (const proto::Opset& opset : model.model().opsets) set_opset(opset.domain, opset.version);
}

NodeByNode::NodeByNode(const NodeByNode& other) : opsets_(other.opsets_) {
  for (const auto& [name, known] : other.entries_) {
    adopt(name, known.tensor, known.value, other.walker_.workspace().table);
  }
}

// Formulas cannot leave their table, so dims come by their text, and of the contents only numbers come.
void NodeByNode::adopt(std::string_view name, OptimTensor tensor, const Value& foreign,
                       const DimTable& its_table) {
  Arena& arena = workspace().arena();
  Value value = ValueOfPublicTensor(tensor, arena, [&](const OptimDim& dim) {
    return read(dim, dim.IsExpr() && MentionsLabel(dim.AsExpr(), its_table));
  });
  if (foreign.has_contents()) {
    Dims contents;
    for (const Dim element : foreign.contents())
      contents.push_back(element.is_formula() ? Dim::Unknown() : element);
    Output(value, arena).set_contents(contents);
  }
  store(name, std::move(tensor), value);
}

Dim NodeByNode::read(const OptimDim& dim, bool is_opaque) {
  DimTable& table = workspace().table;
  if (dim.IsInt()) return DeclaredDim({dim.AsInt(), {}, {}}, table);
  const std::string& text = dim.AsExpr();
  const std::optional<Dim> formula =
      is_opaque || table.find_symbol(text) ? std::nullopt : ParseDim(text, table);
  if (formula && formula->is_formula()) return *formula;
  return DeclaredDim(formula ? proto::Dimension{formula->constant(), {}, {}} : proto::Dimension{-1, text, {}},
                     table);
}

void NodeByNode::store(std::string_view name, OptimTensor tensor, Value value) {
  Close(workspace(), value, {{Cause::kUnnamedInput, nullptr, {}}});
  entries_[std::string(name)] = {std::move(tensor), value};
}

void NodeByNode::set(const std::string& name, OptimTensor tensor) {
  const Value value =
      ValueOfPublicTensor(tensor, workspace().arena(), [&](const OptimDim& dim) { return read(dim, false); });
  const void* data = tensor.Data();
  store(name, std::move(tensor), WithData(value, data, workspace()));
}

const NodeByNode::Entry& NodeByNode::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw std::out_of_range(Text("the context has no value named '", name, "'"));
  return found->second;
}

std::vector<std::string> NodeByNode::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [name, known] : entries_) all.push_back(name);
  return all;
}

void NodeByNode::set_opset(std::string_view domain, int64_t version) {
  opsets_[std::string(proto::CanonicalDomain(domain))] = version;
}

// A dim that an input has too is written as the caller wrote it there.
OptimDim NodeByNode::spell(Dim dim, const proto::Node& node) {
  for (const std::string_view name : dim.is_formula() ? node.inputs : Span<std::string_view>()) {
    if (name.empty()) continue;
    const Entry& input = entry(name);
    const Shape shape = input.value.shape();
    const auto axis = std::find(shape.begin(), shape.end(), dim) - shape.begin();
    if (axis < shape.size()) return input.tensor.Shape()[static_cast<size_t>(axis)];
  }
  return PublicDim(dim, types_);
}

void NodeByNode::run(const proto::Node& node, const Settings& settings) {
  SmallVector<proto::Opset> opsets;
  for (const auto& [domain, version] : opsets_) opsets.push_back({domain, version});
  FunctionLibrary library({}, settings);
  OperatorTable operators(library, opsets);
  Scope scope({&operators, nullptr, {}}, nullptr, nullptr);
  if (node.has_graph) {
    for (const auto& [name, known] : entries_) scope.add(name).value = known.value;
  }
  for (const std::string_view name : node.inputs) {
    if (!name.empty() && !scope.find_here(name)) scope.add(name).value = entry(name).value;
  }
  std::vector<Slot> outputs;
  for (const std::string_view name : node.outputs) outputs.emplace_back().name = name;
  walker_.infer_node(node, scope, outputs.data());
  if (!scope.errors.empty()) throw std::invalid_argument(scope.errors[0]);

  // An output may replace an input, whose spelling the other outputs still need.
  std::vector<OptimTensor> tensors;
  tensors.reserve(outputs.size());
  for (const Slot& output : outputs) {
    tensors.push_back(PublicTensor(output.value, [&](Dim dim) { return spell(dim, node); }));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].name.empty())
      entries_[std::string(outputs[i].name)] = {std::move(tensors[i]), outputs[i].value};
  }
}

void NodeByNode::infer(std::string_view node_bytes, const Settings& settings) {
  Arena arena;
  proto::Parser parser(arena);
  const proto::Node node = parser.node(node_bytes);
  walker_.allow_nodes(parser.node_count());
  run(node, settings);
}

void NodeByNode::infer_ml(std::string_view op_type, std::string_view node_bytes,
                          const std::vector<std::string>& inputs) {
  Arena arena;
  proto::Node node = proto::Parser(arena).node(node_bytes);
  const Rule rule = DocumentedMlRule(op_type);
  if (!rule || node.op_type != op_type) {
    throw std::invalid_argument(Text("expected the operator ", op_type, ", not '", node.op_type, "'"));
  }
  if (node.outputs.empty()) throw std::invalid_argument(Text(DescribeNode(node), " has no output"));

  // DictVectorizer alone does without its input, and then takes the type that its output already has.
  const bool is_lenient = op_type == "DictVectorizer";
  SmallVector<std::string_view> names;
  for (const std::string& name : inputs) {
    if (is_lenient && !has(name)) continue;
    entry(name);  // an empty name is missing too, not omitted
    names.push_back(name);
  }
  node.inputs = names;
  const Value earlier = is_lenient && has(node.outputs[0]) ? entry(node.outputs[0]).value : Value();
  Settings settings;
  settings.find_user_rule = [&](const OperatorQuery&) -> UserRule {
    return [&](OpContext& op) {
      rule(op);
      const Value y = op.result(0);
      if (earlier.is_tensor() && !y.is_typed()) op.output_like(0, y, earlier.dtype());
    };
  };
  run(node, settings);
}

}  // namespace onnx_light::core
