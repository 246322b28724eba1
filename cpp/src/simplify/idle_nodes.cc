// Nodes and operands that change nothing.

#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

bool IsFilledWith(const Value& value, int64_t number) {
  if (value.has_progression()) return value.progression() == Progression{number, 0};
  const Span<Dim> contents = value.contents();
  return value.has_contents() && std::count(contents.begin(), contents.end(), number) == contents.size();
}

// Empty if it is not known.
Ints PermutationOf(const Node& transpose) {
  if (const proto::Attribute* perm = transpose.attribute("perm"); perm && perm->list_size() > 0)
    return perm->ints();
  Ints reversed;
  for (int64_t axis = transpose.operand(0).rank() - 1; axis >= 0; --axis) reversed.push_back(axis);
  return reversed;
}

bool IsPermutation(const Ints& axes) {
  for (int64_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes.contains(axis)) return false;
  }
  return !axes.empty();
}

bool HasNoPadding(const Node& pad) {
  if (pad.input(1)) return IsFilledWith(pad.operand(1), 0);
  const Ints pads = pad.attribute("pads") ? pad.attribute("pads")->ints() : Ints{1};
  return std::count(pads.begin(), pads.end(), 0) == pads.size();
}

// The operand that arithmetic or a choice hands on, if the others do not stretch it; otherwise -1.
int64_t UntouchedOperand(const Node& node) {
  if (node.is("Where"))
    return IsFilledWith(node.operand(0), 1) ? 1 : IsFilledWith(node.operand(0), 0) ? 2 : -1;
  // Adding a zero would turn -0.0 into 0.0.
  const bool is_exact = IsIndexType(node.result().dtype()) || node.result().dtype() == DType::kBool;
  const bool has_one = node.is_any({"Mul", "Div", "And"});
  if (!has_one && !(is_exact && node.is_any({"Add", "Sub", "Or"}))) return -1;
  const auto is_neutral = [&](int64_t index) {
    // A scale of ones is a weight, which the runtime's fusions look for.
    const Value& value = node.operand(index);
    return (is_exact || value.size() == 1) && IsFilledWith(value, has_one ? 1 : 0);
  };
  if (is_neutral(1)) return 0;
  return !node.is_any({"Sub", "Div"}) && is_neutral(0) ? 1 : -1;
}

// The same for any node.
int64_t PassedOperand(const Node& node) {
  const Value& x = node.operand(0);
  const Value& y = node.result();
  if (node.is("Identity") || (node.is_any({"Concat", "Sum", "Max", "Min"}) && node.inputs.size() == 1))
    return 0;
  if (node.is_any({"Cast", "CastLike"})) return x.is_typed() && x.dtype() == y.dtype() ? 0 : -1;
  if (node.is("Pad")) return HasNoPadding(node) ? 0 : -1;
  if (node.is("Dropout")) return !node.input(2) || IsFilledWith(node.operand(2), 0) ? 0 : -1;
  if (node.is("Transpose")) {
    const Ints perm = PermutationOf(node);
    return IsPermutation(perm) && std::is_sorted(perm.begin(), perm.end()) ? 0 : -1;
  }
  const bool goes_forwards = node.is("Slice") && (!node.input(4) || IsFilledWith(node.operand(4), 1));
  const int64_t index =
      goes_forwards || node.is_any({"Expand", "Tile", "Split"}) ? 0 : UntouchedOperand(node);
  if (index < 0) return -1;
  const auto is_scalar = [&](int64_t other) { return other == index || node.operand(other).rank() == 0; };
  const bool keeps_any_shape = node.is_any({"Mul", "Div", "Add", "Sub"}) && is_scalar(0) && is_scalar(1);
  return keeps_any_shape || HaveSameShape(node.operand(index), y, node) ? index : -1;
}

// Whether each value of one type is one of the other, or as an integer has the same low bits.
bool Holds(DType wide, DType narrow) {
  if (!IsFloat(wide) && !IsInteger(wide)) return false;
  const bool fits = IsInteger(narrow) || (IsFloat(narrow) && IsFloat(wide));
  return narrow == DType::kBool || (fits && BitWidth(wide) > BitWidth(narrow));
}

}  // namespace

Edit SkipIdleNode(const Node& node) {
  if (!node.is_plain || (MayBeHalfSize(node.result()) && !node.is("Identity"))) return {};
  const int64_t index = PassedOperand(node);
  if (index < 0 || !node.input(index)) return {};
  // It may refuse one of two ranks, and the checker needs an output to have one.
  const bool settles_rank =
      !node.is("Identity") && node.output().is_output && !node.operand(index).has_rank();
  return settles_rank ? Edit() : Edit::Result(node.input(index));
}

Edit DropEmptyOperands(const Node& node) {
  if (!node.is("Concat") || !node.attribute("axis")) return {};
  const int64_t axis = node.integer("axis", 0);
  std::vector<Expression> kept;
  for (int64_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.input(i)) return {};
    if (axis < -kMaxRank || node.operand(i).dim(axis) != 0) kept.emplace_back(node.input(i));
  }
  if (kept.empty() || static_cast<int64_t>(kept.size()) == node.inputs.size()) return {};
  return Edit::Result(Expression::Call("Concat", std::move(kept), IntegerAttribute("axis", axis)));
}

Edit MergeTransposes(const Node& node) {
  const Node* first = node.is("Transpose") && node.input(0) ? node.input(0)->producer : nullptr;
  if (!first || !first->is("Transpose") || !first->input(0)) return {};
  const Ints inner = PermutationOf(*first);
  Ints perm = PermutationOf(node);
  if (!IsPermutation(inner) || !IsPermutation(perm) || perm.size() != inner.size()) return {};
  for (int64_t& axis : perm) axis = inner[axis];
  if (first->output().uses > 1 && !std::is_sorted(perm.begin(), perm.end())) return {};
  return Edit::Result(Expression::Call("Transpose", {first->input(0)}, ListAttribute("perm", perm)));
}

Edit NameCastType(const Node& node) {
  if (!node.is("CastLike") || !node.input(0) || ByteWidth(node.result().dtype()) == 0) return {};
  const auto dtype = static_cast<int64_t>(node.result().dtype());
  return Edit::Result(Expression::Call("Cast", {node.input(0)}, IntegerAttribute("to", dtype)));
}

Edit SkipRoundTrip(const Node& node) {
  const Node* first = node.is("Cast") && node.input(0) ? node.input(0)->producer : nullptr;
  if (!first || !first->is("Cast") || !first->input(0) || MayBeHalfSize(node.result())) return {};
  const DType dtype = node.result().dtype();
  const bool is_lossless = first->operand(0).dtype() == dtype && Holds(first->result().dtype(), dtype);
  return is_lossless ? Edit::Result(first->input(0)) : Edit();
}

}  // namespace onnx_light::core::simplify
