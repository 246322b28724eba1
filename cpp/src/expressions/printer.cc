#include "expressions/printer.h"

#include <vector>

#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// How tightly a text binds, from loosest to tightest.
enum class Level : uint8_t { kMax, kMin, kSum, kQuotient, kProduct, kAtom };

struct Printed {
  std::string text;
  Level level = Level::kAtom;

  std::string at_least(Level needed) const { return level >= needed ? text : "(" + text + ")"; }
};

std::string Join(const std::vector<std::string>& parts, char separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (!out.empty()) out += separator;
    out += part;
  }
  return out;
}

bool IsDottedName(std::string_view name) {
  std::string plain(name);
  std::replace(plain.begin() + 1, plain.end(), '.', '_');
  std::replace_if(plain.begin(), plain.end(), [](char c) { return (c & 0x80) != 0; }, '_');
  return IsIdentifier(plain);
}

// Ids may not break a tie, since they differ from table to table.
void SortOutermostFirst(Factors& atoms) {
  std::sort(atoms.begin(), atoms.end(), [](const Atom* a, const Atom* b) {
    if (a->traits.length != b->traits.length) return a->traits.length > b->traits.length;
    return Print(a->dim()) < Print(b->dim());
  });
}

// `dim` with `a - 4*(a//4)` written as `a%4`, for that `quotient`; Unknown unless this leaves fewer terms.
Dim WithRemainder(Dim dim, const Atom& quotient) {
  const int64_t divisor = quotient.args[1].constant();
  const auto [slope, rest] = SplitOn(dim, &quotient);
  if (!slope.is_known() || CoefficientGcd(slope) % divisor != 0 || slope.constant() % divisor != 0) {
    return Dim::Unknown();
  }
  const Dim remainder = TableOf(dim).make_atom(AtomKind::kMod, quotient.args);
  const Dim rewritten = rest + DivideTerms(slope, divisor) * (quotient.args[0] - remainder);
  return rewritten.is_formula() && TermsOf(rewritten).size() < TermsOf(dim).size() ? rewritten
                                                                                   : Dim::Unknown();
}

Dim RecoverRemainders(Dim dim) {
  if (TermsOf(dim).size() == 1) return dim;
  Factors quotients;
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.atom->factors) {
      if (atom->kind != AtomKind::kFloorDiv || !atom->args[1].is_int() || quotients.contains(atom)) continue;
      if (term.coefficient % atom->args[1].constant() == 0) quotients.push_back(atom);
    }
  }
  SortOutermostFirst(quotients);
  for (const Atom* quotient : quotients) {
    if (const Dim shorter = WithRemainder(dim, *quotient); shorter.is_known())
      return RecoverRemainders(shorter);
  }
  return dim;
}

// A longer sum is written into models as a product, if it is one.
constexpr size_t kLongestUnfactored = 40;

// A formula that divides `dim` and leaves another, or Unknown.
Dim FindFactor(Dim dim) {
  Factors atoms;
  for (const Term& term : TermsOf(dim).size() > 1 ? TermsOf(dim) : Span<Term>()) {
    for (const Atom* atom : term.atom->factors) {
      if (term.atom->kind == AtomKind::kProduct && !atoms.contains(atom)) atoms.push_back(atom);
    }
  }
  SortOutermostFirst(atoms);
  for (const Atom* atom : atoms) {
    const Dim slope = SplitOn(dim, atom).slope;
    if (!slope.is_formula()) continue;
    const Dim factor = DivideTerms(slope, CommonFactor(slope));
    if (Mod(dim, factor) == 0) return factor;
  }
  return Dim::Unknown();
}

// A max or min that takes two values and multiplies something in `dim`, or null.
const Atom* FindSwitch(Dim dim) {
  Factors atoms;
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom :
         term.atom->kind == AtomKind::kProduct ? term.atom->factors : Span<const Atom*>()) {
      if (atom->is_extremum() && atom->bounds.has_lo() && atom->bounds.hi - 1 == atom->bounds.lo)
        atoms.push_back(atom);
    }
  }
  SortOutermostFirst(atoms);
  return atoms.empty() ? nullptr : atoms[0];
}

