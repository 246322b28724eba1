#pragma once

// Both throw std::filesystem::filesystem_error.

#include <filesystem>
#include <string_view>
#include <vector>

namespace onnx_light::core {

// A file's bytes, of which only those that are looked at are read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { close(); }

  std::string_view bytes() const { return bytes_; }
  // Lets go of the pages inside `part` if it lies in this file. It can still be read.
  void release(std::string_view part) const;
  void close();

 private:
  std::string_view bytes_;
};

// Writes under a temporary name and then renames, so that `path` is never damaged. A file that is
// replaced keeps its permissions. `source` is the file that the pieces may be views of; it is closed
// if it could be in the way.
void WriteFile(const std::filesystem::path& path, const std::vector<std::string_view>& pieces,
               MappedFile* source = nullptr);

}  // namespace onnx_light::core
