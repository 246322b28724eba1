#pragma once

#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>

#include "base/span.h"

namespace onnx_light::core {

// A vector of plain items that allocates only past `N` of them. Indexed like a Span.
template <class T, int N = 8>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero the storage
  SmallVector(Span<T> items) { append(items); }
  SmallVector(std::initializer_list<T> items) { append({items.begin(), static_cast<int64_t>(items.size())}); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other);
    }
    return *this;
  }
  ~SmallVector() { release(); }

  static SmallVector Filled(int64_t count, T item) {
    SmallVector result;
    result.resize(count, item);
    return result;
  }

  operator Span<T>() const { return {data_, size_}; }
  Span<T> span() const { return *this; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](int64_t index) { return const_cast<T&>(span()[index]); }
  const T& operator[](int64_t index) const { return span()[index]; }
  bool contains(const T& item) const { return span().contains(item); }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(T item) {
    const int64_t size = size_;
    reserve(size + 1);
    data_[size] = item;
    size_ = size + 1;
  }
  void append(Span<T> items) {
    const int64_t size = size_;
    reserve(size + items.size());
    T* next = data_ + size;
    for (const T& item : items) *next++ = item;
    size_ = size + items.size();
  }
  void resize(int64_t count, T item = T()) {
    reserve(count);
    for (int64_t i = size_; i < count; ++i) data_[i] = item;
    size_ = std::max<int64_t>(count, 0);
  }
  void insert(int64_t index, T item) {
    push_back(item);
    std::copy_backward(data_ + index, end() - 1, end());
    data_[index] = item;
  }
  void erase(int64_t index) {
    std::copy(data_ + index + 1, end(), data_ + index);
    --size_;
  }

 private:
  void reserve(int64_t count) {
    if (count > capacity_) grow(count);
  }
  [[gnu::cold, gnu::noinline]] void grow(int64_t count) {
    const int64_t capacity = std::max(count, 2 * capacity_);
    T* data = static_cast<T*>(::operator new(sizeof(T[1]) * static_cast<size_t>(capacity)));
    std::copy(begin(), end(), data);
    release();
    data_ = data;
    capacity_ = capacity;
  }
  void release() {
    if (capacity_ > N) ::operator delete(data_);
  }

  alignas(T) char storage_[sizeof(T[N])];
  T* data_ = reinterpret_cast<T*>(storage_);
  int64_t size_ = 0;
  int64_t capacity_ = N;
};

}  // namespace onnx_light::core
