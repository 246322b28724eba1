#pragma once

#include "sizes/solver.h"

namespace onnx_light::core {

// The model's dims where the caller has fixed some of them.
class GivenSizes {
 public:
  // Dims that follow from others are replaced, except for the one that is `sought`. With that, a dim that
  // broadcasts against a formula, as a mask's length does against `past+seq`, is taken to equal it.
  GivenSizes(Solver& solver, const Sizes& sizes, const Atom* sought);

  // The shortest form of a dim of that instance, with numbers for all that the sizes settle.
  Dim settled(const Scope& graph, Dim dim) { return dim.is_formula() ? settled_formula(graph, dim) : dim; }
  // What holds of the input dims that are left. Like the solver, it takes most to be at least 1.
  const Facts* facts() const { return facts_; }
  // An input dim that is either 1 or that formula, if there is one.
  std::pair<const Atom*, Dim> mask() const { return mask_; }
  // Some legal sizes for all input dims, from the largest to the least.
  std::vector<Sizes> samples() const;

  Analysis& analysis() const { return solver_.analysis(); }

 private:
  Dim settled_formula(const Scope& graph, Dim dim);
  Dim substituted(Dim dim) const;
  bool define(const Atom& symbol, Dim value);
  bool solve(Dim zero);
  void solve_requirements();
  void spell_labels(const Sizes& sizes);

  Solver& solver_;
  const Atom* sought_;
  Box box_;
  std::unordered_map<const Atom*, Dim> values_;
  const Facts* facts_ = nullptr;
  std::pair<const Atom*, Dim> mask_;
  // For each polynomial, the last instance that asked, and its answer.
  std::unordered_map<const Poly*, std::pair<const Scope*, Dim>> settled_;
};

}  // namespace onnx_light::core
