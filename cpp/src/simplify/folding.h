#pragma once

// Constants that inference does not follow are computed by a runtime.

#include "simplify/edits.h"

namespace onnx_light::core::simplify {

// Runs a ModelProto that has no inputs. Returns a TensorProto for each output, or none if it cannot.
using Evaluate = std::function<std::vector<std::string>(std::string_view model)>;

// Folds as much as keeps the file and the memory in use small.
void FoldConstants(Draft& draft, Editor& editor, const Evaluate& evaluate,
                   const ExternalReader& read_external);

}  // namespace onnx_light::core::simplify
