#include "api/rule_values.h"

#include "values/real.h"
#include "writer/sight.h"

namespace onnx_light::core {

const Value& ItemOf(const Value& value) { return Innermost(value.element()); }

std::optional<std::vector<double>> NumbersOf(Span<Dim> contents) {
  std::vector<double> numbers;
  for (const Dim element : contents) {
    const std::optional<double> number = NumberOf(element);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

void SetRuleContents(OpContext& op, int64_t index, Span<Dim> contents) {
  Value value = op.result(index);
  if (value.kind() != ValueKind::kTensor || !IsIndexType(value.dtype())) return;
  Output(value, op.arena()).set_contents(contents);
  op.set_output(index, value);
}

}  // namespace onnx_light::core
