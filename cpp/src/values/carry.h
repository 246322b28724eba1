#pragma once

// Takes values from one workspace into another, with their formulas, contents and facts.

#include "values/workspace.h"

namespace onnx_light::core {

// Rewrites the values and the dims in place, so that they no longer need `from`. A named symbol becomes the
// one of that name in `to`. Any other becomes a new one at each call, so all that may meet again must
// travel together. `from` is only read.
void Carry(const Workspace& from, Workspace& to, const std::vector<Value*>& values,
           const std::vector<Dim*>& dims = {});

}  // namespace onnx_light::core
