#pragma once

#include <functional>

#include "symbolic/facts.h"

namespace onnx_light::core {

// `dim` with each symbol replaced by `replacement(symbol)`. Numbers for all of them evaluate it.
Dim Substitute(Dim dim, const std::function<Dim(const Atom&)>& replacement);

Dim SimplifyCompound(const Poly& poly, const Facts* facts);

// A formula that equals `dim` where `facts` hold, and is no longer. Symbols keep their names, so
// that one size keeps one spelling from node to node.
inline Dim Simplify(Dim dim, const Facts* facts) {
  const Poly* poly = dim.poly();
  if (!poly || !poly->traits.compound) return dim;
  const Dim simplified = SimplifyCompound(*poly, facts) + dim.constant();
  return simplified.is_known() ? simplified : dim;
}

// Like Simplify, but a symbol also gives way to a number or an older symbol that it must equal.
Dim SimplifyFully(Dim dim, const Facts* facts);

}  // namespace onnx_light::core
