#pragma once

#include "symbolic/dim.h"

namespace onnx_light::core {

// A count of bytes, parameters or operations.
struct Amount {
  // Unknown if it overflows, or its formula grows too long.
  Dim value = 0;
  // A run may need less.
  bool is_bound = false;
  // It lacks a part that could not be counted.
  bool is_partial = false;

  static Amount Missing() { return {0, false, true}; }

  Amount& operator+=(const Amount& other) {
    return *this = {value + other.value, is_bound || other.is_bound, is_partial || other.is_partial};
  }
  friend Amount operator*(const Amount& a, const Amount& b) {
    const auto is_nothing = [](const Amount& factor) { return factor.value == 0 && !factor.is_partial; };
    if (is_nothing(a) || is_nothing(b)) return {};
    return {a.value * b.value, a.is_bound || b.is_bound, a.is_partial || b.is_partial};
  }
};

// What holds for either of the two.
inline Amount Dearer(const Amount& a, const Amount& b, const Facts* facts) {
  return {Max(a.value, b.value, facts), a.is_bound || b.is_bound || a.value != b.value,
          a.is_partial || b.is_partial};
}

}  // namespace onnx_light::core
