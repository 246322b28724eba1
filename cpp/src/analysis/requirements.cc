#include "analysis/requirements.h"

#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "analysis/kernel_needs.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

using Kind = Requirement::Kind;

// The sets of dims that waive needs are searched one by one.
constexpr size_t kMostGroups = 256;

// Runtimes may skip a node that no output needs. Without outputs, all count.
std::vector<bool> NeededNodes(const Scope& scope) {
  const proto::Graph& graph = *scope.graph;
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
    const proto::Node& node = *scope.steps[static_cast<size_t>(stack.back())].node;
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

// In its plainest terms, and without a number that divides both sides.
Requirement Reduced(Requirement requirement, const Assumptions& assumptions) {
  auto& [kind, a, b, node] = requirement;
  a = assumptions.plain(a);
  b = assumptions.plain(b);
  if (a == kInt64Min || b == kInt64Min || kind != Kind::kEqual) return requirement;
  const int64_t gcd =
      std::gcd(std::gcd(CoefficientGcd(a), a.constant()), std::gcd(CoefficientGcd(b), b.constant()));
  return gcd > 1 ? Requirement{kind, DivideTerms(a, gcd), DivideTerms(b, gcd), node} : requirement;
}

class RequirementSet {
 public:
  // False if one that says the same is there, whatever its node.
  bool insert(const Requirement& requirement) {
    const auto& [kind, a, b, node] = requirement;
    if (kind == Kind::kBroadcast && keys_.count({kind, b.poly(), b.constant(), a.poly(), a.constant()}) > 0)
      return false;
    return keys_.emplace(kind, a.poly(), a.constant(), b.poly(), b.constant()).second;
  }

 private:
  std::set<std::tuple<Kind, const Poly*, int64_t, const Poly*, int64_t>> keys_;
};

void AddBound(const Bound& bound, Interval known, const proto::Node* node, std::vector<Requirement>& out) {
  if (known.within(bound.range)) return;
  // The negative terms go to the other side.
  Dim left = 0;
  for (const Term& term : bound.poly->terms)
    left = left + term.atom->dim() * std::max<int64_t>(term.coefficient, 0);
  const Dim right = left - Dim(bound.poly, 0);
  const Interval range = bound.range & known;
  if (range.is_point()) return out.push_back({Kind::kEqual, left, right + range.lo, node});
  if (range.lo > known.lo) out.push_back({Kind::kAtMost, right + range.lo, left, node});
  if (range.hi < known.hi) out.push_back({Kind::kAtMost, left, right + range.hi, node});
}

// Of the bounds on one side of one formula only the tightest stays, and an equality is the tightest.
void DropLooseBounds(std::vector<Requirement>& listed) {
  using Side = std::tuple<bool, const Poly*, const Poly*>;
  const auto side = [](Kind kind, Dim a, Dim b) {
    return Side(kind == Kind::kWithinLimit, a.poly(), b.poly());
  };
  const auto slack = [](Dim a, Dim b) {
    return SaturatingAdd(b.constant(), SaturatingMul(a.constant(), -1));
  };
  std::map<Side, std::pair<int64_t, const Requirement*>> tightest;
  for (const Requirement& requirement : listed) {
    const auto offer = [&](Dim a, Dim b) {
      const std::pair offered(slack(a, b), &requirement);
      auto& best = tightest.try_emplace(side(requirement.kind, a, b), offered).first->second;
      if (offered.first < best.first || (offered.first == best.first && requirement.kind == Kind::kEqual))
        best = offered;
    };
    if (requirement.kind == Kind::kBroadcast || requirement.kind == Kind::kBroadcastTo) continue;
    offer(requirement.a, requirement.b);
    if (requirement.kind == Kind::kEqual) offer(requirement.b, requirement.a);
  }
  std::vector<Requirement> kept;
  for (const Requirement& requirement : listed) {
    const auto& [kind, a, b, node] = requirement;
    const bool is_bound = kind == Kind::kAtMost || kind == Kind::kWithinLimit;
    if (!is_bound || tightest[side(kind, a, b)].second == &requirement) kept.push_back(requirement);
  }
  listed = std::move(kept);
}

// Drops those that follow from later ones.
void DropImplied(std::vector<Requirement>& listed, const Facts* facts) {
  for (size_t i = listed.size(); i-- > 0 && facts != kImpossible;) {
    if (IsProven(listed[i], facts)) {
      listed.erase(listed.begin() + static_cast<ptrdiff_t>(i));
    } else {
      facts = Assumed(listed[i], facts);
    }
  }
}

}  // namespace

