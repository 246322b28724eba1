#include "writer/type_writer.h"

#include "proto/fields.h"

namespace onnx_light::core {

TypeWriter::Spelling TypeWriter::spell(Dim dim) {
  if (IsOpen(dim)) return {dim, Dim::Unknown(), {}};
  DimTable& table = workspace_.table;
  // The estimate can be well above the real length, but not by this much.
  if (dim.poly()->traits.length <= 5 * static_cast<int32_t>(kMaxFormulaLength)) {
    table.name_symbols(dim);
    if (const Atom* symbol = AsSymbol(dim)) return {dim, dim, symbol->name};
    const std::string text = Print(dim);
    if (text.size() <= kMaxFormulaLength) return {dim, dim, table.arena().copy(text)};
  }
  const Dim symbol =
      table.new_symbol(SymbolRole::kOpen, workspace_.add_origin({Cause::kTooLong, nullptr, {}}));
  table.name_symbols(symbol);
  return {dim, symbol, AsSymbol(symbol)->name};
}

const TypeWriter::Spelling& TypeWriter::spelling(Dim dim) {
  return *spellings_.find_or_add(
      HashMix(0, dim.hash()), [&](const Spelling& known) { return known.key == dim; },
      [&] { return workspace_.arena().make(spell(dim)); });
}

std::string_view TypeWriter::encode(const Value& value) {
  scratch_.clear();
  scratch_.message_field(proto::value_info_field::kType, [&] { write(scratch_, value); });
  return scratch_.bytes();
}

const TypeWriter::Encoding& TypeWriter::encoding(const Value& tensor) {
  const Shape shape = tensor.shape();
  uint64_t hash = HashMix(0, static_cast<uint64_t>(tensor.dtype()));
  for (const Dim dim : shape) hash = HashMix(hash, dim.hash());
  const auto matches = [&](const Encoding& known) {
    return known.dtype == tensor.dtype() && known.shape == shape;
  };
  Arena& arena = workspace_.arena();
  return *encodings_.find_or_add(
      hash, matches, [&] { return arena.make(Encoding{tensor.dtype(), shape, arena.copy(encode(tensor))}); });
}

void TypeWriter::write(proto::Writer& out, const Value& value, const proto::Type* old, const Adjust& adjust) {
  proto::Type root;
  proto::Type* type = &root;
  const Value* level = &value;
  for (;; level = &level->element()) {
    type->kind = level->kind();
    type->elem_type = static_cast<int32_t>(level->dtype());
    if (level->is_tensor()) break;
    type->inner_bytes = level->opaque_message();
    if (level->element().kind() == ValueKind::kUnknown) break;
    proto::Type* inner = workspace_.arena().make<proto::Type>();
    type->element = inner;
    type = inner;
  }
  SmallVector<proto::Dimension> dims;
  for (const Dim dim : level->shape()) dims.push_back({dim.is_int() ? dim.constant() : -1, text(dim), {}});
  type->has_shape = level->has_rank();
  if (adjust && level->is_tensor()) adjust(dims, type->has_shape);
  type->dims = dims;
  proto::WriteType(out, root, old);
}

}  // namespace onnx_light::core
