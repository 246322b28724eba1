#include "dim.h"

#include <pybind11/stl.h>

#include "analysis/evaluator.h"

namespace onnx_light::bindings {
namespace {

using core::Dim;

struct HeldDim {
  Dim alive() const {
    home->require_alive();
    return dim;
  }

  std::shared_ptr<DimHome> home;
  Dim dim;
  std::string text;
};

bool IsDim(py::handle given) { return !PyLong_Check(given.ptr()) && py::isinstance<HeldDim>(given); }

}  // namespace

py::object DimHome::to_python(Dim dim) {
  if (dim.is_int()) return py::int_(dim.constant());
  return py::cast(HeldDim{shared_from_this(), dim, can_end() ? core::Print(dim) : ""});
}

py::tuple DimHome::to_python(core::Span<Dim> dims) {
  py::tuple items(dims.size());
  for (int64_t i = 0; i < dims.size(); ++i) items[static_cast<size_t>(i)] = to_python(dims[i]);
  return items;
}

Dim DimHome::to_dim(py::handle given) {
  if (given.is_none()) return Dim::Unknown();
  if (IsDim(given)) {
    const auto& held = given.cast<const HeldDim&>();
    if (held.home.get() != this)
      throw std::runtime_error("a dim belongs to the analysis, or the call of the rule, that made it");
    return held.dim;
  }
  int overflows = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(given.ptr(), &overflows);
  if (number == -1 && PyErr_Occurred()) throw py::error_already_set();
  return overflows ? past_64_bits() : number;
}

core::Dims DimHome::to_dims(py::handle given) {
  core::Dims dims;
  for (const py::handle item : given) dims.push_back(to_dim(item));
  return dims;
}

Dim FormulaIn(py::handle dim) { return dim.cast<const HeldDim&>().alive(); }

void BindDim(const py::module_& module) {
  const std::pair<const char*, DimHome::Operation> operations[] = {
      {"add", core::operator+},     {"sub", core::operator-}, {"mul", core::operator*},
      {"floordiv", core::FloorDiv}, {"mod", core::Mod},
  };
  py::class_<HeldDim> dim(module, "Dim", py::module_local());
  for (const auto& [name, operation] : operations) {
    for (const bool reflected : {false, true}) {
      dim.def(core::Text(reflected ? "__r" : "__", name, "__").c_str(),
              [operation = operation, reflected](const HeldDim& self, py::handle other) {
                const Dim own = self.alive();
                DimHome& home = *self.home;
                const Dim operand = home.to_dim(other);
                return home.to_python(reflected ? home.compute(operation, operand, own)
                                                : home.compute(operation, own, operand));
              });
    }
  }
  dim.def("__neg__", [](py::handle self) { return py::int_(0) - self; })
      .def("__repr__",
           [](const HeldDim& self) { return ToText(self.text.empty() ? core::Print(self.dim) : self.text); })
      .def("__hash__", [](const HeldDim& self) { return self.dim.hash(); })
      .def("__eq__",
           [](const HeldDim& self, py::handle other) -> py::object {
             if (!IsDim(other)) return py::reinterpret_borrow<py::object>(Py_NotImplemented);
             const auto& held = other.cast<const HeldDim&>();
             return py::bool_(self.home == held.home && self.dim == held.dim && self.dim.is_known());
           })
      .def("__bool__",
           [](const HeldDim&) -> bool { throw py::type_error("a symbolic dim may or may not be 0"); })
      .def("evaluate",
           [](const HeldDim& self, const core::Sizes& sizes) {
             const Dim size = core::Evaluator(sizes)(self.alive());
             return size.is_int() ? std::optional(size.constant()) : std::nullopt;
           })
      .def_property_readonly("symbols", [](const HeldDim& self) {
        py::list names;
        for (const core::Atom* symbol : core::SymbolsOf(self.alive()))
          names.append(ToText(core::Print(symbol->dim())));
        return names;
      });
}

}  // namespace onnx_light::bindings
