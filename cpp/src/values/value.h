#pragma once

#include <functional>
#include <optional>

#include "base/arena.h"
#include "expressions/printer.h"
#include "proto/type.h"
#include "symbolic/dim.h"
#include "values/dtype.h"

namespace onnx_light::core {

using Shape = Span<Dim>;
using Ints = SmallVector<int64_t>;
using ValueKind = proto::TypeKind;

inline constexpr int64_t kMaxRank = 128;
// Contents are followed for tensors of at most this many elements.
inline constexpr int64_t kMaxContents = 256;

std::optional<Ints> AllInts(Span<Dim> dims);

struct Alternatives;
struct Container;
struct Measured;

// Element k, in row-major order, is first + k * step. Unless the step is 0, they are integers.
struct Progression {
  Dim first = Dim::Unknown();
  Dim step = Dim::Unknown();

  bool is_known() const { return first != Dim::Unknown() && step.is_known(); }
  Dim at(Dim index) const { return step == 0 ? first : first + index * step; }
  friend bool operator==(Progression a, Progression b) { return a.first == b.first && a.step == b.step; }
};

// What is known of a sequence's items together, where they differ in shape.
struct Chunking {
  // For each axis, the sum of the items' sizes. It is empty if none is known.
  Span<Dim> totals;
  // If it is known, all items but the last are this long on `axis`.
  Dim chunk = Dim::Unknown();
  int64_t axis = 0;
};

// Tensors with one id have equally many elements that are not 0. The id 0 says nothing.
struct Mask {
  int32_t id;
  bool is_binary;  // each element is 0 or 1
};

// What is known of a value. It is cheap to copy: the dims and the rest live in an arena.
class Value {
 public:
  Value() = default;
  static Value Tensor(DType dtype, ValueKind kind = ValueKind::kTensor) {
    Value value;
    value.kind_ = kind;
    value.dtype_ = dtype;
    return value;
  }
  static Value Tensor(DType dtype, Shape shape, Arena& arena) {
    Value value = Tensor(dtype);
    value.set_shape(shape, arena);
    return value;
  }
  // Every item is an `element`, whose unknown dims may differ from item to item.
  static Value Sequence(const Value& element, Dim length, Arena& arena, const Chunking& chunking = {});
  // `element` gives the type if there is no item.
  static Value SequenceOf(Span<Value> items, const Value& element, Arena& arena);
  // `presence` is 1, 0 or unknown.
  static Value Optional(const Value& element, Dim presence, Arena& arena);
  static Value Map(DType key, const Value& element, Arena& arena);
  // `message` is the TypeProto.Opaque.
  static Value Opaque(std::string_view message, Arena& arena);

  ValueKind kind() const { return kind_; }
  bool is_tensor() const { return kind_ == ValueKind::kTensor || kind_ == ValueKind::kSparseTensor; }
  // Whether the type is whole, down to the element type.
  bool is_typed() const {
    return is_tensor() ? dtype_ != DType::kUndefined : kind_ == ValueKind::kOpaque || holds_typed();
  }
  // Of a tensor, or of a map's keys.
  DType dtype() const { return dtype_; }

  bool has_rank() const { return rank_ >= 0; }
  int64_t rank() const { return rank_; }
  // Empty without a rank.
  Shape shape() const { return {dims_, std::max<int16_t>(rank_, 0)}; }
  // Unknown without a rank or past it.
  Dim dim(int64_t axis) const { return axis < rank_ && -axis <= rank_ ? shape()[axis] : Dim::Unknown(); }
  // The number of elements, which can be known even without a rank; otherwise Unknown.
  Dim size() const { return has_rank() ? Product(shape()) : dims_ ? *dims_ : Dim::Unknown(); }

  // The elements in row-major order, of which some may be unknown. A tensor with contents has a
  // shape of numbers. Booleans are 0 or 1; for floats see real.h.
  bool has_contents() const { return count_ >= 0; }
  Span<Dim> contents() const { return {contents_, std::max(count_, 0)}; }
  // The element of a tensor that has just one, or Unknown.
  Dim scalar() const { return count_ == 1 ? contents_[0] : Dim::Unknown(); }
  // The contents, if all of them are integers.
  std::optional<Ints> ints() const { return has_contents() ? AllInts(contents()) : std::nullopt; }

  // What stands in for the contents of a range or a filled tensor that is too long to have any.
  bool has_progression() const { return count_ == kProgression; }
  // Also of a single element.
  Progression progression() const {
    if (has_progression()) return {contents_[0], contents_[1]};
    return {scalar(), 0};
  }

  // A stored list of int64 that is too long to have contents; otherwise empty.
  Span<int64_t> long_list() const { return count_ == kLongList ? *long_list_ : Span<int64_t>(); }
  // The lists that were joined into this one, whose length is a formula; otherwise empty.
  Span<Value> pieces() const { return count_ == kPieces ? *pieces_ : Span<Value>(); }
  Mask mask() const { return count_ == kMask ? mask_ : Mask{0, false}; }
  // Null unless the tensor is one of two that no single shape describes.
  const Alternatives* alternatives() const { return count_ == kAlternatives ? alternatives_ : nullptr; }
  // Whether it has no contents, and none of the above in their place.
  bool is_blank() const { return count_ == kBlank; }

  // Of a sequence, an optional or a map; nothing is known of these for any other value.
  const Value& element() const;
  Dim length() const;
  bool has_items() const;
  Span<Value> items() const;
  const Chunking& chunking() const;
  // The sum of the items' sizes on an axis of the element, or Unknown.
  Dim total(int64_t axis) const;
  std::string_view opaque_message() const;

