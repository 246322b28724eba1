// The owning messages of onnx_pb.h, to and from bytes.

#include "onnx_light/onnx_pb.h"

#include <utility>

#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/messages.h"
#include "proto/wire.h"

namespace onnx_light::detail {

using namespace core::proto;

struct Codec {
  // A subgraph is three messages deep; the rest is room for its types.
  static constexpr int kMaxDepth = 4 * kMaxGraphDepth;
  using FieldNumbers = std::make_integer_sequence<uint32_t, attribute_field::kType + 1>;

  template <class T>
  static constexpr bool kIsVarint = std::is_integral_v<T> || std::is_enum_v<T>;

  template <class T>
  static constexpr uint32_t TagOf(uint32_t number) {
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Fixed32Tag(number) : Fixed64Tag(number);
    return kIsVarint<T> ? VarintTag(number) : BytesTag(number);
  }

  // Calls `use(number, storage)` for each field that the message declares, in the order of the numbers.
  template <class M, class Use, uint32_t... kNumbers>
  static void ForEachField(M& message, Use use, std::integer_sequence<uint32_t, kNumbers...>) {
    (UseField(message, use, FieldNumber<kNumbers>(), 0), ...);
  }
  template <class M, class Use, uint32_t kNumber>
  static auto UseField(M& message, Use& use, FieldNumber<kNumber> number, int)
      -> std::void_t<decltype(message.Field(number))> {
    use(kNumber, message.Field(number));
  }
  template <class M, class Use, class Number>
  static void UseField(M&, Use&, Number, long) {}

  // Reading. Each overload says whether the field had the wire type that it needs.

  template <class M>
  static void Merge(M& message, std::string_view bytes, int depth) {
    if (depth > kMaxDepth) Malformed("its messages are nested too deeply");
    for (Reader field(bytes); field.next();) {
      bool is_read = false;
      const auto read = [&](uint32_t number, auto& storage) {
        if (number == field.tag() >> 3) is_read = Read(field, storage, depth);
      };
      ForEachField(message, read, FieldNumbers());
      if (!is_read) message.other_fields_ += field.whole();
    }
  }

  template <class T>
  static bool Read(const Reader& field, std::optional<T>& value, int) {
    if (field.tag() != TagOf<T>(field.tag() >> 3)) return false;
    if constexpr (kIsVarint<T>) {
      value = static_cast<T>(field.integer());
    } else if constexpr (std::is_floating_point_v<T>) {
      value = Load<T>(field.bytes().data());
    } else {
      value = field.bytes();
    }
    return true;
  }

  template <class T>
  static bool Read(const Reader& field, std::vector<T>& values, int) {
    const uint32_t number = field.tag() >> 3;
    if (field.tag() != TagOf<T>(number) && field.tag() != BytesTag(number)) return false;
    const auto add = [&](auto item) { values.push_back(static_cast<T>(item)); };
    if constexpr (kIsVarint<T>) {
      ForEachVarint(field.whole(), number, add);
    } else if constexpr (std::is_floating_point_v<T>) {
      ForEachFixed<T>(field.whole(), number, add);
    } else {
      add(field.bytes());
    }
    return true;
  }

  template <class M>
  static bool Read(const Reader& field, Boxed<M>& message, int depth) {
    if (field.tag() != BytesTag(field.tag() >> 3)) return false;
    Merge(message.has_value() ? *message : message.emplace(), field.bytes(), depth + 1);
    return true;
  }

  template <class M>
  static bool Read(const Reader& field, BoxedList<M>& messages, int depth) {
    if (field.tag() != BytesTag(field.tag() >> 3)) return false;
    Merge(messages.emplace_back(), field.bytes(), depth + 1);
    return true;
  }

  // Writing

  template <class M>
  static void WriteFields(Writer& out, const M& message) {
    const auto write = [&](uint32_t number, const auto& storage) {
      // onnx.proto packs a tensor's elements, and no other list.
      Write(out, number, storage, std::is_same_v<M, TensorProto> && number != tensor_field::kDims);
    };
    ForEachField(message, write, FieldNumbers());
    out.raw(message.other_fields_);
  }

  template <class T>
  static void WriteNumber(Writer& out, T number) {
    if constexpr (kIsVarint<T>) {
      out.varint(static_cast<uint64_t>(static_cast<int64_t>(number)));
    } else {
      out.raw({reinterpret_cast<const char*>(&number), sizeof number});
    }
  }

  template <class T>
  static void WriteItem(Writer& out, uint32_t number, const T& item) {
    if constexpr (std::is_same_v<T, std::string>) {
      out.bytes_field(number, item);
    } else if constexpr (std::is_class_v<T>) {
      out.message_field(number, [&] { WriteFields(out, item); });
    } else {
      out.varint(TagOf<T>(number));
      WriteNumber(out, item);
    }
  }

  template <class Single>
  static void Write(Writer& out, uint32_t number, const Single& value, bool) {
    if (value.has_value()) WriteItem(out, number, *value);
  }

  template <class M>
  static void Write(Writer& out, uint32_t number, const BoxedList<M>& messages, bool) {
    for (const M& message : messages) WriteItem(out, number, message);
  }

  template <class T>
  static void Write(Writer& out, uint32_t number, const std::vector<T>& values, bool is_packed) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (is_packed && !values.empty()) {
        return out.message_field(number, [&] {
          for (const T value : values) WriteNumber(out, value);
        });
      }
    }
    for (const T& value : values) WriteItem(out, number, value);
  }
};

template <class Derived>
bool Message<Derived>::ParseFromString(std::string_view bytes) {
  Derived parsed;
  try {
    Codec::Merge(parsed, bytes, 0);
  } catch (const InvalidModel&) {
    Clear();
    return false;
  }
  static_cast<Derived&>(*this) = std::move(parsed);
  return true;
}

template <class Derived>
std::string Message<Derived>::SerializeAsString() const {
  Writer out;
  Codec::WriteFields(out, static_cast<const Derived&>(*this));
  return std::string(out.bytes());
}

template class Message<AttributeProto>;
template class Message<GraphProto>;
template class Message<ModelProto>;
template class Message<NodeProto>;
template class Message<OperatorSetIdProto>;
template class Message<TensorProto>;
template class Message<TensorShapeProto>;
template class Message<TensorShapeProto_Dimension>;
template class Message<TypeProto>;
template class Message<TypeProto_Map>;
template class Message<TypeProto_Sequence>;
template class Message<TypeProto_Tensor>;
template class Message<ValueInfoProto>;

}  // namespace onnx_light::detail
