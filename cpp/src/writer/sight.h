#pragma once

// A sight is what onnx's inference knows of the tensor in a value: perhaps a rank, the dims that are
// numbers, and perhaps contents. It computes with no formula, so any other dim is Unknown.

#include "values/value.h"

namespace onnx_light::core {

// The value itself, or the tensors of a sequence, an optional or a map.
inline const Value& Innermost(const Value& value) {
  const Value* inner = &value;
  while (inner->element().kind() != ValueKind::kUnknown) inner = &inner->element();
  return *inner;
}

// In a sight, a number that onnx derives and that is not the true one.
inline const Dim kFalseSize = Dim::Real(0.5);

inline bool IsSeen(Dim dim) { return dim.is_int() || dim == kFalseSize; }

inline Value Unseen(const Value& value) { return Value::Tensor(Innermost(value).dtype()); }

inline Value WithShape(const Value& sight, Shape shape, Arena& arena) {
  return Value::Tensor(sight.dtype(), shape, arena);
}

inline bool IsSameSight(const Value& a, const Value& b) {
  return a.dtype() == b.dtype() && a.rank() == b.rank() && a.shape() == b.shape() &&
         a.has_contents() == b.has_contents() && a.contents() == b.contents();
}

// Whether `sight` shows nothing that `most` does not.
inline bool ShowsNoMore(const Value& sight, const Value& most) {
  if (!sight.has_rank()) return true;
  const auto within = [](Dim seen, Dim allowed) {
    return seen == Dim::Unknown() || allowed != Dim::Unknown();
  };
  const auto all_within = [&](Span<Dim> a, Span<Dim> b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), within);
  };
  return most.has_rank() && all_within(sight.shape(), most.shape()) &&
         (!sight.has_contents() || (most.has_contents() && all_within(sight.contents(), most.contents())));
}

// `derived`, filled in from `declared`.
inline Value Merged(const Value& derived, const Value& declared, Arena& arena) {
  if (!derived.has_rank()) return declared;
  Value result = derived;
  result.set_dtype(declared.dtype());
  if (derived.rank() != declared.rank() || ShowsNoMore(declared.without_contents(), derived)) return result;
  Dims shape(derived.shape());
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (!IsSeen(shape[axis])) shape[axis] = declared.dim(axis);
  }
  return WithShape(result, shape, arena);
}

}  // namespace onnx_light::core
