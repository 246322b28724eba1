#include "onnx_light/onnx_optim/shape_inference.h"

#include "api/conversions.h"
#include "inference/model_file.h"

namespace onnx_light::onnx_optim {

std::string InferShapes(std::string_view model_bytes, const InferenceOptions& options) {
  core::InferredModel model(model_bytes, core::SettingsFor(options));
  return core::proto::Joined(model.annotated().pieces());
}

void InferShapes(ModelProto& model, const InferenceOptions& options) {
  ModelProto annotated;
  if (!annotated.ParseFromString(InferShapes(model.SerializeAsString(), options))) {
    throw InvalidModel("the model's messages are nested too deeply");
  }
  model = std::move(annotated);
}

void InferShapesPath(const std::filesystem::path& model_path, const std::filesystem::path& output_path,
                     const InferenceOptions& options) {
  core::AnnotateFile({model_path}, {output_path.empty() ? model_path : output_path},
                     core::SettingsFor(options));
}

}  // namespace onnx_light::onnx_optim
