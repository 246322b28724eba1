// Nodes whose results inference has worked out.

#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

// The tensor, if the value has no other in any run.
std::optional<std::string> KnownTensor(const Value& value, const Node& node) {
  const DType dtype = value.dtype();
  const bool is_float = IsWideFloat(dtype);
  if (!value.has_rank() || (!IsIndexType(dtype) && dtype != DType::kBool && !is_float)) return std::nullopt;
  if (!value.has_contents() && !value.shape().contains(0)) return std::nullopt;
  // Inference does not tell 0.0 from -0.0.
  const bool has_plain_zeros = !is_float || (node.is("Cast") && !IsFloat(node.operand(0).dtype()));
  for (const Dim element : value.contents()) {
    if (element == 0 ? !has_plain_zeros : !element.is_int() && !(is_float && element.is_real()))
      return std::nullopt;
  }
  const std::optional<Ints> shape = AllInts(value.shape());
  return shape ? std::optional(EncodeTensor(dtype, *shape, value.contents())) : std::nullopt;
}

// The same as a Constant node has it.
std::optional<std::string> GivenTensor(const Node& node) {
  if (const proto::Attribute* real = node.attribute("value_float");
      real && real->type == proto::AttributeType::kFloat)
    return EncodeTensor(DType::kFloat, {}, Dims{Dim::Real(real->real)});
  const proto::Attribute* given = node.attribute("value");
  if (!given || given->type != proto::AttributeType::kTensor) return std::nullopt;
  return std::string(given->payload);
}

}  // namespace

Edit StoreKnownResult(const Node& node) {
  const bool is_constant = node.is("Constant");
  if (node.is_opaque || (is_constant && (!node.graph->takes_initializers || node.output().is_output)))
    return {};
  for (int64_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i]->uses == 0) continue;
    std::optional<std::string> tensor = KnownTensor(node.outputs[i]->value, node);
    if (!tensor && is_constant) tensor = GivenTensor(node);
    if (tensor) return Edit::Result(Expression::Constant(std::move(*tensor)), i);
  }
  return {};
}

Edit TakeDecidedBranch(const Node& node) {
  if (node.bodies.size() != 2 || node.type() != "If" || !node.message->domain.empty()) return {};
  const Dim condition = node.operand(0).scalar();
  const bool is_true = ProveAtMost(1, condition, node.facts);
  if (is_true == ProveAtMost(condition, 0, node.facts)) return {};
  const proto::Attribute* branch = node.attribute(is_true ? "then_branch" : "else_branch");
  for (int64_t i = 0; branch && i < node.bodies.size(); ++i) {
    const Graph& body = *node.bodies[i];
    const bool fits = body.inputs.empty() && static_cast<int64_t>(body.outputs.size()) == node.outputs.size();
    if (body.message == branch->graph && fits) return Edit::Inline(i);
  }
  return {};
}

}  // namespace onnx_light::core::simplify
