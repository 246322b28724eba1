#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/memory.h"

namespace onnx_light::core {

// Its address differs from run to run, so a file cannot be made of names or sizes that all collide.
inline constexpr char kHashSeed = 0;

// Takes in two words with one multiplication.
inline uint64_t HashMix(uint64_t hash, uint64_t first, uint64_t second) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15ULL;
  const uint64_t seed = reinterpret_cast<uintptr_t>(&kHashSeed) * kOdd;
  first ^= seed;
  second = (second ^ hash) + (seed << 32 | seed >> 32);
#ifdef __SIZEOF_INT128__
  const __uint128_t product = static_cast<__uint128_t>(first) * second;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
#else
  for (const uint64_t word : {second, seed, seed}) first = ((first ^ (first >> 32)) * kOdd) ^ word;
  return first ^ (first >> 29);
#endif
}

inline uint64_t HashMix(uint64_t hash, uint64_t word) { return HashMix(hash, word, 0); }

inline uint64_t HashMix(uint64_t hash, const void* pointer) {
  return HashMix(hash, reinterpret_cast<uintptr_t>(pointer));
}

// Like `==`, without a call, for the short texts that are compared at every node.
[[gnu::always_inline]] inline bool SameText(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto has_same_ends = [&](auto word) {
    using Word = decltype(word);
    const size_t last = size - sizeof word;
    return Load<Word>(a.data()) == Load<Word>(b.data()) &&
           Load<Word>(a.data() + last) == Load<Word>(b.data() + last);
  };
  if (size > 16) return std::memcmp(a.data(), b.data(), size) == 0;
  if (size >= 8) return has_same_ends(uint64_t{});
  if (size >= 4) return has_same_ends(uint32_t{});
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

[[gnu::always_inline]] inline uint64_t HashText(std::string_view text) {
  const char* at = text.data();
  const char* end = at + text.size();
  uint64_t hash = text.size() << 56;
  if (text.size() >= 8) {
    for (; end - at > 16; at += 16) hash = HashMix(hash, Load<uint64_t>(at), Load<uint64_t>(at + 8));
    return HashMix(hash, Load<uint64_t>(std::min(at, end - 8)), Load<uint64_t>(end - 8));
  }
  if (text.size() >= 4) return HashMix(hash, Load<uint32_t>(at), Load<uint32_t>(end - 4));
  if (text.empty()) return 0;
  return HashMix(hash, Load<uint8_t>(at) << 8 | Load<uint8_t>(at + text.size() / 2), Load<uint8_t>(end - 1));
}

// An open-addressed set of pointers to items that live elsewhere. Callers bring the hash and the
// comparison, so a candidate is looked up without being built first.
template <class T>
class HashTable {
 public:
  template <class Matches>
  [[gnu::always_inline]] T* find(uint64_t hash, Matches matches) const {
    return size_ == 0 ? nullptr : slots_[locate(hash, matches)].item;
  }

  // `make` must not use this table.
  template <class Matches, class Make>
  [[gnu::always_inline]] T* find_or_add(uint64_t hash, Matches matches, Make make) {
    if (size_ == room_) rehash(std::max<size_t>(size_ + 1, 16));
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
    if (count > room_) rehash(count);
  }

 private:
  struct Slot {
    uint64_t hash;
    T* item;
  };

  size_t home(uint64_t hash) const { return (hash >> 24) & mask_; }

  template <class Matches>
  [[gnu::always_inline]] size_t locate(uint64_t hash, Matches matches) const {
    size_t index = home(hash);
    while (slots_[index].item && !(slots_[index].hash == hash && matches(*slots_[index].item))) {
      index = (index + 1) & mask_;
    }
    return index;
  }

  [[gnu::noinline]] void rehash(size_t count) {
    size_t capacity = 4;
    // Collisions cost mispredicted branches in a small table, and room costs cache misses in a large one.
    while (2 * capacity < (count < 8192 ? 6 : 3) * count) capacity *= 2;
    LargeVector<Slot> old(capacity);
    old.swap(slots_);
    mask_ = capacity - 1;
    room_ = 2 * capacity / 3;
    for (const Slot& slot : old) {
      if (slot.item) slots_[locate(slot.hash, [](const T&) { return false; })] = slot;
    }
  }

  LargeVector<Slot> slots_;
  size_t mask_ = 0;
  size_t size_ = 0;
  size_t room_ = 0;
};

}  // namespace onnx_light::core
