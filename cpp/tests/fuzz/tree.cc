#include "tree.h"

#include <algorithm>

#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/wire.h"

namespace fuzz {
namespace {

using namespace onnx_light::core::proto;

constexpr int kDeepest = 120;

struct Link {
  Kind from;
  uint32_t number;
  Kind to;
};

constexpr Link kLinks[] = {
    {Kind::kModel, model_field::kGraph, Kind::kGraph},
    {Kind::kModel, model_field::kOpsetImport, Kind::kOpset},
    {Kind::kModel, model_field::kFunction, Kind::kFunction},
    {Kind::kFunction, function_field::kInput, Kind::kValueName},
    {Kind::kFunction, function_field::kOutput, Kind::kValueName},
    {Kind::kFunction, function_field::kNode, Kind::kNode},
    {Kind::kFunction, function_field::kOpsetImport, Kind::kOpset},
    {Kind::kFunction, function_field::kDefault, Kind::kAttribute},
    {Kind::kGraph, graph_field::kNode, Kind::kNode},
    {Kind::kGraph, graph_field::kInitializer, Kind::kTensor},
    {Kind::kGraph, graph_field::kSparseInitializer, Kind::kSparseTensor},
    {Kind::kGraph, graph_field::kInput, Kind::kValueInfo},
    {Kind::kGraph, graph_field::kOutput, Kind::kValueInfo},
    {Kind::kGraph, graph_field::kValueInfo, Kind::kValueInfo},
    {Kind::kNode, node_field::kInput, Kind::kValueName},
    {Kind::kNode, node_field::kOutput, Kind::kValueName},
    {Kind::kNode, node_field::kAttribute, Kind::kAttribute},
    {Kind::kAttribute, attribute_field::kTensor, Kind::kTensor},
    {Kind::kAttribute, attribute_field::kGraph, Kind::kGraph},
    {Kind::kAttribute, attribute_field::kInts, Kind::kVarint},
    {Kind::kAttribute, attribute_field::kTypeProto, Kind::kType},
    {Kind::kAttribute, attribute_field::kSparseTensor, Kind::kSparseTensor},
    {Kind::kSparseTensor, sparse_field::kValues, Kind::kTensor},
    {Kind::kTensor, tensor_field::kName, Kind::kValueName},
    {Kind::kTensor, tensor_field::kDims, Kind::kVarint},
    {Kind::kTensor, tensor_field::kInt32Data, Kind::kVarint},
    {Kind::kTensor, tensor_field::kInt64Data, Kind::kVarint},
    {Kind::kValueInfo, value_info_field::kName, Kind::kValueName},
    {Kind::kValueInfo, value_info_field::kType, Kind::kType},
    {Kind::kType, 1, Kind::kTensorType},
    {Kind::kType, 4, Kind::kContainerType},
    {Kind::kType, 5, Kind::kMapType},
    {Kind::kType, 8, Kind::kTensorType},
    {Kind::kType, 9, Kind::kContainerType},
    {Kind::kContainerType, container_field::kElement, Kind::kType},
    {Kind::kMapType, container_field::kMapValue, Kind::kType},
    {Kind::kTensorType, tensor_type_field::kShape, Kind::kShape},
    {Kind::kShape, shape_field::kDim, Kind::kDimension},
};

Kind KindOf(Kind parent, uint32_t number) {
  for (const Link& link : kLinks) {
    if (link.from == parent && link.number == number) return link.to;
  }
  return Kind::kBytes;
}

Field Read(uint32_t own_number, Kind own_kind, std::string_view bytes, int depth) try {
  Field message{own_number, own_kind};
  if (!message.is_message()) return {own_number, own_kind, std::string(bytes)};
  if (depth > kDeepest) Malformed("too deep");
  for (Reader field(bytes); field.next();) {
    const uint32_t number = field.tag() >> 3;
    const Kind kind = field.tag() == BytesTag(number) ? KindOf(own_kind, number) : Kind::kVarint;
    if (field.tag() == Fixed32Tag(number) || field.tag() == Fixed64Tag(number)) {
      const Kind fixed = field.bytes().size() == 4 ? Kind::kFixed32 : Kind::kFixed64;
      message.fields.push_back({number, fixed, std::string(field.bytes())});
    } else if (kind == Kind::kVarint) {
      ForEachVarint(field.whole(), number,
                    [&](int64_t item) { message.fields.push_back(Number(number, item)); });
    } else {
      message.fields.push_back(Read(number, kind, field.bytes(), depth + 1));
    }
  }
  return message;
} catch (const onnx_light::InvalidModel&) {
  return {own_number, Kind::kBytes, std::string(bytes)};
}

void WriteFields(Writer& out, const Field& message) {
  out.raw(message.bytes);
  for (const Field& field : message.fields) {
    if (field.kind == Kind::kVarint) {
      out.integer_field(field.number, field.integer);
    } else if (field.kind == Kind::kFixed32 || field.kind == Kind::kFixed64) {
      out.varint(field.kind == Kind::kFixed32 ? Fixed32Tag(field.number) : Fixed64Tag(field.number));
      out.raw(field.bytes);
    } else {
      out.message_field(field.number, [&] { WriteFields(out, field); });
    }
  }
}

void Collect(Field& field, Kind wanted, std::vector<Field*>& found) {
  if (field.kind == wanted) found.push_back(&field);
  for (Field& inner : field.fields) Collect(inner, wanted, found);
}

}  // namespace

Field& Field::at(uint32_t wanted, Kind its_kind) {
  for (Field& field : fields) {
    if (field.number == wanted && field.kind == its_kind) return field;
  }
  return fields.emplace_back(Field{wanted, its_kind});
}

void Field::remove(uint32_t unwanted) {
  const auto is_it = [&](const Field& field) { return field.number == unwanted; };
  fields.erase(std::remove_if(fields.begin(), fields.end(), is_it), fields.end());
}

std::vector<Field*> Field::all(Kind wanted) {
  std::vector<Field*> found;
  Collect(*this, wanted, found);
  return found;
}

Field ReadModel(std::string_view bytes) { return Read(0, Kind::kModel, bytes, 0); }

std::string Serialize(const Field& message) {
  Writer out;
  WriteFields(out, message);
  return std::string(out.bytes());
}

}  // namespace fuzz
