#pragma once

#include <vector>

#include "inference/labels.h"
#include "symbolic/table.h"

namespace onnx_light::core {

// Formulas at given sizes. A label such as `past + seq` that they lack is computed from its parts.
class Evaluator {
 public:
  // `sizes` must outlive this. Throws std::invalid_argument for a negative one.
  explicit Evaluator(const Sizes& sizes);

  // A number, or Unknown.
  Dim operator()(Dim dim);

 private:
  Dim size_of(const Atom& symbol) const;

  const Sizes& sizes_;
  std::unordered_map<const Poly*, Dim> known_;
};

// Each once, in the order in which they were made.
std::vector<const Atom*> SymbolsOf(Dim dim);

}  // namespace onnx_light::core
