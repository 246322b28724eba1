#pragma once

// What the messages of onnx_pb.h are made of.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "onnx_light/repeated_field.h"

namespace onnx_light::detail {

struct Codec;

template <uint32_t kNumber>
using FieldNumber = std::integral_constant<uint32_t, kNumber>;

template <class T>
const T& Default() {
  // On the heap, so that C++17 and C++20 agree on how it is initialised, and so that it outlasts exit.
  static const T* const value = new T();
  return *value;
}

inline std::string Bytes(const void* data, size_t size) { return {static_cast<const char*>(data), size}; }
// Nothing if the stream fails before its end.
std::optional<std::string> ReadAll(std::istream& stream);
bool WriteAll(std::ostream& stream, std::string_view bytes);

// The names of an enum's values, which count from 0.
using Names = std::vector<std::string>;
const std::string& NameOf(const Names& names, int value);
// -1 if there is no such name.
int ValueOf(const Names& names, std::string_view name);

/// The methods of protobuf's MessageLite. Fields that have no accessor here are kept as they were read.
template <class Derived>
class Message {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
  static const Derived& default_instance() { return Default<Derived>(); }

  /// Each of these returns false, and leaves the message empty, if the bytes are no such message.
  bool MergeFromString(std::string_view bytes);
  bool ParseFromString(std::string_view bytes) {
    Derived parsed;  // the bytes may lie inside this message
    const bool is_read = parsed.MergeFromString(bytes);
    Swap(&parsed);
    return is_read;
  }
  bool ParseFromArray(const void* data, size_t size) {
    return ParseFromString({static_cast<const char*>(data), size});
  }
  bool ParseFromIstream(std::istream* stream) {
    Clear();
    const std::optional<std::string> bytes = ReadAll(*stream);
    return bytes && MergeFromString(*bytes);
  }

  std::string SerializeAsString() const;
  bool SerializeToString(std::string* bytes) const {
    *bytes = SerializeAsString();
    return true;
  }
  bool AppendToString(std::string* bytes) const {
    *bytes += SerializeAsString();
    return true;
  }
  /// Returns false if the array is too small.
  bool SerializeToArray(void* data, size_t size) const {
    const std::string bytes = SerializeAsString();
    return bytes.size() <= size && bytes.copy(static_cast<char*>(data), size) == bytes.size();
  }
  bool SerializeToOstream(std::ostream* stream) const { return WriteAll(*stream, SerializeAsString()); }
  /// Costs as much as serializing.
  size_t ByteSizeLong() const { return SerializeAsString().size(); }

  void CopyFrom(const Derived& other) { self() = Derived(other); }
  void MergeFrom(const Derived& other);
  void Swap(Derived* other) { std::swap(self(), *other); }
  void Clear() { self() = Derived(); }
  /// ONNX has no required field.
  bool IsInitialized() const { return true; }

 private:
  friend Codec;
  Derived& self() { return static_cast<Derived&>(*this); }

  std::string other_fields_;
};

}  // namespace onnx_light::detail

// Each of the macros below declares one field or enum, with all that protoc would generate for it.
// NOLINTBEGIN(bugprone-macro-parentheses)

