#pragma once

// Memory for tables that can grow large. Past a few megabytes, page faults cost more than the work
// itself, so such blocks ask for huge pages.

#include <cstddef>
#include <cstring>
#include <memory>
#include <vector>

namespace onnx_light::core {

inline constexpr size_t kHugePage = size_t{2} << 20;

void* AllocateBlock(size_t bytes);
void FreeBlock(void* block, size_t bytes);

template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() = default;
  template <class Other>
  BlockAllocator(const BlockAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBlock(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { FreeBlock(block, count * sizeof(T)); }
  friend bool operator==(BlockAllocator /*a*/, BlockAllocator /*b*/) { return true; }
  friend bool operator!=(BlockAllocator /*a*/, BlockAllocator /*b*/) { return false; }
};

template <class T>
using LargeVector = std::vector<T, BlockAllocator<T>>;

struct BlockDeleter {
  size_t bytes;
  void operator()(char* block) const { FreeBlock(block, bytes); }
};

// Bytes that are not initialised.
using Block = std::unique_ptr<char[], BlockDeleter>;
inline Block NewBlock(size_t bytes) { return {static_cast<char*>(AllocateBlock(bytes)), {bytes}}; }

// The little-endian number at `bytes`. Big-endian hosts are refused when the project is configured.
template <class Number>
Number Load(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

inline void Prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
  // Without a side effect, gcc drops the calls of any function that only prefetches.
  asm volatile("");
#endif
}

}  // namespace onnx_light::core
