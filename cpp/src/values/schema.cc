#include "values/schema.h"

namespace onnx_light::core {
namespace {

#include "values/schema_table.inc"

bool HasBit(uint32_t bits, const Value& tensor) {
  const auto number = static_cast<uint32_t>(tensor.dtype());
  if (number == 0 || number > kNewestElementType) return bits != 0;
  return (bits >> number & 1) != 0;
}

}  // namespace

bool TypeSet::admits(const Value& value) const {
  if (!value.is_typed()) return true;
  if (value.kind() == ValueKind::kTensor) return HasBit(tensor, value);
  const bool is_optional = value.kind() == ValueKind::kOptional;
  const Value& inner = is_optional ? value.element() : value;
  if (inner.kind() == ValueKind::kTensor) return HasBit(optional_tensor, inner);
  if (inner.kind() == ValueKind::kMap || inner.element().kind() == ValueKind::kMap) return maps;
  return inner.kind() == ValueKind::kSequence &&
         HasBit(is_optional ? optional_sequence : sequence, inner.element());
}

const TypeSet& Parameter::types() const { return kTypeSets[type_set]; }

Span<Parameter> Schema::inputs() const { return {kParameters + input_rows.start, input_rows.count}; }
Span<Parameter> Schema::outputs() const { return {kParameters + output_rows.start, output_rows.count}; }
Span<AttributeSpec> Schema::attributes() const {
  return {kAttributes + attribute_rows.start, attribute_rows.count};
}

Span<Schema> AllSchemas() { return {kSchemas, static_cast<int64_t>(std::size(kSchemas))}; }

}  // namespace onnx_light::core
