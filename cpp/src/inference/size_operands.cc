#include "inference/size_operands.h"

#include "rules/registry.h"

namespace onnx_light::core {
namespace {

struct Entry {
  std::string_view op_type;
  std::string_view indices;  // a digit for each
};

constexpr Entry kEntries[] = {
    {"AffineGrid", "1"},
    {"BlackmanWindow", "0"},
    {"CenterCropPad", "1"},
    {"Col2Im", "12"},
    {"ConstantOfShape", "0"},
    {"ConvTransposeWithDynamicPads", "2"},
    {"CropAndResize", "3"},
    {"DFT", "12"},
    {"Expand", "1"},
    {"ExpandDims", "1"},
    {"HammingWindow", "0"},
    {"HannWindow", "0"},
    {"MaxUnpool", "2"},
    {"MelWeightMatrix", "01"},
    {"OneHot", "1"},
    {"Pad", "13"},
    {"Range", "012"},
    {"Reshape", "1"},
    {"STFT", "13"},
    {"Slice", "1234"},
    {"Split", "1"},
    {"SplitToSequence", "1"},
    {"Squeeze", "1"},
    {"Tile", "12"},
    {"TopK", "1"},
    {"Unsqueeze", "1"},
    {"Upsample", "1"},
};

}  // namespace

bool IsSizeOperand(const proto::Node& node, int64_t index) {
  if (index > 4 || (!node.domain.empty() && node.domain != kMicrosoftDomain)) return false;
  if (node.op_type.substr(0, 6) == "Reduce") return index == 1;
  // The region came in between after the first version.
  if (node.op_type == "Resize") return node.inputs.size() == 2 ? index == 1 : index >= 2;
  return std::any_of(std::begin(kEntries), std::end(kEntries), [&](const Entry& entry) {
    return entry.op_type == node.op_type &&
           entry.indices.find(static_cast<char>('0' + index)) != std::string_view::npos;
  });
}

}  // namespace onnx_light::core
