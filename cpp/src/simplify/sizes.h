#pragma once

// Computing sizes from their formulas, with fewer nodes than the model takes.

#include "simplify/edits.h"

namespace onnx_light::core::simplify {

// The earlier values from which a formula can be read.
class SizeSources {
 public:
  struct Sources {
    // Short lists and scalars that have it as an element, and tensors that have it as a dim.
    std::vector<Variable*> holders;
    std::vector<Variable*> tensors;
  };

  // Offers the value to the nodes that come later.
  void add(Variable& variable);
  // Those of the formula plus any constant; null if there are none.
  const Sources* find(Dim formula) const;

 private:
  std::unordered_map<const Poly*, Sources> by_formula_;
};

// Both return an edit only if it leaves fewer nodes.
Edit RebuildSizes(const Node& node, const SizeSources& sources, Arena& arena);
Edit RebuildTarget(const Node& node, const SizeSources& sources, Arena& arena);

}  // namespace onnx_light::core::simplify
