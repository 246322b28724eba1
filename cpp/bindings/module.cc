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

}  // namespace onnx_light::bindings

PYBIND11_MODULE(_core, module) {
  using namespace onnx_light::bindings;
  py::register_local_exception_translator(Translate);
  BindRegistry(module.def_submodule("registry"));
  BindExpressions(module.def_submodule("expressions"));
  BindDim(module);
  BindAnalysis(module.def_submodule("analysis"));
  BindContext(module.def_submodule("context"));
  BindFiles(module.def_submodule("files"));
  BindFragments(module.def_submodule("fragments"));
  BindRules(module.def_submodule("rules"));
  BindEager(module.def_submodule("eager"));
  BindShapeInference(module.def_submodule("shape_inference"));
}
