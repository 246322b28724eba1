#pragma once

// The messages of onnx.proto, with the names that protoc gives them and without protobuf.
// They own their data. To infer a large model without copying it, pass its bytes or its path.

#include "onnx_light/element_types.h"
#include "onnx_light/message.h"

// clang-format off
#define ONNX_LIGHT_ATTRIBUTE_TYPES(X) \
  X(UNDEFINED, ) X(FLOAT, ) X(INT, ) X(STRING, ) X(TENSOR, ) X(GRAPH, ) X(FLOATS, ) X(INTS, ) X(STRINGS, ) \
  X(TENSORS, ) X(GRAPHS, ) X(SPARSE_TENSOR, ) X(SPARSE_TENSORS, ) X(TYPE_PROTO, ) X(TYPE_PROTOS, )
// clang-format on
#define ONNX_LIGHT_DATA_LOCATIONS(X) X(DEFAULT, ) X(EXTERNAL, )

#define ONNX_LIGHT_DATA_TYPE(name, ...) TensorProto_DataType_##name,
#define ONNX_LIGHT_DATA_LOCATION(name, ...) TensorProto_DataLocation_##name,
#define ONNX_LIGHT_ATTRIBUTE_TYPE(name, ...) AttributeProto_AttributeType_##name,
#define ONNX_LIGHT_NESTED_DATA_TYPE(name, ...) static constexpr auto name = TensorProto_DataType_##name;
#define ONNX_LIGHT_NESTED_DATA_LOCATION(name, ...) \
  static constexpr auto name = TensorProto_DataLocation_##name;
#define ONNX_LIGHT_NESTED_ATTRIBUTE_TYPE(name, ...) \
  static constexpr auto name = AttributeProto_AttributeType_##name;

namespace onnx_light {

// NOLINTBEGIN(performance-enum-size, bugprone-reserved-identifier)

// clang-format off
enum Version : int32_t {
  _START_VERSION, IR_VERSION_2017_10_10, IR_VERSION_2017_10_30, IR_VERSION_2017_11_3, IR_VERSION_2019_1_22,
  IR_VERSION_2019_3_18, IR_VERSION_2019_9_19, IR_VERSION_2020_5_8, IR_VERSION_2021_7_30, IR_VERSION_2023_5_5,
  IR_VERSION_2024_3_25, IR_VERSION_2025_05_12, IR_VERSION_2025_08_26, IR_VERSION_2025_11_06, IR_VERSION,
};
// clang-format on

ONNX_LIGHT_ENUM(TensorProto_DataType, DataType, ONNX_LIGHT_ELEMENT_TYPES, ONNX_LIGHT_DATA_TYPE)
ONNX_LIGHT_ENUM(TensorProto_DataLocation, DataLocation, ONNX_LIGHT_DATA_LOCATIONS, ONNX_LIGHT_DATA_LOCATION)
ONNX_LIGHT_ENUM(AttributeProto_AttributeType, AttributeType, ONNX_LIGHT_ATTRIBUTE_TYPES,
                ONNX_LIGHT_ATTRIBUTE_TYPE)

class GraphProto;
class TypeProto;

class StringStringEntryProto : public detail::Message<StringStringEntryProto> {
  ONNX_LIGHT_STRING(1, key)
  ONNX_LIGHT_STRING(2, value)
};

class TensorProto_Segment : public detail::Message<TensorProto_Segment> {
  ONNX_LIGHT_NUMBER(1, int64_t, begin)
  ONNX_LIGHT_NUMBER(2, int64_t, end)
};

class TensorProto : public detail::Message<TensorProto> {
 public:
  using Segment = TensorProto_Segment;

  ONNX_LIGHT_NESTED_ENUM(TensorProto_DataType, DataType, ONNX_LIGHT_ELEMENT_TYPES,
                         ONNX_LIGHT_NESTED_DATA_TYPE)
  ONNX_LIGHT_NESTED_ENUM(TensorProto_DataLocation, DataLocation, ONNX_LIGHT_DATA_LOCATIONS,
                         ONNX_LIGHT_NESTED_DATA_LOCATION)

