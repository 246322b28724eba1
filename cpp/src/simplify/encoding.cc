#include "simplify/encoding.h"

#include "proto/fields.h"
#include "proto/messages.h"
#include "values/real.h"

namespace onnx_light::core::simplify {
namespace {

template <class Number>
void WriteRaw(proto::Writer& out, Number number) {
  out.raw({reinterpret_cast<const char*>(&number), sizeof number});
}

template <class WriteValue>
std::string Attribute(std::string_view name, proto::AttributeType type, WriteValue write_value) {
  proto::Writer out;
  out.message_field(proto::node_field::kAttribute, [&] {
    out.bytes_field(proto::attribute_field::kName, name);
    write_value(out);
    out.integer_field(proto::attribute_field::kType, static_cast<int64_t>(type));
  });
  return std::string(out.bytes());
}

}  // namespace

int64_t ByteWidth(DType dtype) {
  const bool is_plain =
      dtype == DType::kBool || IsInteger(dtype) || IsWideFloat(dtype) || dtype == DType::kFloat16;
  return is_plain ? BitWidth(dtype) / 8 : 0;
}

std::string EncodeTensor(DType dtype, Span<int64_t> shape, Span<Dim> elements) {
  proto::Writer out;
  for (const int64_t size : shape) out.integer_field(proto::tensor_field::kDims, size);
  out.integer_field(proto::tensor_field::kDataType, static_cast<int64_t>(dtype));
  out.message_field(proto::tensor_field::kRawData, [&] {
    for (const Dim element : elements) {
      if (dtype == DType::kBool) WriteRaw(out, element != 0);
      if (dtype == DType::kInt32) WriteRaw(out, static_cast<int32_t>(element.constant()));
      if (dtype == DType::kInt64) WriteRaw(out, element.constant());
      if (dtype == DType::kFloat) WriteRaw(out, static_cast<float>(NumberOf(element).value_or(0)));
      if (dtype == DType::kDouble) WriteRaw(out, NumberOf(element).value_or(0));
    }
  });
  return std::string(out.bytes());
}

void WriteTensor(proto::Writer& out, std::string_view tensor, std::string_view name) {
  proto::CopyFieldsExcept(out, tensor, {proto::BytesTag(proto::tensor_field::kName)});
  if (!name.empty()) out.bytes_field(proto::tensor_field::kName, name);
}

std::string IntegerAttribute(std::string_view name, int64_t value) {
  return Attribute(name, proto::AttributeType::kInt,
                   [&](proto::Writer& out) { out.integer_field(proto::attribute_field::kInt, value); });
}

std::string ListAttribute(std::string_view name, Span<int64_t> values) {
  return Attribute(name, proto::AttributeType::kInts, [&](proto::Writer& out) {
    for (const int64_t value : values) out.integer_field(proto::attribute_field::kInts, value);
  });
}

std::string TensorAttribute(std::string_view name, std::string_view tensor) {
  return Attribute(name, proto::AttributeType::kTensor,
                   [&](proto::Writer& out) { out.bytes_field(proto::attribute_field::kTensor, tensor); });
}

}  // namespace onnx_light::core::simplify
