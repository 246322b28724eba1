#pragma once

#include "cost/timeline.h"

namespace onnx_light::core {

// The moments that need the most memory at some size, first that which does at large ones. Any other is
// proved never to need more than these.
std::vector<size_t> PeaksOf(const Timeline& timeline, const GivenSizes& given);
// The formula for the most of those, with the factors that they share in front.
Dim MaxOfPeaks(Dims bytes);

}  // namespace onnx_light::core
