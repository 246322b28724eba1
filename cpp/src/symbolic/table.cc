#include "symbolic/table.h"

#include <string>

#include "symbolic/bounds.h"

namespace onnx_light::core {
namespace {

constexpr std::string_view kGeneratedPrefix = "unk__";
// A name counts for at most this much, so that long names alone do not make a formula too large.
constexpr size_t kLongestCountedName = 100;
// What walks a formula recurses, and must fit the 512 kB stack that some systems give a thread.
constexpr int kDeepestFormula = 100;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// With the sign or operator that goes before it.
int32_t NumberLength(int64_t value) {
  int32_t length = 1;
  for (; value != 0; value /= 10) ++length;
  return length;
}

// Whether atoms nest more than `levels` deep in any of `dims`.
bool NestsDeeper(Span<Dim> dims, int levels) {
  if (levels < 0) return true;
  for (const Dim dim : dims) {
    // Each level adds more than this to the length.
    if (TraitsOf(dim).length < 4 * levels) continue;
    for (const Term& term : TermsOf(dim)) {
      for (const Atom* atom : term.atom->factors) {
        if (!atom->args.empty() && NestsDeeper(atom->args, levels - 1)) return true;
      }
    }
  }
  return false;
}

}  // namespace

bool IsGeneratedName(std::string_view name) {
  const size_t size = kGeneratedPrefix.size();
  return name.size() > size && name.substr(0, size) == kGeneratedPrefix &&
         std::all_of(name.begin() + size, name.end(), IsDigit);
}

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !IsDigit(name[0]) && std::all_of(name.begin(), name.end(), [](char c) {
    return c == '_' || IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

Atom* DimTable::new_atom(Atom prototype) {
  Atom* atom = arena_.make(prototype);
  atom->id = next_id_++;
  if (atom->factors.empty()) atom->factors = {arena_.make<const Atom*>(atom), 1};
  if (atom->kind != AtomKind::kSymbol) atom->bounds = BoundsFromParts(*atom, nullptr);
  const Span<Term> terms(arena_.make(Term{1, atom}), 1);
  atom->alone = arena_.make(Poly{this, atom->id, terms, atom->bounds, atom->traits});
  return atom;
}

const Atom* DimTable::make_symbol(std::string_view name, SymbolRole role, int32_t origin, Interval bounds) {
  Atom atom;
  atom.name = name;
  atom.role = role;
  atom.origin = origin;
  atom.bounds = bounds;
  atom.traits.symbols = uint64_t{1} << (symbol_count_++ % 64);
  atom.traits.anonymous = role != SymbolRole::kNamed;
  atom.traits.element = role == SymbolRole::kElement;
  atom.traits.length =
      static_cast<int32_t>(atom.traits.anonymous ? 8 : std::min(name.size(), kLongestCountedName));
  atom.traits.newest = next_id_;
  return new_atom(atom);
}

Dim DimTable::new_symbol(SymbolRole role, int32_t origin, Interval bounds) {
  return make_symbol({}, role, origin, bounds)->dim();
}

Dim DimTable::symbol(std::string_view name, SymbolRole role, int32_t origin) {
  const auto make = [&] {
    has_labels_ |= role == SymbolRole::kNamed && !IsIdentifier(name);
    return make_symbol(arena_.copy(name), role, origin, Interval::AtLeast(0));
  };
  return symbols_.find_or_add(HashText(name), [&](const Atom& a) { return a.name == name; }, make)->dim();
}

const Atom* DimTable::find_symbol(std::string_view name) const {
  return symbols_.find(HashText(name), [&](const Atom& atom) { return atom.name == name; });
}

void DimTable::give_name(const Atom& symbol, std::string_view name) {
  symbol.name = arena_.copy(name);
  symbols_.find_or_add(
      HashText(name), [&](const Atom& other) { return other.name == name; }, [&] { return &symbol; });
}

void DimTable::give_free_name(const Atom& symbol) {
  std::string name;
  do {
    name = std::string(kGeneratedPrefix) + std::to_string(next_open_name_++);
  } while (find_symbol(name));
  give_name(symbol, name);
}

void DimTable::name_symbols(Dim dim) {
  ForEachAnonymousSymbol(dim, [&](const Atom& symbol) {
    if (symbol.name.empty()) give_free_name(symbol);
  });
}

Dim DimTable::make_atom(AtomKind kind, Span<Dim> args) {
  Atom atom;
  atom.kind = kind;
  uint64_t hash = static_cast<uint64_t>(kind);
  for (const Dim arg : args) {
    if (!arg.is_known()) return Dim::Unknown();
    hash = HashMix(hash, arg.hash());
    atom.traits.include(TraitsOf(arg));
    atom.traits.length += 1 + NumberLength(arg.constant());
  }
  atom.traits.compound = true;
  atom.traits.exact |= kind == AtomKind::kExactDiv;
  atom.traits.length += 3;
  if (kind == AtomKind::kBroadcast) atom.traits.length = 2 * atom.traits.length + 3;
  if (atom.traits.length > limits_.length || args.size() > limits_.terms) return outgrow();
  if (NestsDeeper(args, kDeepestFormula - 1)) return outgrow();

  const auto matches = [&](const Atom& other) { return other.kind == kind && other.args == args; };
  const auto make = [&] {
    atom.args = arena_.copy(args);
    return new_atom(atom);
  };
  return atoms_.find_or_add(hash, matches, make)->dim();
}

const Atom* DimTable::make_product(Span<const Atom*> factors) {
  uint64_t hash = static_cast<uint64_t>(AtomKind::kProduct);
  for (const Atom* factor : factors) hash = HashMix(hash, factor);
  const auto make = [&] {
    Atom atom;
    atom.kind = AtomKind::kProduct;
    atom.factors = arena_.copy(factors);
    for (const Atom* factor : factors) atom.traits.include(factor->traits);
    atom.traits.length += 3 * static_cast<int32_t>(factors.size() - 1);
    return new_atom(atom);
  };
  return atoms_.find_or_add(hash, [&](const Atom& other) { return other.factors == factors; }, make);
}

Dim DimTable::make_sum(Span<Term> terms, int64_t constant) {
  if (terms.size() > limits_.terms) return outgrow();
  const Poly* poly = terms[0].atom->alone;
  if (terms.size() > 1 || terms[0].coefficient != 1) {
    uint64_t hash = 0;
    for (const Term& term : terms)
      hash = HashMix(hash, reinterpret_cast<uintptr_t>(term.atom), static_cast<uint64_t>(term.coefficient));
    const auto make = [&] {
      Poly* made = arena_.make(Poly{this, next_id_++, arena_.copy(terms), Interval::Point(0), {}});
      for (const Term& term : terms) {
        made->bounds = made->bounds + term.atom->bounds * term.coefficient;
        made->traits.include(term.atom->traits);
        made->traits.length += term.coefficient == 1 ? 1 : 1 + NumberLength(term.coefficient);
      }
      return made;
    };
    poly = polys_.find_or_add(hash, [&](const Poly& other) { return other.terms == terms; }, make);
  }
  return poly->traits.length > limits_.length ? outgrow() : Dim(poly, constant);
}

const Facts* DimTable::make_facts(Span<Bound> bounds) {
  uint64_t hash = 0;
  for (const Bound& bound : bounds) {
    hash = HashMix(hash + static_cast<uint64_t>(bound.range.lo), bound.poly) +
           static_cast<uint64_t>(bound.range.hi);
  }
  const auto make = [&] {
    Facts* made = arena_.make(Facts(arena_.copy(bounds)));
    made->stamp = new_stamp();
    return made;
  };
  return facts_.find_or_add(
      HashMix(hash, 1), [&](const Facts& other) { return other.bounds == bounds; }, make);
}

const DimTable::Answer* DimTable::recall(const Key& key, uint64_t hash) const {
  const Memo* memo = memos_.find(hash, [&](const Memo& other) { return other.key == key; });
  return memo ? &memo->answer : nullptr;
}

DimTable::Answer DimTable::store(const Key& key, uint64_t hash, Answer answer) {
  const auto matches = [&](const Memo& other) { return other.key == key; };
  return memos_.find_or_add(hash, matches, [&] { return arena_.make(Memo{key, answer}); })->answer;
}

}  // namespace onnx_light::core
