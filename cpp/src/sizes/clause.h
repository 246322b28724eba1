#pragma once

// A model's requirements as logic over its input dims.

#include "analysis/requirements.h"

namespace onnx_light::core {

// An input dim, as an index.
using Variable = size_t;
inline Variable VariableOf(const Atom* symbol) { return static_cast<Variable>(symbol->id); }

// The range of each variable.
using Box = std::vector<Interval>;

struct Clause {
  enum class Kind : uint8_t { kNotNegative, kZero, kAll, kAny };

  Kind kind = Kind::kAll;
  Dim dim = 0;
  std::vector<Clause> parts = {};
  // Those of its formulas, in order.
  std::vector<Variable> variables = {};
};

// That `need` is met, or one of the dims is 0.
Clause ClauseOf(const Requirement& need, Span<Dim> unless_zero = {});
// All of them hold in a run that succeeds.
std::vector<Clause> ClausesOf(const Requirements& requirements);

// False only if no sizes in the box meet the clause.
bool MayHold(const Clause& clause, const Box& box);
// True only if all do.
bool MustHold(const Clause& clause, const Box& box);
// Adds what is left to ask of the clause in the box: nothing if it holds there throughout.
void AddPruned(const Clause& clause, const Box& box, std::vector<Clause>& clauses);

}  // namespace onnx_light::core
