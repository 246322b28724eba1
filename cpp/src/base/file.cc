#include "base/file.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <string>

#include "base/memory.h"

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
// An annotated model comes in many short pieces.
constexpr size_t kWriteBuffer = size_t{256} << 10;
// Releasing the pages of a file up to this size takes longer than it is worth.
constexpr size_t kSmallFile = 4 * kChunk;

constexpr fs::perms kOwnerOnly = fs::perms::owner_read | fs::perms::owner_write;
constexpr fs::perms kAnyWrite = fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
constexpr fs::perms kAnyAccess =
    kAnyWrite | fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read;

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
std::FILE* CreateNew(const fs::path& path, fs::perms /*allowed*/) { return _wfopen(path.c_str(), L"wbx"); }
void KeepOwner(const fs::path& /*old*/, std::FILE* /*file*/) {}
bool MayWrite(const fs::path& /*path*/) { return true; }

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

std::FILE* CreateNew(const fs::path& path, fs::perms allowed) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, static_cast<mode_t>(allowed));
  return file < 0 ? nullptr : fdopen(file, "wb");
}

// As far as it is allowed: only root may give a file away, and others may choose among their groups.
void KeepOwner(const fs::path& old, std::FILE* file) {
  struct stat status{};
  if (stat(old.c_str(), &status) != 0) return;
  for (const uid_t owner : {status.st_uid, geteuid()}) {
    if (fchown(fileno(file), owner, status.st_gid) == 0) return;
  }
}

bool MayWrite(const fs::path& path) { return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0; }

#endif

// Reading a chunk can map the end of the one before again, so that is released too.
void ReleaseChunk(const MappedFile& file, std::string_view piece, size_t at) {
  const size_t start = at - std::min(at, kChunk);
  file.release(piece.substr(start, at - start + kChunk));
}

// Returns false on an error, which errno then has.
bool WritePieces(std::FILE* file, const std::vector<std::string_view>& pieces, const MappedFile* source,
                 const Poll& poll) {
  for (const std::string_view piece : pieces) {
    for (size_t at = 0; at < piece.size(); at += kChunk) {
      const std::string_view chunk = piece.substr(at, kChunk);
      if (std::fwrite(chunk.data(), 1, chunk.size(), file) != chunk.size()) return false;
      if (source) ReleaseChunk(*source, piece, at);
      if (poll) poll();
    }
  }
  return true;
}

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
  const auto size = static_cast<size_t>(fs::file_size(path));
  if (size > 0) bytes_ = {Map(path, size), size};
}

bool MappedFile::is_small() const { return bytes_.size() <= kSmallFile; }

void MappedFile::release(std::string_view part) const {
  const std::less_equal<const char*> at_most;
  if (!is_small() && at_most(bytes_.data(), part.data()) &&
      at_most(part.data() + part.size(), bytes_.data() + bytes_.size())) {
    Evict(part);
  }
}

void MappedFile::close() {
  if (!bytes_.empty()) Unmap(bytes_);
  bytes_ = {};
}

StagedFile::StagedFile(fs::path target, const fs::path& origin, const std::vector<std::string_view>& pieces,
                       const MappedFile* source, const Poll& poll)
    : target_(std::move(target)),
      temporary_(target_.parent_path() / (".onnx-light-" + std::to_string(std::random_device()()))) {
  const fs::file_status old = fs::status(target_);
  // Renaming over a folder or a device would not write to it.
  if (fs::exists(old) && !fs::is_regular_file(old))
    Fail("cannot write", target_, fs::is_directory(old) ? EISDIR : EINVAL);
  const fs::perms allowed =
      fs::exists(old) ? kOwnerOnly : (fs::status(origin).permissions() & kAnyAccess) | kOwnerOnly;
  const Block buffer = NewBlock(kWriteBuffer);
  std::unique_ptr<std::FILE, FileCloser> file(CreateNew(temporary_, allowed));
  if (!file) Fail("cannot write", target_);
  std::setvbuf(file.get(), buffer.get(), _IOFBF, kWriteBuffer);
  try {
    if (fs::exists(old)) {
      KeepOwner(target_, file.get());
      fs::permissions(temporary_, old.permissions());
    }
    if (!WritePieces(file.get(), pieces, source, poll) || std::fclose(file.release()) != 0)
      Fail("cannot write", target_);
  } catch (...) {
    file.reset();
    discard();
    throw;
  }
}

void StagedFile::commit() {
  std::error_code error;
  fs::rename(temporary_, target_, error);
  if (error) throw fs::filesystem_error("cannot write", target_, error);
  temporary_.clear();
}

void StagedFile::discard() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

bool HaveSameContent(const fs::path& first, const fs::path& second, const Poll& poll) {
  const MappedFile a(first);
  const MappedFile b(second);
  if (a.bytes().size() != b.bytes().size()) return false;
  for (size_t at = 0; at < a.bytes().size(); at += kChunk) {
    if (a.bytes().substr(at, kChunk) != b.bytes().substr(at, kChunk)) return false;
    for (const MappedFile* file : {&a, &b}) ReleaseChunk(*file, file->bytes(), at);
    if (poll) poll();
  }
  return true;
}

bool IsReadOnly(const fs::path& path) {
  return (fs::status(path).permissions() & kAnyWrite) == fs::perms::none || !MayWrite(path);
}

fs::path RealFolderOf(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path).parent_path()); }

bool IsInside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace onnx_light::core
