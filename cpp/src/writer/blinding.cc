#include "writer/blinding.h"

namespace onnx_light::core {
namespace {

// A node with more operands than this loses all that is in question, since each is tried alone.
constexpr size_t kMostTried = 32;
constexpr int kMostRounds = 3;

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

// What a loader makes of the bare file, and what was done about the annotated one.
struct Verdict {
  bool loads = true;
  // Whether it is refused in a way that onnxruntime surely shares.
  bool is_fatal = false;
  bool has_withheld = false;
  // Whether something had to be withheld that the loader derives by itself.
  bool has_failed = false;
  // The nodes that are refused or get a false rank whatever is written.
  std::vector<const Transfer*> doomed;
};

// Compares a loader's work on the annotated file with that on the bare one, and works backwards from each
// node where it does worse.
class Blinding {
 public:
  // If `is_bare_blind`, nothing is taken to be derived from the bare file, so none of its dead nodes is
  // refused.
  Blinding(Loader& loader, Reach reach, bool is_bare_blind, Precautions& precautions)
      : loader_(loader), reach_(reach), precautions_(precautions), is_bare_blind_(is_bare_blind) {}

  // Where one of two operands must give way, it is otherwise the last.
  Blinding& spare_last_operands(bool spares) {
    spares_last_ = spares;
    return *this;
  }

  Verdict run(const Stake& stake, std::vector<Value> shown) {
    const std::vector<const Transfer*>& transfers = stake.transfers;
    bare_ = std::move(shown);
    sights_.resize(bare_.size());
    for (const int32_t index : stake.slots)
      sights_[static_cast<size_t>(index)] = merged(bare_[static_cast<size_t>(index)], written(index));
    caps_.resize(bare_.size());
    std::vector<Derivation> usual;
    usual.reserve(transfers.size());
    std::vector<bool> is_worse;
    for (const Transfer* next : transfers) {
      const Transfer& transfer = *next;
      const Derivation& before = usual.emplace_back(derive_bare(transfer));
      judge(transfer, before);
      std::optional<Derivation> gained;
      if (is_bare_blind_ || !gains_nothing(transfer)) gained = loader_.derive(transfer, sights_, reach_);
      const Derivation& now = gained ? *gained : before;
      is_worse.push_back(does_worse(transfer, now, before));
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
        return result >= 0 && caps_[static_cast<size_t>(result)] != Cap::kNone;
      };
      if (is_worse[i] || std::any_of(transfers[i]->results.begin(), transfers[i]->results.end(), is_capped))
        withhold(*transfers[i], usual[i]);
    }
    for (const int32_t index : stake.slots) note(index);
    return std::move(verdict_);
  }

 private:
  // Whether a value's sight has been cut down, so that its producer must derive no more. Only a Reshape
  // makes use of contents that are known in part.
  enum class Cap : uint8_t { kNone, kWhole, kParts };

  void judge(const Transfer& transfer, const Derivation& bare) {
    verdict_.loads &= !bare.is_refused && !bare.reaches.contains(true);
    if (bare.is_refused && transfer.is_dead) verdict_.doomed.push_back(&transfer);
    verdict_.is_fatal |= bare.is_refused && transfer.is_dead;
    for (int64_t i = 0; i < bare.reaches.size(); ++i) {
      const Quirk& quirk = transfer.quirks[static_cast<size_t>(i)];
      verdict_.is_fatal |= bare.reaches[i] && quirk.is_fatal;
      if (bare.reaches[i] && quirk.is_deferred) verdict_.doomed.push_back(&transfer);
    }
  }

