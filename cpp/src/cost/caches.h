#pragma once

#include "analysis/analysis.h"

namespace onnx_light::core {

// An input that comes back as an output with more tokens, as a decoder's keys and values do.
struct Cache {
  const Slot* input;
  const Slot* output;
  int64_t axis;
};

std::vector<Cache> CachesOf(const Scope& main);

}  // namespace onnx_light::core
