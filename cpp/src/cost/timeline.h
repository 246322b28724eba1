#pragma once

// Which tensors are alive while each node runs.

#include "cost/nesting.h"

namespace onnx_light::core {

// The memory of a tensor, and of its views.
struct Buffer {
  Located value;
  Amount bytes;
  // It is alive from the one moment to the other.
  int32_t first;
  int32_t last;
  // It is the caller's, so nothing overwrites it.
  bool is_pinned = false;
};

// One node. Those inside it come before it.
struct Moment {
  const Scope* graph;
  const Step* step;
  Amount read = {};
  Amount written = {};
  // Of all buffers. It is a bound if the node may not run.
  Amount alive = {};
  // Whether some buffer ends here, so that the next moment may need less.
  bool frees = false;
};

struct Timeline {
  std::vector<Moment> moments;
  std::vector<Buffer> buffers;
};

// With `reuses`, views and what can be computed in place share their input's memory.
Timeline TimelineOf(const Scope& main, Gauge& gauge, bool reuses);

}  // namespace onnx_light::core
