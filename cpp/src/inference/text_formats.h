#pragma once

#include <filesystem>
#include <string_view>

namespace onnx_light::core {

// The name that onnx has for the format that the extension stands for; empty for a binary model.
std::string_view TextFormatOf(const std::filesystem::path& path);

}  // namespace onnx_light::core
