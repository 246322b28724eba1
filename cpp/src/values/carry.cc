#include "values/carry.h"

#include <map>
#include <unordered_map>

#include "symbolic/rewrite.h"
#include "values/size_limits.h"

namespace onnx_light::core {
namespace {

// Further back than this, no rule looks for the shapes that contents were computed from.
constexpr int kDeepestMeasured = 64;

// Builds values anew in an arena, from parts that a subclass translates. What it does not know of is
// left behind, which only forgets.
class Rebuilder {
 public:
  explicit Rebuilder(Arena& arena) : arena_(arena) {}
  virtual ~Rebuilder() = default;

  Value value(const Value& old) {
    Value made = old.is_tensor() ? tensor(old) : container(old);
    made.facts = old.facts && old.facts != kImpossible
                     ? Once(facts_, old.facts, [&] { return facts(*old.facts); })
                     : nullptr;
    made.measured = measured(old.measured, kDeepestMeasured);
    made.origin = origin(old.origin);
    made.is_data_free = old.is_data_free;
    return made;
  }

  Dim dim(Dim old) {
    if (!old.is_formula()) return old;
    const Dim sum = Once(sums_, old.poly(), [&] { return formula(Dim(old.poly(), 0)); });
    return old.constant() == 0 ? sum : sum + old.constant();
  }

 protected:
  template <class Map, class Make>
  static typename Map::mapped_type Once(Map& made, typename Map::key_type key, Make make) {
    const auto found = made.find(key);
    return found != made.end() ? found->second : made.emplace(key, make()).first->second;
  }

 private:
  virtual Dim formula(Dim old) = 0;
  virtual const Facts* facts(const Facts& old) = 0;
  virtual int32_t origin(int32_t old) = 0;
  virtual int32_t mask_id(int32_t old) = 0;

  Span<Dim> dims(Span<Dim> old) {
    Dims made;
    for (const Dim item : old) made.push_back(dim(item));
    return arena_.copy(made.span());
  }

  Value tensor(const Value& old) {
    Value made = Value::Tensor(old.dtype(), old.kind());
    if (old.has_rank()) {
      made.adopt_shape(dims(old.shape()));
    } else {
      made.set_size(dim(old.size()), arena_);
    }
    if (!old.is_blank()) add_elements(old, made);
    return made;
  }

  // The contents, or what stands in for them.
  void add_elements(const Value& old, Value& made) {
    if (old.has_contents()) {
      made.adopt_contents(dims(old.contents()));
    } else if (old.has_progression()) {
      made.set_progression({dim(old.progression().first), dim(old.progression().step)}, arena_);
    } else if (old.mask().id != 0) {
      made.set_mask({mask_id(old.mask().id), old.mask().is_binary});
    } else if (const Span<int64_t> list = old.long_list(); !list.empty()) {
      made.adopt_long_list(
          Once(lists_, {list.begin(), list.size()}, [&] { return arena_.make(arena_.copy(list)); }));
    } else if (!old.pieces().empty()) {
      made.adopt_pieces(arena_.make(arena_.copy(values(old.pieces()).span())));
    } else if (const Alternatives* both = old.alternatives(); both && dim(both->condition).is_known()) {
      made.adopt_alternatives(Once(alternatives_, both, [&] {
        return arena_.make(Alternatives{dim(both->condition), value(both->if_true), value(both->if_false)});
      }));
    }
  }

  SmallVector<Value> values(Span<Value> old) {
    SmallVector<Value> made;
    for (const Value& item : old) made.push_back(value(item));
    return made;
  }

  Value container(const Value& old) {
    if (old.kind() == ValueKind::kUnknown) return {};
    if (old.kind() == ValueKind::kOpaque) return Value::Opaque(arena_.copy(old.opaque_message()), arena_);
    const Value element = value(old.element());
    if (old.kind() == ValueKind::kMap) return Value::Map(old.dtype(), element, arena_);
    if (old.kind() == ValueKind::kOptional) return Value::Optional(element, dim(old.length()), arena_);
    if (old.has_items()) return Value::SequenceOf(values(old.items()), element, arena_);
    const auto& [totals, chunk, axis] = old.chunking();
    return Value::Sequence(element, dim(old.length()), arena_, {dims(totals), dim(chunk), axis});
  }

  const Measured* measured(const Measured* old, int levels) {
    if (!old || levels == 0) return nullptr;
    return Once(measured_, old, [&] {
      return arena_.make(
          Measured{dims(old->shape), measured(old->first, levels - 1), measured(old->second, levels - 1)});
    });
  }

  Arena& arena_;
  std::unordered_map<const Poly*, Dim> sums_;
  std::unordered_map<const Facts*, const Facts*> facts_;
  std::unordered_map<const Measured*, const Measured*> measured_;
  std::unordered_map<const Alternatives*, const Alternatives*> alternatives_;
  std::map<std::pair<const int64_t*, int64_t>, const Span<int64_t>*> lists_;
};

// Of two dims that are equal, rules prefer the older, so the symbols are made in their old order.
using SymbolsById = std::map<int32_t, const Atom*>;

class SymbolFinder final : public Rebuilder {
 public:
  SymbolFinder(Arena& scratch, SymbolsById& found) : Rebuilder(scratch), found_(found) {}

