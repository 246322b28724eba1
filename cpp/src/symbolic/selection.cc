// Operations that pick one of their operands: max, min and broadcast, and comparisons built on them.

#include "symbolic/prover.h"
#include "symbolic/table.h"

namespace onnx_light::core {
namespace {

// Adds `candidate` unless a kept dim makes it redundant, and drops those that it makes redundant.
template <class Covers>
void Keep(Dims& kept, Dim candidate, Covers covers) {
  for (Dim& other : kept) {
    if (other == candidate) return;
    if (!covers(other, candidate)) continue;
    if (covers(candidate, other)) other = Simpler(other, candidate);
    return;
  }
  for (int64_t i = kept.size() - 1; i >= 0; --i) {
    if (covers(candidate, kept[i])) kept.erase(i);
  }
  kept.push_back(candidate);
}

void SortArguments(Dims& args) {
  const auto order = [](Dim dim) { return std::pair(dim.is_int() ? -1 : dim.poly()->id, dim.constant()); };
  std::sort(args.begin(), args.end(), [&](Dim a, Dim b) { return order(a) < order(b); });
}

// The operands of `dim` if it is an extremum of this kind, and otherwise `dim` itself.
Dims ExtremumOperands(AtomKind kind, Dim dim) {
  const Span<Term> terms = TermsOf(dim);
  if (terms.size() != 1 || !terms[0].atom->is_extremum() ||
      (terms[0].atom->kind == kind) != (terms[0].coefficient > 0)) {
    return {dim};
  }
  Dims operands;
  for (const Dim arg : terms[0].atom->args) operands.push_back(arg * terms[0].coefficient + dim.constant());
  return operands;
}

Dim MakeExtremum(AtomKind kind, Dims args) {
  if (args.size() == 1) return args[0];
  // A common offset moves out, so that max(a+1,b+1) and max(a,b)+1 are one form.
  int64_t offset = kInt64Max;
  for (const Dim arg : args) {
    if (!arg.is_known()) return Dim::Unknown();
    if (arg.is_formula()) offset = std::min(offset, arg.constant());
  }
  for (Dim& arg : args) arg = arg - offset;
  if (args.contains(Dim::Unknown())) return Dim::Unknown();
  SortArguments(args);
  return TableOf(args[-1]).make_atom(kind, args) + offset;
}

Dim BuildExtremum(AtomKind kind, Dim a, Dim b, const Facts* facts) {
  const auto covers = [&](Dim x, Dim y) {
    return kind == AtomKind::kMax ? ProveAtMost(y, x, facts) : ProveAtMost(x, y, facts);
  };
  Dims args{a};
  Keep(args, b, covers);
  if (args.size() == 1) return args[0];

  args = ExtremumOperands(kind, a);
  for (const Dim operand : ExtremumOperands(kind, b)) Keep(args, operand, covers);
  return MakeExtremum(kind, args);
}

Dim Extremum(AtomKind kind, Dim a, Dim b, const Facts* facts) {
  if (!a.is_known() || !b.is_known()) return Dim::Unknown();
  const bool is_max = kind == AtomKind::kMax;
  if (a.poly() == b.poly()) return (a.constant() > b.constant()) == is_max ? a : b;
  const Interval x = Bounds(a);
  const Interval y = Bounds(b);
  if (x.has_hi() && y.has_lo() && x.hi <= y.lo) return is_max ? b : a;
  if (y.has_hi() && x.has_lo() && y.hi <= x.lo) return is_max ? a : b;
  const DimTable::Key key{is_max ? Question::kMax : Question::kMin, a, b, facts};
  return TableOf(a, b).remember(key, [&] { return BuildExtremum(kind, a, b, facts); }).dim;
}

// Each new operand is compared with all the others, and nobody could read the formula of more.
constexpr int64_t kMaxBroadcastOperands = 16;

Dims BroadcastOperands(Dim dim) {
  const Atom* atom = LoneAtom(dim);
  return atom && atom->kind == AtomKind::kBroadcast && dim.constant() == 0 ? Dims(atom->args) : Dims{dim};
}

Dim BuildBroadcast(Dim a, Dim b, const Facts* facts) {
  const auto covers = [&](Dim x, Dim y) { return !MayStretch(x, y, facts); };
  Dims args = BroadcastOperands(a);
  for (const Dim operand : BroadcastOperands(b)) Keep(args, operand, covers);
  if (args.size() == 1) return args[0];
  if (args.size() > kMaxBroadcastOperands) return TableOf(a, b).outgrow();

  if (std::all_of(args.begin(), args.end(), [&](Dim arg) { return ProveAtMost(1, arg, facts); })) {
    return Max(a, b, facts);
  }
  SortArguments(args);
  return TableOf(a, b).make_atom(AtomKind::kBroadcast, args);
}

// 1 where `dim` is at least 1, and 0 elsewhere.
Dim IsPositive(Dim dim, const Facts* facts) { return Min(Max(dim, 0, facts), 1, facts); }

}  // namespace

Dim Max(Dim a, Dim b, const Facts* facts) { return Extremum(AtomKind::kMax, a, b, facts); }
Dim Min(Dim a, Dim b, const Facts* facts) { return Extremum(AtomKind::kMin, a, b, facts); }
Dim MaxOfDistinct(Span<Dim> operands) { return MakeExtremum(AtomKind::kMax, operands); }

Dim Broadcast(Dim a, Dim b, const Facts* facts) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.is_int()) return b;
  if (a.is_int()) return a;
  if (!a.is_known()) std::swap(a, b);
  if (!b.is_known()) return a.is_known() && ProveUnequal(a, 1, facts) ? a : Dim::Unknown();
  return TableOf(a)
      .remember({Question::kBroadcast, a, b, facts}, [&] { return BuildBroadcast(a, b, facts); })
      .dim;
}

Dim IsLess(Dim a, Dim b, const Facts* facts) {
  if (a.is_int() && b.is_int()) return a.constant() < b.constant();
  return IsPositive(b - a, facts);
}

Dim IsEqual(Dim a, Dim b, const Facts* facts) {
  if (ProveEqual(a, b, facts)) return 1;
  if (ProveUnequal(a, b, facts)) return 0;
  return 1 - IsPositive(Max(a - b, b - a, facts), facts);
}

}  // namespace onnx_light::core
