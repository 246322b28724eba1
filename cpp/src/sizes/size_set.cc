#include "sizes/size_set.h"

#include <numeric>
#include <utility>

#include "base/text.h"

namespace onnx_light::core {
namespace {

using Pattern = std::vector<bool>;

bool At(const Pattern& pattern, int64_t size) { return pattern[static_cast<size_t>(size) % pattern.size()]; }
bool IsBlank(const Pattern& pattern) {
  return std::find(pattern.begin(), pattern.end(), true) == pattern.end();
}

Pattern Shortest(const Pattern& pattern) {
  for (size_t length = 1; length < pattern.size(); ++length) {
    const auto rest = pattern.begin() + static_cast<std::ptrdiff_t>(length);
    if (pattern.size() % length == 0 && std::equal(rest, pattern.end(), pattern.begin()))
      return {pattern.begin(), rest};
  }
  return pattern;
}

std::string RunText(int64_t first, int64_t last) {
  if (last == kInfinity) return first == 0 ? "any size" : Text(first, " or more");
  return first == last ? Text(first) : Text(first, " to ", last);
}

// `first` and `last` are members.
std::string PatternText(const Pattern& pattern, int64_t first, int64_t last) {
  constexpr int kMostRuns = 4;
  const auto period = static_cast<int64_t>(pattern.size());
  if (period == 1) return RunText(first, last);
  const std::string end = last == kInfinity ? "" : Text(", up to ", last);
  if (std::count(pattern.begin(), pattern.end(), true) == 1 && first % period == 0)
    return Text("multiples of ", period, ", from ", first, last == kInfinity ? "" : Text(" to ", last));
  std::string text;
  int runs = 0;
  for (int64_t size = first; size < first + period; ++size) {
    const int64_t start = size;
    if (!At(pattern, size)) continue;
    while (size + 1 < first + period && At(pattern, size + 1)) ++size;
    if (++runs <= kMostRuns + 1) text += runs > kMostRuns ? "..., " : RunText(start, size) + ", ";
  }
  return Text(text, "and so on every ", period, end);
}

}  // namespace

SizeSet::SizeSet(const std::vector<Stride>& strides) : period_(strides.empty() ? 1 : strides[0].step) {
  std::vector<int64_t> edges;
  for (const Stride& stride : strides) {
    edges.push_back(stride.first);
    if (stride.last != kInfinity) edges.push_back(stride.last + 1);
  }
  add_bands(std::move(edges));
  for (const Stride& stride : strides) {
    const int64_t place = stride.first % period_;
    for (size_t band = band_at(stride.first); band < bands_.size() && start_of(band) <= stride.last - place;
         ++band)
      bands_[band].pattern[static_cast<size_t>(place)] = true;
  }
  merge_bands();
}

// Blank ones, such that each period with an edge in it is a band of its own.
void SizeSet::add_bands(std::vector<int64_t> edges) {
  for (size_t i = edges.size(); i-- > 0;) {
    if (edges[i] % period_ != 0) edges.push_back(edges[i] / period_ + 1);
    edges[i] /= period_;
  }
  edges.push_back(0);
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  bands_.clear();
  for (const int64_t first : edges) bands_.push_back({first, Pattern(static_cast<size_t>(period_))});
}

void SizeSet::merge_bands() {
  const auto is_same = [](const Band& a, const Band& b) { return a.pattern == b.pattern; };
  bands_.erase(std::unique(bands_.begin(), bands_.end(), is_same), bands_.end());
}

size_t SizeSet::band_at(int64_t size) const {
  const auto is_before = [](int64_t periods, const Band& band) { return periods < band.first; };
  return static_cast<size_t>(std::upper_bound(bands_.begin(), bands_.end(), size / period_, is_before) -
                             bands_.begin() - 1);
}

int64_t SizeSet::start_of(size_t band) const {
  return band < bands_.size() ? SaturatingMul(bands_[band].first, period_) : kInfinity;
}

bool SizeSet::contains(int64_t size) const { return size >= 0 && At(bands_[band_at(size)].pattern, size); }
bool SizeSet::is_endless() const { return !IsBlank(bands_.back().pattern); }

std::optional<int64_t> SizeSet::next(int64_t size) const {
  size = std::max<int64_t>(size, 0);
  for (size_t band = band_at(size); band < bands_.size(); size = start_of(++band)) {
    const int64_t end = std::min(start_of(band + 1), SaturatingAdd(size, period_));
    for (; size < end; ++size) {
      if (At(bands_[band].pattern, size)) return size;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> SizeSet::previous(int64_t size) const {
  while (size >= 0) {
    const size_t band = band_at(size);
    for (const int64_t end = std::max(start_of(band) - 1, size - period_); size > end; --size) {
      if (At(bands_[band].pattern, size)) return size;
    }
    size = start_of(band) - 1;
  }
  return std::nullopt;
}

bool SizeSet::is_commensurate(const SizeSet& other) const {
  return std::lcm(period_, other.period_) <= kLongestPeriod;
}

SizeSet SizeSet::combined(const SizeSet& other, bool adds) const {
  SizeSet result;
  result.period_ = std::lcm(period_, other.period_);
  std::vector<int64_t> edges;
  for (const SizeSet* set : {this, &other}) {
    for (size_t band = 0; band < set->bands_.size(); ++band) edges.push_back(set->start_of(band));
  }
  result.add_bands(std::move(edges));
  for (Band& band : result.bands_) {
    for (int64_t place = 0; place < result.period_; ++place) {
      const int64_t size = SaturatingAdd(SaturatingMul(band.first, result.period_), place);
      band.pattern[static_cast<size_t>(place)] = other.contains(size) ? adds : contains(size);
    }
  }
  result.merge_bands();
  return result;
}

// The first size from this one on at which the set departs from `pattern`, whose length divides the period.
int64_t SizeSet::follows_until(int64_t size, const Pattern& pattern) const {
  for (size_t band = band_at(size); band < bands_.size(); size = start_of(++band)) {
    for (const int64_t end = std::min(start_of(band + 1), SaturatingAdd(size, period_)); size < end; ++size) {
      if (At(bands_[band].pattern, size) != At(pattern, size)) return size;
    }
  }
  return kInfinity;
}

std::string SizeSet::text() const {
  constexpr int kMostParts = 6;
  std::string text;
  int parts = 0;
  for (std::optional<int64_t> first = min(); first;) {
    if (++parts > kMostParts)
      return text + (is_endless() ? " and more" : Text(" and more, up to ", max().value_or(0)));
    // The plain run from here, unless a pattern nearby reaches further and repeats.
    Pattern best{true};
    int64_t end = follows_until(*first, best);
    const int64_t plain_end = end;
    for (size_t band = band_at(*first); band < std::min(band_at(*first) + 3, bands_.size()); ++band) {
      const Pattern pattern = Shortest(bands_[band].pattern);
      const auto period = static_cast<int64_t>(pattern.size());
      const int64_t until = follows_until(*first, pattern);
      if (until <= end || plain_end - *first >= period) continue;
      if (until != kInfinity && previous(until - 1).value_or(0) - *first < 2 * period) continue;
      best = pattern;
      end = until;
    }
    const int64_t last = end == kInfinity ? kInfinity : previous(end - 1).value_or(0);
    text += Text(text.empty() ? "" : " or ", PatternText(best, *first, last));
    first = end == kInfinity ? std::nullopt : next(end);
  }
  return text.empty() ? "no size" : text;
}

std::optional<int64_t> Nearest::take() {
  if (above_ && (!below_ || *above_ - wish_ <= wish_ - *below_))
    return std::exchange(above_, *above_ < kInfinity - 1 ? set_.next(*above_ + 1) : std::nullopt);
  return below_ ? std::exchange(below_, set_.previous(*below_ - 1)) : std::nullopt;
}

}  // namespace onnx_light::core
