#pragma once

#include "bindings.h"

namespace onnx_light::bindings {

// Whether an onnx.GraphProto seems to hold so many weights that leaving them out is quicker than
// serializing them. A wrong guess costs only time.
bool SeemsHeavy(py::handle graph);

}  // namespace onnx_light::bindings
