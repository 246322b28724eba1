#include "inference/requirements.h"

#include "symbolic/prover.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

using Kind = Requirement::Kind;

// Runtimes may skip a node that no output needs. Without outputs, all count.
std::vector<bool> NeededNodes(const proto::Graph& graph, const Scope& scope) {
  std::vector<bool> needed(static_cast<size_t>(graph.nodes.size()), graph.outputs.empty());
  std::vector<int32_t> stack;
  const auto need = [&](std::string_view name) {
    const Slot* slot = scope.find_here(name);
    if (!slot || slot->producer < 0 || needed[static_cast<size_t>(slot->producer)]) return;
    needed[static_cast<size_t>(slot->producer)] = true;
    stack.push_back(slot->producer);
  };
  for (const proto::ValueInfo& output : graph.outputs) need(output.name);
  while (!stack.empty()) {
    const proto::Node& node = graph.nodes[stack.back()];
    stack.pop_back();
    for (const std::string_view name : node.inputs) need(name);
    proto::ForEachInnerName(node, need);
  }
  return needed;
}

// The same requirement, of the narrowest kind that the facts allow.
Requirement Narrowed(Requirement requirement, const Facts* facts) {
  auto& [kind, a, b, node] = requirement;
  a = Simplify(a, facts);
  b = Simplify(b, facts);
  if (kind == Kind::kBroadcast && !MayStretch(a, b, facts)) {
    std::swap(a, b);
    kind = Kind::kBroadcastTo;
  }
  if (kind == Kind::kBroadcast && !MayStretch(b, a, facts)) kind = Kind::kBroadcastTo;
  if (kind == Kind::kBroadcastTo && !MayStretch(a, b, facts)) kind = Kind::kEqual;
  return requirement;
}

bool IsOperand(Dim part, Dim whole) {
  const Atom* atom = LoneAtom(whole);
  return atom && atom->kind == AtomKind::kBroadcast && whole.constant() == 0 && atom->args.contains(part);
}

bool IsProven(const Requirement& requirement, const Facts* facts) {
  const auto& [kind, a, b, node] = requirement;
  if (kind == Kind::kAtMost) return ProveAtMost(a, b, facts);
  if (kind == Kind::kEqual) return ProveEqual(a, b, facts);
  const auto stretches_to = [&](Dim from, Dim to) {
    // It is 1, or else it is the other: min(2,n) is that to n if n is 1 or 2.
    return ProveEqual(from, to, Assume(facts, from, Interval::AtLeast(2))) &&
           ProveEqual(from, to, Assume(facts, from, Interval::AtMost(0)));
  };
  if (stretches_to(a, b) || (kind == Kind::kBroadcast && stretches_to(b, a))) return true;
  // An operand always fits the broadcast that it is part of.
  return IsOperand(a, b) || (kind == Kind::kBroadcast && IsOperand(b, a));
}

const Facts* Assumed(const Requirement& requirement, const Facts* facts) {
  const auto& [kind, a, b, node] = requirement;
  if (kind == Kind::kAtMost) return Assume(facts, b - a, Interval::AtLeast(0));
  return kind == Kind::kEqual ? AssumeEqual(facts, a, b) : AssumeBroadcast(facts, a, b);
}

}  // namespace

bool RequirementSet::insert(const Requirement& requirement) {
  const auto& [kind, a, b, node] = requirement;
  if (kind == Kind::kBroadcast && keys_.count({kind, b.poly(), b.constant(), a.poly(), a.constant()}) > 0)
    return false;
  return keys_.emplace(kind, a.poly(), a.constant(), b.poly(), b.constant()).second;
}

Requirements::Requirements(const proto::Graph& graph, const Scope& scope, const Workspace& workspace)
    : workspace_(workspace) {
  const std::vector<bool> needed = NeededNodes(graph, scope);
  RequirementSet seen;
  std::vector<Requirement> broadcasts;
  for (const Requirement& requirement : workspace.requirements) {
    const proto::Node* node = requirement.node;
    const bool is_in_graph =
        !std::less<>()(node, graph.nodes.begin()) && std::less<>()(node, graph.nodes.end());
    if (!is_in_graph || !needed[static_cast<size_t>(node - graph.nodes.begin())] || !seen.insert(requirement))
      continue;
    if (requirement.kind == Kind::kWithinLimit) {
      if (is_of_inputs(requirement.a)) limits_.push_back(requirement);
      continue;
    }
    const Requirement narrowed = Narrowed(requirement, facts_);
    if (narrowed.kind == Kind::kAtMost || narrowed.kind == Kind::kEqual) {
      add(narrowed);
    } else {
      broadcasts.push_back(requirement);
    }
  }
  // These come last, since what later nodes need often settles them.
  for (const Requirement& requirement : broadcasts) add(Narrowed(requirement, facts_));

  // A bound gives way to a later one on the same side of the same formula, which is tighter.
  std::set<std::pair<const Poly*, const Poly*>> bounded;
  const auto is_superseded = [&](const Requirement& requirement) {
    if (requirement.kind != Kind::kAtMost && requirement.kind != Kind::kEqual) return false;
    const bool is_last = bounded.emplace(requirement.a.poly(), requirement.b.poly()).second;
    if (requirement.kind == Kind::kEqual) bounded.emplace(requirement.b.poly(), requirement.a.poly());
    return !is_last && requirement.kind == Kind::kAtMost;
  };
  std::vector<Requirement> kept;
  for (auto later = listed_.rbegin(); later != listed_.rend(); ++later) {
    if (!is_superseded(*later)) kept.push_back(*later);
  }
  listed_.assign(kept.rbegin(), kept.rend());
}

