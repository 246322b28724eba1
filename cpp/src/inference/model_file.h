#pragma once

// Inference on files. All of this also throws std::filesystem::filesystem_error.

#include "inference/inferred_model.h"
#include "inference/model_output.h"

namespace onnx_light::core {

// Throws InvalidModel for a file that is plainly no model.
std::unique_ptr<MappedFile> MapModel(const std::filesystem::path& path);

// A binary model file, inferred. Once it is constructed, it does not depend on any file.
class InferredFile {
 public:
  InferredFile(const std::filesystem::path& path, Settings settings);

  InferredModel& inferred() { return *inferred_; }

 private:
  std::string bytes_;  // without the weights
  std::unique_ptr<InferredModel> inferred_;
};

struct InputFile {
  std::filesystem::path path;
  // The binary form of a model in a text format.
  std::optional<std::string_view> content = std::nullopt;
};

struct AnnotatedFile {
  InferredModel::Summary summary;
  std::vector<std::string> lost_locations;  // see ModelOutput::write
};

AnnotatedFile AnnotateFile(const InputFile& input, OutputFile output, Settings settings);

}  // namespace onnx_light::core
