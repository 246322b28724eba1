#include "base/arena.h"

#include "base/text.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {

void Arena::add_block(size_t bytes) {
#ifdef ONNX_LIGHT_SANITIZE
  // With a block for each allocation, the sanitizer sees where that ends.
  const size_t size = bytes;
#else
  // At first, blocks stay below the size at which malloc maps fresh pages, which fault on every call.
  const size_t usual = held_ < 2 * kHugePage ? std::clamp<size_t>(held_, 4 << 10, 96 << 10) : 2 * kHugePage;
  const size_t size = std::max(bytes + kAlignment, usual);
#endif
  require_room(size);
  next_ = blocks_.emplace_back(NewBlock(size)).get();
  end_ = next_ + size;
  held_ += size;
}

void Arena::refuse() const {
  throw InvalidModel(Text("the model's shapes take more than ", limit_ >> 20,
                          " MB, which is the limit for a file of its size"));
}

}  // namespace onnx_light::core
