#pragma once

// One node or one function, inferred apart from any model. Messages come and go serialized, and
// dims that have no name in the inputs have none in the outputs. Every bad node raises.

#include "inference/settings.h"

namespace onnx_light::core {

struct NamedType {
  std::string_view name;
  std::string_view type;
  std::string_view tensor;  // its value, if that is given
};

struct LoneNode {
  std::string_view node;
  // The node's inputs, and the values that its subgraphs see.
  SmallVector<NamedType> values;
  // The version of the node's own operator, and the imports for its subgraphs.
  proto::Opset opset;
  SmallVector<proto::Opset> imports;
};

// The type of each output; nothing if the operator has no rule. Throws ValidationError if the node
// breaks its schema.
std::optional<std::vector<std::string>> InferLoneNode(const LoneNode& given, Settings settings);

// An empty input type stands for an omitted input.
std::vector<std::string> InferLoneFunction(std::string_view function,
                                           const std::vector<std::string_view>& input_types,
                                           const std::vector<std::string_view>& attributes,
                                           Settings settings);

}  // namespace onnx_light::core
