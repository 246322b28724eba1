// A shared library with a copy of onnx-light of its own, for rules_test.cc.

#include "rules_plugin.h"

using namespace onnx_light::onnx_optim;

void AddPluginRules(RuleRegistry& rules) {
  rules.Add("plugin", "Pool", [](RuleContext& op) {
    const SymbolicDim rows = op.Dim(0, 0);
    const SymbolicDim columns = op.Dim(0, 1);
    op.RequireAtMost(3, columns);
    op.SetOutput(0, op.Dtype(0), {rows * columns, Max(rows, columns) / 2});
  });
  rules.Add("plugin", "Refuse", [](RuleContext&) { throw onnx::InferenceError("refused by the plugin"); });
}

void RegisterInsidePlugin() {
  RegisterRule("plugin", "Pool", [](RuleContext& op) { op.SetOutput(0, op.Dtype(0), {7}); });
}

std::string ShapeInsidePlugin(const std::string& model, const std::string& name, const RuleRegistry& rules) {
  InferenceOptions options;
  options.rules = rules;
  return ToString(Analysis::FromBytes(model, options).Shape(name));
}
