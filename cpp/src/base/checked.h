#pragma once

#include <cstdint>
#include <limits>

namespace onnx_light::core {

inline constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();

// Each returns true on overflow, and `result` is then of no use.
inline bool AddOverflows(int64_t a, int64_t b, int64_t& result) {
#ifdef __GNUC__
  return __builtin_add_overflow(a, b, &result);
#else
  if (b > 0 ? a > kInt64Max - b : a < kInt64Min - b) return true;
  result = a + b;
  return false;
#endif
}

inline bool MulOverflows(int64_t a, int64_t b, int64_t& result) {
#ifdef __GNUC__
  return __builtin_mul_overflow(a, b, &result);
#else
  result = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a == -1 ? b == kInt64Min : a != 0 && result / a != b;
#endif
}

// Python's `//` and `%`, and the matching ceiling. The quotient must exist.
inline int64_t FloorQuotient(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
inline int64_t CeilQuotient(int64_t a, int64_t b) { return a / b + (a % b != 0 && (a < 0) == (b < 0)); }
inline int64_t FloorRemainder(int64_t a, int64_t b) {
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace onnx_light::core
