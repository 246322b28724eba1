#include "api/symbolic_dims.h"

#include "analysis/evaluator.h"
#include "base/text.h"
#include "onnx_light/errors.h"

namespace onnx_light::onnx_optim {

SymbolicDim SymbolicDim::Unknown() { return Outer(core::Dim::Unknown()); }
bool SymbolicDim::IsKnown() const { return Inner(*this).is_known(); }
bool SymbolicDim::IsInt() const { return Inner(*this).is_int(); }
int64_t SymbolicDim::AsInt() const {
  if (!IsInt()) throw InferenceError(core::Text("the rule needs a number, not ", Inner(*this)));
  return constant_;
}

SymbolicDim operator+(SymbolicDim a, SymbolicDim b) { return Outer(Inner(a) + Inner(b)); }
SymbolicDim operator-(SymbolicDim a, SymbolicDim b) { return Outer(Inner(a) - Inner(b)); }
SymbolicDim operator-(SymbolicDim a) { return Outer(-Inner(a)); }
SymbolicDim operator*(SymbolicDim a, SymbolicDim b) { return Outer(Inner(a) * Inner(b)); }
SymbolicDim operator/(SymbolicDim a, SymbolicDim b) { return Outer(FloorDiv(Inner(a), Inner(b))); }
SymbolicDim operator%(SymbolicDim a, SymbolicDim b) { return Outer(Mod(Inner(a), Inner(b))); }
SymbolicDim CeilDiv(SymbolicDim a, SymbolicDim b) { return Outer(core::CeilDiv(Inner(a), Inner(b))); }
SymbolicDim Max(SymbolicDim a, SymbolicDim b) { return Outer(core::Max(Inner(a), Inner(b))); }
SymbolicDim Min(SymbolicDim a, SymbolicDim b) { return Outer(core::Min(Inner(a), Inner(b))); }
std::string ToString(SymbolicDim dim) { return Print(Inner(dim)); }

SymbolicDim Evaluate(SymbolicDim dim, const core::Sizes& sizes) {
  return Outer(core::Evaluator(sizes)(Inner(dim)));
}

std::vector<std::string> Symbols(SymbolicDim dim) {
  std::vector<std::string> names;
  for (const core::Atom* symbol : core::SymbolsOf(Inner(dim))) names.push_back(Print(symbol->dim()));
  return names;
}

}  // namespace onnx_light::onnx_optim
