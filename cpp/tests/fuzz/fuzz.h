#pragma once

// What the fuzz targets share. libFuzzer drives them, or else driver.cc does.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t max_size, unsigned seed);
// Changes bytes, without regard to what they mean.
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
}
// NOLINTEND(readability-identifier-naming)

namespace fuzz {

inline std::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Returns the size of what it wrote.
inline size_t CopyOut(std::string_view bytes, uint8_t* out, size_t max_size) {
  return bytes.copy(reinterpret_cast<char*>(out), max_size);
}

inline void Require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", claim);
  std::abort();
}

// It uses none of the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  size_t below(size_t count) { return static_cast<size_t>(engine_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

  // Mostly small, and otherwise near a size at which something overflows or meets a limit.
  int64_t number() {
    if (!one_in(3)) return static_cast<int64_t>(below(8)) - 2;
    static constexpr int kExponents[] = {3, 4, 7, 8, 20, 24, 31, 32, 53, 62, 63, 63};
    const uint64_t power = uint64_t{1} << pick(kExponents);
    const uint64_t near = power + below(3) - 1;
    return static_cast<int64_t>(one_in(3) ? 0 - near : near);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fuzz
