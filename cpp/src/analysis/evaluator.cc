#include "analysis/evaluator.h"

#include <stdexcept>

#include "base/text.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {

Evaluator::Evaluator(const Sizes& sizes) : sizes_(sizes) {
  for (const auto& [name, size] : sizes) {
    if (size < 0) throw std::invalid_argument(Text("the size of '", name, "' cannot be negative"));
  }
}

Dim Evaluator::operator()(Dim dim) {
  if (!dim.is_formula()) return dim;
  const auto [entry, is_new] = known_.try_emplace(dim.poly());
  if (is_new)
    entry->second = Substitute(Dim(dim.poly(), 0), [&](const Atom& symbol) { return size_of(symbol); });
  return entry->second + dim.constant();
}

Dim Evaluator::size_of(const Atom& symbol) const {
  if (symbol.name.empty()) return Dim::Unknown();
  if (const auto given = sizes_.find(std::string(symbol.name)); given != sizes_.end()) return given->second;
  const auto spelt = symbol.role == SymbolRole::kNamed ? SpeltSize(symbol.name, sizes_) : std::nullopt;
  return spelt ? *spelt : Dim::Unknown();
}

std::vector<const Atom*> SymbolsOf(Dim dim) {
  std::vector<const Atom*> symbols;
  for (Dims pending{dim}; !pending.empty();) {
    const Dim next = pending[-1];
    pending.pop_back();
    for (const Term& term : TermsOf(next)) {
      for (const Atom* atom : term.atom->factors) {
        if (atom->kind == AtomKind::kSymbol) symbols.push_back(atom);
        pending.append(atom->args);
      }
    }
  }
  std::sort(symbols.begin(), symbols.end(), ById);
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
  return symbols;
}

}  // namespace onnx_light::core
