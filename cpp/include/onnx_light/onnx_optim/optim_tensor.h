#pragma once

// The type and shape of a value.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "onnx_light/config.h"
#include "onnx_light/element_types.h"

namespace onnx_light::onnx_optim {

/// A tensor's element type, with the numbers of TensorProto.DataType, or the whole type of any other
/// value. The lowest byte is the outermost level of the type, and the next ones are what that holds.
enum class TensorType : uint64_t {  // NOLINT(performance-enum-size)
  // kUndefined, kFloat, kUint8 and so on.
  ONNX_LIGHT_ELEMENT_TYPES(ONNX_LIGHT_AS_ENUMERATOR)

  // Containers of something unknown. A map adds the type of its keys.
  kSequence = 0x80,
  kOptional,
  kSparse,
  kMap = 0xC0,

  // The containers of ai.onnx.ml. The functions below make any other.
  kMapInt64Float = kFloat << 8 | kMap | kInt64,
  kMapInt64Double = kDouble << 8 | kMap | kInt64,
  kMapInt64String = kString << 8 | kMap | kInt64,
  kMapStringFloat = kFloat << 8 | kMap | kString,
  kMapStringDouble = kDouble << 8 | kMap | kString,
  kMapStringInt64 = kInt64 << 8 | kMap | kString,
  kSeqMapInt64Float = kMapInt64Float << 8 | kSequence,
  kSeqMapStringFloat = kMapStringFloat << 8 | kSequence,
};

/// `container` around `item`. Past seven levels, the innermost become unknown.
constexpr TensorType ContainerOf(TensorType container, TensorType item) {
  return static_cast<TensorType>(static_cast<uint64_t>(item) << 8 | static_cast<uint64_t>(container));
}
constexpr TensorType SequenceOf(TensorType item) { return ContainerOf(TensorType::kSequence, item); }
constexpr TensorType OptionalOf(TensorType item) { return ContainerOf(TensorType::kOptional, item); }
constexpr TensorType MapOf(TensorType key, TensorType value) {
  const uint64_t map = static_cast<uint64_t>(TensorType::kMap) | static_cast<uint64_t>(key);
  return ContainerOf(static_cast<TensorType>(map), value);
}
/// What a container holds; kUndefined for a dense tensor.
constexpr TensorType ItemType(TensorType type) {
  return static_cast<TensorType>(static_cast<uint64_t>(type) >> 8);
}

/// One dim: a number, or a name or formula such as "2*N". Formulas are compared as text.
class OptimDim {
 public:
  /// A dim of which nothing is known, whose text is "?".
  OptimDim() : value_("?") {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  OptimDim(Integer size) : value_(static_cast<int64_t>(size)) {}
  OptimDim(std::string text) : value_(std::move(text)) {}
  OptimDim(const char* text) : value_(std::string(text)) {}

  bool IsInt() const { return std::holds_alternative<int64_t>(value_); }
  bool IsExpr() const { return !IsInt(); }
  bool IsUnknown() const { return IsExpr() && AsExpr() == "?"; }
  /// These throw std::bad_variant_access for a dim of the other kind.
  int64_t AsInt() const { return std::get<int64_t>(value_); }
  const std::string& AsExpr() const { return std::get<std::string>(value_); }

  friend bool operator==(const OptimDim& a, const OptimDim& b) { return a.value_ == b.value_; }
  friend bool operator!=(const OptimDim& a, const OptimDim& b) { return !(a == b); }

 private:
  std::variant<int64_t, std::string> value_;
};

class OptimShape {
 public:
  /// The shape of a scalar.
  OptimShape() = default;
  OptimShape(std::initializer_list<OptimDim> dims) : dims_(dims) {}
  OptimShape(std::vector<OptimDim> dims) : dims_(std::move(dims)) {}
  static OptimShape UnknownRank() {
    OptimShape shape;
    shape.has_rank_ = false;
    return shape;
  }

  bool HasRank() const { return has_rank_; }
  /// Without a rank there are no dims, and this is 0.
  size_t Rank() const { return dims_.size(); }
  const std::vector<OptimDim>& Dims() const { return dims_; }
  /// Throws std::out_of_range past the rank.
  const OptimDim& operator[](size_t axis) const { return dims_.at(axis); }
  OptimDim& operator[](size_t axis) { return dims_.at(axis); }
  /// Whether there is a rank and every dim is a size.
  bool IsFullyKnown() const;

  friend bool operator==(const OptimShape& a, const OptimShape& b) {
    return a.has_rank_ == b.has_rank_ && a.dims_ == b.dims_;
  }
  friend bool operator!=(const OptimShape& a, const OptimShape& b) { return !(a == b); }

 private:
  std::vector<OptimDim> dims_;
  bool has_rank_ = true;
};

/// What is known of a value. The shape of a sequence is its length, and a map or an optional has the
/// shape of a scalar; the tensors inside them have ItemShape().
class OptimTensor {
 public:
  /// A value of which nothing is known.
  OptimTensor() = default;
  /// `data` is null, or points to the elements of a constant. It is not owned.
  OptimTensor(void* data, TensorType dtype, OptimShape shape,
              OptimShape item_shape = OptimShape::UnknownRank())
      : data_(data), dtype_(dtype), shape_(std::move(shape)), item_shape_(std::move(item_shape)) {}

  void* Data() const { return data_; }
  TensorType Dtype() const { return dtype_; }
  const OptimShape& Shape() const { return shape_; }
  const OptimShape& ItemShape() const { return item_shape_; }

  friend bool operator==(const OptimTensor& a, const OptimTensor& b) {
    return a.data_ == b.data_ && a.dtype_ == b.dtype_ && a.shape_ == b.shape_ &&
           a.item_shape_ == b.item_shape_;
  }
  friend bool operator!=(const OptimTensor& a, const OptimTensor& b) { return !(a == b); }

 private:
  void* data_ = nullptr;
  TensorType dtype_ = TensorType::kUndefined;
  OptimShape shape_ = OptimShape::UnknownRank();
  OptimShape item_shape_ = OptimShape::UnknownRank();
};

/// As in ONNX's text syntax: `float`, `seq(map(int64,float))`.
std::string ToString(TensorType type);
std::string ToString(const OptimDim& dim);
/// `[N,3]`, or `?` without a rank.
std::string ToString(const OptimShape& shape);

}  // namespace onnx_light::onnx_optim
