#include "rules/either.h"

#include "symbolic/cases.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// Each level doubles the tensors that a value may be.
constexpr int kDeepestAlternatives = 3;

int DepthOfAlternatives(const Value& value) {
  const Alternatives* both = value.alternatives();
  return both ? 1 + std::max(DepthOfAlternatives(both->if_true), DepthOfAlternatives(both->if_false)) : 0;
}

// Whether a later node could make more of the two than of what they share.
bool AreWorthKeepingApart(const Value& a, const Value& b) {
  // Rules count on a symbol for each open dim, which these two never get.
  const auto is_described = [](const Value& x) {
    return x.alternatives() || (x.has_rank() && !x.shape().contains(Dim::Unknown()));
  };
  if (!is_described(a) || !is_described(b)) return false;
  const int depth = std::max(DepthOfAlternatives(a), DepthOfAlternatives(b));
  if (depth > 0) return depth < kDeepestAlternatives;
  return a.rank() != b.rank() || (a.has_contents() && b.has_contents() && a.shape() != b.shape());
}

}  // namespace

Value Either(OpContext& op, Dim condition, const Value& a, const Value& b) {
  Workspace& workspace = op.workspace();
  Fork fork(condition, op.facts());
  fork.if_true = Union(fork.if_true, a.facts);
  fork.if_false = Union(fork.if_false, b.facts);
  const bool is_by_data = !condition.is_known() || workspace.rests_on_data(condition);
  if (is_by_data) op.depends_on_data();

  Value result = Join(a, b, op.arena(), [&](Dim x, Dim y, bool is_size) {
    if (!IsWhole(x) || !IsWhole(y)) return x == y ? x : Dim::Unknown();
    const Dim chosen = Choose(fork, x, y);
    if (!is_size || (chosen.is_known() && !TraitsOf(chosen).element)) return chosen;
    if (workspace.is_vague(x) || workspace.is_vague(y)) return Dim::Unknown();
    const auto make = [&] { return op.new_symbol(is_by_data ? Cause::kData : Cause::kNoFormula, true); };
    return chosen.is_known() ? workspace.table.remember({Question::kStandIn, chosen}, make).dim : make();
  });
  result.is_data_free &= !is_by_data;
  if (result.is_tensor() && condition.is_formula() && AreWorthKeepingApart(a, b)) {
    result.adopt_alternatives(op.arena().make(Alternatives{condition, a, b}));
    workspace.has_alternatives = true;
  }
  return result;
}

}  // namespace onnx_light::core
