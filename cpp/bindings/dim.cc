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

// A plain CPython type: through pybind11's dispatch, one addition costs as much as a rule of the torch pass.
struct DimObject {
  PyObject head;
  HeldDim held;
};

PyTypeObject* dim_type = nullptr;

bool IsDim(py::handle given) { return Py_TYPE(given.ptr()) == dim_type; }

HeldDim& Held(py::handle dim) {
  if (!IsDim(dim)) throw py::type_error("expected a Dim");
  return reinterpret_cast<DimObject*>(dim.ptr())->held;
}

// No exception may leave a slot.
template <class Work>
PyObject* AsSlot(Work work) noexcept {
  try {
    return work().release().ptr();
  } catch (...) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

template <DimHome::Operation kOperation>
PyObject* NumberSlot(PyObject* a, PyObject* b) {
  return AsSlot([&] {
    DimHome& home = *Held(IsDim(a) ? a : b).home;
    home.require_alive();
    const Dim left = home.to_dim(a);
    return home.to_python(home.compute(kOperation, left, home.to_dim(b)));
  });
}

PyObject* Negate(PyObject* self) { return NumberSlot<core::operator- >(py::int_(0).ptr(), self); }

PyObject* Compare(PyObject* self, PyObject* other, int relation) {
  if (!IsDim(other) || (relation != Py_EQ && relation != Py_NE)) Py_RETURN_NOTIMPLEMENTED;
  const HeldDim &a = Held(self), &b = Held(other);
  return PyBool_FromLong((a.home == b.home && a.dim == b.dim && a.dim.is_known()) == (relation == Py_EQ));
}

// Never -1, which would mean an error.
Py_hash_t Hash(PyObject* self) { return static_cast<Py_hash_t>(Held(self).dim.hash() & PY_SSIZE_T_MAX); }

PyObject* Represent(PyObject* self) {
  const HeldDim& held = Held(self);
  return AsSlot([&] { return ToText(held.text.empty() ? core::Print(held.dim) : held.text); });
}

int RefuseTruth(PyObject*) {
  PyErr_SetString(PyExc_TypeError, "a symbolic dim may or may not be 0");
  return -1;
}

void Free(PyObject* self) {
  Held(self).~HeldDim();
  PyObject_Free(self);
  Py_DECREF(dim_type);
}

template <class Function>
PyType_Slot Slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

py::object DimHome::to_python(Dim dim) {
  if (dim.is_int()) return py::int_(dim.constant());
  HeldDim held{shared_from_this(), dim, can_end() ? core::Print(dim) : std::string()};
  DimObject* made = PyObject_New(DimObject, dim_type);
  if (!made) throw py::error_already_set();
  new (&made->held) HeldDim(std::move(held));
  return py::reinterpret_steal<py::object>(&made->head);
}

py::tuple DimHome::to_python(core::Span<Dim> dims) {
  py::tuple items(dims.size());
  for (int64_t i = 0; i < dims.size(); ++i) items[static_cast<size_t>(i)] = to_python(dims[i]);
  return items;
}

Dim DimHome::to_dim(py::handle given) {
  if (given.is_none()) return Dim::Unknown();
  if (IsDim(given)) {
    const HeldDim& held = Held(given);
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

Dim FormulaIn(py::handle dim) { return Held(dim).alive(); }

void BindDim(const py::module_& module) {
  PyType_Slot slots[] = {
      Slot(Py_nb_add, NumberSlot<core::operator+ >),
      Slot(Py_nb_subtract, NumberSlot<core::operator- >),
      Slot(Py_nb_multiply, NumberSlot<core::operator*>),
      Slot(Py_nb_floor_divide, NumberSlot<core::FloorDiv>),
      Slot(Py_nb_remainder, NumberSlot<core::Mod>),
      Slot(Py_nb_negative, Negate),
      Slot(Py_nb_bool, RefuseTruth),
      Slot(Py_tp_richcompare, Compare),
      Slot(Py_tp_hash, Hash),
      Slot(Py_tp_repr, Represent),
      Slot(Py_tp_dealloc, Free),
      {},
  };
  PyType_Spec spec = {"onnx_light.onnx_optim._core.Dim", sizeof(DimObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  // This reference is never dropped.
  const py::handle type = PyType_FromSpec(&spec);
  if (!type) throw py::error_already_set();
  dim_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.attr("Dim") = type;

  const auto evaluate = [](py::handle self, const core::Sizes& sizes) {
    const Dim size = core::Evaluator(sizes)(FormulaIn(self));
    return size.is_int() ? std::optional(size.constant()) : std::nullopt;
  };
  const auto symbols = [](py::handle self) {
    py::list names;
    for (const core::Atom* symbol : core::SymbolsOf(FormulaIn(self)))
      names.append(ToText(core::Print(symbol->dim())));
    return names;
  };
  type.attr("evaluate") = py::cpp_function(evaluate, py::name("evaluate"), py::is_method(type));
  type.attr("symbols") = py::module_::import("builtins").attr("property")(py::cpp_function(symbols));
}

}  // namespace onnx_light::bindings
