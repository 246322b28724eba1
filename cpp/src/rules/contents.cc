#include "rules/contents.h"

#include "rules/elements.h"
#include "symbolic/cases.h"

namespace onnx_light::core {
namespace {

// A formula that picks among more elements is too long to be of use.
constexpr int64_t kMostChoices = 8;

Dims ReadStrided(Span<Dim> contents, Shape shape, Span<int64_t> strides, int64_t offset) {
  Dims read;
  const int64_t size = Product(shape).constant();
  for (int64_t flat = 0; flat < size; ++flat) {
    int64_t at = offset;
    for (int64_t axis = shape.size() - 1, rest = flat; rest > 0; rest /= shape[axis--].constant()) {
      at += rest % shape[axis].constant() * strides[axis];
    }
    read.push_back(contents[at]);
  }
  return read;
}

Dim Pick(const OpContext& op, Span<Dim> choices, Dim index) {
  if (choices.empty() || choices.size() > kMostChoices || !index.is_formula() || TraitsOf(index).element ||
      !std::all_of(choices.begin(), choices.end(), IsWhole)) {
    return Dim::Unknown();
  }
  Dim picked = choices[0];
  for (int64_t i = 1; i < choices.size(); ++i)
    picked = Choose(Fork(IsLess(index, i, op.facts()), op.facts()), picked, choices[i]);
  return picked;
}

Dim ElementOfPieces(const OpContext& op, Span<Value> pieces, Dim index) {
  const Dim own = ElementAt(op, pieces[0], Dims{index});
  if (pieces.size() == 1) return own;
  const Dim later = ElementOfPieces(op, pieces.drop_front(1), index - pieces[0].dim(0));
  return Elements(op, pieces[0].dtype()).where(IsLess(index, pieces[0].dim(0), op.facts()), own, later);
}

}  // namespace

int64_t FlatIndex(Shape shape, Span<Dim> position) {
  if (position.size() != shape.size()) return -1;
  int64_t flat = 0;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t index = position[axis].constant();
    if (!position[axis].is_int() || index < 0 || index >= shape[axis].constant()) return -1;
    flat = flat * shape[axis].constant() + index;
  }
  return flat;
}

Dim ElementAt(const OpContext& op, const Value& x, Span<Dim> position) {
  if (x.has_contents()) {
    if (x.contents().empty()) return Dim::Unknown();
    if (const int64_t flat = FlatIndex(x.shape(), position); flat >= 0) return x.contents()[flat];
  }
  if (!x.pieces().empty() && position.size() == 1) return ElementOfPieces(op, x.pieces(), position[0]);
  if (!HasElements(x) || position.size() != x.rank()) return Dim::Unknown();
  Dim flat = 0;
  for (int64_t axis = 0; axis < x.rank(); ++axis) flat = flat * x.dim(axis) + position[axis];
  return x.has_contents() ? Pick(op, x.contents(), flat) : x.progression().at(flat);
}

Dims LaneAt(const OpContext& op, const Value& x, Dims position, int64_t axis) {
  Dims lane;
  for (int64_t i = 0; i < x.dim(axis).constant(); ++i) {
    position[axis] = i;
    lane.push_back(ElementAt(op, x, position));
  }
  return lane;
}

Ints StridesOf(Shape shape) {
  Ints strides = Ints::Filled(shape.size(), 1);
  for (int64_t axis = shape.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = SaturatingMul(strides[axis], shape[axis].constant());
  }
  return strides;
}

void CopyStrided(Output& y, const Value& x, Span<int64_t> strides, int64_t offset) {
  if (x.has_contents() && y.small_size())
    y.set_contents(ReadStrided(x.contents(), y.value().shape(), strides, offset));
}

Dims StretchedContents(const Value& x, Shape shape) {
  const int64_t size = Product(shape).constant();
  if (x.contents().size() == size) return x.contents();
  if (x.contents().size() == 1) return Dims::Filled(size, x.scalar());
  const Ints own = StridesOf(x.shape());
  Ints strides = Ints::Filled(shape.size(), 0);
  for (int64_t back = 1; back <= x.rank(); ++back) {
    if (x.dim(-back) != 1) strides[-back] = own[-back];
  }
  return ReadStrided(x.contents(), shape, strides, 0);
}

}  // namespace onnx_light::core
