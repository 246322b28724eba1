#include "simplify/weight_stash.h"

#include "proto/fields.h"
#include "proto/splice.h"
#include "proto/tensor_scan.h"
#include "symbolic/interval.h"
#include "values/value.h"

namespace onnx_light::core {
namespace {

// The highest number that a field can have. A tensor that already has one is stashed with it.
constexpr uint32_t kTicketField = (1U << 29) - 1;
constexpr size_t kTicketSize = 6;
constexpr size_t kSmallestStashed = 1024;

bool IsStashed(uint32_t number) {
  using namespace proto::tensor_field;
  return (number >= kFloatData && number <= kInt64Data) || (number >= kRawData && number <= kUint64Data) ||
         number == kTicketField;
}

std::optional<size_t> TicketOf(std::string_view tensor) {
  for (proto::Reader field(tensor); field.next();) {
    if (field.tag() == proto::VarintTag(kTicketField)) return static_cast<size_t>(field.integer());
  }
  return std::nullopt;
}

// Whether no rule reads its elements.
bool IsWeight(const proto::StoredTensor& tensor, Arena& arena) {
  if (tensor.bytes.size() < kSmallestStashed) return false;
  if (!tensor.node.empty() &&
      proto::MergedField(tensor.node, proto::node_field::kOpType, arena) != "Constant")
    return false;
  int64_t count = 1;
  for (const int64_t size : proto::ParseTensor(tensor.bytes, arena).dims) count = SaturatingMul(count, size);
  return count > kMaxContents;
}

}  // namespace

std::string WeightStash::strip(std::string_view model) {
  const auto stash = [&](const proto::StoredTensor& tensor) -> std::optional<std::string> {
    if (!IsWeight(tensor, arena_) && !TicketOf(tensor.bytes)) return std::nullopt;
    proto::Writer rest;
    std::vector<std::string_view> runs;
    for (proto::Reader field(tensor.bytes); field.next();) {
      const std::string_view bytes = field.whole();
      if (!IsStashed(field.tag() >> 3)) {
        rest.raw(bytes);
      } else if (!runs.empty() && runs.back().data() + runs.back().size() == bytes.data()) {
        runs.back() = {runs.back().data(), runs.back().size() + bytes.size()};
      } else {
        runs.push_back(bytes);
      }
    }
    rest.integer_field(kTicketField, static_cast<int64_t>(data_.size()));
    data_.push_back(std::move(runs));
    return std::string(rest.bytes());
  };
  return proto::Joined(proto::ReplaceTensors(model, kTicketSize, arena_, stash));
}

std::vector<std::string_view> WeightStash::restore(std::string_view stripped) {
  if (data_.empty()) return {stripped};
  return proto::SpliceTensors(stripped, kTicketSize, arena_, [&](const proto::StoredTensor& tensor) {
    std::vector<std::string_view> pieces;
    const std::optional<size_t> ticket = TicketOf(tensor.bytes);
    if (!ticket || *ticket >= data_.size()) return pieces;
    for (proto::Reader field(tensor.bytes); field.next();) {
      if (field.tag() != proto::VarintTag(kTicketField)) pieces.push_back(field.whole());
    }
    pieces.insert(pieces.end(), data_[*ticket].begin(), data_[*ticket].end());
    return pieces;
  });
}

}  // namespace onnx_light::core
