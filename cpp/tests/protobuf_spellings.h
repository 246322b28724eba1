#pragma once

// Code as it is written for ONNX's generated classes. It names nothing of ours, so that it can also be
// compiled against protobuf itself. Include the messages first.

#include <algorithm>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "check.h"

namespace spellings {

using namespace ONNX_NAMESPACE;
using namespace std::string_literals;

inline void Enums() {
  const TensorProto_DataType type = TensorProto::FLOAT16;
  CHECK(type == TensorProto_DataType_FLOAT16 && type == TensorProto_DataType::TensorProto_DataType_FLOAT16);
  CHECK(TensorProto_DataType_Name(type) == "FLOAT16" && TensorProto::DataType_Name(7) == "INT64");
  CHECK(TensorProto_DataType_IsValid(0) && !TensorProto::DataType_IsValid(-1));
  CHECK(!TensorProto_DataType_IsValid(TensorProto::DataType_ARRAYSIZE) &&
        TensorProto_DataType_Name(99).empty());
  AttributeProto::AttributeType kind = AttributeProto_AttributeType_INT;
  CHECK(!AttributeProto::AttributeType_Parse("ints", &kind) && kind == 2);
  CHECK(AttributeProto_AttributeType_Parse("GRAPHS", &kind) && kind == 10);
  CHECK(AttributeProto::AttributeType_MAX == AttributeProto::TYPE_PROTOS && AttributeProto::TYPE_PROTO == 13);
  CHECK(TensorProto().data_location() == TensorProto_DataLocation_DEFAULT && IR_VERSION_2019_1_22 == 4);

  // A value that the enum lacks is kept, but not as the field.
  AttributeProto attribute;
  CHECK(attribute.ParseFromString("\xa0\x01\x63"s) && !attribute.has_type());
  CHECK(attribute.SerializeAsString() == "\xa0\x01\x63");
}

inline void Strings() {
  AttributeProto attribute;
  std::string* first = attribute.add_strings();
  for (int i = 0; i < 40; ++i) *attribute.add_strings() = "more";
  *first = "first";
  attribute.add_strings("a\0b", 3);
  attribute.set_strings(1, attribute.strings(0));
  CHECK(attribute.strings(1) == "first" && attribute.strings(41) == "a\0b"s);

  TensorProto tensor;
  const float numbers[] = {0, 1};
  tensor.set_raw_data(numbers, sizeof numbers);
  CHECK(tensor.raw_data() == "\0\0\0\0\0\0\x80\x3f"s);
  const std::unique_ptr<std::string> raw(tensor.release_raw_data());
  CHECK(raw->size() == 8 && !tensor.has_raw_data() && tensor.release_raw_data() == nullptr);
  tensor.set_allocated_name(new std::string("w"));
  tensor.mutable_name()->append("0");
  CHECK(tensor.name() == "w0");
  tensor.set_name("");
  CHECK(tensor.has_name() && tensor.ByteSizeLong() == 2);
}

inline int KindOf(const TypeProto_Tensor&) { return 1; }
inline int KindOf(const TypeProto_SparseTensor&) { return 2; }

inline void Oneofs() {
  TensorShapeProto::Dimension dim;
  CHECK(dim.value_case() == TensorShapeProto_Dimension::VALUE_NOT_SET);
  dim.set_denotation("DATA_BATCH");
  dim.set_dim_value(3);
  dim.set_dim_param("N");
  CHECK(dim.value_case() == TensorShapeProto::Dimension::kDimParam && !dim.has_dim_value());
  dim.clear_dim_value();
  CHECK(dim.dim_param() == "N");
  dim.clear_value();
  CHECK(!dim.has_dim_param() && dim.has_denotation());
  CHECK(dim.ParseFromString("\x12\x01N\x08\x05") && dim.SerializeAsString() == "\x08\x05");

  TypeProto type;
  type.mutable_tensor_type()->set_elem_type(TensorProto::FLOAT);
  CHECK(type.value_case() == TypeProto::kTensorType && type.tensor_type().elem_type() == 1);
  type.mutable_optional_type()->mutable_elem_type();
  CHECK(type.value_case() == TypeProto::ValueCase::kOptionalType && !type.has_tensor_type());
  type.set_allocated_sparse_tensor_type(new TypeProto::SparseTensor());
  CHECK(type.value_case() == TypeProto::kSparseTensorType && !type.has_optional_type());
  CHECK(KindOf(type.tensor_type()) == 1 && KindOf(type.sparse_tensor_type()) == 2);
}

inline std::string NamesIn(const GraphProto& graph) {
  std::string names;
  for (const NodeProto& node : graph.node()) names += node.name();
  return names;
}

inline void ListsOfMessages() {
  GraphProto graph;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g"}) graph.add_node()->set_name(name);
  auto& nodes = *graph.mutable_node();
  const NodeProto* d = nodes.Mutable(3);
  nodes.DeleteSubrange(1, 2);
  nodes.SwapElements(0, 1);
  CHECK(NamesIn(graph) == "daefg" && &nodes.Get(0) == d);
  CHECK(nodes.erase(nodes.begin() + 1)->name() == "e" && nodes.rbegin()->name() == "g");
  nodes.erase(std::remove_if(nodes.begin(), nodes.end(), [](const NodeProto& n) { return n.name() == "e"; }),
              nodes.end());
  std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return a.name() > b.name(); });
  CHECK(NamesIn(graph) == "gfd" && nodes.cend() - nodes.begin() == 3);

  GraphProto other;
  other.mutable_node()->AddAllocated(nodes.ReleaseLast());
  NodeProto* taken = nullptr;
  nodes.ExtractSubrange(0, 1, &taken);
  other.mutable_node()->AddAllocated(taken);
  other.mutable_node()->MergeFrom(nodes);
  nodes.Add(NodeProto(other.node(0)));
  nodes.Swap(other.mutable_node());
  nodes.RemoveLast();
  CHECK(NamesIn(graph) == "dg" && NamesIn(other) == "fd");
  nodes.CopyFrom(other.node());
  other.mutable_node()->Clear();
  CHECK(NamesIn(graph) == "fd" && other.node().empty());

  const std::vector<std::string> names = {"x", "y"};
  NodeProto& node = nodes[0];
  *node.mutable_input() = {names.begin(), names.end()};
  node.mutable_output()->Assign(names.rbegin(), names.rend());
  node.mutable_output()->Add("z");
  CHECK(node.input().size() == 2 && node.output().at(0) == "y" && node.output()[2] == "z");
}

