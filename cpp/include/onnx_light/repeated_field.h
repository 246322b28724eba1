#pragma once

// The lists in the messages of onnx_pb.h, with the methods of protobuf's classes of the same names.
// A method that takes an index throws std::out_of_range for one that the list lacks; `[]` does not check.

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "onnx_light/config.h"

// Iterators go by value, so that an array can stand for one.
// NOLINTBEGIN(performance-unnecessary-value-param)

namespace onnx_light {
namespace detail {

// Like std::optional, for a type that may contain itself or must keep its address.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  explicit Boxed(T* owned) : value_(owned) {}
  Boxed(const Boxed& other) : value_(other.value_ ? new T(*other.value_) : nullptr) {}
  Boxed(Boxed&& other) noexcept : value_(other.release()) {}
  Boxed& operator=(Boxed other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Boxed() { delete value_; }

  bool has_value() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  T& operator*() { return *value_; }
  T& emplace() { return *(*this = Boxed(new T())); }
  T* release() { return std::exchange(value_, nullptr); }

 private:
  // Not a unique_ptr, which takes the compiler far longer for each type of message.
  T* value_ = nullptr;
};

// What both kinds of list do alike.
template <class Slot>
class Slots : public std::vector<Slot> {
  using Vector = std::vector<Slot>;

 public:
  using Vector::Vector;

  int size() const { return static_cast<int>(Vector::size()); }
  void Clear() { this->clear(); }
  void Reserve(int count) { this->reserve(static_cast<size_t>(count)); }
  void RemoveLast() { DeleteSubrange(size() - 1, 1); }
  void SwapElements(int a, int b) { std::swap(slot(a), slot(b)); }
  void DeleteSubrange(int start, int count) {
    if (start < 0 || count < 0 || count > size() - start)
      throw std::out_of_range("no such items in the list");
    this->erase(this->begin() + start, this->begin() + start + count);
  }

 protected:
  const Slot& slot(int index) const { return this->at(static_cast<size_t>(index)); }
  Slot& slot(int index) { return this->at(static_cast<size_t>(index)); }
};

// Steps through boxes, and gives what is in them.
template <class Item>
class Unboxing {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<Item>;
  using difference_type = std::ptrdiff_t;
  using pointer = Item*;
  using reference = Item&;
  using Box = std::conditional_t<std::is_const_v<Item>, const Boxed<value_type>, Boxed<value_type>>;

  Unboxing() = default;
  explicit Unboxing(Box* box) : box_(box) {}
  template <class Other, class = std::enable_if_t<std::is_same_v<const Other, Item>>>
  Unboxing(Unboxing<Other> other) : box_(other.box_) {}

  Item& operator*() const { return **box_; }
  Item* operator->() const { return &**box_; }
  Item& operator[](difference_type offset) const { return *box_[offset]; }
  Unboxing& operator+=(difference_type offset) { return *this = Unboxing(box_ + offset); }
  Unboxing& operator-=(difference_type offset) { return *this += -offset; }
  Unboxing& operator++() { return *this += 1; }
  Unboxing& operator--() { return *this -= 1; }
  Unboxing operator++(int) { return Unboxing(box_++); }
  Unboxing operator--(int) { return Unboxing(box_--); }
  friend Unboxing operator+(Unboxing at, difference_type offset) { return at += offset; }
  friend Unboxing operator+(difference_type offset, Unboxing at) { return at += offset; }
  friend Unboxing operator-(Unboxing at, difference_type offset) { return at -= offset; }
  friend difference_type operator-(Unboxing a, Unboxing b) { return a.box_ - b.box_; }
  friend bool operator==(Unboxing a, Unboxing b) { return a.box_ == b.box_; }
  friend bool operator!=(Unboxing a, Unboxing b) { return a.box_ != b.box_; }
  friend bool operator<(Unboxing a, Unboxing b) { return a.box_ < b.box_; }
  friend bool operator>(Unboxing a, Unboxing b) { return b < a; }
  friend bool operator<=(Unboxing a, Unboxing b) { return !(b < a); }
  friend bool operator>=(Unboxing a, Unboxing b) { return !(a < b); }

 private:
  friend Unboxing<const value_type>;
  Box* box_ = nullptr;
};

}  // namespace detail

/// A list of numbers. It is also a std::vector.
template <class T>
class RepeatedField : public detail::Slots<T> {
 public:
  using detail::Slots<T>::Slots;
  RepeatedField(const std::vector<T>& items) : detail::Slots<T>(items.begin(), items.end()) {}

