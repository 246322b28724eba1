#pragma once

#include "inference/scope.h"

namespace onnx_light::core {

// A few elements that an integer tensor is sure to hold unless it is empty, its extremes where those are
// known. They are followed further than contents are: through tiles, and sums of rows and columns.
Dims SamplesOf(const Scope& scope, const Slot* slot);

// The same for each column of a tensor of coordinates. It is empty if they cannot be told apart.
std::vector<Dims> ColumnSamplesOf(const Scope& scope, const Slot* slot);

}  // namespace onnx_light::core