  ONNX_LIGHT_NUMBERS(1, int64_t, dims)
  ONNX_LIGHT_NUMBER(2, int32_t, data_type)
  ONNX_LIGHT_MESSAGE(3, Segment, segment)
  ONNX_LIGHT_NUMBERS(4, float, float_data)
  ONNX_LIGHT_NUMBERS(5, int32_t, int32_data)
  ONNX_LIGHT_STRINGS(6, string_data)
  ONNX_LIGHT_NUMBERS(7, int64_t, int64_data)
  ONNX_LIGHT_STRING(8, name)
  ONNX_LIGHT_STRING(9, raw_data)
  ONNX_LIGHT_NUMBERS(10, double, double_data)
  ONNX_LIGHT_NUMBERS(11, uint64_t, uint64_data)
  ONNX_LIGHT_STRING(12, doc_string)
  ONNX_LIGHT_MESSAGES(13, StringStringEntryProto, external_data)
  ONNX_LIGHT_NUMBER(14, DataLocation, data_location)
  ONNX_LIGHT_MESSAGES(16, StringStringEntryProto, metadata_props)
};

class SparseTensorProto : public detail::Message<SparseTensorProto> {
  ONNX_LIGHT_MESSAGE(1, TensorProto, values)
  ONNX_LIGHT_MESSAGE(2, TensorProto, indices)
  ONNX_LIGHT_NUMBERS(3, int64_t, dims)
};

class AttributeProto : public detail::Message<AttributeProto> {
  ONNX_LIGHT_NESTED_ENUM(AttributeProto_AttributeType, AttributeType, ONNX_LIGHT_ATTRIBUTE_TYPES,
                         ONNX_LIGHT_NESTED_ATTRIBUTE_TYPE)

  ONNX_LIGHT_STRING(1, name)
  ONNX_LIGHT_NUMBER(2, float, f)
  ONNX_LIGHT_NUMBER(3, int64_t, i)
  ONNX_LIGHT_STRING(4, s)
  ONNX_LIGHT_MESSAGE(5, TensorProto, t)
  ONNX_LIGHT_MESSAGE(6, GraphProto, g)
  ONNX_LIGHT_NUMBERS(7, float, floats)
  ONNX_LIGHT_NUMBERS(8, int64_t, ints)
  ONNX_LIGHT_STRINGS(9, strings)
  ONNX_LIGHT_MESSAGES(10, TensorProto, tensors)
  ONNX_LIGHT_MESSAGES(11, GraphProto, graphs)
  ONNX_LIGHT_STRING(13, doc_string)
  ONNX_LIGHT_MESSAGE(14, TypeProto, tp)
  ONNX_LIGHT_MESSAGES(15, TypeProto, type_protos)
  ONNX_LIGHT_NUMBER(20, AttributeType, type)
  ONNX_LIGHT_STRING(21, ref_attr_name)
  ONNX_LIGHT_MESSAGE(22, SparseTensorProto, sparse_tensor)
  ONNX_LIGHT_MESSAGES(23, SparseTensorProto, sparse_tensors)
};

class NodeProto : public detail::Message<NodeProto> {
  ONNX_LIGHT_STRINGS(1, input)
  ONNX_LIGHT_STRINGS(2, output)
  ONNX_LIGHT_STRING(3, name)
  ONNX_LIGHT_STRING(4, op_type)
  ONNX_LIGHT_MESSAGES(5, AttributeProto, attribute)
  ONNX_LIGHT_STRING(6, doc_string)
  ONNX_LIGHT_STRING(7, domain)
  ONNX_LIGHT_STRING(8, overload)
  ONNX_LIGHT_MESSAGES(9, StringStringEntryProto, metadata_props)
};

class TensorShapeProto_Dimension : public detail::Message<TensorShapeProto_Dimension> {
 public:
  enum ValueCase { VALUE_NOT_SET = 0, kDimValue = 1, kDimParam = 2 };

  ValueCase value_case() const {
    return has_dim_value() ? kDimValue : has_dim_param() ? kDimParam : VALUE_NOT_SET;
  }
  void clear_value() {
    clear_dim_value();
    clear_dim_param();
  }

  ONNX_LIGHT_NUMBER_AFTER(clear_value(), 1, int64_t, dim_value)
  ONNX_LIGHT_STRING_AFTER(clear_value(), 2, dim_param)
  ONNX_LIGHT_STRING(3, denotation)
};

class TensorShapeProto : public detail::Message<TensorShapeProto> {
 public:
  using Dimension = TensorShapeProto_Dimension;

  ONNX_LIGHT_MESSAGES(1, Dimension, dim)
};

class TypeProto_Tensor : public detail::Message<TypeProto_Tensor> {
  ONNX_LIGHT_NUMBER(1, int32_t, elem_type)
  ONNX_LIGHT_MESSAGE(2, TensorShapeProto, shape)
};

class TypeProto_SparseTensor : public detail::Message<TypeProto_SparseTensor> {
  ONNX_LIGHT_NUMBER(1, int32_t, elem_type)
  ONNX_LIGHT_MESSAGE(2, TensorShapeProto, shape)
};

class TypeProto_Sequence : public detail::Message<TypeProto_Sequence> {
  ONNX_LIGHT_MESSAGE(1, TypeProto, elem_type)
};

class TypeProto_Optional : public detail::Message<TypeProto_Optional> {
  ONNX_LIGHT_MESSAGE(1, TypeProto, elem_type)
};

class TypeProto_Map : public detail::Message<TypeProto_Map> {
  ONNX_LIGHT_NUMBER(1, int32_t, key_type)
  ONNX_LIGHT_MESSAGE(2, TypeProto, value_type)
};

class TypeProto_Opaque : public detail::Message<TypeProto_Opaque> {
  ONNX_LIGHT_STRING(1, domain)
  ONNX_LIGHT_STRING(2, name)
};

class TypeProto : public detail::Message<TypeProto> {
 public:
  using Tensor = TypeProto_Tensor;
  using SparseTensor = TypeProto_SparseTensor;
  using Sequence = TypeProto_Sequence;
  using Optional = TypeProto_Optional;
  using Map = TypeProto_Map;
  using Opaque = TypeProto_Opaque;

