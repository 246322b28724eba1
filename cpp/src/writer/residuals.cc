#include "writer/residuals.h"

namespace onnx_light::core {
namespace {

// The step that computes the first operand.
const Step* SourceOf(const Scope& scope, const Step& step) {
  const Slot* operand = step.node->inputs.empty() ? nullptr : scope.find_here(step.node->inputs[0]);
  return operand ? scope.producer(*operand) : nullptr;
}

}  // namespace

std::vector<Residual> FindResiduals(const Scope& main) {
  std::vector<Residual> residuals;
  main.for_each_instance([&](const Scope& scope) {
    for (const Step& step : scope.steps) {
      // Before opset 17 the normalization is spelt out, and starts with a mean.
      if (step.op->op_type != "LayerNormalization" && step.op->op_type != "ReduceMean") continue;
      const Step* sum = SourceOf(scope, step);
      if (!sum || sum->op->op_type != "Add") continue;
      const Slot* a = sum->operand(0);
      const Slot* b = sum->operand(1);
      if (!a || !b || a == b || a->value.rank() != 3 || a->value.shape() != b->value.shape()) continue;
      if (AllInts(a->value.shape())) continue;
      const auto place = [&](const Slot* slot) {
        return scope.find_here(slot->name) == slot ? slot->producer : -1;
      };
      if (place(a) > place(b)) std::swap(a, b);
      if (place(b) >= 0) residuals.push_back({a, b});
    }
  });
  return residuals;
}

bool DeclaresResiduals(const Scope& main) {
  const std::vector<Residual> residuals = FindResiduals(main);
  const auto type_of = [&](const Slot& slot) {
    for (const proto::ValueInfo& input :
         slot.source == Slot::kFed ? main.graph->inputs : Span<proto::ValueInfo>()) {
      if (input.name == slot.name) return input.type;
    }
    return slot.declared ? slot.declared->type : std::string_view();
  };
  return std::any_of(residuals.begin(), residuals.end(), [&](const Residual& residual) {
    return residual.branch->declared && type_of(*residual.shortcut) == residual.branch->declared->type;
  });
}

}  // namespace onnx_light::core
