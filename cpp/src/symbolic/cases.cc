#include "symbolic/cases.h"

#include "symbolic/prover.h"
#include "symbolic/rewrite.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// The max and min atoms of a formula, at any depth.
struct Extrema {
  explicit Extrema(Dim dim) { visit(dim); }

  int count = 0;
  const Atom* oldest_pair = nullptr;
  // Whether there is a division or a broadcast that some values make undefined.
  bool is_partial = false;

 private:
  void visit(Dim dim) {
    if (!TraitsOf(dim).compound) return;
    for (const Term& term : TermsOf(dim)) {
      for (const Atom* atom : term.atom->factors) {
        for (const Dim arg : atom->args) visit(arg);
        const bool divides = atom->is_quotient() || atom->kind == AtomKind::kMod;
        is_partial |= atom->kind == AtomKind::kExactDiv || atom->kind == AtomKind::kBroadcast ||
                      (divides && !atom->args[1].is_int());
        if (!atom->is_extremum()) continue;
        ++count;
        if (atom->args.size() == 2 && (!oldest_pair || ById(atom, oldest_pair))) oldest_pair = atom;
      }
    }
  }
};

// One form for a size that is `a` where a division leaves a remainder and `b` where it leaves none, if
// rounding the quotient up gives that; otherwise Unknown.
Dim RoundedUp(Dim a, const Facts* uneven, Dim b, const Facts* even) {
  for (const Term& term : TermsOf(a)) {
    const Atom& quotient = *term.atom;
    if (quotient.kind != AtomKind::kFloorDiv || !quotient.args[1].is_int()) continue;
    const Dim remainder = Mod(quotient.args[0], quotient.args[1]);
    const Dim lowered = a - term.coefficient;
    if (ProveAtMost(1, remainder, uneven) && ProveAtMost(remainder, 0, even) && ProveEqual(lowered, b, even))
      return lowered + (CeilDiv(quotient.args[0], quotient.args[1]) - quotient.dim()) * term.coefficient;
  }
  return Dim::Unknown();
}

// Whether a formula that comes from one side can be evaluated on the other.
bool DividesSafely(Dim dim, const Facts* facts) {
  if (!TraitsOf(dim).compound) return true;
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.atom->factors) {
      const bool divides = atom->is_quotient() || atom->kind == AtomKind::kMod;
      if (divides && !ProveUnequal(atom->args[1], 0, facts)) return false;
      const auto is_safe = [&](Dim arg) { return DividesSafely(arg, facts); };
      if (!std::all_of(atom->args.begin(), atom->args.end(), is_safe)) return false;
    }
  }
  return true;
}

// `and` and `or` as min and max, from whose value facts about both operands follow. Otherwise Unknown.
Dim Connective(const Fork& fork, Dim a, Dim b) {
  const auto is_flag = [&](Dim dim) {
    return ProveAtMost(0, dim, fork.facts) && ProveAtMost(dim, 1, fork.facts);
  };
  if ((!a.is_int() && !b.is_int()) || !is_flag(a) || !is_flag(b)) return Dim::Unknown();
  const Dim picks_number = a.is_int() ? fork.condition : 1 - fork.condition;
  if (!a.is_int()) std::swap(a, b);
  return a == 1 ? Max(picks_number, b, fork.facts) : Min(1 - picks_number, b, fork.facts);
}

// The x of an atom that is min(1,max(0,x)) plus a constant, or Unknown.
Dim ClampedToFlag(const Atom& atom) {
  if (atom.kind != AtomKind::kMin || atom.args.size() != 2 || !atom.args[0].is_int()) return Dim::Unknown();
  const Dim inner = atom.args[1] - (atom.args[0] - 1);
  const Atom* clamp = LoneAtom(inner);
  if (clamp && clamp->kind == AtomKind::kMax && clamp->args.size() == 2 &&
      clamp->args[0] == -inner.constant())
    return clamp->args[1] + inner.constant();
  return inner;
}

// Two sizes with an upper bound as one atom, in which each is pushed to 0 or below on the other's side.
// Unlike a sum of products, that stays short when it is multiplied. Otherwise Unknown.
Dim Clamped(const Fork& fork, Dim a, Dim b) {
  const Atom* flag = LoneAtom(fork.condition);
  const Dim tested = flag ? ClampedToFlag(*flag) : Dim::Unknown();
  if (!tested.is_known() || fork.condition.constant() != 1 - flag->args[0]) return Dim::Unknown();
  const int64_t most = std::max({Bounds(a, fork.if_true).hi, Bounds(b, fork.if_false).hi, int64_t{1}});
  if (most > INT32_MAX || !ProveAtMost(0, a, fork.if_true) || !ProveAtMost(0, b, fork.if_false))
    return Dim::Unknown();
  const auto clamped = [&](Dim own, Dim other, Dim lead, const Facts* other_side) {
    return ProveAtMost(own, other, other_side) ? own : Min(own, lead * most, fork.facts);
  };
  return Max(clamped(a, b, tested, fork.if_false), clamped(b, a, 1 - tested, fork.if_true), fork.facts);
}

}  // namespace

