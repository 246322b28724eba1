#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

#include "inference/settings.h"

namespace onnx_light::bindings {

namespace py = pybind11;

// Names in a model need not be UTF-8.
py::str ToText(std::string_view text);

// The settings that a dict of keywords from Python gives; see `Settings` in _core/__init__.pyi.
core::Settings ToSettings(const py::dict& keywords);

void BindRegistry(py::module_ module);
void BindExpressions(py::module_ module);
void BindAnalysis(py::module_ module);
// Finds the rules and schemas that users have registered, and `fallback`, if given, for unknown operators.
std::function<core::UserRule(const core::OperatorQuery&)> PythonRules(bool check_type, py::handle fallback);

void BindContext(py::module_ module);
void BindFiles(py::module_ module);
void BindFragments(py::module_ module);
void BindRules(py::module_ module);
void BindEager(py::module_ module);
void BindShapeInference(py::module_ module);

}  // namespace onnx_light::bindings
