#pragma once

// How large a size is taken to be where it passes through floating point. The limits are no facts:
// a node runs past them, and only its formulas may then be off.

#include "values/op_context.h"

namespace onnx_light::core {

// float32 counts up to here.
inline constexpr int64_t kSizeLimit = int64_t{1} << 24;
inline constexpr int64_t kImageSideLimit = int64_t{1} << 20;

// The shapes that a value's contents were computed from. A formula alone does not tell whether it
// is the size of some tensor, which has a limit, or a multiple of one.
struct Measured {
  Shape shape;
  const Measured* first = nullptr;
  const Measured* second = nullptr;
};

// Those of all the node's inputs.
const Measured* MeasuredByInputs(const OpContext& op);

// Whether |dim| <= most while the sizes that it is made of keep their limits. These are the dims of
// `shape`, those that the node's inputs measured, and symbols. The limits that it takes are recorded.
bool StaysWithin(const OpContext& op, Dim dim, int64_t most, Shape shape = {});

}  // namespace onnx_light::core
