#pragma once

#include "writer/loader.h"
#include "writer/precautions.h"

namespace onnx_light::core {

// True annotations let a loader see further than it does in the original: into a branch that never runs
// and that it refuses, or to a node that it gets wrong. This withholds as little as keeps it from there.
// Where it derives a false number in any case, this keeps the true one from contradicting it.
void BlindLoader(const Scope& main, Workspace& workspace, Precautions& precautions);

}  // namespace onnx_light::core
