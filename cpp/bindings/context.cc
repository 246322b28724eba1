#include <pybind11/stl.h>

#include "api/named_values.h"
#include "bindings.h"

namespace onnx_light::bindings {
namespace {

using core::NamedValues;
using onnx_optim::OptimDim;
using onnx_optim::OptimShape;
using onnx_optim::OptimTensor;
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
#define ADD(enumerator) types[#enumerator] = static_cast<uint64_t>(TensorType::enumerator);
#define ADD_ELEMENT_TYPE(name, enumerator, number) ADD(enumerator)
  // clang-format off
  ONNX_LIGHT_ELEMENT_TYPES(ADD_ELEMENT_TYPE)
  ADD(kSequence) ADD(kOptional) ADD(kSparse) ADD(kMap)
  ADD(kMapInt64Float) ADD(kMapInt64Double) ADD(kMapInt64String) ADD(kSeqMapInt64Float)
  ADD(kMapStringFloat) ADD(kMapStringDouble) ADD(kMapStringInt64) ADD(kSeqMapStringFloat)
#undef ADD_ELEMENT_TYPE
#undef ADD
  return types;
  // clang-format on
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

// The base class of Python's ShapesContext.
struct Context {
  NamedValues* operator->() const { return values.get(); }

  void replace(std::unique_ptr<NamedValues> others) {
    values->require_idle();
    values.swap(others);
  }

  std::unique_ptr<NamedValues> values = std::make_unique<NamedValues>();
};

}  // namespace

void BindContext(py::module_ module) {
  using namespace py::literals;
  py::class_<Context>(module, "Context", py::module_local())
      .def(py::init<>())
      .def(
          "has", [](const Context& self, std::string_view name) { return self->has(name); }, "name"_a)
      .def(
          "names",
          [](const Context& self) {
            py::list names;
            for (const std::string& name : self->names()) names.append(ToText(name));
            return names;
          },
          "In alphabetical order.")
      .def(
          "set_opset_version",
          [](Context& self, std::string_view domain, int64_t version) { self->set_opset(domain, version); },
          "domain"_a, "version"_a, "A domain without a version has its newest.")
      .def("_copy_from",
           [](Context& self, const Context& other) {
             self.replace(std::make_unique<NamedValues>(*other.values));
           })
      .def("_set",
           [](Context& self, const std::string& name, uint64_t dtype, py::handle shape,
              py::handle item_shape) {
             OptimTensor tensor(nullptr, static_cast<TensorType>(dtype), ReadShape(shape),
                                ReadShape(item_shape));
             self->set(name, std::move(tensor));
           })
      .def("_get",
           [](const Context& self, std::string_view name) {
             const OptimTensor tensor = WithKeyError([&] { return self->get(name); });
             return py::make_tuple(static_cast<uint64_t>(tensor.Dtype()), ShapeToPython(tensor.Shape()),
                                   ShapeToPython(tensor.ItemShape()));
           })
      .def("_infer_model",
           [](Context& self, std::string_view model, core::Settings settings) {
             self.replace(std::make_unique<NamedValues>(model, std::move(settings)));
           })
      .def("_infer",
           [](Context& self, std::string_view node) {
             WithKeyError([&] { self->infer(node, DefaultSettings()); });
           })
      .def("_infer_ml", [](Context& self, std::string_view op_type, std::string_view node,
                           const std::vector<std::string>& inputs) {
        WithKeyError([&] { self->infer_ml(op_type, node, inputs); });
      });
  module.def("checked_shape", [](py::handle dims) { return ShapeToPython(ReadShape(dims)); });
  module.def("named_types", NamedTypes);
  module.def("type_name", [](uint64_t dtype) { return ToString(static_cast<TensorType>(dtype)); });
}

}  // namespace onnx_light::bindings
