#pragma once

// Reading and moving the elements of small tensors.

#include "values/op_context.h"

namespace onnx_light::core {

inline bool HasElements(const Value& x) { return x.has_contents() || x.has_progression(); }

// Whether some element stands for one of the data. Sorting or searching such elements tells nothing.
inline bool HasRunTimeElements(const Value& x) {
  return std::any_of(x.contents().begin(), x.contents().end(),
                     [](Dim item) { return TraitsOf(item).element; });
}

// `index` counted from the front of an axis of `size`.
inline Dim FromFront(const OpContext& op, Dim index, Dim size) {
  if (index.is_int()) return index.constant() < 0 ? index + size : index;
  return index + IsLess(index, 0, op.facts()) * size;
}

// The element of `x` at a position inside it, or Unknown.
Dim ElementAt(const OpContext& op, const Value& x, Span<Dim> position);
// The elements of a small `x` at `position`, with each index in turn on `axis`.
Dims LaneAt(const OpContext& op, const Value& x, Dims position, int64_t axis);

// Calls `visit` with each position in a shape of numbers, in row-major order.
template <class Visit>
void ForEachPosition(Shape shape, Visit visit) {
  if (shape.contains(0)) return;
  Dims position = Dims::Filled(shape.size(), 0);
  for (int64_t axis = 0; axis >= 0;) {
    visit(position.span());
    for (axis = shape.size() - 1; axis >= 0; --axis) {
      const int64_t next = position[axis].constant() + 1;
      position[axis] = next == shape[axis].constant() ? 0 : next;
      if (position[axis] != 0) break;
    }
  }
}

// Sets each element of `y`, if it is small, to `element(position)`.
template <class Element>
void FillContents(Output& y, Element element) {
  if (!y.small_size()) return;
  Dims contents;
  ForEachPosition(y.value().shape(), [&](Span<Dim> position) { contents.push_back(element(position)); });
  y.set_contents(contents);
}

// The row-major index of a position, or -1 unless it is one of numbers inside a shape of numbers.
int64_t FlatIndex(Shape shape, Span<Dim> position);
// Row-major strides of a shape of numbers.
Ints StridesOf(Shape shape);
// Sets the contents of `y`, if it is small, to those of `x` read from `offset` at `strides` per axis.
void CopyStrided(Output& y, const Value& x, Span<int64_t> strides, int64_t offset = 0);
// The progression of `x` once it is broadcast to the shape of `like`, if it still is one.
inline Progression StretchedProgression(const Value& x, const Value& like) {
  const Progression own = x.progression();
  return own.step == 0 || (x.size().is_known() && x.size() == like.size()) ? own : Progression();
}
// The contents of `x`, stretched to a small shape that it broadcasts to.
Dims StretchedContents(const Value& x, Shape shape);

}  // namespace onnx_light::core
