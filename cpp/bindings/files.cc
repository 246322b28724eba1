#include "files.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "gil.h"
#include "inference/model_file.h"
#include "inference/text_formats.h"

namespace onnx_light::bindings {
namespace {

namespace fs = std::filesystem;

py::tuple InferFile(const fs::path& source, std::optional<std::string_view> content, const fs::path& target,
                    py::handle to_text, core::Settings settings) {
  core::AnnotatedFile annotated;
  {
    core::OutputFile output = ToOutput(target, to_text);
    const WithoutGil released;
    annotated = core::AnnotateFile({source, content}, std::move(output), std::move(settings));
  }
  py::list lost;
  for (const std::string& location : annotated.lost_locations) lost.append(ToText(location));
  const auto [exact, partial, unknown] = annotated.summary;
  return py::make_tuple(py::make_tuple(exact, partial, unknown), lost);
}

void WriteModel(const fs::path& source, std::string_view source_content, const fs::path& home,
                std::string_view content, const fs::path& target, py::handle to_text) {
  core::OutputFile output = ToOutput(target, to_text);
  const WithoutGil released;
  const core::Locations locations = core::LocationsIn(content);
  for (const std::string& location : locations) core::DataFolder(home).require(location);
  core::ModelOutput(std::move(output), source, core::LocationsIn(source_content), SignalPoll())
      .write({content}, locations, home);
}

}  // namespace

core::OutputFile ToOutput(const fs::path& path, py::handle to_text) {
  if (to_text.is_none()) return {path};
  return {path, [to_text](std::string_view model) {
            const WithGil gil;
            return CallPython(to_text, py::make_tuple(py::bytes(model))).cast<std::string>();
          }};
}

void BindFiles(py::module_ module) {
  module.def("text_format", &core::TextFormatOf);
  module.def("refuse_lookalikes", &core::proto::RefuseLookalikes);
  module.def("infer_file", InferFile);
  module.def("write_model", WriteModel);
  module.def("with_real_locations", [](std::string_view content, const fs::path& path) {
    const core::LocatedModel located = core::WithRealLocations(content, path);
    return py::make_tuple(py::bytes(located.bytes), py::str(py::cast(located.folder)));
  });
}

}  // namespace onnx_light::bindings
