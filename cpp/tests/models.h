#pragma once

// Small models, made through the public headers.

#include "onnx_light/onnx_pb.h"

inline onnx::NodeProto Node(const char* op_type, const std::vector<std::string>& inputs, const char* output) {
  onnx::NodeProto node;
  node.set_op_type(op_type);
  *node.mutable_input() = inputs;
  node.add_output(output);
  return node;
}

// Its inputs are float x[N,C] and w[4,2].
inline onnx::ModelProto Model(const std::vector<onnx::NodeProto>& nodes) {
  onnx::ModelProto model;
  model.set_ir_version(10);
  model.add_opset_import()->set_version(21);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::ValueInfoProto& x = *graph.add_input();
  x.set_name("x");
  onnx::TypeProto::Tensor& type = *x.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const char* name : {"N", "C"}) type.mutable_shape()->add_dim()->set_dim_param(name);
  onnx::TensorProto& w = *graph.add_initializer();
  w.set_name("w");
  w.set_data_type(onnx::TensorProto::FLOAT);
  *w.mutable_dims() = {4, 2};
  w.mutable_float_data()->assign(8, 1.5F);
  for (const onnx::NodeProto& node : nodes) *graph.add_node() = node;
  return model;
}
