#include "writer/blinding.h"

namespace onnx_light::core {
namespace {

// A node with more operands than this loses all that is in question, since each is tried alone.
constexpr size_t kMostTried = 32;

// The part of the loader's work that can go wrong, and the values that it reads or makes.
struct Stake {
  std::vector<const Transfer*> transfers;
  std::vector<int32_t> slots;
};

// A refusal concerns only what leads to it, while a false size spreads to the end.
Stake AtStake(const Loader& loader) {
  const std::vector<Transfer>& all = loader.transfers();
  const bool spreads = std::any_of(all.begin(), all.end(), [](const Transfer& transfer) {
    return std::any_of(transfer.quirks.begin(), transfer.quirks.end(), [](const Quirk& quirk) {
      return quirk.false_axis != Quirk::kRefusal || quirk.adopter >= 0;
    });
  });
  std::vector<bool> is_read(loader.slots().size());
  const auto leads_on = [&](int32_t result) { return result >= 0 && is_read[static_cast<size_t>(result)]; };
  Stake stake;
  for (auto transfer = all.rbegin(); transfer != all.rend(); ++transfer) {
    const bool can_fail = spreads || transfer->is_dead || !transfer->quirks.empty();
    if (!can_fail && std::none_of(transfer->results.begin(), transfer->results.end(), leads_on)) continue;
    stake.transfers.push_back(&*transfer);
    stake.slots.insert(stake.slots.end(), transfer->results.begin(), transfer->results.end());
    stake.slots.insert(stake.slots.end(), transfer->operands.begin(), transfer->operands.end());
    for (const int32_t operand : transfer->operands) {
      if (operand >= 0) is_read[static_cast<size_t>(operand)] = true;
    }
  }
  std::reverse(stake.transfers.begin(), stake.transfers.end());
  std::vector<int32_t>& slots = stake.slots;
  std::sort(slots.begin(), slots.end());
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  slots.erase(slots.begin(), std::lower_bound(slots.begin(), slots.end(), 0));
  return stake;
}

// Compares a loader's work on the annotated file with that on the bare one, and works backwards from each
// node where it does worse.
class Blinding {
 public:
  Blinding(Loader& loader, Reach reach, Precautions& precautions)
      : loader_(loader), reach_(reach), precautions_(precautions) {}

  // From now on nothing is taken to be derived from the bare file, so none of its dead nodes is refused.
  Blinding& assume_bare_file_loads() {
    is_bare_blind_ = true;
    return *this;
  }
  bool refuses_dead_node() const { return refuses_dead_node_; }

  // Returns false if the bare file is refused too. It may load all the same, in a loader of less reach.
  bool run(const Stake& stake, std::vector<Value> shown) {
    const std::vector<const Transfer*>& transfers = stake.transfers;
    bare_ = std::move(shown);
    sights_.resize(bare_.size());
    for (const int32_t index : stake.slots)
      sights_[static_cast<size_t>(index)] = merged(bare_[static_cast<size_t>(index)], written(index));
    is_capped_.resize(bare_.size());
    std::vector<Derivation> usual;
    usual.reserve(transfers.size());
    std::vector<bool> is_worse;
    bool loads = true;
    for (const Transfer* next : transfers) {
      const Transfer& transfer = *next;
      const Derivation& before = usual.emplace_back(derive_bare(transfer));
      refuses_dead_node_ |= before.is_refused && transfer.is_dead;
      std::optional<Derivation> gained;
      if (is_bare_blind_ || !gains_nothing(transfer)) gained = loader_.derive(transfer, sights_, reach_);
      const Derivation& now = gained ? *gained : before;
      is_worse.push_back(IsWorse(now, before));
      loads &= !before.is_refused && !before.reaches.contains(true);
      for (int64_t i = 0; i < transfer.results.size(); ++i) {
        if (transfer.results[i] < 0) continue;
        const auto result = static_cast<size_t>(transfer.results[i]);
        bare_[result] = merged(before.results[i], bare_[result]);
        // What is worse will be undone, so it does not spread.
        sights_[result] = merged(is_worse.back() ? bare_[result] : now.results[i], sights_[result]);
        sights_[result] = merged(sights_[result], bare_[result]);
      }
    }
    for (size_t i = transfers.size(); i-- > 0;) {
      const auto is_capped = [&](int32_t result) {
        return result >= 0 && is_capped_[static_cast<size_t>(result)];
      };
      if (is_worse[i] || std::any_of(transfers[i]->results.begin(), transfers[i]->results.end(), is_capped))
        withhold(*transfers[i], usual[i]);
    }
    for (const int32_t index : stake.slots) note(index);
    return loads;
  }

 private:
  static bool IsWorse(const Derivation& now, const Derivation& before) {
    if (now.is_refused && !before.is_refused) return true;
    for (int64_t i = 0; i < now.reaches.size(); ++i) {
      if (now.reaches[i] && !before.reaches[i]) return true;
    }
    for (int64_t i = 0; i < now.results.size(); ++i) {
      for (int64_t axis = 0; axis < now.results[i].rank(); ++axis) {
        if (now.results[i].dim(axis) == kFalseSize && before.results[i].dim(axis) != kFalseSize) return true;
      }
    }
    return false;
  }

  Derivation derive_bare(const Transfer& transfer) {
    if (!is_bare_blind_) return loader_.derive(transfer, bare_, reach_);
    Derivation blind;
    blind.results.resize(transfer.results.size());
    blind.reaches.resize(static_cast<int64_t>(transfer.quirks.size()), true);
    return blind;
  }