  enum ValueCase {
    VALUE_NOT_SET = 0,
    kTensorType = 1,
    kSequenceType = 4,
    kMapType = 5,
    kOpaqueType = 7,
    kSparseTensorType = 8,
    kOptionalType = 9,
  };

  ValueCase value_case() const;
  void clear_value();

  ONNX_LIGHT_BOXED_AFTER(clear_value(), 1, Tensor, tensor_type)
  ONNX_LIGHT_BOXED_AFTER(clear_value(), 4, Sequence, sequence_type)
  ONNX_LIGHT_BOXED_AFTER(clear_value(), 5, Map, map_type)
  ONNX_LIGHT_STRING(6, denotation)
  ONNX_LIGHT_BOXED_AFTER(clear_value(), 7, Opaque, opaque_type)
  ONNX_LIGHT_BOXED_AFTER(clear_value(), 8, SparseTensor, sparse_tensor_type)
  ONNX_LIGHT_BOXED_AFTER(clear_value(), 9, Optional, optional_type)
};

// NOLINTEND(performance-enum-size, bugprone-reserved-identifier)

class ValueInfoProto : public detail::Message<ValueInfoProto> {
  ONNX_LIGHT_STRING(1, name)
  ONNX_LIGHT_MESSAGE(2, TypeProto, type)
  ONNX_LIGHT_STRING(3, doc_string)
  ONNX_LIGHT_MESSAGES(4, StringStringEntryProto, metadata_props)
};

class TensorAnnotation : public detail::Message<TensorAnnotation> {
  ONNX_LIGHT_STRING(1, tensor_name)
  ONNX_LIGHT_MESSAGES(2, StringStringEntryProto, quant_parameter_tensor_names)
};

class GraphProto : public detail::Message<GraphProto> {
  ONNX_LIGHT_MESSAGES(1, NodeProto, node)
  ONNX_LIGHT_STRING(2, name)
  ONNX_LIGHT_MESSAGES(5, TensorProto, initializer)
  ONNX_LIGHT_STRING(10, doc_string)
  ONNX_LIGHT_MESSAGES(11, ValueInfoProto, input)
  ONNX_LIGHT_MESSAGES(12, ValueInfoProto, output)
  ONNX_LIGHT_MESSAGES(13, ValueInfoProto, value_info)
  ONNX_LIGHT_MESSAGES(14, TensorAnnotation, quantization_annotation)
  ONNX_LIGHT_MESSAGES(15, SparseTensorProto, sparse_initializer)
  ONNX_LIGHT_MESSAGES(16, StringStringEntryProto, metadata_props)
};

class OperatorSetIdProto : public detail::Message<OperatorSetIdProto> {
  ONNX_LIGHT_STRING(1, domain)
  ONNX_LIGHT_NUMBER(2, int64_t, version)
};

class FunctionProto : public detail::Message<FunctionProto> {
  ONNX_LIGHT_STRING(1, name)
  ONNX_LIGHT_STRINGS(4, input)
  ONNX_LIGHT_STRINGS(5, output)
  ONNX_LIGHT_STRINGS(6, attribute)
  ONNX_LIGHT_MESSAGES(7, NodeProto, node)
  ONNX_LIGHT_STRING(8, doc_string)
  ONNX_LIGHT_MESSAGES(9, OperatorSetIdProto, opset_import)
  ONNX_LIGHT_STRING(10, domain)
  ONNX_LIGHT_MESSAGES(11, AttributeProto, attribute_proto)
  ONNX_LIGHT_MESSAGES(12, ValueInfoProto, value_info)
  ONNX_LIGHT_STRING(13, overload)
  ONNX_LIGHT_MESSAGES(14, StringStringEntryProto, metadata_props)
};

class ModelProto : public detail::Message<ModelProto> {
  ONNX_LIGHT_NUMBER(1, int64_t, ir_version)
  ONNX_LIGHT_STRING(2, producer_name)
  ONNX_LIGHT_STRING(3, producer_version)
  ONNX_LIGHT_STRING(4, domain)
  ONNX_LIGHT_NUMBER(5, int64_t, model_version)
  ONNX_LIGHT_STRING(6, doc_string)
  ONNX_LIGHT_MESSAGE(7, GraphProto, graph)
  ONNX_LIGHT_MESSAGES(8, OperatorSetIdProto, opset_import)
  ONNX_LIGHT_MESSAGES(14, StringStringEntryProto, metadata_props)
  ONNX_LIGHT_MESSAGES(25, FunctionProto, functions)
};

}  // namespace onnx_light
