// Stretching that is not needed.

#include "proto/fields.h"
#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

bool Broadcasts(const Node& node) {
  return node.is_any({"Add", "Sub", "Mul", "Div", "Where", "And", "Or", "Xor", "Equal", "Less", "LessOrEqual",
                      "Greater", "GreaterOrEqual"});
}

// Whether the node's result keeps its shape if this operand has the shape `narrow`.
bool KeepsShape(const Node& node, int64_t index, Shape narrow) {
  const Shape result = node.result().shape();
  for (int64_t back = 1; back <= result.size(); ++back) {
    bool is_given = back <= narrow.size() && AreEqual(narrow[-back], result[-back], node);
    for (int64_t other = 0; !is_given && other < node.inputs.size(); ++other)
      is_given = other != index && AreEqual(node.operand(other).dim(-back), result[-back], node);
    if (!is_given) return false;
  }
  return true;
}

}  // namespace

std::string FillOf(const Node& constant_of_shape) {
  const proto::Attribute* given = constant_of_shape.attribute("value");
  if (!given) return EncodeTensor(DType::kFloat, {}, Dims{0});
  using namespace proto::tensor_field;
  proto::Writer scalar;
  proto::CopyFieldsExcept(scalar, given->payload, {proto::VarintTag(kDims), proto::BytesTag(kDims)});
  return std::string(scalar.bytes());
}

Edit LeaveStretchingToReader(const Node& node) {
  if (!Broadcasts(node) || !node.result().has_rank()) return {};
  for (int64_t i = 0; i < node.inputs.size(); ++i) {
    const Node* maker = node.input(i) ? node.input(i)->producer : nullptr;
    if (!maker || MayBeHalfSize(node.operand(i))) continue;
    if (maker->is("Expand") && maker->operand(0).has_rank() && KeepsShape(node, i, maker->operand(0).shape()))
      return Edit::Operand(i, maker->input(0));
    if (maker->is("ConstantOfShape") && KeepsShape(node, i, {}))
      return Edit::Operand(i, Expression::Constant(FillOf(*maker)));
  }
  return {};
}

std::optional<Dims> StretchedAxes(const Node& expand) {
  const Value& x = expand.operand(0);
  const Value& given = expand.operand(1);
  if (!x.has_rank() || given.rank() != 1 || !given.has_contents() || !expand.result().has_rank())
    return std::nullopt;
  Dims target(given.contents());
  for (int64_t back = 1; back <= target.size(); ++back) {
    if (AreEqual(x.dim(-back), expand.result().dim(-back), expand)) target[-back] = 1;
  }
  return target;
}

Edit FixExpandTarget(const Node& node) {
  if (!node.is("Expand") || IsFixed(node.input(1))) return {};
  const std::optional<Dims> target = StretchedAxes(node);
  return target && AllInts(*target) ? Edit::Operand(1, Expression::List(*target)) : Edit();
}

}  // namespace onnx_light::core::simplify
