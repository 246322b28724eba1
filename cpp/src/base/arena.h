#pragma once

#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/span.h"

namespace onnx_light::core {

// Memory for plain objects that all die together.
class Arena {
 public:
  Arena() = default;
  // Room that is never used costs nothing.
  explicit Arena(size_t first_block) { add_block(first_block); }

  // Room for `count` items, not initialised.
  template <class T>
  T* allocate(int64_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    const size_t bytes = (sizeof(T[1]) * static_cast<size_t>(count) + kAlignment - 1) & ~(kAlignment - 1);
    if (bytes >= left()) add_block(bytes);
    return reinterpret_cast<T*>(std::exchange(next_, next_ + bytes));
  }
  template <class T>
  T* make(const T& item = T()) {
    return new (allocate<T>(1)) T(item);
  }
  template <class T>
  Span<T> copy(Span<T> items) {
    T* data = allocate<T>(items.size());
    for (int64_t i = 0; i < items.size(); ++i) new (data + i) T(items.begin()[i]);
    return {data, items.size()};
  }
  std::string_view copy(std::string_view text) {
    char* data = allocate<char>(static_cast<int64_t>(text.size()));
    return {data, text.copy(data, text.size())};
  }

  size_t bytes_used() const { return held_ - left(); }
  // Past it, allocations throw InvalidModel.
  void set_limit(size_t bytes) { limit_ = bytes; }
  // Holds memory that lives elsewhere to the same limit.
  void require_room(size_t bytes) const {
    if (held_ + bytes > limit_) refuse();
  }

 private:
  static constexpr size_t kAlignment = 8;

  size_t left() const { return static_cast<size_t>(end_ - next_); }
  [[gnu::cold]] void add_block(size_t bytes);
  [[noreturn]] void refuse() const;

  std::vector<Block> blocks_;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t held_ = 0;
  size_t limit_ = SIZE_MAX;
};

}  // namespace onnx_light::core
