#pragma once

#include "onnx_light/onnx_optim/analysis.h"

#ifdef _WIN32
#define PLUGIN_API __declspec(dllexport)
#else
#define PLUGIN_API __attribute__((visibility("default")))
#endif

PLUGIN_API void AddPluginRules(onnx_light::onnx_optim::RuleRegistry& rules);
PLUGIN_API void RegisterInsidePlugin();
PLUGIN_API std::string ShapeInsidePlugin(const std::string& model, const std::string& name,
                                         const onnx_light::onnx_optim::RuleRegistry& rules);
