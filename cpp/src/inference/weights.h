#pragma once

// Reading a mapped model without bringing its weights into memory.

#include "base/file.h"
#include "proto/tensor_scan.h"

namespace onnx_light::core {

// Like proto::ForEachTensor. Reading a tensor's header can map megabytes of the data around it. This
// lets go of those in `file` as it advances, and keeps the headers, so that later passes map nothing more.
void ScanTensors(std::string_view model, const MappedFile* file, size_t shortest,
                 const std::function<void(const proto::StoredTensor&)>& use);

// That scan, for its effect alone.
void MapHeaders(const MappedFile& model);

// A copy of the model in which large initializers and constants have no data.
std::string WithoutWeights(const MappedFile& model);

}  // namespace onnx_light::core
