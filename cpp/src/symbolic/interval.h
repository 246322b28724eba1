#pragma once

#include <algorithm>

#include "base/checked.h"

namespace onnx_light::core {

inline constexpr int64_t kInfinity = kInt64Max;

// The integers from `lo` to `hi`. `-kInfinity` as `lo` and `kInfinity` as `hi` mean no bound.
struct Interval {
  int64_t lo = -kInfinity;
  int64_t hi = kInfinity;

  static Interval Point(int64_t value) { return {std::max(value, -kInfinity), std::max(value, -kInfinity)}; }
  static Interval AtLeast(int64_t lo) { return {lo, kInfinity}; }
  static Interval AtMost(int64_t hi) { return {-kInfinity, hi}; }

  bool has_lo() const { return lo != -kInfinity; }
  bool has_hi() const { return hi != kInfinity; }
  bool empty() const { return lo > hi; }
  bool is_point() const { return lo == hi && has_lo() && has_hi(); }
  bool contains(int64_t value) const { return lo <= value && value <= hi; }
  bool within(Interval other) const { return other.lo <= lo && hi <= other.hi; }
};

inline bool operator==(Interval a, Interval b) { return a.lo == b.lo && a.hi == b.hi; }
inline Interval operator&(Interval a, Interval b) { return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)}; }
inline Interval operator-(Interval a) { return {-a.hi, -a.lo}; }

inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  return AddOverflows(a, b, sum) ? (a > 0 ? kInfinity : -kInfinity) : std::max(sum, -kInfinity);
}

inline int64_t SaturatingMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (MulOverflows(a, b, product)) return (a > 0) == (b > 0) ? kInfinity : -kInfinity;
  return std::max(product, -kInfinity);
}

inline Interval operator+(Interval a, Interval b) {
  return {a.has_lo() && b.has_lo() ? SaturatingAdd(a.lo, b.lo) : -kInfinity,
          a.has_hi() && b.has_hi() ? SaturatingAdd(a.hi, b.hi) : kInfinity};
}

inline Interval operator*(Interval a, int64_t factor) {
  const int64_t x = SaturatingMul(a.lo, factor);
  const int64_t y = SaturatingMul(a.hi, factor);
  return {std::min(x, y), std::max(x, y)};
}

inline Interval operator*(Interval a, Interval b) {
  const Interval x = a * b.lo;
  const Interval y = a * b.hi;
  return {std::min(x.lo, y.lo), std::max(x.hi, y.hi)};
}

// The values of x for which `factor * x` lies in `product`.
inline Interval SolveProduct(Interval product, int64_t factor) {
  if (factor < 0) return SolveProduct(-product, -factor);
  if (factor == 1) return product;
  return {product.has_lo() ? CeilQuotient(product.lo, factor) : -kInfinity,
          product.has_hi() ? FloorQuotient(product.hi, factor) : kInfinity};
}

}  // namespace onnx_light::core
