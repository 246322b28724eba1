#include "base/memory.h"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace onnx_light::core {
namespace {

// Smaller blocks come back from malloc's heap with their pages in place.
bool IsLarge(size_t bytes) { return bytes >= 2 * kHugePage; }

}  // namespace

void* AllocateBlock(size_t bytes) {
  if (!IsLarge(bytes)) return ::operator new(bytes);
  void* block = ::operator new(bytes, std::align_val_t{kHugePage});
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void FreeBlock(void* block, size_t bytes) {
  if (!IsLarge(bytes)) return ::operator delete(block);
  ::operator delete(block, std::align_val_t{kHugePage});
}

}  // namespace onnx_light::core
