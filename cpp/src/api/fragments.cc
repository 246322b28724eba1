#include "api/fragments.h"

#include "inference/inferred_model.h"
#include "inference/session.h"

namespace onnx_light::core {
namespace {

std::vector<std::string> TypesOf(const GraphOutcome& outcome, Session& session) {
  RaiseErrors(outcome.errors);
  std::vector<std::string> types;
  types.reserve(outcome.outputs.size());
  for (const Value& output : outcome.outputs) types.push_back(session.write_type(output));
  return types;
}

void Verify(const Schema& schema, const proto::Node& node) {
  try {
    CheckArity(schema, node);
  } catch (const InferenceError& error) {
    throw ValidationError(Text(DescribeNode(node), ": ", error.what()));
  }
  for (const AttributeSpec& spec : schema.attributes()) {
    if (spec.presence == AttributeSpec::kRequired && !node.attribute(spec.name)) {
      throw ValidationError(Text(DescribeNode(node), ": attribute '", spec.name, "' is missing"));
    }
  }
}

}  // namespace

std::optional<std::vector<std::string>> InferLoneNode(const LoneNode& given, Settings settings) {
  settings.check_type = true;
  Session session;
  const proto::Node node = proto::Parser(session.workspace().arena()).node(given.node);
  SmallVector<Operand> operands;
  for (const auto& [name, type, tensor] : given.values)
    operands.push_back({name, tensor.empty() ? session.define_type(type) : session.define_tensor(tensor)});
  const bool uses_imports = node.has_graph && !given.imports.empty();
  const Span<proto::Opset> opsets = uses_imports ? given.imports.span() : Span<proto::Opset>(&given.opset, 1);
  CheckVersions(opsets);
  try {
    const NodeOutcome outcome = session.infer(node, operands, opsets, std::move(settings));
    if (!outcome.has_rule) return std::nullopt;
    if (outcome.schema) Verify(*outcome.schema, node);
    return TypesOf(outcome, session);
  } catch (const TypeError& error) {
    throw ValidationError(error.what());
  }
}

std::vector<std::string> InferLoneFunction(std::string_view function,
                                           const std::vector<std::string_view>& input_types,
                                           const std::vector<std::string_view>& attributes,
                                           Settings settings) {
  settings.check_type = true;
  Session session;
  Arena& arena = session.workspace().arena();
  proto::Parser parser(arena);
  SmallVector<proto::Attribute> arguments;
  for (const std::string_view attribute : attributes) arguments.push_back(parser.attribute(attribute));
  SmallVector<const Value*> inputs;
  for (const std::string_view type : input_types)
    inputs.push_back(type.empty() ? nullptr : arena.make(session.define_type(type)));
  const proto::Function parsed = parser.function(function);
  CheckVersions(parsed.opsets);
  return TypesOf(session.call(parsed, inputs, arguments, std::move(settings)), session);
}

}  // namespace onnx_light::core
