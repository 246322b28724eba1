#pragma once

// Tracing often freezes a size into a constant, though the input declares it dynamic.

#include "sizes/solver.h"

namespace onnx_light::core {

struct BakedSize {
  enum class Effect : uint8_t { kRefuses, kTruncates, kRegroups };

  const Atom* dim;
  const proto::Node* node;
  int64_t size;
  // What becomes of other sizes.
  Effect effect;
};

// At most one for each dim.
std::vector<BakedSize> FindBakedSizes(Solver& solver);

// One word for programs, such as `truncates`.
std::string_view EffectName(BakedSize::Effect effect);
std::string Describe(const BakedSize& baked);

}  // namespace onnx_light::core
