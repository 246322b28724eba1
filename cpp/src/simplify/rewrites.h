#pragma once

// Each rewrite looks at one live node, and returns an edit only with a proof that it changes no value.

#include "simplify/edits.h"
#include "symbolic/prover.h"

namespace onnx_light::core::simplify {

// known_values.cc
Edit StoreKnownResult(const Node& node);
Edit TakeDecidedBranch(const Node& node);

// idle_nodes.cc
Edit SkipIdleNode(const Node& node);
Edit DropEmptyOperands(const Node& node);
Edit MergeTransposes(const Node& node);
Edit NameCastType(const Node& node);
// onnxruntime removes such a pair of Casts too, and then loses the value for any subgraph that reads it.
Edit SkipRoundTrip(const Node& node);

// views.cc
Edit ShortenViews(const Node& node);
Edit FixSliceBounds(const Node& node);
Edit ShieldRange(const Node& node);

// broadcasts.cc
Edit LeaveStretchingToReader(const Node& node);
Edit FixExpandTarget(const Node& node);
// The scalar TensorProto that it fills with.
std::string FillOf(const Node& constant_of_shape);
// The target of an Expand with 1 wherever that gives the same result; nothing if it is not known.
std::optional<Dims> StretchedAxes(const Node& expand);

inline bool AreEqual(Dim a, Dim b, const Node& node) {
  return a.is_known() && (a == b || ProveEqual(a, b, node.facts));
}

inline bool AreEqual(Shape a, Shape b, const Node& node) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](Dim x, Dim y) { return AreEqual(x, y, node); });
}

inline bool HaveSameShape(const Value& a, const Value& b, const Node& node) {
  return a.has_rank() && b.has_rank() && AreEqual(a.shape(), b.shape(), node);
}

// Whether it is stored or comes from a Constant node.
inline bool IsFixed(const Variable* variable) {
  return variable && (variable->is_constant || (variable->producer && variable->producer->is("Constant")));
}

// onnxruntime rounds a chain of half-precision nodes only where it meets certain others, so taking one out
// can change a size that is computed there.
inline bool MayBeHalfSize(const Value& value) {
  const Dim count = value.size();
  return IsHalfFloat(value.dtype()) && count.is_int() && count.constant() <= kMaxContents;
}

}  // namespace onnx_light::core::simplify
