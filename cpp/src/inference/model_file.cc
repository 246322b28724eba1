#include "inference/model_file.h"

#include <charconv>

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

// The file at `location`, if it exists and lies inside `folder` once links are followed.
std::unique_ptr<MappedFile> OpenInside(const fs::path& folder, std::string_view location) {
  try {
    const fs::path root = fs::canonical(folder.empty() ? "." : folder);
    const fs::path file = fs::canonical(root / fs::u8path(location));
    const bool is_inside =
        std::mismatch(root.begin(), root.end(), file.begin(), file.end()).first == root.end();
    return is_inside ? std::make_unique<MappedFile>(file) : nullptr;
  } catch (const fs::filesystem_error&) {
    return nullptr;
  }
}

std::string_view ModelBytes(const MappedFile& file) {
  if (file.bytes().empty()) proto::Malformed("the file is empty");
  return file.bytes();
}

Settings WithFolder(Settings settings, const fs::path& model) {
  settings.read_external = ExternalReaderFor(model.parent_path());
  return settings;
}

}  // namespace

ExternalReader ExternalReaderFor(const fs::path& folder) {
  struct LastFile {
    std::string location;
    std::unique_ptr<MappedFile> file;
  };
  return
      [folder, last = std::make_shared<LastFile>()](const proto::Tensor& tensor, size_t size) -> std::string {
        const std::string_view location = proto::ExternalEntry(tensor, "location");
        if (location != last->location) *last = {std::string(location), OpenInside(folder, location)};
        const std::string_view text = proto::ExternalEntry(tensor, "offset");
        size_t offset = 0;
        const char* end = text.data() + text.size();
        const auto [parsed_to, error] = std::from_chars(text.data(), end, offset);
        if (!text.empty() && (error != std::errc() || parsed_to != end)) return {};
        if (!last->file || offset > last->file->bytes().size()) return {};
        return std::string(last->file->bytes().substr(offset, size));
      };
}

InferredFile::InferredFile(const fs::path& path, Settings settings)
    : file_(path), inferred_(ModelBytes(file_), WithFolder(std::move(settings), path)) {}

void InferredFile::save(const fs::path& path) { WriteFile(path, inferred_.annotated().pieces(), &file_); }

}  // namespace onnx_light::core
