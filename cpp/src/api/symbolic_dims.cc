#include "api/symbolic_dims.h"

#include "analysis/evaluator.h"
#include "base/text.h"
#include "onnx_light/errors.h"

namespace onnx_light::onnx_optim {

// Each shared library has its own copy of the core, with its own seed for hashes. So a formula takes along
// the code of the copy that made it, and only that touches its table.
struct DimAlgebra {
  using Operation = core::Dim (*)(core::Dim, core::Dim);

  Operation add, subtract, multiply, divide, remainder, divide_up, max, min;
  std::string (*print)(core::Dim);
  core::Dim (*evaluate)(core::Dim, const core::Sizes&);
  std::vector<const core::Atom*> (*symbols)(core::Dim);
};

namespace {

using core::Dim;

constexpr DimAlgebra kOwnAlgebra{
    core::operator+,
    core::operator-,
    core::operator*,
    core::FloorDiv,
    core::Mod,
    core::CeilDiv,
    [](Dim a, Dim b) { return core::Max(a, b); },
    [](Dim a, Dim b) { return core::Min(a, b); },
    [](Dim dim) { return Print(dim); },
    [](Dim dim, const core::Sizes& sizes) { return core::Evaluator(sizes)(dim); },
    core::SymbolsOf,
};

// The members of a SymbolicDim, which the public headers cannot name.
struct Parts {
  Dim dim;
  const DimAlgebra* algebra;
};

template <class To, class From>
To Reinterpreted(From from) {
  static_assert(sizeof(To) == sizeof(From) && std::is_trivially_copyable_v<To> &&
                std::is_trivially_copyable_v<From>);
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

const DimAlgebra& AlgebraOf(SymbolicDim dim) {
  const auto parts = Reinterpreted<Parts>(dim);
  return parts.dim.is_formula() ? *parts.algebra : kOwnAlgebra;
}

SymbolicDim Compute(DimAlgebra::Operation DimAlgebra::* operation, SymbolicDim a, SymbolicDim b) {
  const DimAlgebra& algebra = AlgebraOf(Inner(a).is_formula() ? a : b);
  return Reinterpreted<SymbolicDim>(Parts{(algebra.*operation)(Inner(a), Inner(b)), &algebra});
}

}  // namespace

Dim Inner(SymbolicDim dim) { return Reinterpreted<Parts>(dim).dim; }
SymbolicDim Outer(Dim dim) { return Reinterpreted<SymbolicDim>(Parts{dim, &kOwnAlgebra}); }

SymbolicDim SymbolicDim::Unknown() { return Outer(core::Dim::Unknown()); }
bool SymbolicDim::IsKnown() const { return Inner(*this).is_known(); }
bool SymbolicDim::IsInt() const { return Inner(*this).is_int(); }
int64_t SymbolicDim::AsInt() const {
  if (!IsInt()) throw InferenceError(core::Text("the rule needs a number, not ", ToString(*this)));
  return constant_;
}

SymbolicDim operator+(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::add, a, b); }
SymbolicDim operator-(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::subtract, a, b); }
SymbolicDim operator*(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::multiply, a, b); }
SymbolicDim operator/(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::divide, a, b); }
SymbolicDim operator%(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::remainder, a, b); }
SymbolicDim CeilDiv(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::divide_up, a, b); }
SymbolicDim Max(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::max, a, b); }
SymbolicDim Min(SymbolicDim a, SymbolicDim b) { return Compute(&DimAlgebra::min, a, b); }
SymbolicDim operator-(SymbolicDim a) { return 0 - a; }
std::string ToString(SymbolicDim dim) { return AlgebraOf(dim).print(Inner(dim)); }

SymbolicDim Evaluate(SymbolicDim dim, const core::Sizes& sizes) {
  const DimAlgebra& algebra = AlgebraOf(dim);
  return Reinterpreted<SymbolicDim>(Parts{algebra.evaluate(Inner(dim), sizes), &algebra});
}

std::vector<std::string> Symbols(SymbolicDim dim) {
  const DimAlgebra& algebra = AlgebraOf(dim);
  std::vector<std::string> names;
  for (const core::Atom* symbol : algebra.symbols(Inner(dim))) names.push_back(algebra.print(symbol->dim()));
  return names;
}

}  // namespace onnx_light::onnx_optim
