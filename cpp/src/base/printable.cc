#include "base/printable.h"

#include <algorithm>

namespace onnx_light::core {
namespace {

// In UTF-8, whose order is that of the code points.
constexpr std::pair<std::string_view, std::string_view> kControls[] = {
    {{"\0", 1}, "\x1F"},
    {"\x7F", "\x7F"},
    {"\xC2\x80", "\xC2\x9F"},
    {"\xE2\x80\xA8", "\xE2\x80\xAE"},  // NOLINT(misc-misleading-bidirectional)
    {"\xE2\x81\xA6", "\xE2\x81\xA9"},  // NOLINT(misc-misleading-bidirectional)
};

// Of the control code that `text` starts with; 0 if there is none.
size_t ControlLength(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return 0;
  for (const auto& [first, last] : kControls) {
    const std::string_view start = text.substr(0, first.size());
    if (start >= first && start <= last) return start.size();
  }
  return 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  out.reserve(text.size());
  size_t control_end = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    control_end = std::max(control_end, at + ControlLength(text.substr(at)));
    const auto byte = static_cast<unsigned char>(text[at]);
    if (at < control_end) {
      out += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    } else {
      out += text[at];
    }
  }
  return out;
}

}  // namespace onnx_light::core