// The operands of a max or min, with those of any such operand in its place. Numbers come first.
Dims Flattened(AtomKind kind, Span<Dim> args) {
  Dims flat;
  for (const Dim& arg : args) {
    const Atom* atom = LoneAtom(arg);
    for (const Dim part :
         atom && atom->kind == kind && arg.constant() == 0 ? atom->args : Span<Dim>(&arg, 1)) {
      if (!flat.contains(part)) flat.insert(part.is_int() ? 0 : flat.size(), part);
    }
  }
  return flat;
}

class Printer {
 public:
  explicit Printer(Spelling spelling) : for_model_(spelling == Spelling::kModel) {}

  Printed print(Dim dim) const {
    if (dim.is_real()) return {std::to_string(dim.real())};
    if (!dim.is_known()) return {"?"};
    if (dim.is_int())
      return {std::to_string(dim.constant()), dim.constant() < 0 ? Level::kSum : Level::kAtom};
    if (const Atom* symbol = AsSymbol(dim)) return print_symbol(*symbol);

    Printed printed = print_formula(RecoverRemainders(dim));
    // An input's label is an opaque name, even if it is spelt like this formula.
    const DimTable& table = TableOf(dim);
    while (table.is_label(printed.text)) {
      printed = {printed.at_least(Level::kSum) + "+0", Level::kSum};
    }
    return printed;
  }

 private:
  Printed print_symbol(const Atom& symbol) const {
    if (symbol.name.empty()) return {"?"};
    const std::string name(symbol.name);
    return {(for_model_ ? IsIdentifier(name) : IsDottedName(name)) ? name : "(" + name + ")"};
  }

  Printed print_formula(Dim dim) const {
    const Atom* atom = LoneAtom(dim);
    const int64_t constant = dim.constant();
    if (atom && constant == 0) return print_atom(*atom);
    // The normal form moves constants out of an atom; these two read better with them inside.
    const auto cancels = [&](Dim arg) { return arg.constant() == -constant; };
    if (atom && atom->is_extremum() && std::any_of(atom->args.begin(), atom->args.end(), cancels)) {
      Dims args;
      for (const Dim arg : atom->args) args.push_back(arg + constant);
      if (!args.contains(Dim::Unknown())) return print_extremum(atom->kind, args);
    }
    if (atom && atom->is_quotient_by_int() && constant < 0 && atom->args[0].constant() != 0) {
      const Dim above = atom->args[0] + atom->args[1] * constant;
      if (above.is_known()) return print_quotient(atom->kind, above, atom->args[1]);
    }
    Printed sum = print_sum(dim);
    if (!for_model_ || sum.text.size() <= kLongestUnfactored) return sum;
    if (!FindFactor(dim).is_known()) {
      const Atom* choice = FindSwitch(dim);
      const Printed switched = choice ? print_switched(dim, *choice) : sum;
      return switched.text.size() < sum.text.size() ? switched : sum;
    }
    std::vector<std::string> factors;
    add_factors(dim, factors);
    std::sort(factors.begin(), factors.end());
    return {Join(factors, '*'), Level::kProduct};
  }

  // What `dim` is at the lower value of `choice`, plus the step to the other.
  Printed print_switched(Dim dim, const Atom& choice) const {
    const auto [step, rest] = SplitOn(dim, &choice);
    const Dim base = rest + step * choice.bounds.lo;
    if (!base.is_known() || !step.is_known()) return print_sum(dim);
    const std::string flag = print(choice.dim() - choice.bounds.lo).at_least(Level::kProduct);
    return {print(base).at_least(Level::kSum) + "+" + flag + "*" + print(step).at_least(Level::kProduct),
            Level::kSum};
  }

  void add_factors(Dim dim, std::vector<std::string>& factors) const {
    const Dim factor = FindFactor(dim);
    if (!factor.is_known()) return factors.push_back(print(dim).at_least(Level::kProduct));
    for (const Dim part : {factor, ExactDiv(dim, factor)}) add_factors(part, factors);
  }

