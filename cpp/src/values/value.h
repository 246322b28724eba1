#pragma once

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

// The items of a sequence are the parts of `size` along `axis`, each `chunk` long but for the last.
struct Chunking {
  int64_t axis = 0;
  Dim size = Dim::Unknown();
  Dim chunk = Dim::Unknown();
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
  static Value Sequence(const Value& element, Dim length, Arena& arena, const Chunking* chunking = nullptr);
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

  // Of a sequence, an optional or a map; nothing is known of these for any other value.
  const Value& element() const;
  Dim length() const;
  bool has_items() const;
  Span<Value> items() const;
  // Null unless the sequence comes straight from a split.
  const Chunking* chunking() const;
  std::string_view opaque_message() const;

  // Like assigning Tensor(dtype), but without a temporary, whose copy stalls the processor.
  Value& become_tensor(DType dtype) {
    new (this) Value();
    kind_ = ValueKind::kTensor;
    dtype_ = dtype;
    return *this;
  }
  void set_dtype(DType dtype) { dtype_ = dtype; }
  void set_shape(Shape shape, Arena& arena) {
    if (shape.size() > kMaxRank) RefuseRank(shape.size());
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
    count_ = progression.is_known() ? kProgression : -1;
    contents_ = arena.copy(Dims{progression.first, progression.step}.span()).begin();
  }
  Value without_contents() const {
    Value copy = *this;
    copy.count_ = -1;
    return copy;
  }

  // What holds in every run that computes this value.
  const Facts* facts = nullptr;
  // The shapes that the formulas in its contents come from; see size_limits.h.
  const Measured* measured = nullptr;
  // If the type, the rank or some of the contents are unknown, the index of the Origin that says why.
  int32_t origin = -1;

 private:
  static constexpr int32_t kProgression = -2;

  [[noreturn]] static void RefuseRank(int64_t rank);
  bool holds_typed() const;
  static Value Holding(ValueKind kind, const Container& container, Arena& arena);

  DType dtype_ = DType::kUndefined;
  int32_t count_ = -1;
  int16_t rank_ = -1;
  ValueKind kind_ = ValueKind::kUnknown;
  const Dim* dims_ = nullptr;
  union {
    const Dim* contents_ = nullptr;
    const Container* container_;
  };
};

inline const Value kUnknownValue{};

// What holds for a value that is either `a` or `b`.
Value Join(const Value& a, const Value& b, Arena& arena);

// `value` with `change` applied to each dim, element and length, at any depth.
template <class Change>
Value MapDims(const Value& value, Arena& arena, Change change) {
  const auto map_all = [&](Span<Dim> dims) {
    Dims changed;
    for (const Dim dim : dims) changed.push_back(change(dim));
    return changed.span() == dims ? dims : arena.copy(changed.span());
  };
  Value result = value;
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
  if (!value.has_items()) return Value::Sequence(element, change(value.length()), arena);
  SmallVector<Value> items;
  for (const Value& item : value.items()) items.push_back(MapDims(item, arena, change));
  return Value::SequenceOf(items, element, arena);
}

// As in ONNX's text syntax: `float[N,3]`, `seq(int64[])` for items without a rank, `?`.
void AppendText(std::string& out, const Value& value);
// The same without shapes: `float`, `seq(int64)`.
std::string TypeName(const Value& value);

}  // namespace onnx_light::core
