#include "proto/type.h"

#include "base/text.h"
#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/messages.h"

namespace onnx_light::core::proto {
namespace {

constexpr uint32_t TagOf(TypeKind kind) { return BytesTag(static_cast<uint32_t>(kind)); }

const std::initializer_list<uint32_t> kKindTags = {
    TagOf(TypeKind::kTensor), TagOf(TypeKind::kSequence),     TagOf(TypeKind::kMap),
    TagOf(TypeKind::kOpaque), TagOf(TypeKind::kSparseTensor), TagOf(TypeKind::kOptional)};

bool IsAmong(uint32_t tag, std::initializer_list<uint32_t> tags) {
  return std::find(tags.begin(), tags.end(), tag) != tags.end();
}

bool IsTensor(TypeKind kind) { return kind == TypeKind::kTensor || kind == TypeKind::kSparseTensor; }

uint32_t ElementField(TypeKind kind) {
  return kind == TypeKind::kMap ? container_field::kMapValue : container_field::kElement;
}

Span<Dimension> ParseDims(std::string_view shape, Arena& arena) {
  SmallVector<Dimension> dims;
  for (Reader entry(shape); entry.next();) {
    if (entry.tag() != BytesTag(shape_field::kDim)) continue;
    Dimension dim{-1, {}, entry.bytes()};
    for (Reader field(dim.bytes); field.next();) {
      if (field.tag() == VarintTag(dimension_field::kValue)) dim = {field.integer(), {}, dim.bytes};
      if (field.tag() == BytesTag(dimension_field::kParam)) dim = {-1, field.bytes(), dim.bytes};
    }
    dims.push_back(dim);
  }
  return arena.copy(dims.span());
}

Type ParseNestedType(std::string_view bytes, Arena& arena, int depth) {
  if (depth > kMaxTypeDepth) {
    throw InvalidModel(Text("types are nested more than ", kMaxTypeDepth, " deep, which is the limit"));
  }
  Type type;
  type.bytes = bytes;
  // Of a oneof, only the occurrences since it last changed its member count.
  std::string_view tail;
  for (Reader field(bytes); field.next();) {
    if (field.tag() == TagOf(type.kind) || !IsAmong(field.tag(), kKindTags)) continue;
    type.kind = static_cast<TypeKind>(field.tag() >> 3);
    tail = bytes.substr(static_cast<size_t>(field.whole().data() - bytes.data()));
  }
  if (type.kind == TypeKind::kUnknown) return type;
  type.inner_bytes = MergedField(tail, static_cast<uint32_t>(type.kind), arena);
  if (type.kind == TypeKind::kOpaque) return type;

  for (Reader field(type.inner_bytes); field.next();) {
    if (field.tag() == VarintTag(tensor_type_field::kElemType))
      type.elem_type = static_cast<int32_t>(field.integer());
  }
  if (IsTensor(type.kind)) {
    type.shape_bytes = MergedField(type.inner_bytes, tensor_type_field::kShape, arena);
    type.has_shape = type.shape_bytes.data() != nullptr;
    type.dims = ParseDims(type.shape_bytes, arena);
  } else {
    const std::string_view element = MergedField(type.inner_bytes, ElementField(type.kind), arena);
    type.element = arena.make(ParseNestedType(element, arena, depth + 1));
  }
  return type;
}

void WriteDims(Writer& out, Span<Dimension> dims, const Type* old) {
  const bool same_rank = old && old->dims.size() == dims.size();
  for (int64_t axis = 0; axis < dims.size(); ++axis) {
    out.message_field(shape_field::kDim, [&] {
      if (dims[axis].value >= 0) {
        out.integer_field(dimension_field::kValue, dims[axis].value);
      } else if (!dims[axis].param.empty()) {
        out.bytes_field(dimension_field::kParam, dims[axis].param);
      }
      if (!same_rank) return;
      CopyFieldsExcept(out, old->dims[axis].bytes,
                       {VarintTag(dimension_field::kValue), BytesTag(dimension_field::kParam)});
    });
  }
  if (old) CopyFieldsExcept(out, old->shape_bytes, {BytesTag(shape_field::kDim)});
}

// The message inside the oneof. `old` is of the same kind.
void WriteInner(Writer& out, const Type& type, const Type* old) {
  if (type.kind == TypeKind::kOpaque) return out.raw(type.inner_bytes);
  if (type.elem_type != 0) out.integer_field(tensor_type_field::kElemType, type.elem_type);
  const uint32_t nested = IsTensor(type.kind) ? uint32_t{tensor_type_field::kShape} : ElementField(type.kind);
  if (type.has_shape) {
    out.message_field(nested, [&] { WriteDims(out, type.dims, old); });
  } else if (type.element) {
    out.message_field(nested, [&] { WriteType(out, *type.element, old ? old->element : nullptr); });
  }
  if (old)
    CopyFieldsExcept(out, old->inner_bytes, {VarintTag(tensor_type_field::kElemType), BytesTag(nested)});
}

}  // namespace

Type ParseType(std::string_view bytes, Arena& arena) { return ParseNestedType(bytes, arena, 0); }

void WriteType(Writer& out, const Type& type, const Type* old) {
  if (type.kind != TypeKind::kUnknown) {
    out.message_field(static_cast<uint32_t>(type.kind),
                      [&] { WriteInner(out, type, old && old->kind == type.kind ? old : nullptr); });
  }
  if (old) CopyFieldsExcept(out, old->bytes, kKindTags);
}

void CopyFieldsExcept(Writer& out, std::string_view message, std::initializer_list<uint32_t> tags) {
  for (Reader field(message); field.next();) {
    if (!IsAmong(field.tag(), tags)) out.raw(field.whole());
  }
}

}  // namespace onnx_light::core::proto
