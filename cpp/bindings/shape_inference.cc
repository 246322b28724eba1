#include <pybind11/stl.h>

#include "analysis.h"
#include "gil.h"
#include "inference/inferred_model.h"
#include "ir_types.h"
#include "proto/changes.h"
#include "weight_guess.h"

namespace onnx_light::bindings {
namespace {

using core::InferredModel;

// Below this, letting go of the GIL costs more than other threads gain.
constexpr size_t kShortModel = 4096;

template <class Work>
void WithoutGilIfLong(size_t model_size, Work work) {
  std::optional<WithoutGil> released;
  if (model_size > kShortModel) released.emplace();
  work();
}

py::bytes ToBytes(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

py::bytes Annotated(const py::bytes& model, py::handle given) {
  core::Settings settings = given.is_none() ? DefaultSettings() : given.cast<core::Settings>();
  const std::string_view bytes(model);
  std::optional<InferredModel> inferred;
  std::unique_ptr<core::proto::SplicedModel> spliced;
  WithoutGilIfLong(bytes.size(), [&] {
    spliced = std::make_unique<core::proto::SplicedModel>(
        inferred.emplace(bytes, std::move(settings)).annotated(InferredModel::Lists::kPacked));
  });
  py::bytes result(nullptr, spliced->size());
  spliced->copy_to(PyBytes_AS_STRING(result.ptr()));
  return result;
}

std::unique_ptr<InferredModel> WithPatches(const py::bytes& model, core::Settings settings) {
  const std::string_view bytes(model);
  std::unique_ptr<InferredModel> inferred;
  WithoutGilIfLong(bytes.size(), [&] {
    inferred = std::make_unique<InferredModel>(bytes, std::move(settings));
    inferred->patches();
  });
  return inferred;
}

py::list ToList(const std::vector<core::proto::GraphChanges::Entry>& entries) {
  py::list listed;
  for (const auto& [index, bytes] : entries) listed.append(py::make_tuple(index, ToBytes(bytes)));
  return listed;
}

void ListChanges(const core::proto::Graph& graph, const std::vector<core::proto::GraphPatch>& patches,
                 const py::tuple& place, py::list& listed) {
  const auto index = static_cast<size_t>(graph.index);
  if (index >= patches.size() || !patches[index].is_set) return;
  const core::proto::GraphChanges changes = ChangesOf(graph, patches[index]);
  listed.append(py::make_tuple(place, ToList(changes.inputs), ToList(changes.outputs), changes.kept,
                               ToBytes(changes.added), changes.places));
  for (int64_t node = 0; node < graph.nodes.size(); ++node) {
    if (!graph.nodes[node].has_graph) continue;
    const auto attributes = graph.nodes[node].attributes;
    for (int64_t i = 0; i < attributes.size(); ++i) {
      if (!attributes[i].graph) continue;
      ListChanges(*attributes[i].graph, patches, place + py::make_tuple(py::make_tuple(node, i)), listed);
    }
  }
}

py::tuple AllChanges(InferredModel& inferred) {
  py::list listed;
  ListChanges(inferred.graph(), inferred.patches(), py::tuple(), listed);
  py::dict functions;
  for (const core::proto::Function& function : inferred.model().functions) {
    const std::string changed =
        core::proto::Joined(core::proto::SplicedModel(function, inferred.patches()).pieces());
    if (changed != function.body.bytes)
      functions[py::int_(&function - inferred.model().functions.begin())] = py::bytes(changed);
  }
  return py::make_tuple(listed, functions);
}

}  // namespace

void BindShapeInference(py::module_ module) {
  module.def("seems_heavy", SeemsHeavy);
  module.def("infer_bytes", Annotated);
  module.def("infer_changes", [](const py::bytes& model, core::Settings settings) {
    return AllChanges(*WithPatches(model, std::move(settings)));
  });
  module.def("serialize_ir",
             [](py::handle model, py::handle encoder) { return IrWriter(encoder).write(model); });
  module.def("infer_ir_types", [](const py::bytes& model, py::list graphs, core::Settings settings) {
    return py::list(IrTypes(*WithPatches(model, std::move(settings)), std::move(graphs)).groups());
  });
  module.def("changes_of", [](HeldAnalysis& held) { return AllChanges(held.analysis.model()); });
  module.def("sorted_places", [](HeldAnalysis& held) {
    const std::vector<int32_t>& order = held.analysis.main().order;
    std::vector<size_t> places(order.size());
    for (size_t place = 0; place < order.size(); ++place) places[static_cast<size_t>(order[place])] = place;
    return places;
  });
}

}  // namespace onnx_light::bindings