 private:
  Dim formula(Dim old) override {
    ForEachSymbol(old, [&](const Atom& symbol) { found_.emplace(symbol.id, &symbol); });
    return old;
  }
  const Facts* facts(const Facts& old) override {
    for (const Bound& bound : old.bounds) dim(Dim(bound.poly, 0));
    return nullptr;
  }
  int32_t origin(int32_t old) override { return old; }
  int32_t mask_id(int32_t old) override { return old; }

  SymbolsById& found_;
};

class Carrier final : public Rebuilder {
 public:
  Carrier(const Workspace& from, Workspace& to, const SymbolsById& symbols)
      : Rebuilder(to.arena()), from_(from), to_(to), first_mask_id_(to.last_mask_id) {
    to.last_mask_id += from.last_mask_id;
    to.has_alternatives |= from.has_alternatives;
    to.table.continue_names(from.table);
    for (const auto& [id, symbol] : symbols) symbols_.emplace(symbol, counterpart(*symbol));
  }

  // Whoever asks again for the symbol that stands for a formula, or for a mask's count, must get the same.
  void keep_stand_ins() {
    std::map<int32_t, std::pair<DimTable::Key, Dim>> by_age;
    from_.table.for_each_answer([&](const DimTable::Key& key, const DimTable::Answer& answer) {
      const bool made_a_symbol = key.question == Question::kStandIn || key.question == Question::kMaskCount;
      if (made_a_symbol && is_carried(key.a) && is_carried(answer.dim))
        by_age[TraitsOf(answer.dim).newest] = {key, answer.dim};
    });
    for (const auto& [age, memo] : by_age) {
      const auto& [key, symbol] = memo;
      const Dim asked =
          key.question == Question::kMaskCount ? mask_id(static_cast<int32_t>(key.a.constant())) : dim(key.a);
      if (asked.is_known())
        to_.table.remember({key.question, asked}, [carried = dim(symbol)] { return carried; });
    }
  }

 private:
  Dim counterpart(const Atom& symbol) {
    DimTable& table = to_.table;
    if (symbol.role == SymbolRole::kNamed) return table.symbol(symbol.name);
    const Dim made = table.new_symbol(symbol.role, origin(symbol.origin), symbol.bounds);
    if (!symbol.name.empty() && !table.find_symbol(symbol.name))
      table.give_name(*AsSymbol(made), symbol.name);
    return made;
  }

  bool is_carried(Dim old) const {
    bool has_all = true;
    ForEachSymbol(old, [&](const Atom& symbol) { has_all &= symbols_.count(&symbol) != 0; });
    return has_all;
  }

  Dim formula(Dim old) override {
    const Atom* atom = LoneAtom(old);
    if (atom && atom->kind == AtomKind::kRatio)
      return to_.table.make_atom(atom->kind, Dims{dim(atom->args[0]), dim(atom->args[1])});
    return Substitute(old, [&](const Atom& symbol) { return symbols_.at(&symbol); });
  }

  const Facts* facts(const Facts& old) override {
    const Facts* made = nullptr;
    for (const Bound& bound : old.bounds) {
      const Facts* more = Union(made, Assume(nullptr, dim(Dim(bound.poly, 0)), bound.range));
      if (more != kImpossible) made = more;
    }
    return made;
  }

  int32_t origin(int32_t old) override {
    if (old < 0) return old;
    return Once(origins_, old,
                [&] { return to_.add_origin(from_.origins[static_cast<size_t>(old)].detached()); });
  }

  int32_t mask_id(int32_t old) override { return first_mask_id_ + old; }

  const Workspace& from_;
  Workspace& to_;
  int32_t first_mask_id_;
  std::unordered_map<const Atom*, Dim> symbols_;
  std::unordered_map<int32_t, int32_t> origins_;
};

}  // namespace

void Carry(const Workspace& from, Workspace& to, const std::vector<Value*>& values,
           const std::vector<Dim*>& dims) {
  SymbolsById symbols;
  Arena scratch;
  SymbolFinder finder(scratch, symbols);
  for (const Value* value : values) finder.value(*value);
  for (const Dim* dim : dims) finder.dim(*dim);

  // Nothing changes unless all arrives.
  Carrier carrier(from, to, symbols);
  std::vector<Value> carried;
  carried.reserve(values.size());
  for (const Value* value : values) carried.push_back(carrier.value(*value));
  Dims carried_dims;
  for (const Dim* dim : dims) carried_dims.push_back(carrier.dim(*dim));
  carrier.keep_stand_ins();
  for (size_t i = 0; i < values.size(); ++i) *values[i] = carried[i];
  for (size_t i = 0; i < dims.size(); ++i) *dims[i] = carried_dims[static_cast<int64_t>(i)];
}

}  // namespace onnx_light::core