Dim JoinRemainderTests(Dim sum) {
  const Span<Term> terms = TermsOf(sum);
  for (const Term& flag : terms.size() > 1 ? terms : Span<Term>()) {
    const Dim tested = ClampedToFlag(*flag.atom);
    for (const Term& term : TermsOf(tested)) {
      if (term.atom->kind != AtomKind::kFloorDiv || !term.atom->args[1].is_int()) continue;
      const Dim divisor = term.atom->args[1];
      const Dim least = flag.atom->args[0] - 1;
      const bool is_clamped = tested != flag.atom->args[1] - least;
      if (!ProveAtMost(is_clamped ? 1 - divisor : 0, tested) || !ProveAtMost(tested, divisor)) continue;
      const Dim joined = sum + (CeilDiv(tested, divisor) + least - flag.atom->dim()) * flag.coefficient;
      if (joined.is_known() && TermsOf(joined).size() < terms.size()) return JoinRemainderTests(joined);
    }
  }
  return sum;
}

const Facts* CommonFacts(const Fork& fork) {
  const Facts* common = fork.facts;
  if (!fork.if_true || fork.if_true == kImpossible) return common;
  for (const Bound& bound : fork.if_true->bounds) {
    const Dim dim(bound.poly, 0);
    if (Extrema(dim).is_partial) continue;
    const Interval other = Bounds(dim, fork.if_false);
    const Facts* more =
        Assume(common, dim, {std::min(bound.range.lo, other.lo), std::max(bound.range.hi, other.hi)});
    if (more != kImpossible) common = more;
  }
  return common;
}

Dim Choose(const Fork& fork, Dim a, Dim b) {
  if (a == b || fork.if_false == kImpossible) return a;
  if (fork.if_true == kImpossible) return b;
  if (!a.is_known() || !b.is_known()) return Dim::Unknown();
  // One side's formula may give the other's size wherever that other is taken.
  if (!Extrema(a).is_partial && ProveEqual(a, b, fork.if_false)) return a;
  if (!Extrema(b).is_partial && ProveEqual(a, b, fork.if_true)) return b;
  if (!DividesSafely(a, fork.facts) || !DividesSafely(b, fork.facts)) return Dim::Unknown();
  // A division that is exact on one side need not be so on the other.
  if (Extrema(a).is_partial) a = WithoutExactDivisions(a);
  if (Extrema(b).is_partial) b = WithoutExactDivisions(b);
  if (const Dim flag = Connective(fork, a, b); flag.is_known()) return flag;
  const Dim plain = Simplify(Select(fork.condition, a, b), fork.facts);
  // The difference between the two only counts on one side.
  const auto with_step = [&](Dim base, Dim flag, Dim other, const Facts* side) {
    const Dim step = Simplify(other - base, side);
    return Extrema(step).is_partial ? plain : Simpler(plain, base + flag * step);
  };
  const Dim stepped = Simpler(with_step(b, fork.condition, a, fork.if_true),
                              with_step(a, 1 - fork.condition, b, fork.if_false));
  return Extrema(a).is_partial || Extrema(b).is_partial ? stepped : Simpler(stepped, Clamped(fork, a, b));
}

Dim JoinCases(Dim sum, const Facts* facts) {
  constexpr int kMostExtrema = 8;
  const Extrema extrema(sum);
  if (extrema.count < 2 || extrema.count > kMostExtrema || !extrema.oldest_pair) return sum;
  const auto join = [&] {
    const Atom& pair = *extrema.oldest_pair;
    const Dim lead = (pair.args[0] - pair.args[1]) * (pair.kind == AtomKind::kMax ? 1 : -1);
    const Facts* first = Assume(facts, lead, Interval::AtLeast(0));
    const Facts* second =
        Assume(facts, lead, ProveAtMost(-1, lead, facts) ? Interval::Point(-1) : Interval::AtMost(-1));
    if (first == kImpossible || second == kImpossible) return sum;
    const Dim a = SimplifyAtoms(sum, first);
    const Dim b = SimplifyAtoms(sum, second);
    if (a == sum || b == sum) return sum;
    Dim best = sum;
    const auto consider = [&](Dim form) {
      // A form from one side could be undefined on the other.
      if (Simpler(best, form) == best || Extrema(form).is_partial) return;
      if (ProveEqual(form, a, first) && ProveEqual(form, b, second)) best = form;
    };
    consider(a);
    consider(b);
    if (best != sum) return best;
    if (const Dim form = RoundedUp(a, first, b, second); form.is_known() && !Extrema(form).is_partial)
      return Simpler(sum, form);
    consider(Min(a, b, facts));
    consider(Max(a, b, facts));
    // A pair that takes two values tells the sides apart itself: min(1,n+min(1,n)) is min(1,n).
    if (const Interval range = pair.bounds; range.has_lo() && range.hi - 1 == range.lo) {
      consider(Select(pair.dim() - range.lo, a, b));
      consider(Select(pair.dim() - range.lo, b, a));
    }
    return best;
  };
  return TableOf(sum).remember({Question::kJoinCases, sum, 0, facts}, join).dim;
}

}  // namespace onnx_light::core