  Printed print_sum(Dim dim) const {
    struct Entry {
      bool negative;
      std::string key;
      Printed term;
    };
    std::vector<Entry> entries;
    for (const Term& term : TermsOf(dim)) {
      Printed printed = print_atom(*term.atom);
      std::string key = printed.text;
      if (const int64_t size = std::abs(term.coefficient); size != 1) {
        printed = {std::to_string(size) + "*" + printed.at_least(Level::kProduct), Level::kProduct};
      }
      entries.push_back({term.coefficient < 0, std::move(key), std::move(printed)});
    }
    if (entries.size() == 1 && !entries[0].negative && dim.constant() == 0) return entries[0].term;
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return a.negative != b.negative ? b.negative : a.key < b.key;
    });

    std::string out = dim.constant() > 0 ? std::to_string(dim.constant()) : "";
    for (const Entry& entry : entries) {
      // A leading minus binds tighter than `//`.
      const Level needed = entry.negative && out.empty() ? Level::kProduct : Level::kQuotient;
      if (entry.negative || !out.empty()) out += entry.negative ? '-' : '+';
      out += entry.term.at_least(needed);
    }
    if (dim.constant() < 0) out += std::to_string(dim.constant());
    return {out, Level::kSum};
  }

  Printed print_atom(const Atom& atom) const {
    if (atom.kind == AtomKind::kSymbol) return print_symbol(atom);
    if (atom.is_extremum()) return print_extremum(atom.kind, atom.args);
    if (atom.kind == AtomKind::kBroadcast) return print_broadcast(atom.args);
    if (atom.kind != AtomKind::kProduct) return print_quotient(atom.kind, atom.args[0], atom.args[1]);

    std::vector<std::string> factors;
    for (const Atom* factor : atom.factors) factors.push_back(print_atom(*factor).at_least(Level::kProduct));
    std::sort(factors.begin(), factors.end());
    return {Join(factors, '*'), Level::kProduct};
  }

  Printed print_quotient(AtomKind kind, Dim above, Dim below) const {
    const char* sign = "//";
    if (kind == AtomKind::kMod) sign = "%";
    if (kind == AtomKind::kRatio) sign = "/";
    if (kind == AtomKind::kExactDiv && !for_model_) sign = "/:";
    return {print(above).at_least(Level::kProduct) + sign + print(below).at_least(Level::kAtom),
            Level::kQuotient};
  }

  Printed print_extremum(AtomKind kind, Span<Dim> args) const {
    const bool is_max = kind == AtomKind::kMax;
    std::vector<std::string> parts;
    for (const Dim arg : args) parts.push_back(print(arg).at_least(for_model_ ? Level::kMax : Level::kSum));
    // A number, if there is one, is the first argument and stays there.
    std::sort(parts.begin() + args[0].is_int(), parts.end());
    if (for_model_) return {(is_max ? "max(" : "min(") + Join(parts, ',') + ")"};
    return {Join(parts, is_max ? '^' : '&'), is_max ? Level::kMax : Level::kMin};
  }

  // The greatest operand, or 0 if any is 0.
  Printed print_broadcast(Span<Dim> args) const {
    Dims guards{1};
    guards.append(args);
    const auto print_needed = [&](AtomKind kind, Span<Dim> given) {
      Dims operands = Flattened(kind, given);
      for (int64_t i = operands.size() - 1; i >= 0; --i) {
        const auto covers = [&](const Dim& other) {
          const Dim own = operands[i];
          return other != own && (kind == AtomKind::kMax ? ProveAtMost(own, other) : ProveAtMost(other, own));
        };
        if (std::any_of(operands.begin(), operands.end(), covers)) operands.erase(i);
      }
      return operands.size() == 1 ? print(operands[0]) : print_extremum(kind, operands);
    };
    const Printed size = print_needed(AtomKind::kMax, args);
    const Printed guard = print_needed(AtomKind::kMin, guards);
    return {size.at_least(Level::kProduct) + "*" + guard.at_least(Level::kProduct), Level::kProduct};
  }

  bool for_model_;
};

}  // namespace

std::string Print(Dim dim, Spelling spelling) {
  if (const Atom* symbol = AsSymbol(dim); symbol && !symbol->name.empty()) return std::string(symbol->name);
  return Printer(spelling).print(dim).text;
}

}  // namespace onnx_light::core
