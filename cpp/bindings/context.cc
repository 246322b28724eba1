#include <pybind11/stl.h>

#include "api/named_values.h"
#include "bindings.h"

namespace onnx_light::bindings {
namespace {

using core::NamedValues;
using onnx_optim::OptimDim;
using onnx_optim::OptimShape;
using onnx_optim::TensorType;

int64_t SizeIn(py::handle dim) {
  if (const std::optional<int64_t> size = IntegerIfSmall(dim)) return *size;
  throw py::value_error("the dim does not fit in 64 bits");
}

OptimShape ReadShape(py::handle dims) {
  if (dims.is_none()) return OptimShape::UnknownRank();
  if (py::isinstance<py::str>(dims) || py::isinstance<py::bytes>(dims))
    throw py::type_error(
        core::Text("a shape is a sequence of dims, not ", py::repr(dims).cast<std::string>()));
  std::vector<OptimDim> shape;
  for (const py::handle dim : dims) {
    if (dim.is_none()) {
      shape.emplace_back();
    } else if (py::isinstance<py::str>(dim)) {
      shape.emplace_back(dim.cast<std::string>());
    } else {
      shape.emplace_back(SizeIn(dim));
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

// The members of TensorType.
py::dict NamedTypes() {
  py::dict types;
#define NAMED(enumerator) {#enumerator, TensorType::enumerator}
#define ELEMENT_TYPE(name, enumerator, number) NAMED(enumerator),
  constexpr std::pair<const char*, TensorType> kTypes[] = {ONNX_LIGHT_ELEMENT_TYPES(ELEMENT_TYPE)
                                                               NAMED(kSequence),
                                                           NAMED(kOptional),
                                                           NAMED(kSparse),
                                                           NAMED(kMap),
                                                           NAMED(kMapInt64Float),
                                                           NAMED(kMapInt64Double),
                                                           NAMED(kMapInt64String),
                                                           NAMED(kMapStringFloat),
                                                           NAMED(kMapStringDouble),
                                                           NAMED(kMapStringInt64),
                                                           NAMED(kSeqMapInt64Float),
                                                           NAMED(kSeqMapStringFloat)};
#undef ELEMENT_TYPE
#undef NAMED
  for (const auto& [name, type] : kTypes) types[name] = static_cast<uint64_t>(type);
  return types;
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
  py::class_<NamedValues>(module, "Values")
      .def(py::init<>())
      .def(py::init<const NamedValues&>())
      .def(py::init([](std::string_view model, core::Settings settings) {
        return std::make_unique<NamedValues>(model, std::move(settings));
      }))
      .def("set",
           [](NamedValues& self, const std::string& name, uint64_t dtype, py::handle shape,
              py::handle item_shape) {
             self.set(name,
                      {nullptr, static_cast<TensorType>(dtype), ReadShape(shape), ReadShape(item_shape)});
           })
      .def("has", &NamedValues::has)
      .def("get",
           [](const NamedValues& self, std::string_view name) {
             const auto& tensor = *WithKeyError([&] { return &self.get(name); });
             return py::make_tuple(static_cast<uint64_t>(tensor.Dtype()), ShapeToPython(tensor.Shape()),
                                   ShapeToPython(tensor.ItemShape()));
           })
      .def("names",
           [](const NamedValues& self) {
             py::list names;
             for (const std::string& name : self.names()) names.append(ToText(name));
             return names;
           })
      .def("set_opset", &NamedValues::set_opset)
      .def("infer", [](NamedValues& self,
                       std::string_view node) { WithKeyError([&] { self.infer(node, DefaultSettings()); }); })
      .def("infer_ml", [](NamedValues& self, std::string_view op_type, std::string_view node,
                          const std::vector<std::string>& inputs) {
        WithKeyError([&] { self.infer_ml(op_type, node, inputs); });
      });
  module.def("checked_shape", [](py::handle dims) { return ShapeToPython(ReadShape(dims)); });
  module.def("named_types", NamedTypes);
  module.def("type_name", [](uint64_t dtype) { return ToString(static_cast<TensorType>(dtype)); });
}

}  // namespace onnx_light::bindings
