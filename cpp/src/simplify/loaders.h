#pragma once

// New constants let onnx's own inference see further than in the original: into a branch that never runs
// and that it refuses, or to a node that it gets wrong. No annotation can undo that.

#include "simplify/draft.h"

namespace onnx_light::core::simplify {

// Freezes the nodes that are at most `depth` steps before such a node.
void FreezeBlindSpots(Draft& draft, int64_t depth);

// Nodes that onnx's inference refuses, each by its operator and its first output.
using Refusals = std::set<std::string>;
// Those that it refuses however little it works out. No edit can make that worse.
Refusals FindSureRefusals(InferredModel& inferred);
// What else may keep this model from loading, in words; empty if nothing does.
std::string FindLoaderProblem(InferredModel& inferred, const Refusals& accepted);

}  // namespace onnx_light::core::simplify
