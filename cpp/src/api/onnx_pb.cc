// The owning messages of onnx_pb.h, to and from bytes.

#include "onnx_light/onnx_pb.h"

#include <algorithm>
#include <climits>
#include <istream>
#include <ostream>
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
  using FieldNumbers = std::make_integer_sequence<uint32_t, model_field::kFunction + 1>;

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
    use(number, message.Field(number));
  }
  template <class M, class Use, class Number>
  static void UseField(M&, Use&, Number, long) {}

  // Reading

  template <class M>
  static void Merge(M& message, std::string_view bytes, int depth_left) {
    if (depth_left < 0) Malformed("its messages are nested too deeply");
    for (Reader field(bytes); field.next();) {
      bool is_read = false;
      const auto read = [&](auto number, const auto& storage) {
        if (number.value != field.tag() >> 3 || !Fits(field, storage)) return;
        Read(field, *message.MutableField(number), depth_left);
        is_read = true;
      };
      ForEachField(message, read, FieldNumbers());
      if (!is_read) message.other_fields_ += field.whole();
    }
  }

  // A field of another wire type is an unknown one, as is a value that its enum lacks.
  template <class Boxes>
  static bool Fits(const Reader& field, const Boxes&) {
    return field.tag() == BytesTag(field.tag() >> 3);
  }

  template <class T>
  static bool Fits(const Reader& field, const std::optional<T>&) {
    if (field.tag() != TagOf<T>(field.tag() >> 3)) return false;
    if constexpr (std::is_enum_v<T>) return !NameOf(NamesOf(T()), static_cast<int>(field.integer())).empty();
    return true;
  }

  template <class T>
  static bool Fits(const Reader& field, const RepeatedField<T>&) {
    return field.tag() == TagOf<T>(field.tag() >> 3) || field.tag() == BytesTag(field.tag() >> 3);
  }

  template <class T>
  static void Read(const Reader& field, T& value, [[maybe_unused]] int depth_left) {
    if constexpr (kIsVarint<T>) {
      value = static_cast<T>(field.integer());
    } else if constexpr (std::is_floating_point_v<T>) {
      value = core::Load<T>(field.bytes().data());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = field.bytes();
    } else {
      Merge(value, field.bytes(), depth_left - 1);
    }
  }

  template <class T>
  static void Read(const Reader& field, RepeatedField<T>& values, int) {
    const auto add = [&](auto item) { values.Add(static_cast<T>(item)); };
    if constexpr (kIsVarint<T>) {
      ForEachVarint(field.whole(), field.tag() >> 3, add);
    } else {
      ForEachFixed<T>(field.whole(), field.tag() >> 3, add);
    }
  }

  template <class T>
  static void Read(const Reader& field, RepeatedPtrField<T>& items, int depth_left) {
    Read(field, *items.Add(), depth_left);
  }

  // Writing

  template <class M>
  static void WriteFields(Writer& out, const M& message) {
    const auto write = [&](auto number, const auto& storage) {
      // onnx.proto packs a tensor's elements, and no other list.
      Write(out, number.value, storage,
            std::is_same_v<M, TensorProto> && number.value != tensor_field::kDims);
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

  template <class T>
  static void Write(Writer& out, uint32_t number, const RepeatedPtrField<T>& items, bool) {
    for (const T& item : items) WriteItem(out, number, item);
  }

  template <class T>
  static void Write(Writer& out, uint32_t number, const RepeatedField<T>& values, bool is_packed) {
    if (is_packed && !values.empty()) {
      return out.message_field(number, [&] {
        for (const T value : values) WriteNumber(out, value);
      });
    }
    for (const T value : values) WriteItem(out, number, value);
  }
};

template <class Derived>
bool Message<Derived>::MergeFromString(std::string_view bytes) {
  try {
    Codec::Merge(self(), bytes, Codec::kMaxDepth);
    return true;
  } catch (const InvalidModel&) {
    Clear();
    return false;
  }
}

template <class Derived>
void Message<Derived>::MergeFrom(const Derived& other) {
  Codec::Merge(self(), other.SerializeAsString(), INT_MAX);
}

template <class Derived>
std::string Message<Derived>::SerializeAsString() const {
  Writer out;
  Codec::WriteFields(out, static_cast<const Derived&>(*this));
  return std::string(out.bytes());
}

// Not the whole class, whose other methods are inline and would only slow the build.
#define ONNX_LIGHT_INSTANTIATE(M)                              \
  template bool Message<M>::MergeFromString(std::string_view); \
  template void Message<M>::MergeFrom(const M&);               \
  template std::string Message<M>::SerializeAsString() const;

ONNX_LIGHT_INSTANTIATE(AttributeProto)
ONNX_LIGHT_INSTANTIATE(FunctionProto)
ONNX_LIGHT_INSTANTIATE(GraphProto)
ONNX_LIGHT_INSTANTIATE(ModelProto)
ONNX_LIGHT_INSTANTIATE(NodeProto)
ONNX_LIGHT_INSTANTIATE(OperatorSetIdProto)
ONNX_LIGHT_INSTANTIATE(SparseTensorProto)
ONNX_LIGHT_INSTANTIATE(StringStringEntryProto)
ONNX_LIGHT_INSTANTIATE(TensorAnnotation)
ONNX_LIGHT_INSTANTIATE(TensorProto)
ONNX_LIGHT_INSTANTIATE(TensorProto_Segment)
ONNX_LIGHT_INSTANTIATE(TensorShapeProto)
ONNX_LIGHT_INSTANTIATE(TensorShapeProto_Dimension)
ONNX_LIGHT_INSTANTIATE(TypeProto)
ONNX_LIGHT_INSTANTIATE(TypeProto_Map)
ONNX_LIGHT_INSTANTIATE(TypeProto_Opaque)
ONNX_LIGHT_INSTANTIATE(TypeProto_Optional)
ONNX_LIGHT_INSTANTIATE(TypeProto_Sequence)
ONNX_LIGHT_INSTANTIATE(TypeProto_SparseTensor)
ONNX_LIGHT_INSTANTIATE(TypeProto_Tensor)
ONNX_LIGHT_INSTANTIATE(ValueInfoProto)

std::optional<std::string> ReadAll(std::istream& stream) {
  constexpr std::streamsize kChunk = 1 << 16;
  std::string bytes;
  while (stream) {
    const size_t size = bytes.size();
    bytes.resize(size + kChunk);
    bytes.resize(size + static_cast<size_t>(stream.read(&bytes[size], kChunk).gcount()));
  }
  if (!stream.eof()) return std::nullopt;
  return bytes;
}

bool WriteAll(std::ostream& stream, std::string_view bytes) {
  return stream.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).good();
}

