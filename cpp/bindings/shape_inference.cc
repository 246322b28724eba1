#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "bindings.h"
#include "inference/model_file.h"

namespace onnx_light::bindings {
namespace {

using core::InferredModel;

// Below this, letting go of the GIL costs more than other threads gain.
constexpr size_t kShortModel = 4096;

template <class Work>
void WithoutGil(size_t model_size, Work work) {
  std::optional<py::gil_scoped_release> released;
  if (model_size > kShortModel) released.emplace();
  work();
}

py::bytes ToBytes(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

py::tuple ToTuple(const InferredModel::Summary& summary) {
  return py::make_tuple(summary.exact, summary.partial, summary.unknown);
}

py::bytes Annotated(const py::bytes& model, const py::dict& keywords, InferredModel::Lists lists,
                    InferredModel::Summary* summary = nullptr) {
  const std::string_view bytes(model);
  core::Settings settings = ToSettings(keywords);
  std::optional<InferredModel> inferred;
  std::unique_ptr<core::proto::SplicedModel> spliced;
  WithoutGil(bytes.size(), [&] {
    spliced = std::make_unique<core::proto::SplicedModel>(
        inferred.emplace(bytes, std::move(settings)).annotated(lists));
    if (summary) *summary = inferred->summary();
  });
  py::bytes result(nullptr, spliced->size());
  spliced->copy_to(PyBytes_AS_STRING(result.ptr()));
  return result;
}

void ListPatches(const core::proto::Graph& graph, const std::vector<core::proto::GraphPatch>& patches,
                 const py::tuple& place, py::list& listed) {
  const auto index = static_cast<size_t>(graph.index);
  if (index >= patches.size() || !patches[index].is_set) return;
  listed.append(py::make_tuple(place, ToBytes(patches[index].interface.bytes()),
                               ToBytes(patches[index].value_info.bytes())));
  for (int64_t node = 0; node < graph.nodes.size(); ++node) {
    if (!graph.nodes[node].has_graph) continue;
    const auto attributes = graph.nodes[node].attributes;
    for (int64_t i = 0; i < attributes.size(); ++i) {
      if (!attributes[i].graph) continue;
      ListPatches(*attributes[i].graph, patches, place + py::make_tuple(py::make_tuple(node, i)), listed);
    }
  }
}

}  // namespace

core::Settings ToSettings(const py::dict& keywords) {
  core::Settings settings;
  py::handle fallback_rule;
  for (const auto [key, value] : keywords) {
    if (value.is_none()) continue;
    const auto name = key.cast<std::string_view>();
    if (name == "check_type") settings.check_type = value.cast<bool>();
    if (name == "strict") settings.strict = value.cast<bool>();
    if (name == "trust_declared") settings.trust_declared = value.cast<bool>();
    if (name == "trust_defaults") settings.trust_defaults = value.cast<bool>();
    if (name == "merge_broadcasts") settings.merge_broadcasts = value.cast<bool>();
    if (name == "dims") settings.dims = value.cast<decltype(settings.dims)>();
    if (name == "input_shapes") settings.input_shapes = value.cast<decltype(settings.input_shapes)>();
    if (name == "fallback_rule") fallback_rule = value;
    if (name == "folder")
      settings.read_external = core::ExternalReaderFor(value.cast<std::filesystem::path>());
  }
  settings.find_user_rule = PythonRules(settings.check_type, fallback_rule);
  return settings;
}

void BindShapeInference(py::module_ module) {
  module.def("infer_bytes", [](const py::bytes& model, const py::dict& settings) {
    return Annotated(model, settings, InferredModel::Lists::kPacked);
  });
  module.def("infer_bytes_with_summary", [](const py::bytes& model, const py::dict& settings) {
    InferredModel::Summary summary;
    const py::bytes annotated = Annotated(model, settings, InferredModel::Lists::kAsStored, &summary);
    return py::make_tuple(annotated, ToTuple(summary));
  });
  module.def("infer_patches", [](const py::bytes& model, const py::dict& keywords) {
    const std::string_view bytes(model);
    core::Settings settings = ToSettings(keywords);
    std::optional<InferredModel> inferred;
    WithoutGil(bytes.size(), [&] { inferred.emplace(bytes, std::move(settings)).patches(); });
    py::list listed;
    ListPatches(inferred->graph(), inferred->patches(), py::tuple(), listed);
    return listed;
  });
  module.def("infer_file", [](const std::filesystem::path& source, const std::filesystem::path& target,
                              const py::dict& keywords) {
    core::Settings settings = ToSettings(keywords);
    InferredModel::Summary summary;
    {
      const py::gil_scoped_release released;
      core::InferredFile file(source, std::move(settings));
      summary = file.inferred().summary();
      file.save(target);
    }
    return ToTuple(summary);
  });
  module.def("uses_external_data", &core::UsesExternalData);
  module.def("write_file", [](const std::filesystem::path& path, const py::bytes& content) {
    core::WriteFile(path, {std::string_view(content)});
  });
  module.def("copy_file", [](const std::filesystem::path& source, const std::filesystem::path& target) {
    const py::gil_scoped_release released;
    core::MappedFile file(source);
    core::WriteFile(target, {file.bytes()}, &file);
  });
}

}  // namespace onnx_light::bindings