// Works out one region, and then those inside it.
class Requirements::Condenser {
 public:
  Condenser(Requirements& whole, Region& region) : whole_(whole), region_(region) {}

  void run() {
    absorb(*region_.scope, nullptr);
    // What has become known may show that a branch or a body is sure to run.
    for (size_t i = 0; i < optional_.size(); ++i) {
      if (is_sure(*optional_[i])) absorb(*std::exchange(optional_[i], nullptr), nullptr);
    }
    // These come last, since what later nodes need often settles them.
    for (const Requirement& requirement : broadcasts_) add(Narrowed(requirement, region_.facts));
    for (const KernelNeed& need : kernel_needs_) add_waivable(need);
    publish(listed_, {});
    for (Waivable& group : waivable_) {
      DropImplied(group.listed, group.given);
      publish(group.listed, group.unless_zero);
    }
    for (const Scope* scope : optional_) {
      if (scope) add_region(*scope);
    }
  }

 private:
  // The needs that the same empty dims waive.
  struct Waivable {
    Dims unless_zero;
    // What holds when none of them is 0, before and with the needs.
    const Facts* given;
    const Facts* facts;
    std::vector<Requirement> listed = {};
    RequirementSet stated = {};
  };

  void publish(std::vector<Requirement>& listed, const Dims& unless_zero) {
    DropLooseBounds(listed);
    for (const Requirement& requirement : listed) {
      region_.requirements.push_back(whole_.all_.size());
      whole_.all_.push_back({Reduced(requirement, whole_.assumptions_), &region_, unless_zero});
    }
  }

  // Those of `dims` whose being 0 may break the need. Nothing if one does not follow from the inputs.
  std::optional<Dims> waivers(const Requirement& need, Span<Dim> dims) const {
    Dims kept;
    for (const Dim given : dims) {
      const Dim dim = Simplify(given, region_.facts);
      if (!dim.is_known() || dim == 0) return std::nullopt;
      const Facts* if_empty = Assume(region_.facts, dim, Interval::AtMost(0));
      if (if_empty == kImpossible || kept.contains(dim) || IsProven(need, if_empty)) continue;
      if (!whole_.is_of_inputs(dim)) return std::nullopt;
      kept.push_back(dim);
    }
    return kept;
  }

  // No formula is built on these, since a runtime may be more lenient.
  void add_waivable(const KernelNeed& given) {
    const Requirement need = Narrowed(given.need, region_.facts);
    if (!whole_.is_of_inputs(need.a) || !whole_.is_of_inputs(need.b) || IsProven(need, region_.facts)) return;
    const std::optional<Dims> unless_zero = waivers(need, given.unless_zero);
    if (!unless_zero) return;
    auto group = std::find_if(waivable_.begin(), waivable_.end(), [&](const Waivable& other) {
      return other.unless_zero.span() == unless_zero->span();
    });
    if (group == waivable_.end()) {
      if (waivable_.size() == kMostGroups) return;
      group = waivable_.insert(group, {*unless_zero, region_.facts, nullptr});
      for (const Dim dim : *unless_zero) group->given = Assume(group->given, dim, Interval::AtLeast(1));
      group->facts = group->given;
    }
    if (group->facts == kImpossible || !group->stated.insert(need) || IsProven(need, group->facts)) return;
    std::vector<Requirement> bounds = whole_.as_bounds(need, group->facts);
    if (bounds.empty()) bounds.push_back(need);
    std::vector<Requirement>& listed = unless_zero->empty() ? listed_ : group->listed;
    listed.insert(listed.end(), bounds.begin(), bounds.end());
    if (const Facts* after = Assumed(need, group->facts); after != kImpossible) group->facts = after;
  }

