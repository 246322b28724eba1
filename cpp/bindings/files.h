#pragma once

#include "bindings.h"
#include "inference/model_output.h"

namespace onnx_light::bindings {

// `to_text` is None or a function, and must outlive the result.
core::OutputFile ToOutput(const std::filesystem::path& path, py::handle to_text);

}  // namespace onnx_light::bindings
