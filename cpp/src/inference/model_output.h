#pragma once

// The one way in which a model reaches the disk.

#include "inference/external_data.h"

namespace onnx_light::core {

struct OutputFile {
  std::filesystem::path path;
  // Turns a binary model into the text that the path's extension stands for.
  std::function<std::string(std::string_view)> to_text = nullptr;
};

class ModelOutput {
 public:
  // `source` is the model that the output is made from, and `locations` are its own. Throws
  // std::filesystem::filesystem_error if writing the output could harm another file.
  ModelOutput(OutputFile output, std::filesystem::path source, const Locations& locations, Poll poll);

  // Writes the model, and copies its data where the output could not load it. `locations` are those in
  // `pieces`, as of a model at `home`. `mapped` is what the pieces may be views of, and gets closed.
  // Returns the locations that lead out of the folder, and that the output therefore loses.
  std::vector<std::string> write(const std::vector<std::string_view>& pieces, const Locations& locations,
                                 const std::filesystem::path& home, MappedFile* mapped = nullptr) const;

 private:
  OutputFile output_;
  std::filesystem::path source_;
  std::set<std::filesystem::path> source_data_;
  Poll poll_;
};

}  // namespace onnx_light::core
