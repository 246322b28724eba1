#pragma once

#include <string_view>

namespace onnx_light::core::proto {

// Whether some tensor of the serialized model, wherever it stands, is stored in another file.
bool UsesExternalData(std::string_view model);

}  // namespace onnx_light::core::proto
