#pragma once

#include <string_view>

#include "symbolic/dim.h"
#include "symbolic/interval.h"

namespace onnx_light::core {

class DimTable;
struct PointValues;

enum class AtomKind : uint8_t {
  kSymbol,
  kProduct,   // of two or more other atoms
  kFloorDiv,  // args[0] // args[1]
  kExactDiv,
  kMod,  // only by a formula: `a % 4` is kept as `a - 4*(a//4)`
  kMax,
  kMin,
  kBroadcast,
  kRatio,  // args[0] / args[1] in floating point; like Dim::Real, never part of a larger formula
};

enum class SymbolRole : uint8_t {
  kNamed,    // a dim_param of the model
  kOpen,     // a size that has no name
  kTrip,     // the index of a loop's trip, inside its body
  kElement,  // an element of a tensor; it may be negative, and is never written as a dim
};

// What a formula contains, at any depth.
struct Traits {
  uint64_t symbols = 0;    // one bit for each symbol, shared when there are many
  int32_t length = 0;      // about as many characters as it prints in
  int32_t newest = -1;     // the highest id of a symbol
  bool compound = false;   // an atom that is neither a symbol nor a product
  bool anonymous = false;  // a symbol that is not kNamed
  bool element = false;    // a kElement symbol
  bool exact = false;      // a kExactDiv

  void include(const Traits& part) {
    symbols |= part.symbols;
    length += part.length;
    newest = std::max(newest, part.newest);
    compound |= part.compound;
    anonymous |= part.anonymous;
    element |= part.element;
    exact |= part.exact;
  }
};

// What a polynomial cannot look into. Ids grow, so an atom's id is above those of its parts.
struct Atom {
  AtomKind kind = AtomKind::kSymbol;
  mutable SymbolRole role = SymbolRole::kNamed;
  int32_t id = 0;
  Span<Dim> args;
  Span<const Atom*> factors;  // by id; the atom itself unless it is a product
  Interval bounds;
  Traits traits;
  const Poly* alone = nullptr;    // 1 * this
  mutable std::string_view name;  // of a symbol; an anonymous one gets it when first written
  int32_t origin = -1;            // for the maker of a symbol to say where it arose

  Dim dim() const { return {alone, 0}; }
  bool is_extremum() const { return kind == AtomKind::kMax || kind == AtomKind::kMin; }
  bool is_quotient() const { return kind == AtomKind::kFloorDiv || kind == AtomKind::kExactDiv; }
  // A quotient whose divisor is a number, which is then at least 2.
  bool is_quotient_by_int() const { return is_quotient() && args[1].is_int(); }
};

using Factors = SmallVector<const Atom*>;

inline bool ById(const Atom* a, const Atom* b) { return a->id < b->id; }

struct Term {
  int64_t coefficient;
  const Atom* atom;

  friend bool operator==(Term a, Term b) { return a.coefficient == b.coefficient && a.atom == b.atom; }
};

// A sum of terms, ordered by atom id, without its constant.
struct Poly {
  DimTable* table = nullptr;
  int32_t id = 0;
  Span<Term> terms;
  Interval bounds;
  Traits traits;

  // Its last bounds under some facts, with their stamp. A proof meets the same formulas at every step.
  mutable uint64_t bounded_under = UINT64_MAX;
  mutable Interval last_bounds = {};
  // The last answer of Simplify, which is asked about the same formula again and again.
  mutable const Facts* simplified_under = nullptr;
  mutable Dim simplified = Dim::Unknown();
  // Worked out when first needed; see counterexamples.h.
  mutable const PointValues* point_values = nullptr;
};

inline Span<Term> TermsOf(Dim dim) { return dim.is_formula() ? dim.poly()->terms : Span<Term>(); }
inline Traits TraitsOf(Dim dim) { return dim.is_formula() ? dim.poly()->traits : Traits(); }

// The atom, if `dim` is one atom plus a constant.
inline const Atom* LoneAtom(Dim dim) {
  const Span<Term> terms = TermsOf(dim);
  return terms.size() == 1 && terms[0].coefficient == 1 ? terms[0].atom : nullptr;
}

// The symbol, if `dim` is nothing else.
inline const Atom* AsSymbol(Dim dim) {
  const Atom* atom = LoneAtom(dim);
  return atom && atom->kind == AtomKind::kSymbol && dim.constant() == 0 ? atom : nullptr;
}

// Calls `use` with each occurrence of a symbol.
template <class Use>
void ForEachSymbol(Dim dim, const Use& use) {
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.atom->factors) {
      if (atom->kind == AtomKind::kSymbol) use(*atom);
      for (const Dim arg : atom->args) ForEachSymbol(arg, use);
    }
  }
}

// The same for those that are not kNamed.
template <class Use>
void ForEachAnonymousSymbol(Dim dim, const Use& use) {
  if (!TraitsOf(dim).anonymous) return;
  ForEachSymbol(dim, [&](const Atom& symbol) {
    if (symbol.traits.anonymous) use(symbol);
  });
}

inline bool Mentions(Dim dim, const Atom& symbol) {
  bool found = false;
  if ((TraitsOf(dim).symbols & symbol.traits.symbols) != 0)
    ForEachSymbol(dim, [&](const Atom& other) { found |= &other == &symbol; });
  return found;
}

// The table of whichever is a formula.
inline DimTable& TableOf(Dim a, Dim b = 0) { return *(a.is_formula() ? a : b).poly()->table; }

// The greatest common divisor of the coefficients, leaving the constant aside; 0 for an integer.
int64_t CoefficientGcd(Dim dim);
// The greatest integer that divides a formula, its constant included.
int64_t CommonFactor(Dim formula);
// `dim // divisor`, for a divisor of every coefficient.
Dim DivideTerms(Dim dim, int64_t divisor);

// dim == slope * atom + rest, where `rest` has no term with `atom` as a factor.
struct LinearForm {
  Dim slope;
  Dim rest;
};
LinearForm SplitOn(Dim dim, const Atom* atom);

// Collects terms in any order and makes one normalised dim of them.
class SumBuilder {
 public:
  void add(int64_t value) { failed_ |= AddOverflows(constant_, value, constant_); }
  void add(int64_t coefficient, const Atom* atom) {
    // Most terms come in order.
    const int64_t size = terms_.size();
    if (coefficient == 0 || size >= kUsualTerms || (size > 0 && terms_.end()[-1].atom->id >= atom->id))
      return merge(coefficient, atom);
    terms_.push_back({coefficient, atom});
  }
  void add(int64_t scale, Dim dim);
  // Adds `coefficient` times the product of `factors`, which are ordered by id.
  void add_product(int64_t coefficient, Span<const Atom*> factors);
  Dim finish();

 private:
  static constexpr int kUsualTerms = 12;

  void merge(int64_t coefficient, const Atom* atom);

  SmallVector<Term, kUsualTerms> terms_;
  int64_t constant_ = 0;
  bool failed_ = false;
};

}  // namespace onnx_light::core
