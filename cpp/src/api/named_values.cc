#include "api/named_values.h"

#include "expressions/lowering.h"
#include "inference/inferred_model.h"
#include "proto/fields.h"
#include "rules/traditional_ml.h"
#include "values/carry.h"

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

}  // namespace

NamedValues::NamedValues(std::string_view model_bytes, Settings settings) {
  InferredModel model(model_bytes, std::move(settings));
  model.scope().for_each([&](const Slot& slot) {
    if (slot.name.empty()) return;
    const Value& value = slot.is_defined_twice ? kUnknownValue : slot.value;
    entries_[std::string(slot.name)] = {
        PublicTensor(value, [&](Dim dim) { return write(dim, model.types()); }), value};
  });
  carry_from(model.workspace());
  session_.add_functions(model.model().functions);
  for (const proto::Opset& opset : model.model().opsets) set_opset(opset.domain, opset.version);
}

NamedValues::NamedValues(const NamedValues& other)
    : written_(other.written_), opsets_(other.opsets_), entries_(other.entries_) {
  carry_from(other.session_.workspace());
  session_.add_functions(other.session_.functions());
}

void NamedValues::carry_from(const Workspace& source) {
  std::vector<Value*> values;
  values.reserve(entries_.size());
  for (auto& [name, known] : entries_) values.push_back(&known.value);
  std::vector<Dim*> dims;
  dims.reserve(written_.size());
  for (auto& [text, dim] : written_) dims.push_back(&dim);
  Carry(source, session_.workspace(), values, dims);
}

Dim NamedValues::read(const OptimDim& dim) {
  DimTable& table = session_.workspace().table;
  if (dim.IsInt()) return DeclaredDim({dim.AsInt(), {}, {}}, table);
  const std::string& text = dim.AsExpr();
  if (const auto known = written_.find(text); known != written_.end()) return known->second;
  const std::optional<Dim> formula = table.find_symbol(text) ? std::nullopt : ParseDim(text, table);
  if (formula && formula->is_formula()) return *formula;
  return DeclaredDim(formula ? proto::Dimension{formula->constant(), {}, {}} : proto::Dimension{-1, text, {}},
                     table);
}

OptimDim NamedValues::write(Dim dim, TypeWriter& types) {
  OptimDim written = PublicDim(dim, types);
  if (written.IsExpr() && !written.IsUnknown()) written_.try_emplace(written.AsExpr(), dim);
  return written;
}

void NamedValues::set(const std::string& name, OptimTensor tensor) {
  session_.require_idle();
  Workspace& workspace = session_.workspace();
  const Value value =
      ValueOfPublicTensor(tensor, workspace.arena(), [&](const OptimDim& dim) { return read(dim); });
  const Value defined = session_.define(WithData(value, tensor.Data(), workspace));
  entries_[name] = {std::move(tensor), defined};
}

const NamedValues::Entry& NamedValues::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw std::out_of_range(Text("the context has no value named '", name, "'"));
  return found->second;
}

std::vector<std::string> NamedValues::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [name, known] : entries_) all.push_back(name);
  return all;
}

void NamedValues::set_opset(std::string_view domain, int64_t version) {
  opsets_[std::string(proto::CanonicalDomain(domain))] = version;
}

// A dim that an input has too is written as the caller wrote it there.
OptimDim NamedValues::write_output(Dim dim, const proto::Node& node) {
  for (const std::string_view name : dim.is_formula() ? node.inputs : Span<std::string_view>()) {
    if (name.empty()) continue;
    const Entry& input = entry(name);
    const Shape shape = input.value.shape();
    const auto axis = std::find(shape.begin(), shape.end(), dim) - shape.begin();
    if (axis < shape.size()) return input.tensor.Shape()[static_cast<size_t>(axis)];
  }
  return write(dim, types_);
}

void NamedValues::run(const proto::Node& node, Settings settings) {
  SmallVector<proto::Opset> opsets;
  for (const auto& [domain, version] : opsets_) opsets.push_back({domain, version});
  SmallVector<Operand> operands;
  for (const std::string_view name : node.inputs) {
    if (!name.empty()) operands.push_back({name, entry(name).value});
  }
  proto::ForEachInnerName(node, [&](std::string_view name) {
    if (has(name)) operands.push_back({name, entry(name).value});
  });
  const NodeOutcome outcome = session_.infer(node, operands, opsets, std::move(settings));
  if (!outcome.errors.empty()) throw std::invalid_argument(outcome.errors[0]);

  // An output may replace an input, whose spelling the other outputs still need.
  std::vector<OptimTensor> tensors;
  tensors.reserve(outcome.outputs.size());
  for (const Value& output : outcome.outputs)
    tensors.push_back(PublicTensor(output, [&](Dim dim) { return write_output(dim, node); }));
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string_view name = node.outputs[static_cast<int64_t>(i)];
    if (!name.empty()) entries_[std::string(name)] = {std::move(tensors[i]), outcome.outputs[i]};
  }
}

void NamedValues::infer(std::string_view node_bytes, Settings settings) {
  Arena arena;
  run(proto::Parser(arena).node(node_bytes), std::move(settings));
}

void NamedValues::infer_ml(std::string_view op_type, std::string_view node_bytes,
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
  const auto documented = [&](OpContext& op) {
    rule(op);
    const Value y = op.result(0);
    if (earlier.is_tensor() && !y.is_typed()) op.output_like(0, y, earlier.dtype());
  };
  Settings settings;
  settings.registry = Registry::Of({std::string(node.domain), std::string(op_type), kInt64Min, documented});
  run(node, std::move(settings));
}

}  // namespace onnx_light::core
