#pragma once

// What kernels need of their operands beyond the fit of the shapes: an index inside its table, a mask as
// long as the keys. No formula rests on these, so only an analysis looks for them.

#include "inference/scope.h"

namespace onnx_light::core {

struct KernelNeed {
  Requirement need;
  // A kernel checks nothing when it has nothing to do, which is when one of these is 0.
  Dims unless_zero;
};

std::vector<KernelNeed> KernelNeedsOf(const Scope& scope, const Step& step);

}  // namespace onnx_light::core
