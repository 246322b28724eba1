#pragma once

// All of these throw std::filesystem::filesystem_error.

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace onnx_light::core {

// Called now and then during long work, which it can end by throwing. It may be empty.
using Poll = std::function<void()>;

// A file's bytes, of which only those that are looked at are read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { close(); }

  std::string_view bytes() const { return bytes_; }
  // Whether it may as well stay in memory whole.
  bool is_small() const;
  // Lets go of the pages inside `part` if it lies in this file. It can still be read.
  void release(std::string_view part) const;
  void close();

 private:
  std::string_view bytes_;
};

// A file under a temporary name beside its target, which it replaces whole or not at all.
class StagedFile {
 public:
  // It gets the permissions and owner of the file that it replaces. If there is none, it is open to
  // nobody who may not read `origin`. `source` is the file that the pieces may be views of.
  StagedFile(std::filesystem::path target, const std::filesystem::path& origin,
             const std::vector<std::string_view>& pieces, const MappedFile* source, const Poll& poll);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { discard(); }

  const std::filesystem::path& path() const { return temporary_; }
  void commit();

 private:
  void discard();

  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

bool HaveSameContent(const std::filesystem::path& first, const std::filesystem::path& second,
                     const Poll& poll);

// Whether its permissions say so, which for root they do not enforce.
bool IsReadOnly(const std::filesystem::path& path);

// The folder in which the name stands, which need not exist, with its links followed.
std::filesystem::path RealFolderOf(const std::filesystem::path& path);

// By the names alone.
bool IsInside(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace onnx_light::core