  bool does_worse(const Transfer& transfer, const Derivation& now, const Derivation& before) const {
    if (now.is_refused && !before.is_refused) return true;
    for (int64_t i = 0; i < now.reaches.size(); ++i) {
      if (now.reaches[i] && !before.reaches[i]) return true;
    }
    for (int64_t i = 0; i < now.results.size(); ++i) {
      const int32_t result = transfer.results[i];
      if (loader_.is_false_rank(result, now.results[i]) && !before.results[i].has_rank()) return true;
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
    for (const Quirk& quirk : transfer.quirks) blind.reaches.push_back(!quirk.is_fatal);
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

  Value merged(const Value& derived, const Value& declared) {
    return Merged(derived, declared, loader_.arena());
  }

  bool is_harmless(const Transfer& transfer, const Derivation& usual) {
    const Derivation now = loader_.derive(transfer, sights_, reach_);
    for (int64_t i = 0; i < transfer.results.size(); ++i) {
      const auto result = static_cast<size_t>(transfer.results[i]);
      if (transfer.results[i] < 0 || caps_[result] == Cap::kNone) continue;
      const Value& shown = now.results[i];
      const bool are_parts_idle = caps_[result] == Cap::kWhole && shown.contents().contains(Dim::Unknown());
      if (!ShowsNoMore(are_parts_idle ? shown.without_contents() : shown, sights_[result])) return false;
    }
    return !does_worse(transfer, now, usual);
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
    if (spares_last_) std::reverse(taken.begin(), taken.end());
    const bool is_avoidable = is_harmless(transfer, usual);
    verdict_.has_failed |= !is_avoidable;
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
      const bool reads_parts = transfer.step && transfer.step->op->op_type == "Reshape";
      caps_[index] = std::max(caps_[index], reads_parts ? Cap::kParts : Cap::kWhole);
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
    if (truth.has_rank() && sight.rank() != truth.rank())
      verdict_.has_withheld |= !std::exchange(precautions_[slot].hides_rank, true);
    for (int64_t axis = 0; axis < std::min(sight.rank(), truth.rank()); ++axis) {
      if (!truth.dim(axis).is_int() || sight.dim(axis) == truth.dim(axis)) continue;
      auto as_text = precautions_[slot].as_text[static_cast<size_t>(axis)];
      verdict_.has_withheld |= !as_text;
      as_text = true;
    }
  }

  Loader& loader_;
  Reach reach_;
  Precautions& precautions_;
  // By the index of the slot.
  std::vector<Value> bare_;
  std::vector<Value> sights_;
  std::vector<Cap> caps_;
  bool is_bare_blind_;
  bool spares_last_ = false;
  Verdict verdict_;
};

// Past a node that cannot run, or whose rank is disputed, onnx may well derive another shape than we do.
void HideAftermath(const Loader& loader, std::vector<const Transfer*> doomed, Precautions& precautions) {
  std::sort(doomed.begin(), doomed.end());
  std::vector<bool> is_void(loader.slots().size());
  const auto is_operand_void = [&](int32_t operand) {
    return operand >= 0 && is_void[static_cast<size_t>(operand)];
  };
  for (const Transfer& transfer : loader.transfers()) {
    Span<int32_t> own = transfer.operands;
    // A node with subgraphs runs though one of them cannot, and a Reshape makes a new start.
    if (transfer.step)
      own = own.first(transfer.step->node->inputs.size()).drop_front(transfer.step->op->op_type == "Reshape");
    const bool is_doomed = (transfer.is_dead && transfer.step->is_bad) ||
                           std::binary_search(doomed.begin(), doomed.end(), &transfer);
    if (!is_doomed && std::none_of(own.begin(), own.end(), is_operand_void)) continue;
    for (const int32_t result : transfer.results) {
      if (result < 0) continue;
      is_void[static_cast<size_t>(result)] = true;
      precautions[loader.slots()[static_cast<size_t>(result)]].hides_rank = true;
    }
  }
}

}  // namespace

void BlindLoader(const Scope& main, Workspace& workspace, Precautions& precautions) {
  Loader loader(main, workspace);
  const Stake stake = AtStake(loader);
  std::vector<const Transfer*> doomed;
  // A node that is no longer refused derives something, which can do harm in turn.
  const auto blind = [&](Reach reach, const std::vector<Value>& shown, bool is_bare_blind) {
    Verdict verdict;
    for (int round = 0; round < kMostRounds; ++round) {
      const bool tries_others = is_bare_blind && verdict.has_failed && round == 1;
      if (round > 0 && !verdict.has_withheld && !tries_others) break;
      verdict = Blinding(loader, reach, is_bare_blind, precautions)
                    .spare_last_operands(tries_others)
                    .run(stake, shown);
    }
    if (reach == Reach::kStandard) doomed.insert(doomed.end(), verdict.doomed.begin(), verdict.doomed.end());
    return verdict;
  };
  bool is_fatal = false;
  // A bare file that is refused may load all the same, in a loader of less reach.
  for (const Reach reach :
       {Reach::kFusing, Reach::kFolding, Reach::kPropagating, Reach::kStored, Reach::kStandard}) {
    const Verdict verdict = blind(reach, loader.given(), false);
    is_fatal |= verdict.is_fatal;
    if (verdict.loads) break;
  }
  // People annotate models that load, so it is our model of onnxruntime that knows too much.
  if (is_fatal) blind(Reach::kFusing, loader.given(), true);
  if (const std::vector<Value> shown = loader.given_with_defaults(); !shown.empty())
    blind(Reach::kStandard, shown, false);
  HideAftermath(loader, std::move(doomed), precautions);
}

}  // namespace onnx_light::core
