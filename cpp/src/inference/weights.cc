#include "inference/weights.h"

#include <numeric>

#include "proto/fields.h"
#include "proto/splice.h"
#include "values/value.h"

namespace onnx_light::core {
namespace {

constexpr size_t kSmallestWeight = size_t{16} << 10;

bool IsConstantNode(std::string_view node) {
  for (proto::Reader field(node); field.next();) {
    if (field.tag() == proto::BytesTag(proto::node_field::kOpType)) return field.bytes() == "Constant";
  }
  return false;
}

bool DescribesTensor(uint32_t number) {
  using namespace proto::tensor_field;
  return number == kDims || number == kDataType || number == kName || number == kExternalData ||
         number == kDataLocation;
}

}  // namespace

void ScanTensors(std::string_view model, const MappedFile* file, size_t shortest,
                 const std::function<void(const proto::StoredTensor&)>& use) {
  if (!file || file->is_small()) return proto::ForEachTensor(model, shortest, use);
  std::vector<std::string_view> earlier;
  std::vector<std::string_view> recent;
  // Pages are mapped backwards too, so each weight is released twice.
  const auto sweep = [&] {
    for (const auto* weights : {&earlier, &recent}) {
      for (const std::string_view weight : *weights) file->release(weight);
    }
    earlier = std::exchange(recent, {});
  };
  proto::ForEachTensor(model, shortest, [&](const proto::StoredTensor& tensor) {
    use(tensor);
    if (tensor.bytes.size() < kSmallestWeight) return;
    for (proto::Reader field(tensor.bytes); field.next();) {
      if (field.whole().size() >= kSmallestWeight) recent.push_back(field.whole());
    }
    if (!recent.empty() && static_cast<size_t>(recent.back().data() - recent.front().data()) >= kHugePage)
      sweep();
  });
  sweep();
}

void MapHeaders(const MappedFile& model) {
  if (!model.is_small())
    ScanTensors(model.bytes(), &model, kSmallestWeight, [](const proto::StoredTensor&) {});
}

std::string WithoutWeights(const MappedFile& model) {
  MapHeaders(model);
  Arena arena;
  const auto without_data = [&](const proto::StoredTensor& tensor) -> std::optional<std::string> {
    if (!tensor.node.empty() && !IsConstantNode(tensor.node))
      return std::nullopt;  // a user's rule may read it
    std::string header;
    for (proto::Reader field(tensor.bytes); field.next();) {
      if (DescribesTensor(field.tag() >> 3)) header += field.whole();
    }
    const Span<int64_t> dims = proto::ParseTensor(header, arena).dims;
    const double count = std::accumulate(dims.begin(), dims.end(), 1.0, [](double product, int64_t dim) {
      return product * static_cast<double>(dim);
    });
    return count > kMaxContents ? std::optional(header) : std::nullopt;
  };
  return proto::Joined(proto::ReplaceTensors(model.bytes(), kSmallestWeight, arena, without_data));
}

}  // namespace onnx_light::core