  bool is_sure(const Scope& scope) const {
    // A loop's outputs carry what is known of its trip count.
    const Span<Slot> outputs = scope.call()->outputs();
    const Facts* facts = Union(region_.facts, outputs.empty() ? nullptr : outputs[0].value.facts);
    return facts != kImpossible && ProveAtMost(1, scope.runs, facts);
  }

  void add_region(const Scope& scope) {
    const Facts* facts = Union(Assume(region_.facts, scope.runs, Interval::AtLeast(1)), scope.facts);
    if (facts == kImpossible) return;
    Region& inner =
        whole_.regions_.emplace_back(Region{&scope, &region_, Simplify(scope.runs, region_.facts), facts});
    region_.inner.push_back(&inner);
    Condenser(whole_, inner).run();
  }

  // A function needs what it needs on behalf of its call.
  void absorb(const Scope& scope, const proto::Node* call) {
    whole_.region_of_[&scope] = &region_;
    const std::vector<bool> needed = NeededNodes(scope);
    const Need* next = scope.needs.data();
    for (const int32_t index : scope.order) {
      const Step& step = scope.steps[static_cast<size_t>(index)];
      const proto::Node* node = call ? call : step.node;
      const bool counts = needed[static_cast<size_t>(index)];
      for (; next != scope.needs.data() + scope.needs.size() && next->step == index; ++next) {
        if (counts) take({next->requirement.kind, next->requirement.a, next->requirement.b, node});
      }
      for (KernelNeed& need : counts ? KernelNeedsOf(scope, step) : std::vector<KernelNeed>()) {
        need.need.node = node;
        kernel_needs_.push_back(std::move(need));
      }
      if (counts && step.is_bad) list_once({Kind::kAtMost, 1, 0, node});
      for (const std::unique_ptr<Scope>& inner : scope.inner_of(step).first(counts ? step.inner_count : 0)) {
        if (step.op->function || is_sure(*inner)) {
          absorb(*inner, step.op->function ? node : nullptr);
        } else {
          optional_.push_back(inner.get());
        }
      }
    }
  }

  void take(const Requirement& requirement) {
    if (!seen_.insert(requirement)) return;
    if (requirement.kind == Kind::kWithinLimit) {
      if (whole_.is_of_inputs(requirement.a)) listed_.push_back(requirement);
      return;
    }
    const Requirement narrowed = Narrowed(requirement, region_.facts);
    narrowed.kind == Kind::kAtMost || narrowed.kind == Kind::kEqual ? add(narrowed)
                                                                    : broadcasts_.push_back(requirement);
  }

  void add(Requirement requirement) {
    if (IsProven(requirement, region_.facts)) return;
    const Facts* before = region_.facts;
    const Facts* after = Assumed(requirement, before);
    // A model that can never run still has its requirements listed, but no formula is built on them.
    if (after != kImpossible) region_.facts = after;
    if (!whole_.is_of_inputs(requirement.a) || !whole_.is_of_inputs(requirement.b)) return;
    const std::vector<Requirement> bounds = whole_.as_bounds(requirement, before);
    listed_.insert(listed_.end(), bounds.begin(), bounds.end());
    if (!bounds.empty()) return;
    auto [kind, a, b, node] = requirement;
    if (kind == Kind::kEqual && IsOperand(a, b)) std::swap(a, b);
    if (kind != Kind::kEqual || !IsOperand(b, a)) return list_once(requirement);
    for (const Dim operand : LoneAtom(a)->args) {
      if (operand != b) list_once({Kind::kBroadcastTo, operand, b, node});
    }
  }

