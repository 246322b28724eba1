#pragma once

// The ONNX messages that describe a graph, with protobuf's accessor names and without protobuf.
// They own their data. To infer a large model without copying it, pass its bytes or its path.

#include "onnx_light/element_types.h"
#include "onnx_light/message.h"

namespace onnx_light {

class GraphProto;
class TypeProto;

class TensorProto : public detail::Message<TensorProto> {
 public:
  enum DataType : int32_t {  // NOLINT(performance-enum-size)
    ONNX_LIGHT_ELEMENT_TYPES(ONNX_LIGHT_AS_IN_PROTO)
  };

  ONNX_LIGHT_VALUES(1, int64_t, dims)
  ONNX_LIGHT_VALUE(2, int32_t, data_type)
  ONNX_LIGHT_VALUES(4, float, float_data)
  ONNX_LIGHT_VALUES(5, int32_t, int32_data)
  ONNX_LIGHT_VALUES(6, std::string, string_data)
  ONNX_LIGHT_VALUES(7, int64_t, int64_data)
  ONNX_LIGHT_VALUE(8, std::string, name)
  ONNX_LIGHT_VALUE(9, std::string, raw_data)
  ONNX_LIGHT_VALUES(10, double, double_data)
  ONNX_LIGHT_VALUES(11, uint64_t, uint64_data)
};

class AttributeProto : public detail::Message<AttributeProto> {
 public:
  // clang-format off
  enum AttributeType : int32_t {  // NOLINT(performance-enum-size)
    UNDEFINED, FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS, TENSORS, GRAPHS, SPARSE_TENSOR,
    SPARSE_TENSORS, TYPE_PROTO, TYPE_PROTOS,
  };
  // clang-format on

  ONNX_LIGHT_VALUE(1, std::string, name)
  ONNX_LIGHT_VALUE(2, float, f)
  ONNX_LIGHT_VALUE(3, int64_t, i)
  ONNX_LIGHT_VALUE(4, std::string, s)
  ONNX_LIGHT_MESSAGE(5, TensorProto, t)
  ONNX_LIGHT_MESSAGE(6, GraphProto, g)
  ONNX_LIGHT_VALUES(7, float, floats)
  ONNX_LIGHT_VALUES(8, int64_t, ints)
  ONNX_LIGHT_VALUES(9, std::string, strings)
  ONNX_LIGHT_MESSAGE(14, TypeProto, tp)
  ONNX_LIGHT_VALUE(20, AttributeType, type)
};

class NodeProto : public detail::Message<NodeProto> {
  ONNX_LIGHT_VALUES(1, std::string, input)
  ONNX_LIGHT_VALUES(2, std::string, output)
  ONNX_LIGHT_VALUE(3, std::string, name)
  ONNX_LIGHT_VALUE(4, std::string, op_type)
  ONNX_LIGHT_MESSAGES(5, AttributeProto, attribute)
  ONNX_LIGHT_VALUE(7, std::string, domain)
};

/// Unlike protobuf's `oneof`, setting one of the two does not clear the other.
class TensorShapeProto_Dimension : public detail::Message<TensorShapeProto_Dimension> {
  ONNX_LIGHT_VALUE(1, int64_t, dim_value)
  ONNX_LIGHT_VALUE(2, std::string, dim_param)
};

class TensorShapeProto : public detail::Message<TensorShapeProto> {
 public:
  using Dimension = TensorShapeProto_Dimension;

  ONNX_LIGHT_MESSAGES(1, Dimension, dim)
};

class TypeProto_Tensor : public detail::Message<TypeProto_Tensor> {
  ONNX_LIGHT_VALUE(1, int32_t, elem_type)
  ONNX_LIGHT_MESSAGE(2, TensorShapeProto, shape)
};

class TypeProto_Sequence : public detail::Message<TypeProto_Sequence> {
  ONNX_LIGHT_MESSAGE(1, TypeProto, elem_type)
};

class TypeProto_Map : public detail::Message<TypeProto_Map> {
  ONNX_LIGHT_VALUE(1, int32_t, key_type)
  ONNX_LIGHT_MESSAGE(2, TypeProto, value_type)
};

/// Set only one of the fields.
class TypeProto : public detail::Message<TypeProto> {
 public:
  using Tensor = TypeProto_Tensor;
  using SparseTensor = TypeProto_Tensor;
  using Sequence = TypeProto_Sequence;
  using Optional = TypeProto_Sequence;
  using Map = TypeProto_Map;

  ONNX_LIGHT_MESSAGE(1, Tensor, tensor_type)
  ONNX_LIGHT_MESSAGE(4, Sequence, sequence_type)
  ONNX_LIGHT_MESSAGE(5, Map, map_type)
  ONNX_LIGHT_MESSAGE(8, SparseTensor, sparse_tensor_type)
  ONNX_LIGHT_MESSAGE(9, Optional, optional_type)
};

class ValueInfoProto : public detail::Message<ValueInfoProto> {
  ONNX_LIGHT_VALUE(1, std::string, name)
  ONNX_LIGHT_MESSAGE(2, TypeProto, type)
};

class GraphProto : public detail::Message<GraphProto> {
  ONNX_LIGHT_MESSAGES(1, NodeProto, node)
  ONNX_LIGHT_VALUE(2, std::string, name)
  ONNX_LIGHT_MESSAGES(5, TensorProto, initializer)
  ONNX_LIGHT_MESSAGES(11, ValueInfoProto, input)
  ONNX_LIGHT_MESSAGES(12, ValueInfoProto, output)
  ONNX_LIGHT_MESSAGES(13, ValueInfoProto, value_info)
};

class OperatorSetIdProto : public detail::Message<OperatorSetIdProto> {
  ONNX_LIGHT_VALUE(1, std::string, domain)
  ONNX_LIGHT_VALUE(2, int64_t, version)
};

class ModelProto : public detail::Message<ModelProto> {
  ONNX_LIGHT_VALUE(1, int64_t, ir_version)
  ONNX_LIGHT_VALUE(2, std::string, producer_name)
  ONNX_LIGHT_MESSAGE(7, GraphProto, graph)
  ONNX_LIGHT_MESSAGES(8, OperatorSetIdProto, opset_import)
};

}  // namespace onnx_light