  const T& Get(int index) const { return this->slot(index); }
  T* Mutable(int index) { return &this->slot(index); }
  T* mutable_data() { return this->data(); }
  void Set(int index, T item) { *Mutable(index) = item; }
  T* Add() { return &this->emplace_back(); }
  void Add(T item) { this->push_back(item); }
  template <class Iterator>
  void Add(Iterator first, Iterator last) {
    this->insert(this->end(), first, last);
  }
  template <class Iterator>
  void Assign(Iterator first, Iterator last) {
    this->assign(first, last);
  }
  void Resize(int count, T filler) { this->resize(static_cast<size_t>(count), filler); }
  void Truncate(int count) { this->DeleteSubrange(count, this->size() - count); }
  void CopyFrom(const RepeatedField& other) { *this = other; }
  void MergeFrom(const RepeatedField& other) { Add(other.begin(), other.end()); }
  void Swap(RepeatedField* other) { this->swap(*other); }
};

/// A list of strings or messages. Adding or removing one does not move the others.
template <class T>
class RepeatedPtrField : detail::Slots<detail::Boxed<T>> {
  using Boxes = detail::Slots<detail::Boxed<T>>;

 public:
  using value_type = T;
  using size_type = int;
  using reference = T&;
  using const_reference = const T&;
  using iterator = detail::Unboxing<T>;
  using const_iterator = detail::Unboxing<const T>;

  RepeatedPtrField() = default;
  template <class Iterator>
  RepeatedPtrField(Iterator first, Iterator last) {
    Add(first, last);
  }
  RepeatedPtrField(std::initializer_list<T> items) { Add(items.begin(), items.end()); }
  RepeatedPtrField(const std::vector<T>& items) { Add(items.begin(), items.end()); }
  operator std::vector<T>() const { return std::vector<T>(begin(), end()); }

  using Boxes::Clear;
  using Boxes::DeleteSubrange;
  using Boxes::empty;
  using Boxes::RemoveLast;
  using Boxes::Reserve;
  using Boxes::size;
  using Boxes::SwapElements;

  iterator begin() { return iterator(this->data()); }
  iterator end() { return begin() + size(); }
  const_iterator begin() const { return const_iterator(this->data()); }
  const_iterator end() const { return begin() + size(); }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }
  auto rbegin() { return std::make_reverse_iterator(end()); }
  auto rend() { return std::make_reverse_iterator(begin()); }
  auto rbegin() const { return std::make_reverse_iterator(end()); }
  auto rend() const { return std::make_reverse_iterator(begin()); }

  const T& operator[](int index) const { return begin()[index]; }
  T& operator[](int index) { return begin()[index]; }
  const T& at(int index) const { return *this->slot(index); }
  T& at(int index) { return *this->slot(index); }
  const T& Get(int index) const { return at(index); }
  T* Mutable(int index) { return &at(index); }

  T* Add() { return &*this->emplace_back(detail::Boxed<T>(new T())); }
  void Add(T item) { *Add() = std::move(item); }
  template <class Iterator>
  void Add(Iterator first, Iterator last) {
    for (; first != last; ++first) *Add() = *first;
  }
  template <class Iterator>
  void Assign(Iterator first, Iterator last) {
    *this = RepeatedPtrField(first, last);
  }
  /// Takes ownership.
  void AddAllocated(T* item) { this->push_back(detail::Boxed<T>(item)); }
  /// The caller owns the result.
  [[nodiscard]] T* ReleaseLast() {
    T* last = this->slot(size() - 1).release();
    RemoveLast();
    return last;
  }
  /// Removes the items, and gives them to the caller unless `items` is null.
  void ExtractSubrange(int start, int count, T** items) {
    if (items && count > 0) this->slot(start + count - 1);  // throws while all are still in place
    for (int i = 0; items && i < count; ++i) items[i] = this->slot(start + i).release();
    DeleteSubrange(start, count);
  }
  iterator erase(const_iterator first, const_iterator last) {
    const auto start = static_cast<int>(first - cbegin());
    DeleteSubrange(start, static_cast<int>(last - first));
    return begin() + start;
  }
  iterator erase(const_iterator item) { return erase(item, item + 1); }
  void CopyFrom(const RepeatedPtrField& other) { Assign(other.begin(), other.end()); }
  void MergeFrom(const RepeatedPtrField& other) { Add(other.begin(), other.end()); }
  void Swap(RepeatedPtrField* other) { this->swap(*other); }
};

}  // namespace onnx_light

// NOLINTEND(performance-unnecessary-value-param)
