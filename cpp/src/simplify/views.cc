// Reshapes and slices that need no computed sizes.

#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

constexpr int kLongestChain = 8;
constexpr int64_t kOpsetOfAnyFlatten = 9;

bool IsView(const Node* node) {
  return node && node->input(0) && node->is_any({"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
}

// onnxruntime turns a Gather that is the only reader of a Range into a Slice, which is wrong for negative
// bounds.
bool IsNoSlice(const Variable* indices) {
  const Node* range = indices ? indices->producer : nullptr;
  return range && range->is("Range") && IsIndexType(indices->value.dtype()) &&
         !(ProveAtMost(0, range->operand(0).scalar(), range->facts) &&
           ProveAtMost(0, range->operand(1).scalar(), range->facts));
}

// Numbers, a 0 for each dim that stays in its place, and at most one -1.
std::optional<Dims> ConstantTarget(const Value& x, Shape shape, const Node& node) {
  Dims target;
  bool may_be_empty = false;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    const Dim size = shape[axis];
    if (size.is_int() && size.constant() > 0) {
      target.push_back(size);
    } else if (AreEqual(x.dim(axis), size, node)) {
      target.push_back(0);
      may_be_empty |= !ProveAtMost(1, size, node.facts);
    } else if (target.contains(-1)) {
      return std::nullopt;
    } else {
      target.push_back(-1);
    }
  }
  // Beside a 0, a -1 could stand for any size.
  return may_be_empty && target.contains(-1) ? std::nullopt : std::optional(target);
}

// The axes of 1 that `longer` has beyond `shorter`, if they differ in nothing else.
std::optional<Ints> AddedAxes(Shape shorter, Shape longer, const Node& node) {
  Ints axes;
  int64_t matched = 0;
  for (int64_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && AreEqual(shorter[matched], longer[axis], node)) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() && !axes.empty() ? std::optional(axes) : std::nullopt;
}

// One node without a computed operand that gives `x` the shape of the node's result.
std::optional<Expression> ConstantView(Variable* x, const Node& node) {
  const Shape shape = node.result().shape();
  if (const auto target = ConstantTarget(x->value, shape, node))
    return Expression::Call("Reshape", {x, Expression::List(*target)});
  // The other operators have not always taken every type that Reshape does.
  if (!x->value.has_rank() || ByteWidth(x->value.dtype()) == 0) return std::nullopt;
  const Shape own = x->value.shape();
  if (const auto axes = AddedAxes(own, shape, node))
    return Expression::WithAxes("Unsqueeze", x, *axes, node.graph->opset);
  if (const auto axes = AddedAxes(shape, own, node))
    return Expression::WithAxes("Squeeze", x, *axes, node.graph->opset);
  const bool may_flatten = shape.size() == 2 && node.graph->opset >= kOpsetOfAnyFlatten;
  for (int64_t axis = 1; may_flatten && axis < own.size(); ++axis) {
    if (AreEqual(Dims{Product(own.first(axis)), Product(own.drop_front(axis))}, shape, node))
      return Expression::Call("Flatten", {x}, IntegerAttribute("axis", axis));
  }
  return std::nullopt;
}

// Whether the target of a Reshape means the same for any input, since it copies no dim.
bool IsSelfContained(const Node& reshape) {
  const Span<Dim> target = reshape.operand(1).contents();
  const auto is_no_zero = [&](Dim entry) { return entry == -1 || ProveAtMost(1, entry, reshape.facts); };
  return reshape.operand(1).has_contents() && std::all_of(target.begin(), target.end(), is_no_zero);
}

// A number that names the same place in an axis of `size` as `bound` does, going forwards.
std::optional<int64_t> ConstantBound(Dim bound, Dim size, int64_t largest, const Node& node) {
  if (bound.is_int()) return bound.constant();
  if (ProveAtMost(size, bound, node.facts)) return largest;
  const Dim from_end = bound - size;
  const bool counts_from_end = from_end.is_int() && from_end.constant() < 0 && from_end.constant() > -largest;
  return counts_from_end && ProveAtMost(0, bound, node.facts) ? std::optional(from_end.constant())
                                                              : std::nullopt;
}

}  // namespace

Edit ShortenViews(const Node& node) {
  if (!IsView(&node) || !node.result().has_rank() || MayBeHalfSize(node.result())) return {};
  // The values that hold the same elements, from the nearest to the farthest.
  SmallVector<Variable*> chain{node.input(0)};
  while (chain.size() < kLongestChain && IsView(chain[-1]->producer))
    chain.push_back(chain[-1]->producer->input(0));
  for (int64_t i = chain.size() - 1; i >= 0; --i) {
    if (HaveSameShape(chain[i]->value, node.result(), node) && !IsNoSlice(chain[i]))
      return Edit::Result(chain[i]);
  }
  const bool is_computed = node.is("Reshape") && !IsFixed(node.input(1));
  int64_t skipped = 0;
  while (skipped + 1 < chain.size() && chain[skipped]->uses == 1) ++skipped;
  for (; skipped > 0; --skipped) {
    // onnxruntime finds an attention mask by its two Unsqueeze nodes.
    if (node.is("Unsqueeze") && chain[skipped - 1]->producer->is("Unsqueeze")) continue;
    if (auto view = ConstantView(chain[skipped], node)) return Edit::Result(std::move(*view));
    if (node.is("Reshape") && IsSelfContained(node)) return Edit::Operand(0, chain[skipped]);
  }
  for (Variable* source : is_computed ? chain.span() : Span<Variable*>()) {
    if (auto view = ConstantView(source, node)) return Edit::Result(std::move(*view));
  }
  return {};
}

Edit ShieldRange(const Node& node) {
  if (!node.is("Gather") || !IsNoSlice(node.input(1)) || node.input(1)->uses > 1) return {};
  return Edit::Operand(1, Expression::Call("Reshape", {node.input(1), Expression::List(Dims{0})}));
}

Edit FixSliceBounds(const Node& node) {
  if (!node.is("Slice")) return {};
  const Value& x = node.operand(0);
  for (const int64_t operand : {1, 2}) {
    const Value& bounds = node.operand(operand);
    if (IsFixed(node.input(operand)) || !bounds.has_contents() || bounds.rank() != 1) continue;
    const int64_t largest = bounds.dtype() == DType::kInt32 ? INT32_MAX : INT64_MAX;
    const auto entry = [&](int64_t list, int64_t i, Dim fallback) {
      const Span<Dim> contents = node.operand(list).contents();
      return !node.input(list) ? fallback : i < contents.size() ? contents[i] : Dim::Unknown();
    };
    Dims numbers;
    for (int64_t i = 0; i < bounds.contents().size(); ++i) {
      const Dim axis = entry(3, i, i);
      const bool is_usable = axis.is_int() && axis.constant() >= -kMaxRank && ProveAtMost(1, entry(4, i, 1));
      const Dim size = is_usable ? x.dim(axis.constant()) : Dim::Unknown();
      if (const auto number = ConstantBound(bounds.contents()[i], size, largest, node))
        numbers.push_back(*number);
    }
    if (numbers.size() == bounds.contents().size() && IsIndexType(bounds.dtype()))
      return Edit::Operand(operand, Expression::List(numbers, bounds.dtype()));
  }
  return {};
}

}  // namespace onnx_light::core::simplify
