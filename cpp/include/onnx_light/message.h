#pragma once

// What the messages of onnx_pb.h are made of.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "onnx_light/config.h"

namespace onnx_light {
namespace detail {

struct Codec;

template <uint32_t kNumber>
struct FieldNumber {};

template <class T>
const T& Default() {
  // On the heap, so that C++17 and C++20 agree on how it is initialised, and so that it outlasts exit.
  static const T* const value = new T();
  return *value;
}

// Like std::optional, for a type that may contain itself.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(const Boxed& other) : value_(other.value_ ? std::make_unique<T>(*other.value_) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    value_.swap(other.value_);
    return *this;
  }

  bool has_value() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  T& operator*() { return *value_; }
  T& emplace() { return *(value_ = std::make_unique<T>()); }

 private:
  std::unique_ptr<T> value_;
};

// The items of a repeated field. As with protobuf, adding one does not move the others.
template <class T>
class BoxedList {
 public:
  template <class Box, class Item>
  struct Iterator {
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = Item*;
    using reference = Item&;

    Item& operator*() const { return **box; }
    Item* operator->() const { return &**box; }
    Iterator& operator++() { return *this = {box + 1}; }
    Iterator operator++(int) { return {box++}; }
    bool operator==(Iterator other) const { return box == other.box; }
    bool operator!=(Iterator other) const { return box != other.box; }

    Box* box = nullptr;
  };

  Iterator<const Boxed<T>, const T> begin() const { return {items_.data()}; }
  Iterator<const Boxed<T>, const T> end() const { return {items_.data() + items_.size()}; }
  Iterator<Boxed<T>, T> begin() { return {items_.data()}; }
  Iterator<Boxed<T>, T> end() { return {items_.data() + items_.size()}; }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  const T& operator[](size_t index) const { return *items_[index]; }
  const T& at(size_t index) const { return *items_.at(index); }
  T& at(size_t index) { return *items_.at(index); }
  T& emplace_back() { return items_.emplace_back().emplace(); }
  void clear() { items_.clear(); }

 private:
  std::vector<Boxed<T>> items_;
};

/// Protobuf's serialization. Fields that have no accessor here are kept as they were read.
template <class Derived>
class Message {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
  /// Returns false, and leaves the message empty, if the bytes are no such message.
  bool ParseFromString(std::string_view bytes);
  bool ParseFromArray(const void* data, size_t size) {
    return ParseFromString({static_cast<const char*>(data), size});
  }
  std::string SerializeAsString() const;
  bool SerializeToString(std::string* bytes) const {
    *bytes = SerializeAsString();
    return true;
  }
  void CopyFrom(const Derived& other) { static_cast<Derived&>(*this) = Derived(other); }
  void Clear() { static_cast<Derived&>(*this) = Derived(); }

 private:
  friend Codec;
  std::string other_fields_;
};

}  // namespace detail
}  // namespace onnx_light

// Each of the macros below declares one field, with the accessors that protoc would generate for it.
// An index past the end of a list throws std::out_of_range.
// NOLINTBEGIN(bugprone-macro-parentheses)

#define ONNX_LIGHT_STORAGE(number, Storage, name)                             \
 private:                                                                     \
  friend detail::Codec;                                                       \
  Storage name##_;                                                            \
  Storage& Field(detail::FieldNumber<number>) { return name##_; }             \
  const Storage& Field(detail::FieldNumber<number>) const { return name##_; } \
                                                                              \
 public:                                                                      \
  void clear_##name() { name##_ = Storage(); }

#define ONNX_LIGHT_SINGLE(number, Holder, Type, name)                                           \
  ONNX_LIGHT_STORAGE(number, Holder<Type>, name)                                                \
  bool has_##name() const { return name##_.has_value(); }                                       \
  const Type& name() const { return name##_.has_value() ? *name##_ : detail::Default<Type>(); } \
  Type* mutable_##name() { return name##_.has_value() ? &*name##_ : &name##_.emplace(); }

#define ONNX_LIGHT_REPEATED(number, Holder, Type, name)                                \
  ONNX_LIGHT_STORAGE(number, Holder<Type>, name)                                       \
  int name##_size() const { return static_cast<int>(name##_.size()); }                 \
  const Holder<Type>& name() const { return name##_; }                                 \
  const Type& name(int index) const { return name##_.at(static_cast<size_t>(index)); } \
  Holder<Type>* mutable_##name() { return &name##_; }                                  \
  Type* mutable_##name(int index) { return &name##_.at(static_cast<size_t>(index)); }

// A number or a string.
#define ONNX_LIGHT_VALUE(number, Type, name)           \
  ONNX_LIGHT_SINGLE(number, std::optional, Type, name) \
  void set_##name(Type value) { name##_ = std::move(value); }

#define ONNX_LIGHT_VALUES(number, Type, name)                          \
  ONNX_LIGHT_REPEATED(number, std::vector, Type, name)                 \
  void add_##name(Type value) { name##_.push_back(std::move(value)); } \
  void set_##name(int index, Type value) { *mutable_##name(index) = std::move(value); }

#define ONNX_LIGHT_MESSAGE(number, Type, name) ONNX_LIGHT_SINGLE(number, detail::Boxed, Type, name)

#define ONNX_LIGHT_MESSAGES(number, Type, name)              \
  ONNX_LIGHT_REPEATED(number, detail::BoxedList, Type, name) \
  Type* add_##name() { return &name##_.emplace_back(); }

// NOLINTEND(bugprone-macro-parentheses)
