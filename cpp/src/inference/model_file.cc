#include "inference/model_file.h"

#include "inference/weights.h"

namespace onnx_light::core {

namespace fs = std::filesystem;

std::unique_ptr<MappedFile> MapModel(const fs::path& path) {
  auto file = std::make_unique<MappedFile>(path);
  if (file->bytes().empty()) proto::Malformed("the file is empty");
  proto::RefuseLookalikes(file->bytes());
  return file;
}

InferredFile::InferredFile(const fs::path& path, Settings settings)
    : bytes_(WithoutWeights(*MapModel(path))) {
  // The settings outlast the inference, and must not keep a data file open.
  const auto reader = std::make_shared<ExternalReader>(ExternalReaderFor(path));
  settings.read_external = [reader](const proto::Tensor& tensor, size_t size) {
    return (*reader)(tensor, size);
  };
  inferred_ = std::make_unique<InferredModel>(bytes_, std::move(settings));
  *reader = [](const proto::Tensor& /*tensor*/, size_t /*size*/) { return std::string(); };
}

AnnotatedFile AnnotateFile(const InputFile& input, OutputFile output, Settings settings) {
  std::unique_ptr<MappedFile> file = input.content ? nullptr : MapModel(input.path);
  const std::string_view bytes = input.content ? *input.content : file->bytes();
  const Locations locations = LocationsIn(bytes, file.get());
  const ModelOutput writer(std::move(output), input.path, locations, settings.poll);
  settings.read_external = ExternalReaderFor(input.path);
  InferredModel model(bytes, std::move(settings));
  const InferredModel::Summary summary = model.summary();
  return {summary, writer.write(model.annotated().pieces(), locations, input.path, file.get())};
}

}  // namespace onnx_light::core