const std::string& NameOf(const Names& names, int value) {
  return static_cast<size_t>(value) < names.size() ? names[static_cast<size_t>(value)]
                                                   : Default<std::string>();
}

int ValueOf(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

#define ONNX_LIGHT_AS_TEXT(name, ...) #name,
#define ONNX_LIGHT_NAMES(Enum, VALUES)                                                 \
  const Names& NamesOf(Enum) {                                                         \
    static constexpr const char* kTexts[] = {VALUES(ONNX_LIGHT_AS_TEXT)};              \
    static const Names* const names = new Names(std::begin(kTexts), std::end(kTexts)); \
    return *names;                                                                     \
  }

ONNX_LIGHT_NAMES(AttributeProto_AttributeType, ONNX_LIGHT_ATTRIBUTE_TYPES)
ONNX_LIGHT_NAMES(TensorProto_DataLocation, ONNX_LIGHT_DATA_LOCATIONS)
ONNX_LIGHT_NAMES(TensorProto_DataType, ONNX_LIGHT_ELEMENT_TYPES)

}  // namespace onnx_light::detail

namespace onnx_light {

TypeProto::ValueCase TypeProto::value_case() const {
  if (has_tensor_type()) return kTensorType;
  if (has_sequence_type()) return kSequenceType;
  if (has_map_type()) return kMapType;
  if (has_opaque_type()) return kOpaqueType;
  if (has_sparse_tensor_type()) return kSparseTensorType;
  return has_optional_type() ? kOptionalType : VALUE_NOT_SET;
}

void TypeProto::clear_value() {
  clear_tensor_type();
  clear_sequence_type();
  clear_map_type();
  clear_opaque_type();
  clear_sparse_tensor_type();
  clear_optional_type();
}

}  // namespace onnx_light
