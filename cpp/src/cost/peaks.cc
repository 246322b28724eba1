#include "cost/peaks.h"

#include "cost/cover.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

// The steps of proof that are spent on one candidate, and on all. What is left stays in the formula.
constexpr int kStepsForEach = 64;
constexpr int kStepsInAll = 4000;
constexpr size_t kMostCandidates = 512;

struct Candidate {
  size_t moment;
  Dim bytes;
  // At each sample.
  std::vector<int64_t> sampled = {};
};

// Of those with one formula, the first with the largest constant. One that is exact comes before a bound.
std::vector<Candidate> Distinct(const Timeline& timeline) {
  std::vector<Candidate> all;
  std::unordered_map<const Poly*, size_t> places;
  const auto rank = [&](size_t at) {
    const Amount& alive = timeline.moments[at].alive;
    return std::tuple(!alive.value.is_known(), alive.value.constant(), !alive.is_bound);
  };
  size_t first = 0;
  for (size_t at = 0; at < timeline.moments.size(); ++at) {
    const Moment& moment = timeline.moments[at];
    if (moment.alive.value != timeline.moments[first].alive.value || rank(at) > rank(first)) first = at;
    if (!moment.frees && at + 1 < timeline.moments.size()) continue;
    const auto [place, is_new] = places.try_emplace(moment.alive.value.poly(), all.size());
    if (is_new) all.push_back({first, moment.alive.value});
    if (Candidate& best = all[place->second]; rank(first) > rank(best.moment))
      best = {first, moment.alive.value};
  }
  return all;
}

int64_t ValueAt(Dim dim, const Sizes& sizes, int64_t otherwise) {
  const Dim value = Substitute(dim, [&](const Atom& symbol) {
    const auto given = sizes.find(std::string(symbol.name));
    return given != sizes.end() ? given->second : std::clamp(otherwise, symbol.bounds.lo, symbol.bounds.hi);
  });
  return value.is_int() ? value.constant() : kInfinity;
}

class Contest {
 public:
  Contest(std::vector<Candidate> candidates, const GivenSizes& given)
      : candidates_(std::move(candidates)), given_(given) {
    std::vector<Sizes> samples = given.samples();
    for (const Sizes& sizes : samples) {
      // A symbol that is no input dim is large at first, and then ever smaller.
      const int64_t otherwise = int64_t{1024} >> (2 * (&sizes - samples.data()));
      for (Candidate& candidate : candidates_)
        candidate.sampled.push_back(ValueAt(candidate.bytes, sizes, otherwise));
    }
    std::stable_sort(candidates_.begin(), candidates_.end(), [](const Candidate& a, const Candidate& b) {
      return std::lexicographical_compare(b.sampled.begin(), b.sampled.end(), a.sampled.begin(),
                                          a.sampled.end());
    });
  }

  // Empty if there are too many.
  std::vector<size_t> winners() {
    // Most are covered by a single one that comes before them, which is quick to show.
    for (const Candidate& candidate : candidates_) {
      given_.analysis().poll();
      const auto covers = [&](const Candidate* other) {
        const std::vector<int64_t>& own = candidate.sampled;
        return std::equal(own.begin(), own.end(), other->sampled.begin(), std::less_equal()) &&
               is_covered(candidate, {&other, 1}, 2);
      };
      if (std::none_of(kept_.begin(), kept_.end(), covers)) kept_.push_back(&candidate);
      if (kept_.size() > kMostCandidates) return {};
    }
    for (size_t i = kept_.size(); i-- > 0;) {
      const Candidate& candidate = *kept_[i];
      const auto place = kept_.erase(kept_.begin() + static_cast<ptrdiff_t>(i));
      const Span<const Candidate*> others(kept_.data(), static_cast<int64_t>(kept_.size()));
      if (wins_a_sample(candidate) || !is_covered(candidate, others, kStepsForEach))
        kept_.insert(place, &candidate);
    }
    std::vector<size_t> moments;
    moments.reserve(kept_.size());
    for (const Candidate* candidate : kept_) moments.push_back(candidate->moment);
    return moments;
  }

 private:
  bool wins_a_sample(const Candidate& candidate) const {
    for (size_t at = 0; at < candidate.sampled.size(); ++at) {
      const auto is_less = [&](const Candidate* other) { return other->sampled[at] < candidate.sampled[at]; };
      if (std::all_of(kept_.begin(), kept_.end(), is_less)) return true;
    }
    return kept_.empty();
  }

  bool is_covered(const Candidate& candidate, Span<const Candidate*> others, int steps) {
    const auto holds_at = [&](const Atom* mask, Dim size) {
      Dims leads;
      for (const Candidate* other : others) {
        const Dim lead = other->bytes - candidate.bytes;
        leads.push_back(mask ? Replace(lead, *mask, size) : lead);
      }
      const int allowed = std::min(steps, steps_left_);
      int budget = allowed;
      const bool holds = ProveOneLeads(leads, given_.facts(), budget);
      steps_left_ -= allowed - std::max(budget, 0);
      return holds;
    };
    const auto [mask, whole] = given_.mask();
    return holds_at(mask, whole) && (!mask || holds_at(mask, 1));
  }

  std::vector<Candidate> candidates_;
  const GivenSizes& given_;
  std::vector<const Candidate*> kept_;
  int steps_left_ = kStepsInAll;
};

}  // namespace

std::vector<size_t> PeaksOf(const Timeline& timeline, const GivenSizes& given) {
  std::vector<Candidate> candidates = Distinct(timeline);
  for (const Candidate& candidate : candidates) {
    if (candidates.size() == 1 || !candidate.bytes.is_known()) return {candidate.moment};
  }
  return candidates.empty() ? std::vector<size_t>() : Contest(std::move(candidates), given).winners();
}

Dim MaxOfPeaks(Dims bytes) {
  if (bytes.size() < 2) return bytes.empty() ? Dim::Unknown() : bytes[0];
  const Dim shared = TakeOutFactors(bytes);
  return shared * MaxOfDistinct(bytes);
}

}  // namespace onnx_light::core