void Requirements::add(Requirement requirement) {
  if (IsProven(requirement, facts_)) return;
  const Facts* before = facts_;
  const Facts* after = Assumed(requirement, before);
  const bool is_listed = is_of_inputs(requirement.a) && is_of_inputs(requirement.b);
  // A model that can never run still has its requirements listed, but no formula is built on them.
  if (after == kImpossible) {
    if (is_listed) list_once(requirement);
    return;
  }
  facts_ = after;
  if (is_listed) list(requirement, before);
}

// Lists plain bounds in its place, if they follow from it and it follows from them.
void Requirements::list(const Requirement& requirement, const Facts* before) {
  for (const bool allows_sums : {false, true}) {
    SmallVector<Bound> plain;
    const Facts* rebuilt = before;
    for (const Bound& bound : facts_ ? facts_->bounds : Span<Bound>()) {
      const Dim dim(bound.poly, 0);
      const bool is_plain = allows_sums ? !bound.poly->traits.compound : AsSymbol(dim) != nullptr;
      if (!is_plain || !is_of_inputs(dim) || Bounds(dim, before).within(bound.range)) continue;
      plain.push_back(bound);
      rebuilt = Assume(rebuilt, dim, bound.range);
    }
    if (plain.empty() || !IsProven(requirement, rebuilt)) continue;
    const Facts* stated = before;
    // Sums come last among the bounds, and often imply those on their symbols.
    for (int64_t i = plain.size() - 1; i >= 0; --i) {
      const Dim dim(plain[i].poly, 0);
      list_bound(plain[i], Bounds(dim, stated), requirement.node);
      stated = Assume(stated, dim, plain[i].range);
    }
    return;
  }
  auto [kind, a, b, node] = requirement;
  if (kind == Kind::kEqual && IsOperand(a, b)) std::swap(a, b);
  if (kind != Kind::kEqual || !IsOperand(b, a)) return list_once(requirement);
  for (const Dim operand : LoneAtom(a)->args) {
    if (operand != b) list_once({Kind::kBroadcastTo, operand, b, node});
  }
}

void Requirements::list_once(const Requirement& requirement) {
  if (stated_.insert(requirement)) listed_.push_back(requirement);
}

void Requirements::list_bound(const Bound& bound, Interval known, const proto::Node* node) {
  if (known.within(bound.range)) return;
  // The negative terms go to the other side.
  Dim left = 0;
  for (const Term& term : bound.poly->terms)
    left = left + term.atom->dim() * std::max<int64_t>(term.coefficient, 0);
  const Dim right = left - Dim(bound.poly, 0);
  const Interval range = bound.range & known;
  if (range.is_point()) return listed_.push_back({Kind::kEqual, left, right + range.lo, node});
  if (range.lo > known.lo) listed_.push_back({Kind::kAtMost, right + range.lo, left, node});
  if (range.hi < known.hi) listed_.push_back({Kind::kAtMost, left, right + range.hi, node});
}

bool Requirements::is_of_inputs(Dim dim) const {
  bool of_inputs = dim.is_known();
  ForEachAnonymousSymbol(dim, [&](const Atom& symbol) {
    of_inputs &= symbol.origin >= 0 &&
                 workspace_.origins[static_cast<size_t>(symbol.origin)].cause == Cause::kUnnamedInput;
  });
  return of_inputs;
}

std::string ConditionText(const Requirement& requirement, DimTable& table) {
  const auto side = [&](Dim dim) {
    table.name_symbols(dim);
    const Atom* symbol = AsSymbol(dim);
    return symbol && !IsIdentifier(symbol->name) ? Text("(", dim, ")") : Print(dim);
  };
  const std::string a = side(requirement.a);
  const std::string b = side(requirement.b);
  const bool flips = requirement.a.is_int();
  if (requirement.kind == Kind::kAtMost) return flips ? b + " >= " + a : a + " <= " + b;
  std::string text = flips ? b + " == " + a : a + " == " + b;
  if (requirement.kind != Kind::kEqual) text += " or " + a + " == 1";
  if (requirement.kind == Kind::kBroadcast) text += " or " + b + " == 1";
  return text;
}

bool IsBroken(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::kAtMost) return a > b;
  return a != b && (kind == Kind::kEqual || a != 1) && (kind != Kind::kBroadcast || b != 1);
}

}  // namespace onnx_light::core