  void list_once(const Requirement& requirement) {
    if (stated_.insert(requirement)) listed_.push_back(requirement);
  }

  Requirements& whole_;
  Region& region_;
  std::vector<const Scope*> optional_;
  std::vector<Requirement> broadcasts_;
  std::vector<Requirement> listed_;
  std::vector<KernelNeed> kernel_needs_;
  std::vector<Waivable> waivable_;
  RequirementSet seen_;
  RequirementSet stated_;
};

Requirements::Requirements(const Scope& main, const Workspace& workspace, const Assumptions& assumptions)
    : workspace_(workspace), assumptions_(assumptions) {
  Region& whole = regions_.emplace_back(Region{&main, nullptr, 1, main.facts});
  for (const Requirement& assumed : assumptions.conditions()) {
    whole.requirements.push_back(all_.size());
    all_.push_back({assumed, &whole});
  }
  Condenser(*this, whole).run();
}

std::vector<size_t> Requirements::needs() const {
  std::vector<size_t> indices;
  for (size_t index = 0; index < all_.size(); ++index) {
    if (all_[index].need.kind != Kind::kWithinLimit && all_[index].need.node) indices.push_back(index);
  }
  return indices;
}

const Facts* Requirements::facts(const Scope& scope) const {
  // What holds of the whole model says nothing of an instance that it never runs or does not need.
  const auto found = region_of_.find(&scope);
  return found == region_of_.end() ? nullptr : found->second->facts;
}

std::vector<Requirement> Requirements::as_bounds(const Requirement& need, const Facts* facts) const {
  const Facts* after = Assumed(need, facts);
  std::vector<Requirement> bounds;
  for (const bool allows_sums : {false, true}) {
    SmallVector<Bound> plain;
    const Facts* rebuilt = facts;
    for (const Bound& bound : after ? after->bounds : Span<Bound>()) {
      const Dim dim(bound.poly, 0);
      const bool is_plain = allows_sums ? !bound.poly->traits.compound : AsSymbol(dim) != nullptr;
      if (!is_plain || !is_of_inputs(dim) || Bounds(dim, facts).within(bound.range)) continue;
      plain.push_back(bound);
      rebuilt = Assume(rebuilt, dim, bound.range);
    }
    if (plain.empty() || !IsProven(need, rebuilt)) continue;
    // Sums come last among the bounds, and often imply those on their symbols.
    for (int64_t i = plain.size() - 1; i >= 0; --i) {
      const Dim dim(plain[i].poly, 0);
      AddBound(plain[i], Bounds(dim, facts), need.node, bounds);
      facts = Assume(facts, dim, plain[i].range);
    }
    break;
  }
  return bounds;
}

bool Requirements::is_of_inputs(Dim dim) const {
  bool of_inputs = dim.is_known();
  ForEachAnonymousSymbol(dim, [&](const Atom& symbol) {
    of_inputs &= symbol.origin >= 0 &&
                 workspace_.origins[static_cast<size_t>(symbol.origin)].cause == Cause::kUnnamedInput;
  });
  return of_inputs;
}

Factored FactoredSides(const Requirement& need) {
  Factored sides{need.a, need.b, {}};
  if (need.kind != Kind::kEqual || !need.a.is_formula() || !need.b.is_formula()) return sides;
  for (const Atom* factor : TermsOf(need.a)[0].atom->factors) {
    const LinearForm a = SplitOn(sides.a, factor);
    const LinearForm b = SplitOn(sides.b, factor);
    if (a.rest != 0 || b.rest != 0 || (a.slope.is_int() && b.slope.is_int())) continue;
    sides.a = a.slope;
    sides.b = b.slope;
    sides.shared.push_back(factor->dim());
  }
  return sides;
}

bool IsBroken(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::kAtMost || kind == Kind::kWithinLimit) return a > b;
  return a != b && (kind == Kind::kEqual || a != 1) && (kind != Kind::kBroadcast || b != 1);
}

}  // namespace onnx_light::core
