#pragma once

// TypeProto, read and written.

#include "base/arena.h"
#include "proto/wire.h"

namespace onnx_light::core::proto {

inline constexpr int kMaxTypeDepth = 16;

// The numbers are those of the fields in TypeProto's oneof.
enum class TypeKind : uint8_t {
  kUnknown = 0,
  kTensor = 1,
  kSequence = 4,
  kMap = 5,
  kOpaque = 7,
  kSparseTensor = 8,
  kOptional = 9,
};

struct Dimension {
  int64_t value = -1;  // negative if there is none
  std::string_view param;
  std::string_view bytes;
};

struct Type {
  TypeKind kind = TypeKind::kUnknown;
  bool has_shape = false;
  int32_t elem_type = 0;  // of a tensor, or of a map's keys
  Span<Dimension> dims;
  const Type* element = nullptr;  // of a sequence or an optional; a map's values

  // As they were read: the TypeProto, the message in its oneof, and the TensorShapeProto.
  std::string_view bytes;
  std::string_view inner_bytes;
  std::string_view shape_bytes;
};

Type ParseType(std::string_view bytes, Arena& arena);

// Writes the fields of a TypeProto. What `old` has besides types and sizes, such as denotations
// and unknown fields, is kept.
void WriteType(Writer& out, const Type& type, const Type* old = nullptr);

// Copies the fields of `message`, except those with these tags.
void CopyFieldsExcept(Writer& out, std::string_view message, std::initializer_list<uint32_t> tags);

}  // namespace onnx_light::core::proto
