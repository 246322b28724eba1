#include "inference/fragments.h"

#include "inference/inferred_model.h"

namespace onnx_light::core {
namespace {

template <class T>
Span<T> SpanOf(const std::vector<T>& items) {
  return {items.data(), static_cast<int64_t>(items.size())};
}

Value Read(const NamedType& given, Workspace& workspace) {
  Arena& arena = workspace.arena();
  if (!given.tensor.empty()) return ValueOfTensor(proto::ParseTensor(given.tensor, arena), workspace);
  return ValueOfType(proto::ParseType(given.type, arena), arena,
                     [&](const proto::Dimension& dim) { return DeclaredDim(dim, workspace.table); });
}

// A generated name would mean another size in the caller's next call.
std::string Write(const Value& value, Workspace& workspace) {
  TypeWriter types(workspace);
  const auto if_named = [&](Dim dim) {
    return TraitsOf(dim).anonymous || types.written(dim) != dim ? Dim::Unknown() : dim;
  };
  proto::Writer out;
  types.write(out, MapDims(value.without_contents(), workspace.arena(), if_named));
  return std::string(out.bytes());
}

void Verify(const Schema& schema, const proto::Node& node) {
  try {
    CheckArity(schema, node);
  } catch (const InferenceError& error) {
    throw ValidationError(Text(DescribeNode(node), ": ", error.what()));
  }
  for (const AttributeSpec& spec : schema.attributes()) {
    const auto is_it = [&](const proto::Attribute& attribute) { return attribute.name == spec.name; };
    if (spec.presence == AttributeSpec::kRequired &&
        std::none_of(node.attributes.begin(), node.attributes.end(), is_it)) {
      throw ValidationError(Text(DescribeNode(node), ": attribute '", spec.name, "' is missing"));
    }
  }
}

}  // namespace

std::optional<std::vector<std::string>> InferLoneNode(const LoneNode& given, Settings settings) {
  settings.check_type = true;
  Arena arena;
  const proto::Node node = proto::Parser(arena).node(given.node);
  const bool uses_imports = node.has_graph && !given.imports.empty();
  Walker walker(settings, uses_imports ? SpanOf(given.imports) : Span<proto::Opset>(&given.opset, 1));
  walker.allow_bytes(given.node.size());
  const Operator& op = walker.operators().find(node, arena);
  if (!op.rule && !op.user_rule) return std::nullopt;
  if (op.schema) Verify(*op.schema, node);

  Scope scope = walker.new_scope();
  for (const NamedType& value : given.values)
    walker.define(scope, value.name, Read(value, walker.workspace()));
  std::vector<Slot> outputs;
  for (const std::string_view name : node.outputs) outputs.emplace_back().name = name;
  try {
    walker.infer_node(node, scope, outputs.data());
  } catch (const TypeError& error) {
    throw ValidationError(error.what());
  }
  RaiseErrors(scope.errors);
  std::vector<std::string> types;
  types.reserve(outputs.size());
  for (const Slot& output : outputs) types.push_back(Write(output.value, walker.workspace()));
  return types;
}

std::vector<std::string> InferLoneFunction(std::string_view function,
                                           const std::vector<std::string_view>& input_types,
                                           const std::vector<std::string_view>& attributes,
                                           Settings settings) {
  settings.check_type = true;
  Arena arena;
  proto::Parser parser(arena);
  const proto::Function parsed = parser.function(function);
  SmallVector<proto::Attribute> arguments;
  for (const std::string_view attribute : attributes) arguments.push_back(parser.attribute(attribute));
  Walker walker(settings, parsed.opsets);
  walker.allow_nodes(parser.node_count());
  walker.allow_bytes(function.size());

  Scope scope = walker.new_scope();
  SmallVector<const Value*> inputs;
  for (const std::string_view type : input_types) {
    inputs.push_back(
        type.empty() ? nullptr : &walker.define(scope, {}, Read({{}, type, {}}, walker.workspace())).value);
  }
  const GraphOutcome outcome = walker.infer_call(parsed, walker.operators(), inputs, arguments, nullptr);
  RaiseErrors(outcome.errors);
  std::vector<std::string> types;
  types.reserve(outcome.outputs.size());
  for (const Value& output : outcome.outputs) types.push_back(Write(output, walker.workspace()));
  return types;
}

}  // namespace onnx_light::core
