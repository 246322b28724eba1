#pragma once

// Every tensor of a serialized model, wherever it stands, in the order of the bytes. Tensors that are
// shorter than `shortest` are passed over.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/arena.h"

namespace onnx_light::core::proto {

struct StoredTensor {
  std::string_view bytes;
  std::string_view node;  // the one that has it as an attribute, if any
};

void ForEachTensor(std::string_view model, size_t shortest,
                   const std::function<void(const StoredTensor&)>& use);

// The model with other bytes for the tensors that `replace` returns some for, as views of `model`
// and of `arena`.
std::vector<std::string_view> ReplaceTensors(
    std::string_view model, size_t shortest, Arena& arena,
    const std::function<std::optional<std::string>(const StoredTensor&)>& replace);
// The same without copying: `replace` returns the pieces of the new tensor, or none to keep the old one.
std::vector<std::string_view> SpliceTensors(
    std::string_view model, size_t shortest, Arena& arena,
    const std::function<std::vector<std::string_view>(const StoredTensor&)>& replace);

}  // namespace onnx_light::core::proto
