#pragma once

// The annotations that an inference changes, for the values of an onnx_ir.Model.

#include "inference/inferred_model.h"
#include "ir_writer.h"
#include "proto/changes.h"

namespace onnx_light::bindings {

// Few types are distinct, so values are grouped by them, and Python builds each shape once.
class IrTypes {
 public:
  // `graphs` are those of the IrWriter.
  IrTypes(core::InferredModel& inferred, py::list graphs)
      : patches_(inferred.patches()), graphs_(std::move(graphs)) {
    add_graph(inferred.graph());
    for (const core::proto::Function& function : inferred.model().functions) {
      add_graph(function.body);
      for (const core::proto::Attribute& given : function.defaults) {
        if (given.graph) add_graph(*given.graph);
      }
    }
  }

  // Of (type, values). A type is a TypeProto, or for a tensor its element type and its dims.
  const py::list& groups() const { return groups_; }

 private:
  void add_graph(const core::proto::Graph& graph) {
    const auto index = static_cast<size_t>(graph.index);
    if (index >= patches_.size() || !patches_[index].is_set) return;
    const py::dict values = graphs_[TicketOf(graph)].cast<py::tuple>()[1];
    core::proto::GraphChanges changes = ChangesOf(graph, patches_[index]);
    for (core::proto::Reader field(arena_.copy(changes.added)); field.next();)
      add_entry(field.bytes(), values);
    for (const auto& entry : changes.inputs) add_entry(entry.second, values);
    for (const auto& entry : changes.outputs) add_entry(entry.second, values);
    for (const core::proto::Node& node : graph.nodes)
      core::proto::ForEachSubgraph(node, [&](const core::proto::Graph& inner) { add_graph(inner); });
  }

  void add_entry(std::string_view info, const py::dict& values) {
    using namespace core::proto::value_info_field;
    const py::str name = ToText(core::proto::MergedField(info, kName, arena_));
    // A branch may return a value of an outer graph, which is not its to annotate.
    const py::handle value = PyDict_GetItem(values.ptr(), name.ptr());
    if (!value) return;
    const std::string_view type = core::proto::MergedField(info, kType, arena_);
    auto group = by_type_.find(type);
    if (group == by_type_.end()) {
      group = by_type_.emplace(type, py::list()).first;
      groups_.append(py::make_tuple(to_python(type), group->second));
    }
    group->second.append(value);
  }

  py::object to_python(std::string_view bytes) {
    const core::proto::Type type = core::proto::ParseType(bytes, arena_);
    if (type.kind != core::proto::TypeKind::kTensor) return py::bytes(bytes);
    if (!type.has_shape) return py::make_tuple(type.elem_type, py::none());
    py::list dims;
    for (const core::proto::Dimension& dim : type.dims) {
      if (dim.value >= 0) {
        dims.append(dim.value);
      } else {
        dims.append(dim.param.empty() ? py::object(py::none()) : ToText(dim.param));
      }
    }
    return py::make_tuple(type.elem_type, dims);
  }

  const std::vector<core::proto::GraphPatch>& patches_;
  py::list graphs_;
  core::Arena arena_;
  std::unordered_map<std::string_view, py::list> by_type_;
  py::list groups_;
};

}  // namespace onnx_light::bindings