  // Like assigning Tensor(dtype), but without a temporary, whose copy stalls the processor.
  Value& become_tensor(DType dtype) {
    new (this) Value();
    kind_ = ValueKind::kTensor;
    dtype_ = dtype;
    return *this;
  }
  void set_dtype(DType dtype) { dtype_ = dtype; }
  static void CheckRank(int64_t rank) {
    if (rank > kMaxRank) RefuseRank(rank);
  }
  void set_shape(Shape shape, Arena& arena) {
    CheckRank(shape.size());
    adopt_shape(arena.copy(shape));
  }
  // An adopted span must live as long as the value.
  void adopt_shape(Shape shape) {
    dims_ = shape.begin();
    rank_ = static_cast<int16_t>(shape.size());
  }
  // For a tensor without a rank.
  void set_size(Dim size, Arena& arena) { dims_ = size.is_known() ? arena.make(size) : nullptr; }
  void adopt_contents(Span<Dim> contents) {
    contents_ = contents.begin();
    count_ = static_cast<int32_t>(contents.size());
  }
  void set_progression(Progression progression, Arena& arena) {
    count_ = progression.is_known() ? kProgression : kBlank;
    contents_ = arena.copy(Dims{progression.first, progression.step}.span()).begin();
  }
  void adopt_long_list(const Span<int64_t>* list) {
    count_ = kLongList;
    long_list_ = list;
  }
  void adopt_pieces(const Span<Value>* pieces) {
    count_ = kPieces;
    pieces_ = pieces;
  }
  void set_mask(Mask mask) {
    count_ = kMask;
    mask_ = mask;
  }
  void adopt_alternatives(const Alternatives* alternatives) {
    count_ = kAlternatives;
    alternatives_ = alternatives;
  }
  Value without_contents() const {
    Value copy = *this;
    copy.count_ = kBlank;
    return copy;
  }

  // What holds in every run that computes this value.
  const Facts* facts = nullptr;
  // The shapes that the formulas in its contents come from; see size_limits.h.
  const Measured* measured = nullptr;
  // If the type, the rank or some of the contents are unknown, the index of the Origin that says why.
  int32_t origin = -1;
  // Whether its elements follow from sizes and constants alone, be they known or not.
  bool is_data_free = false;

 private:
  // What count_ is where something stands in for the contents.
  enum : int8_t {
    kBlank = -1,
    kProgression = -2,
    kLongList = -3,
    kPieces = -4,
    kMask = -5,
    kAlternatives = -6
  };

  [[noreturn]] static void RefuseRank(int64_t rank);
  bool holds_typed() const;
  static Value Holding(ValueKind kind, const Container& container, Arena& arena);

  ValueKind kind_ = ValueKind::kUnknown;
  int16_t rank_ = -1;
  DType dtype_ = DType::kUndefined;
  int32_t count_ = kBlank;
  const Dim* dims_ = nullptr;
  union {
    const Dim* contents_ = nullptr;
    const Span<int64_t>* long_list_;
    const Span<Value>* pieces_;
    Mask mask_;
    const Alternatives* alternatives_;
    const Container* container_;
  };
};

inline const Value kUnknownValue{};

// A tensor is `if_true` where the condition is 1, and `if_false` where it is 0. The facts of each hold there.
struct Alternatives {
  Dim condition;
  Value if_true;
  Value if_false;
};

// What holds for a value that is either `a` or `b`.
Value Join(const Value& a, const Value& b, Arena& arena);
// The same, where `combine` makes one dim of the two in each place. `is_size` says that the place is a
// size or a length, and not an element.
using CombineDims = std::function<Dim(Dim a, Dim b, bool is_size)>;
Value Join(const Value& a, const Value& b, Arena& arena, const CombineDims& combine);

// `value` with `change` applied to each dim, element and length, at any depth. What else stands in for
// contents is dropped.
template <class Change>
Value MapDims(const Value& value, Arena& arena, Change change) {
  const auto map_all = [&](Span<Dim> dims) {
    Dims changed;
    for (const Dim dim : dims) changed.push_back(change(dim));
    return changed.span() == dims ? dims : arena.copy(changed.span());
  };
  Value result = value.without_contents();
  if (value.has_rank()) result.adopt_shape(map_all(value.shape()));
  if (!value.has_rank() && value.size().is_known()) result.set_size(change(value.size()), arena);
  if (value.has_contents()) result.adopt_contents(map_all(value.contents()));
  if (value.has_progression()) {
    result.set_progression({change(value.progression().first), change(value.progression().step)}, arena);
  }
  if (value.is_tensor() || value.kind() == ValueKind::kUnknown || value.kind() == ValueKind::kOpaque)
    return result;

  const Value element = MapDims(value.element(), arena, change);
  if (value.kind() == ValueKind::kMap) return Value::Map(value.dtype(), element, arena);
  if (value.kind() == ValueKind::kOptional) return Value::Optional(element, change(value.length()), arena);
  if (!value.has_items()) {
    const auto& [totals, chunk, axis] = value.chunking();
    return Value::Sequence(element, change(value.length()), arena, {map_all(totals), change(chunk), axis});
  }
  SmallVector<Value> items;
  for (const Value& item : value.items()) items.push_back(MapDims(item, arena, change));
  return Value::SequenceOf(items, element, arena);
}

// As in ONNX's text syntax: `float[N,3]`, `seq(int64[])` for items without a rank, `?`.
void AppendText(std::string& out, const Value& value);
// The same without shapes: `float`, `seq(int64)`.
std::string TypeName(const Value& value);

}  // namespace onnx_light::core
