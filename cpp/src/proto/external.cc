#include "proto/external.h"

#include <vector>

#include "proto/fields.h"
#include "proto/wire.h"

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

bool UsesExternalData(std::string_view model) {
  std::vector<std::pair<Message, std::string_view>> pending{{kModel, model}};
  while (!pending.empty()) {
    const auto [message, bytes] = pending.back();
    pending.pop_back();
    for (Reader field(bytes); field.next();) {
      if (message == kTensor && field.tag() == BytesTag(tensor_field::kExternalData)) return true;
      for (const Link& link : kLinks) {
        if (link.from == message && field.tag() == BytesTag(link.field))
          pending.emplace_back(link.to, field.bytes());
      }
    }
  }
  return false;
}

}  // namespace onnx_light::core::proto
