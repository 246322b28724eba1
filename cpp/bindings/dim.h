#pragma once

// The one type of Python's symbolic dims.

#include "bindings.h"

namespace onnx_light::bindings {

// Where dims come from. Those of two homes never meet.
class DimHome : public std::enable_shared_from_this<DimHome> {
 public:
  using Operation = core::Dim (*)(core::Dim, core::Dim);

  DimHome() = default;
  DimHome(const DimHome&) = delete;
  DimHome& operator=(const DimHome&) = delete;
  virtual ~DimHome() = default;

  // Throws once the table of the dims is gone.
  virtual void require_alive() const {}
  // Whether that can happen, so that a dim needs its text at once.
  virtual bool can_end() const { return false; }
  // All arithmetic on its dims goes through here.
  virtual core::Dim compute(Operation operation, core::Dim a, core::Dim b) { return operation(a, b); }

  // An int, or a Dim.
  py::object to_python(core::Dim dim);
  py::tuple to_python(core::Span<core::Dim> dims);
  // From an integer, a Dim of this home, or None for an unknown size.
  core::Dim to_dim(py::handle given);
  core::Dims to_dims(py::handle given);

 private:
  // What stands for an integer that large.
  virtual core::Dim past_64_bits() { throw std::overflow_error("the number overflows 64 bits"); }
};

// The dim in a Python Dim, whatever its home.
core::Dim FormulaIn(py::handle dim);

void BindDim(const py::module_& module);

}  // namespace onnx_light::bindings
