#include "inference/text_formats.h"

#include <string>
#include <utility>

namespace onnx_light::core {

std::string_view TextFormatOf(const std::filesystem::path& path) {
  static constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
      {".txtpb", "textproto"}, {".textproto", "textproto"}, {".prototxt", "textproto"},
      {".pbtxt", "textproto"}, {".json", "json"},           {".onnxjson", "json"},
      {".onnxtxt", "onnxtxt"}, {".onnxtext", "onnxtxt"},
  };
  std::string extension = path.extension().u8string();
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  for (const auto& [known, format] : kFormats) {
    if (extension == known) return format;
  }
  return {};
}

}  // namespace onnx_light::core
