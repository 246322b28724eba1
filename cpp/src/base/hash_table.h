#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/memory.h"

namespace onnx_light::core {

// Its address differs from run to run, so a file cannot be made of names or sizes that all collide.
inline constexpr char kHashSeed = 0;

inline uint64_t HashMix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15ULL;
  hash ^= word ^ reinterpret_cast<uintptr_t>(&kHashSeed);
#ifdef __SIZEOF_INT128__
  const __uint128_t product = static_cast<__uint128_t>(hash) * kOdd;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
#else
  for (int round = 0; round < 2; ++round) hash = (hash ^ (hash >> 32)) * kOdd;
  return hash ^ (hash >> 29);
#endif
}

inline uint64_t HashMix(uint64_t hash, const void* pointer) {
  return HashMix(hash, reinterpret_cast<uintptr_t>(pointer));
}

// Like `==`, without a call, for the short texts that are compared at every node.
inline bool SameText(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto differs = [&](auto word, size_t at) {
    return Load<decltype(word)>(a.data() + at) ^ Load<decltype(word)>(b.data() + at);
  };
  if (size >= 8) {
    uint64_t difference = differs(uint64_t{}, size - 8);
    for (size_t at = 0; at + 8 < size; at += 8) difference |= differs(uint64_t{}, at);
    return difference == 0;
  }
  if (size >= 4) return (differs(uint32_t{}, 0) | differs(uint32_t{}, size - 4)) == 0;
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

inline uint64_t HashText(std::string_view text) {
  const auto load = [&](auto word, size_t at) { return uint64_t{Load<decltype(word)>(text.data() + at)}; };
  const size_t size = text.size();
  uint64_t hash = size * 0xD6E8FEB86659FD93ULL;
  if (size >= 8) {
    // Two chains, so that the multiplications overlap.
    uint64_t other = 0;
    size_t at = 0;
    for (; at + 16 < size; at += 16) {
      hash = HashMix(hash, load(uint64_t{}, at));
      other = HashMix(other, load(uint64_t{}, at + 8));
    }
    return HashMix(HashMix(hash, load(uint64_t{}, std::min(at, size - 8))) + (other << 1),
                   load(uint64_t{}, size - 8));
  }
  if (size >= 4) return HashMix(hash, load(uint32_t{}, 0) << 32 | load(uint32_t{}, size - 4));
  for (const char c : text) hash = (hash << 8) + static_cast<uint8_t>(c);
  return HashMix(hash, size);
}

// An open-addressed set of pointers to items that live elsewhere. Callers bring the hash and the
// comparison, so a candidate is looked up without being built first.
template <class T>
class HashTable {
 public:
  template <class Matches>
  T* find(uint64_t hash, Matches matches) const {
    return slots_.empty() ? nullptr : slots_[locate(hash, matches)].item;
  }

  // `make` must not use this table.
  template <class Matches, class Make>
  T* find_or_add(uint64_t hash, Matches matches, Make make) {
    reserve(slots_.empty() ? 16 : size_ + 1);
    Slot& slot = slots_[locate(hash, matches)];
    if (!slot.item) {
      slot = {hash, make()};
      ++size_;
    }
    return slot.item;
  }

  // In an order that differs from run to run.
  template <class Use>
  void for_each(Use use) const {
    for (const Slot& slot : slots_) {
      if (slot.item) use(*slot.item);
    }
  }

  // Starts loading the place of `hash`, which in a large table is not in the cache.
  void prefetch(uint64_t hash) const { Prefetch(slots_.data() + home(hash)); }

  void reserve(size_t count) {
    if (3 * count > 2 * slots_.size()) rehash(count);
  }

 private:
  struct Slot {
    uint64_t hash;
    T* item;
  };

  size_t home(uint64_t hash) const { return (hash >> 24) & (slots_.size() - 1); }

  template <class Matches>
  size_t locate(uint64_t hash, Matches matches) const {
    const size_t mask = slots_.size() - 1;
    size_t index = home(hash);
    while (slots_[index].item && !(slots_[index].hash == hash && matches(*slots_[index].item))) {
      index = (index + 1) & mask;
    }
    return index;
  }

  void rehash(size_t count) {
    size_t capacity = 4;
    // Collisions cost mispredicted branches in a small table, and room costs cache misses in a large one.
    while (2 * capacity < (count < 8192 ? 6 : 3) * count) capacity *= 2;
    LargeVector<Slot> old(capacity);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.item) slots_[locate(slot.hash, [](const T&) { return false; })] = slot;
    }
  }

  LargeVector<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace onnx_light::core
