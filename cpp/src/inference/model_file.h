#pragma once

#include "base/file.h"
#include "inference/inferred_model.h"

namespace onnx_light::core {

// Reads small tensors from the data files in `folder`, and from nowhere else.
ExternalReader ExternalReaderFor(const std::filesystem::path& folder);

// Whether some tensor of the binary model is stored in another file.
bool UsesExternalData(const std::filesystem::path& model);

// A binary model file, mapped and inferred.
class InferredFile {
 public:
  // Also throws std::filesystem::filesystem_error.
  InferredFile(const std::filesystem::path& path, Settings settings);

  InferredModel& inferred() { return inferred_; }
  // Writes the annotated model. Nothing else may be asked of this object after that.
  void save(const std::filesystem::path& path);

 private:
  MappedFile file_;
  InferredModel inferred_;
};

}  // namespace onnx_light::core