inline void ListsOfNumbers() {
  const std::vector<int64_t> sizes = {2, 3, 4};
  TensorProto tensor;
  auto& dims = *tensor.mutable_dims();
  dims.Reserve(8);
  dims.Add(sizes.begin(), sizes.end());
  dims.Add(5);
  dims.Resize(6, 1);
  dims.Truncate(5);
  dims.Set(0, 7);
  dims.mutable_data()[1] = 8;
  dims.erase(dims.begin() + 2);
  dims.SwapElements(0, 3);
  CHECK(std::vector<int64_t>(dims.begin(), dims.end()) == std::vector<int64_t>{1, 8, 5, 7});
  for (int i = 0; i < dims.size(); ++i) CHECK(dims.Get(i) == tensor.dims().data()[i]);
}

inline void WholeMessages() {
  ModelProto model;
  model.set_doc_string(std::string(100000, 'd'));
  model.add_functions()->add_attribute("alpha");
  model.add_metadata_props()->set_key("k");
  model.mutable_graph()->add_node()->set_name("a");

  std::stringstream stream;
  ModelProto read;
  CHECK(model.SerializeToOstream(&stream) && read.ParseFromIstream(&stream));
  CHECK(read.functions_size() == 1 && read.SerializeAsString() == model.SerializeAsString());
  std::istringstream cut(stream.str().substr(0, 50));
  std::istringstream failed;
  failed.setstate(std::ios::failbit);
  CHECK(!ModelProto().ParseFromIstream(&cut) && !ModelProto().ParseFromIstream(&failed));

  std::string array(model.ByteSizeLong(), '\0');
  const int size = static_cast<int>(array.size());
  CHECK(!model.SerializeToArray(array.data(), size - 1) && model.SerializeToArray(array.data(), size));
  CHECK(model.AppendToString(&array) && read.ParseFromString(array) && NamesIn(read.graph()) == "aa");

  read.set_doc_string("replaced");
  model.MergeFrom(read);
  CHECK(model.doc_string() == "replaced" && NamesIn(model.graph()) == "aaa" && model.IsInitialized());
  read.set_allocated_graph(model.release_graph());
  read.Swap(&model);
  CHECK(model.graph().node_size() == 3 && !read.has_graph());
  CHECK(ModelProto::default_instance().ByteSizeLong() == 0);
}

inline void CheckAll() {
  Enums();
  Strings();
  Oneofs();
  ListsOfMessages();
  ListsOfNumbers();
  WholeMessages();
}

}  // namespace spellings
