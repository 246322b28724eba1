#pragma once

#include <functional>

#include "symbolic/facts.h"

namespace onnx_light::core {

// `dim` with each symbol replaced by `replacement(symbol)`. Numbers for all of them evaluate it.
Dim Substitute(Dim dim, const std::function<Dim(const Atom&)>& replacement);
// The same for one symbol.
Dim Replace(Dim dim, const Atom& symbol, Dim value);
// `dim` with floor divisions, which have a value for all sizes.
Dim WithoutExactDivisions(Dim dim);

// The first step of Simplify: each atom gives way to what the facts make of it.
Dim SimplifyAtoms(Dim dim, const Facts* facts);
Dim SimplifyCompound(const Poly& poly, const Facts* facts);

// A formula that equals `dim` where `facts` hold, and is no longer. Symbols keep their names, so
// that one size keeps one spelling from node to node.
inline Dim Simplify(Dim dim, const Facts* facts) {
  const Poly* poly = dim.poly();
  if (!poly || !poly->traits.compound) return dim;
  if (poly->simplified_under == facts && poly->simplified == Dim(poly, 0)) return dim;
  const Dim simplified = SimplifyCompound(*poly, facts) + dim.constant();
  return simplified.is_known() ? simplified : dim;
}

// Like Simplify, but a symbol also gives way to a number or an older symbol that it must equal.
Dim SimplifyFully(Dim dim, const Facts* facts);

}  // namespace onnx_light::core
