#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>

namespace onnx_light::core {

// A read-only view. Sizes are signed and a negative index counts from the back, like an ONNX axis.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(const T* data, int64_t size) : data_(data), size_(size) {}

  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr int64_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T& operator[](int64_t index) const {
    assert(index >= -size_ && index < size_);
    return data_[index < 0 ? index + size_ : index];
  }

  // These stop at the empty span.
  Span first(int64_t count) const { return {data_, std::clamp<int64_t>(count, 0, size_)}; }
  Span drop_back(int64_t count) const { return first(size_ - count); }
  Span drop_front(int64_t count) const {
    count = std::clamp<int64_t>(count, 0, size_);
    return {data_ + count, size_ - count};
  }
  Span last(int64_t count) const { return drop_front(size_ - count); }

  bool contains(const T& item) const { return std::find(begin(), end(), item) != end(); }
  friend bool operator==(Span a, Span b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }
  friend bool operator!=(Span a, Span b) { return !(a == b); }

 private:
  const T* data_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace onnx_light::core
