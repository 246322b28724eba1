#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

#include "inference/settings.h"

namespace onnx_light::bindings {

namespace py = pybind11;

// Names in a model need not be UTF-8.
py::str ToText(std::string_view text);

// From anything but a bool that has __index__. Past 64 bits the first gives nothing, and the second throws.
std::optional<int64_t> IntegerIfSmall(py::handle number);
int64_t ToInteger(py::handle number);

// Those of `Settings()` in Python: with users' rules, and a poll for signals.
core::Settings DefaultSettings();

void BindSettings(const py::module_& module);
void BindRegistry(py::module_ module);
void BindExpressions(py::module_ module);
void BindAnalysis(py::module_ module);
// Finds the schemas that users have registered with onnx, and otherwise `fallback`, if it is given.
std::function<core::UserRule(const core::OperatorQuery&)> SchemaRules(py::handle fallback);

void BindContext(py::module_ module);
void BindFiles(py::module_ module);
void BindFragments(py::module_ module);
void BindRules(py::module_ module);
void BindSizes(py::module_ module);
void BindEager(py::module_ module);
void BindShapeInference(py::module_ module);
void BindSimplify(py::module_ module);

}  // namespace onnx_light::bindings
