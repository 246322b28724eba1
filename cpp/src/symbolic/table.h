#pragma once

#include <set>
#include <string_view>

#include "base/arena.h"
#include "base/hash_table.h"
#include "symbolic/polynomial.h"

namespace onnx_light::core {

struct Bound;

// Whether `name` is of the form `unk__N`.
bool IsGeneratedName(std::string_view name);
bool IsIdentifier(std::string_view name);

// The operations whose answers a DimTable remembers.
enum class Question : uint8_t {
  kMultiply,
  kFloorDiv,
  kExactDiv,
  kMax,
  kMin,
  kBroadcast,
  kNonNegative,
  kSimplify,
  kSimplifySymbols,
  kJoinCases,
  kAssume,
  kUnion,
  kStandIn,
  kMaskCount,
};

// Owns the symbols, formulas and facts of one inference. Dims of different tables never meet.
class DimTable {
 public:
  // A formula past either limit becomes Dim::Unknown().
  struct Limits {
    int32_t terms = 64;
    int32_t length = 4000;
  };

  DimTable() = default;
  explicit DimTable(Limits limits) : limits_(limits) {}
  DimTable(const DimTable&) = delete;
  DimTable& operator=(const DimTable&) = delete;

  Arena& arena() { return arena_; }
  const Arena& arena() const { return arena_; }
  const Limits& limits() const { return limits_; }
  void set_limits(Limits limits) { limits_ = limits; }
  // Whether some formula has met the limits, as opposed to an overflow or a division by zero.
  bool outgrown() const { return outgrown_; }
  Dim outgrow() {
    outgrown_ = true;
    return Dim::Unknown();
  }

  // The symbol of that name, which is made if it is new. Like every size it is at least 0.
  Dim symbol(std::string_view name, SymbolRole role = SymbolRole::kNamed, int32_t origin = -1);
  const Atom* find_symbol(std::string_view name) const;
  Dim new_symbol(SymbolRole role, int32_t origin = -1, Interval bounds = Interval::AtLeast(0));
  // Every symbol made from now on has at least this id.
  int32_t next_id() const { return next_id_; }
  // Whether `text` is the name of an input dim, though it reads like a formula.
  bool is_label(std::string_view text) const {
    const Atom* symbol = has_labels_ ? find_symbol(text) : nullptr;
    return symbol && symbol->role == SymbolRole::kNamed;
  }

  void give_name(const Atom& symbol, std::string_view name);
  // Gives each nameless symbol in `dim` a free `unk__N`.
  void name_symbols(Dim dim);
  // Gives out no `unk__N` that `other` has given out.
  void continue_names(const DimTable& other) {
    next_open_name_ = std::max(next_open_name_, other.next_open_name_);
  }

  // These intern their arguments as they are: the functions of dim.h normalise first.
  Dim make_atom(AtomKind kind, Span<Dim> args);
  const Atom* make_product(Span<const Atom*> factors);
  Dim make_sum(Span<Term> terms, int64_t constant);
  const Facts* make_facts(Span<Bound> bounds);
  uint64_t new_stamp() { return ++last_stamp_; }

  struct Key {
    Question question;
    Dim a;
    Dim b = 0;
    const Facts* facts = nullptr;
    const Facts* other = nullptr;

    uint64_t hash() const {
      const uint64_t dims = HashMix(static_cast<uint64_t>(question) << 56, a.hash(), b.hash());
      return HashMix(dims, reinterpret_cast<uintptr_t>(facts), reinterpret_cast<uintptr_t>(other));
    }
    friend bool operator==(const Key& x, const Key& y) {
      return x.question == y.question && x.a == y.a && x.b == y.b && x.facts == y.facts && x.other == y.other;
    }
  };
  struct Answer {
    Dim dim;
    const Facts* facts = nullptr;
  };

  // Calls `compute` once for each key.
  template <class Compute>
  Answer remember(const Key& key, Compute compute) {
    const uint64_t hash = key.hash();
    const Answer* known = recall(key, hash);
    return known ? *known : store(key, hash, Answer{compute()});
  }
  template <class Use>
  void for_each_answer(Use use) const {
    memos_.for_each([&](const Memo& memo) { use(memo.key, memo.answer); });
  }

 private:
  struct Memo {
    Key key;
    Answer answer;
  };

  const Answer* recall(const Key& key, uint64_t hash) const;
  Answer store(const Key& key, uint64_t hash, Answer answer);
  Atom* new_atom(Atom atom);
  const Atom* make_symbol(std::string_view name, SymbolRole role, int32_t origin, Interval bounds);
  void give_free_name(const Atom& symbol);

  Limits limits_;
  Arena arena_;
  HashTable<const Atom> symbols_;
  HashTable<const Atom> atoms_;
  HashTable<const Poly> polys_;
  HashTable<const Facts> facts_;
  HashTable<const Memo> memos_;
  int32_t next_id_ = 0;
  int32_t symbol_count_ = 0;
  int64_t next_open_name_ = 0;
  uint64_t last_stamp_ = 0;
  bool has_labels_ = false;
  bool outgrown_ = false;
};

}  // namespace onnx_light::core
