#include <pybind11/stl.h>

#include "api/node_by_node.h"
#include "bindings.h"

namespace onnx_light::bindings {
namespace {

using core::NodeByNode;
using onnx_optim::OptimDim;
using onnx_optim::OptimShape;
using onnx_optim::TensorType;

OptimShape ReadShape(py::handle dims) {
  if (dims.is_none()) return OptimShape::UnknownRank();
  std::vector<OptimDim> shape;
  for (const py::handle dim : dims) {
    if (dim.is_none()) {
      shape.emplace_back();
    } else if (py::isinstance<py::str>(dim)) {
      shape.emplace_back(dim.cast<std::string>());
    } else {
      shape.emplace_back(dim.cast<int64_t>());
    }
  }
  return shape;
}

py::object ShapeToPython(const OptimShape& shape) {
  if (!shape.HasRank()) return py::none();
  py::list dims;
  for (const OptimDim& dim : shape.Dims()) {
    dims.append(dim.IsInt()       ? py::cast(dim.AsInt())
                : dim.IsUnknown() ? py::none()
                                  : py::object(ToText(dim.AsExpr())));
  }
  return py::tuple(dims);
}

template <class Work>
auto WithKeyError(Work work) {
  try {
    return work();
  } catch (const std::out_of_range& error) {
    py::set_error(PyExc_KeyError, ToText(error.what()));
    throw py::error_already_set();
  }
}

}  // namespace

void BindContext(py::module_ module) {
  py::class_<NodeByNode>(module, "Values")
      .def(py::init<>())
      .def(py::init<const NodeByNode&>())
      .def(py::init([](std::string_view model, core::Settings settings) {
        return std::make_unique<NodeByNode>(model, std::move(settings));
      }))
      .def("set",
           [](NodeByNode& self, const std::string& name, uint64_t dtype, py::handle shape,
              py::handle item_shape) {
             self.set(name,
                      {nullptr, static_cast<TensorType>(dtype), ReadShape(shape), ReadShape(item_shape)});
           })
      .def("has", &NodeByNode::has)
      .def("get",
           [](const NodeByNode& self, std::string_view name) {
             const auto& tensor = *WithKeyError([&] { return &self.get(name); });
             return py::make_tuple(static_cast<uint64_t>(tensor.Dtype()), ShapeToPython(tensor.Shape()),
                                   ShapeToPython(tensor.ItemShape()));
           })
      .def("names",
           [](const NodeByNode& self) {
             py::list names;
             for (const std::string& name : self.names()) names.append(ToText(name));
             return names;
           })
      .def("set_opset", &NodeByNode::set_opset)
      .def("infer", [](NodeByNode& self,
                       std::string_view node) { WithKeyError([&] { self.infer(node, DefaultSettings()); }); })
      .def("infer_ml", [](NodeByNode& self, std::string_view op_type, std::string_view node,
                          const std::vector<std::string>& inputs) {
        WithKeyError([&] { self.infer_ml(op_type, node, inputs); });
      });
  module.def("type_name", [](uint64_t dtype) { return ToString(static_cast<TensorType>(dtype)); });
}

}  // namespace onnx_light::bindings
