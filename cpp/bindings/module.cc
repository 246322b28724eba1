#include <pybind11/stl/filesystem.h>

#include "dim.h"
#include "gil.h"
#include "onnx_light/errors.h"

namespace onnx_light::bindings {
namespace {

// onnx is imported only to raise its exceptions, since importing it takes longer than most inferences.
void RaiseFromOnnx(const char* module, const char* name, const std::exception& error) {
  py::set_error(Import(module).attr(name), ToText(error.what()));
}

void Translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InferenceError& error) {
    RaiseFromOnnx("onnx.shape_inference", "InferenceError", error);
  } catch (const ValidationError& error) {
    RaiseFromOnnx("onnx.checker", "ValidationError", error);
  } catch (const std::invalid_argument& error) {
    py::set_error(PyExc_ValueError, ToText(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().default_error_condition().value(),
                                                error.code().message(), py::str(py::cast(error.path1()))));
  }
}

}  // namespace

py::str ToText(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

// pybind11's own conversion would take a bool, and truncate a numpy float.
std::optional<int64_t> IntegerIfSmall(py::handle number) {
  // Before numpy 2.3, its bool passes for an index.
  const bool is_numpy_bool = std::string_view(Py_TYPE(number.ptr())->tp_name).substr(0, 10) == "numpy.bool";
  if (PyBool_Check(number.ptr()) || is_numpy_bool) throw py::type_error("a bool is no dim");
  const auto index = py::reinterpret_steal<py::object>(PyNumber_Index(number.ptr()));
  if (!index) throw py::error_already_set();
  int overflows = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(index.ptr(), &overflows);
  return overflows ? std::nullopt : std::optional(value);
}

int64_t ToInteger(py::handle number) {
  if (const std::optional<int64_t> value = IntegerIfSmall(number)) return *value;
  throw std::runtime_error("the number overflows 64 bits");
}

}  // namespace onnx_light::bindings

PYBIND11_MODULE(_core, module) {
  using namespace onnx_light::bindings;
  py::register_local_exception_translator(Translate);
  BindRegistry(module.def_submodule("registry"));
  BindExpressions(module.def_submodule("expressions"));
  BindDim(module);
  BindSettings(module);
  BindAnalysis(module.def_submodule("analysis"));
  BindContext(module.def_submodule("context"));
  BindFiles(module.def_submodule("files"));
  BindFragments(module.def_submodule("fragments"));
  BindRules(module.def_submodule("rules"));
  BindSizes(module.def_submodule("sizes"));
  BindEager(module.def_submodule("eager"));
  BindShapeInference(module.def_submodule("shape_inference"));
  BindSimplify(module.def_submodule("simplify"));
}
