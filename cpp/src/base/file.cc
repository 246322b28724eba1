#include "base/file.h"

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <string>

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

// A piece is written this much at a time, so that memory does not grow with the weights.
constexpr size_t kChunk = size_t{2} << 20;

[[noreturn]] void Fail(const char* action, const fs::path& path, int error = errno,
                       const std::error_category& category = std::generic_category()) {
  throw fs::filesystem_error(action, path, std::error_code(error, category));
}

#ifdef _WIN32

const char* Map(const fs::path& path, size_t size) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                            OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  HANDLE mapping = file == INVALID_HANDLE_VALUE
                       ? nullptr
                       : CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  void* view = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : nullptr;
  const auto error = static_cast<int>(GetLastError());
  if (mapping) CloseHandle(mapping);
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  if (!view) Fail("cannot read", path, error, std::system_category());
  return static_cast<const char*>(view);
}

void Unmap(std::string_view bytes) { UnmapViewOfFile(bytes.data()); }
void Evict(std::string_view /*bytes*/) {}
std::FILE* CreateNew(const fs::path& path) { return _wfopen(path.c_str(), L"wbx"); }
void KeepOwner(const fs::path& /*old*/, std::FILE* /*file*/) {}
constexpr bool kMappedFileCanBeReplaced = false;

#else

const char* Map(const fs::path& path, size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) Fail("cannot read", path);
  void* view = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  ::close(file);
  if (view == MAP_FAILED) Fail("cannot read", path, error);
#ifdef MADV_NOHUGEPAGE
  // Part of a huge page could not be released.
  madvise(view, size, MADV_NOHUGEPAGE);
#endif
  return static_cast<const char*>(view);
}

void Unmap(std::string_view bytes) { munmap(const_cast<char*>(bytes.data()), bytes.size()); }

// Only the pages that lie wholly inside.
void Evict(std::string_view bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t lead = (page - reinterpret_cast<uintptr_t>(bytes.data()) % page) % page;
  if (bytes.size() < lead + page) return;
  madvise(const_cast<char*>(bytes.data() + lead), (bytes.size() - lead) / page * page, MADV_DONTNEED);
}

std::FILE* CreateNew(const fs::path& path) { return std::fopen(path.c_str(), "wbx"); }

// As far as it is allowed: only root may give a file away, and others may choose among their groups.
void KeepOwner(const fs::path& old, std::FILE* file) {
  struct stat status{};
  if (stat(old.c_str(), &status) != 0) return;
  for (const uid_t owner : {status.st_uid, geteuid()}) {
    if (fchown(fileno(file), owner, status.st_gid) == 0) return;
  }
}

constexpr bool kMappedFileCanBeReplaced = true;

#endif

// Returns false on an error, which errno then has.
bool WritePieces(std::FILE* file, const std::vector<std::string_view>& pieces, const MappedFile* source) {
  for (const std::string_view piece : pieces) {
    for (size_t at = 0; at < piece.size(); at += kChunk) {
      const std::string_view chunk = piece.substr(at, kChunk);
      if (std::fwrite(chunk.data(), 1, chunk.size(), file) != chunk.size()) return false;
      // Reading a chunk can map the end of the one before again.
      if (source && at > 0) source->release(piece.substr(at - kChunk, 2 * kChunk));
    }
  }
  return std::fflush(file) == 0;
}

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
  const auto size = static_cast<size_t>(fs::file_size(path));
  if (size > 0) bytes_ = {Map(path, size), size};
}

void MappedFile::release(std::string_view part) const {
  const std::less_equal<const char*> at_most;
  if (at_most(bytes_.data(), part.data()) &&
      at_most(part.data() + part.size(), bytes_.data() + bytes_.size())) {
    Evict(part);
  }
}

void MappedFile::close() {
  if (!bytes_.empty()) Unmap(bytes_);
  bytes_ = {};
}

void WriteFile(const fs::path& path, const std::vector<std::string_view>& pieces, MappedFile* source) {
  const fs::file_status old = fs::status(path);
  // Renaming over a folder or a device would not write to it.
  if (fs::exists(old) && !fs::is_regular_file(old))
    Fail("cannot write", path, fs::is_directory(old) ? EISDIR : EINVAL);
  const fs::path target = fs::exists(old) ? fs::canonical(path) : path;
  const fs::path temporary = target.parent_path() / (".onnx-light-" + std::to_string(std::random_device()()));

  std::FILE* file = CreateNew(temporary);
  if (!file) Fail("cannot write", path);
  KeepOwner(target, file);
  std::error_code error;
  if (fs::exists(old)) fs::permissions(temporary, old.permissions(), error);
  if (!error && !WritePieces(file, pieces, source)) error.assign(errno, std::generic_category());
  if (std::fclose(file) != 0 && !error) error.assign(errno, std::generic_category());
  if (source && !kMappedFileCanBeReplaced) source->close();
  if (!error) fs::rename(temporary, target, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(temporary, ignored);
  throw fs::filesystem_error("cannot write", path, error);
}

}  // namespace onnx_light::core
