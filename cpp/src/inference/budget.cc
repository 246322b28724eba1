#include "inference/budget.h"

#include "proto/fields.h"
#include "proto/wire.h"

namespace onnx_light::core {
namespace {

// The bytes of an attribute that a visit of its node does not go through.
size_t UnreadSize(const proto::Attribute& attribute) {
  if (attribute.graph) return attribute.payload.size();
  if (attribute.type != proto::AttributeType::kTensor || attribute.is_reference) return 0;
  size_t size = 0;
  for (proto::Reader field(WorkOfBytes(attribute.payload.size()) > 0 ? attribute.payload : "");
       field.next();) {
    if (field.tag() == proto::BytesTag(proto::tensor_field::kRawData)) size += field.bytes().size();
  }
  return size;
}

}  // namespace

int64_t WorkOf(const proto::Attribute& attribute) {
  return WorkOfBytes(attribute.bytes.size() - UnreadSize(attribute));
}

int64_t WorkOfInnerNames(const proto::Node& node) {
  int64_t work = 0;
  proto::ForEachSubgraph(node, [&](const proto::Graph& graph) {
    work += WorkOf(graph) / kOperandsPerNode;
    for (const proto::Node& inner : graph.nodes) work += WorkOfInnerNames(inner);
  });
  return work;
}

int64_t WorkOf(const proto::Graph& graph) {
  size_t bytes = 0;
  int64_t operands = graph.outputs.size() + graph.value_info.size();
  for (const proto::Node& node : graph.nodes) {
    operands += node.inputs.size() + 2 * node.outputs.size();
    bytes += node.bytes.size();
    for (const proto::Attribute& attribute : node.attributes) bytes -= UnreadSize(attribute);
  }
  for (const proto::Tensor& tensor : graph.initializers)
    bytes += tensor.bytes.size() - tensor.raw_data.size();
  for (const Span<proto::ValueInfo> infos : {graph.inputs, graph.outputs, graph.value_info}) {
    for (const proto::ValueInfo& info : infos) bytes += std::max(info.bytes.size(), info.name.size());
  }
  return 1 + graph.nodes.size() + graph.inputs.size() + graph.initializers.size() +
         operands / kOperandsPerNode + WorkOfBytes(bytes);
}

}  // namespace onnx_light::core
