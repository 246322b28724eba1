#include "proto/tensor_scan.h"

#include <vector>

#include "proto/fields.h"

namespace onnx_light::core::proto {
namespace {

enum Message : uint8_t { kModel, kTraining, kFunction, kGraph, kNode, kAttribute, kSparse, kTensor };

struct Link {
  Message from;
  uint32_t field;
  Message to;
};

// Every way to a tensor. The plain numbers are fields that inference has no use for.
constexpr Link kLinks[] = {
    {kModel, model_field::kGraph, kGraph},
    {kModel, model_field::kFunction, kFunction},
    {kModel, 20, kTraining},
    {kTraining, 1, kGraph},
    {kTraining, 2, kGraph},
    {kFunction, function_field::kNode, kNode},
    {kFunction, function_field::kDefault, kAttribute},
    {kGraph, graph_field::kNode, kNode},
    {kGraph, graph_field::kInitializer, kTensor},
    {kGraph, graph_field::kSparseInitializer, kSparse},
    {kNode, node_field::kAttribute, kAttribute},
    {kAttribute, attribute_field::kTensor, kTensor},
    {kAttribute, attribute_field::kGraph, kGraph},
    {kAttribute, attribute_field::kSparseTensor, kSparse},
    {kAttribute, 10, kTensor},
    {kAttribute, 11, kGraph},
    {kAttribute, 23, kSparse},
    {kSparse, sparse_field::kValues, kTensor},
    {kSparse, 2, kTensor},
};

}  // namespace

void ForEachTensorField(std::string_view model, size_t shortest,
                        const std::function<void(const Reader&)>& use) {
  std::vector<std::pair<Message, Reader>> open{{kModel, Reader(model)}};
  while (!open.empty()) {
    if (!open.back().second.next()) {
      open.pop_back();
      continue;
    }
    const auto [message, field] = open.back();
    if (field.tag() != BytesTag(field.tag() >> 3) || field.bytes().size() < shortest) continue;
    if (message == kTensor) use(field);
    for (const Link& link : kLinks) {
      if (link.from == message && field.tag() == BytesTag(link.field))
        open.emplace_back(link.to, field.bytes());
    }
  }
}

}  // namespace onnx_light::core::proto