#define ONNX_LIGHT_STORAGE(number, Storage, name)                              \
 private:                                                                      \
  friend detail::Codec;                                                        \
  Storage name##_;                                                             \
  const Storage& Field(detail::FieldNumber<number>) const { return name##_; }  \
  auto* MutableField(detail::FieldNumber<number>) { return mutable_##name(); } \
                                                                               \
 public:                                                                       \
  void clear_##name() { name##_ = Storage(); }

// `make_room` runs before the field is first set; in a oneof it clears the others.
#define ONNX_LIGHT_SINGLE(number, Holder, Type, name, make_room)                                       \
 public:                                                                                               \
  bool has_##name() const { return name##_.has_value(); }                                              \
  const Type& name() const { return name##_.has_value() ? *name##_ : detail::Default<Type>(); }        \
  Type* mutable_##name() { return name##_.has_value() ? &*name##_ : (make_room, &name##_.emplace()); } \
  ONNX_LIGHT_STORAGE(number, Holder<Type>, name)

#define ONNX_LIGHT_NUMBER_AFTER(make_room, number, Type, name)    \
  ONNX_LIGHT_SINGLE(number, std::optional, Type, name, make_room) \
  void set_##name(Type value) { *mutable_##name() = value; }

#define ONNX_LIGHT_BOXED_AFTER(make_room, number, Type, name)        \
  ONNX_LIGHT_SINGLE(number, detail::Boxed, Type, name, make_room)    \
  [[nodiscard]] Type* release_##name() { return name##_.release(); } \
  void set_allocated_##name(Type* owned) {                           \
    make_room;                                                       \
    name##_ = detail::Boxed<Type>(owned);                            \
  }

#define ONNX_LIGHT_STRING_AFTER(make_room, number, name)       \
  ONNX_LIGHT_BOXED_AFTER(make_room, number, std::string, name) \
  template <class Text = std::string>                          \
  void set_##name(Text&& text) {                               \
    *mutable_##name() = std::string(std::forward<Text>(text)); \
  }                                                            \
  void set_##name(const void* data, size_t size) { set_##name(detail::Bytes(data, size)); }

#define ONNX_LIGHT_NUMBER(number, Type, name) ONNX_LIGHT_NUMBER_AFTER(void(), number, Type, name)
#define ONNX_LIGHT_STRING(number, name) ONNX_LIGHT_STRING_AFTER(void(), number, name)
#define ONNX_LIGHT_MESSAGE(number, Type, name) ONNX_LIGHT_BOXED_AFTER(void(), number, Type, name)

#define ONNX_LIGHT_REPEATED(number, List, Type, name)                \
 public:                                                             \
  int name##_size() const { return name##_.size(); }                 \
  const List<Type>& name() const { return name##_; }                 \
  const Type& name(int index) const { return name##_.Get(index); }   \
  List<Type>* mutable_##name() { return &name##_; }                  \
  Type* mutable_##name(int index) { return name##_.Mutable(index); } \
  ONNX_LIGHT_STORAGE(number, List<Type>, name)

#define ONNX_LIGHT_NUMBERS(number, Type, name)           \
  ONNX_LIGHT_REPEATED(number, RepeatedField, Type, name) \
  void add_##name(Type value) { name##_.Add(value); }    \
  void set_##name(int index, Type value) { name##_.Set(index, value); }

#define ONNX_LIGHT_MESSAGES(number, Type, name)             \
  ONNX_LIGHT_REPEATED(number, RepeatedPtrField, Type, name) \
  Type* add_##name() { return name##_.Add(); }

#define ONNX_LIGHT_STRINGS(number, name)                                                    \
  ONNX_LIGHT_MESSAGES(number, std::string, name)                                            \
  template <class Text = std::string>                                                       \
  void add_##name(Text&& text) {                                                            \
    name##_.Add(std::string(std::forward<Text>(text)));                                     \
  }                                                                                         \
  template <class Text = std::string>                                                       \
  void set_##name(int index, Text&& text) {                                                 \
    name##_.at(index) = std::string(std::forward<Text>(text));                              \
  }                                                                                         \
  void add_##name(const void* data, size_t size) { add_##name(detail::Bytes(data, size)); } \
  void set_##name(int index, const void* data, size_t size) { set_##name(index, detail::Bytes(data, size)); }

// `VALUES(X)` calls `X(name, ...)` for each value, from 0 up. `AS_VALUE` gives a name its prefix.
#define ONNX_LIGHT_COUNT(name, ...) +1
#define ONNX_LIGHT_ENUM(Enum, Short, VALUES, AS_VALUE)                                            \
  enum Enum : int32_t { VALUES(AS_VALUE) };                                                       \
  inline constexpr int Enum##_##Short##_ARRAYSIZE = 0 VALUES(ONNX_LIGHT_COUNT);                   \
  inline constexpr Enum Enum##_##Short##_MIN = Enum();                                            \
  inline constexpr Enum Enum##_##Short##_MAX = static_cast<Enum>(Enum##_##Short##_ARRAYSIZE - 1); \
  namespace detail {                                                                              \
  const Names& NamesOf(Enum);                                                                     \
  }                                                                                               \
  inline bool Enum##_IsValid(int value) { return value >= 0 && value <= Enum##_##Short##_MAX; }   \
  inline const std::string& Enum##_Name(int value) {                                              \
    return detail::NameOf(detail::NamesOf(Enum()), value);                                        \
  }                                                                                               \
  inline bool Enum##_Parse(std::string_view name, Enum* value) {                                  \
    const int found = detail::ValueOf(detail::NamesOf(Enum()), name);                             \
    if (found >= 0) *value = static_cast<Enum>(found);                                            \
    return found >= 0;                                                                            \
  }

// The same under shorter names, inside the message.
#define ONNX_LIGHT_NESTED_ENUM(Enum, Short, VALUES, AS_CONSTANT)                   \
 public:                                                                           \
  using Short = Enum;                                                              \
  VALUES(AS_CONSTANT)                                                              \
  static constexpr Short Short##_MIN = Enum##_##Short##_MIN;                       \
  static constexpr Short Short##_MAX = Enum##_##Short##_MAX;                       \
  static constexpr int Short##_ARRAYSIZE = Enum##_##Short##_ARRAYSIZE;             \
  static bool Short##_IsValid(int value) { return Enum##_IsValid(value); }         \
  static const std::string& Short##_Name(int value) { return Enum##_Name(value); } \
  static bool Short##_Parse(std::string_view name, Short* value) { return Enum##_Parse(name, value); }

// NOLINTEND(bugprone-macro-parentheses)