  bool gains_nothing(const Transfer& transfer) const {
    return std::all_of(transfer.operands.begin(), transfer.operands.end(), [&](int32_t operand) {
      return operand < 0 ||
             IsSameSight(sights_[static_cast<size_t>(operand)], bare_[static_cast<size_t>(operand)]);
    });
  }

  // What the value's annotation shows under the precautions so far.
  Value written(int32_t index) {
    const Value& whole = loader_.annotated(index);
    const auto found = precautions_.find(loader_.slots()[static_cast<size_t>(index)]);
    if (found == precautions_.end() || !whole.has_rank()) return whole;
    if (found->second.hides_rank) return Unseen(whole);
    Dims shape(whole.shape());
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      if (found->second.as_text[static_cast<size_t>(axis)]) shape[axis] = Dim::Unknown();
    }
    return WithShape(whole, shape, loader_.arena());
  }

  // `derived`, filled in from `declared`.
  Value merged(const Value& derived, const Value& declared) {
    if (!derived.has_rank()) return declared;
    Value result = derived;
    result.set_dtype(declared.dtype());
    if (derived.rank() != declared.rank() || ShowsNoMore(declared.without_contents(), derived)) return result;
    Dims shape(derived.shape());
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      if (!IsSeen(shape[axis])) shape[axis] = declared.dim(axis);
    }
    return WithShape(result, shape, loader_.arena());
  }

  bool is_harmless(const Transfer& transfer, const Derivation& usual) {
    const Derivation now = loader_.derive(transfer, sights_, reach_);
    for (int64_t i = 0; i < transfer.results.size(); ++i) {
      const auto result = static_cast<size_t>(transfer.results[i]);
      if (transfer.results[i] >= 0 && is_capped_[result] && !ShowsNoMore(now.results[i], sights_[result]))
        return false;
    }
    return !IsWorse(now, usual);
  }

  // Takes the operands back to what the bare file shows, and then restores all that does no harm. Ranks
  // come first, since a number can still be written as text.
  void withhold(const Transfer& transfer, const Derivation& usual) {
    if (is_harmless(transfer, usual)) return;
    std::vector<std::pair<size_t, Value>> taken;
    for (const int32_t operand : transfer.operands) {
      const auto index = static_cast<size_t>(operand);
      if (operand >= 0 && !ShowsNoMore(sights_[index], bare_[index]))
        taken.emplace_back(index, std::exchange(sights_[index], bare_[index]));
    }
    const bool is_avoidable = is_harmless(transfer, usual);
    const auto restores = [&](size_t index, const Value& more) {
      const Value less = std::exchange(sights_[index], more);
      if (!is_avoidable || (taken.size() <= kMostTried && is_harmless(transfer, usual))) return true;
      sights_[index] = less;
      return false;
    };
    for (const auto& [index, whole] : taken) {
      if (!sights_[index].has_rank())
        restores(index, WithShape(whole, Dims::Filled(whole.rank(), Dim::Unknown()), loader_.arena()));
    }
    for (const auto& [index, whole] : taken) {
      if (restores(index, whole)) continue;
      is_capped_[index] = true;
      for (int64_t axis = 0; axis < sights_[index].rank(); ++axis) {
        Dims shape(sights_[index].shape());
        if (IsSeen(shape[axis]) || !IsSeen(whole.dim(axis))) continue;
        shape[axis] = whole.dim(axis);
        restores(index, WithShape(whole, shape, loader_.arena()));
      }
    }
  }

  void note(int32_t index) {
    const Slot* slot = loader_.slots()[static_cast<size_t>(index)];
    const Value& truth = Innermost(slot->value);
    const Value& sight = sights_[static_cast<size_t>(index)];
    if (truth.has_rank() && sight.rank() != truth.rank()) precautions_[slot].hides_rank = true;
    for (int64_t axis = 0; axis < std::min(sight.rank(), truth.rank()); ++axis) {
      if (truth.dim(axis).is_int() && sight.dim(axis) != truth.dim(axis))
        precautions_[slot].as_text.set(static_cast<size_t>(axis));
    }
  }

  Loader& loader_;
  Reach reach_;
  Precautions& precautions_;
  // By the index of the slot.
  std::vector<Value> bare_;
  std::vector<Value> sights_;
  // Whether its sight has been cut down, so that its producer must derive no more.
  std::vector<bool> is_capped_;
  bool is_bare_blind_ = false;
  bool refuses_dead_node_ = false;
};

}  // namespace

void BlindLoader(const Scope& main, Workspace& workspace, Precautions& precautions) {
  Loader loader(main, workspace);
  const Stake at_stake = AtStake(loader);
  bool is_always_refused = false;
  for (const Reach reach :
       {Reach::kFusing, Reach::kFolding, Reach::kPropagating, Reach::kStored, Reach::kStandard}) {
    Blinding blinding(loader, reach, precautions);
    const bool loads = blinding.run(at_stake, loader.given());
    // The checker is no evidence that onnxruntime loads the file.
    if (reach != Reach::kStandard) is_always_refused = blinding.refuses_dead_node();
    if (loads) break;
  }
  // People annotate models that load, so it is our model of onnxruntime that knows too much.
  if (is_always_refused)
    Blinding(loader, Reach::kFusing, precautions).assume_bare_file_loads().run(at_stake, loader.given());
  if (std::vector<Value> shown = loader.given_with_defaults(); !shown.empty())
    Blinding(loader, Reach::kStandard, precautions).run(at_stake, std::move(shown));
}

}  // namespace onnx_light::core
