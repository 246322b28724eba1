#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbolic/interval.h"

namespace onnx_light::core {

// first, first+step, and so on, up to `last`, which may be kInfinity.
struct Stride {
  int64_t first;
  int64_t last;
  int64_t step = 1;
};

// A set of sizes that repeats with some period, in a few stretches with a pattern each.
class SizeSet {
 public:
  // Longer periods are not worked with.
  static constexpr int64_t kLongestPeriod = 1 << 14;

  SizeSet() : bands_{{0, {false}}} {}
  // All have the same step.
  explicit SizeSet(const std::vector<Stride>& strides);

  bool contains(int64_t size) const;
  // The least member from `size` on, and the greatest up to it.
  std::optional<int64_t> next(int64_t size) const;
  std::optional<int64_t> previous(int64_t size) const;
  bool is_endless() const;
  std::optional<int64_t> min() const { return next(0); }
  std::optional<int64_t> max() const { return is_endless() ? std::nullopt : previous(kInfinity - 1); }
  int64_t period() const { return period_; }

  // Whether `with` and `without` can take the other.
  bool is_commensurate(const SizeSet& other) const;
  SizeSet with(const SizeSet& other) const { return combined(other, true); }
  SizeSet without(const SizeSet& other) const { return combined(other, false); }

  // As a person would say it: "1 to 512", "multiples of 16, from 16".
  std::string text() const;

 private:
  using Pattern = std::vector<bool>;
  // It reaches from `first` periods on to the next band.
  struct Band {
    int64_t first;
    Pattern pattern;
  };

  size_t band_at(int64_t size) const;
  int64_t start_of(size_t band) const;
  void add_bands(std::vector<int64_t> edges);
  void merge_bands();
  SizeSet combined(const SizeSet& other, bool adds) const;
  int64_t follows_until(int64_t size, const Pattern& pattern) const;

  int64_t period_ = 1;
  std::vector<Band> bands_;
};

// The members of a set by their distance from a wish, and of two the larger first, since one pads.
class Nearest {
 public:
  Nearest(const SizeSet& set, int64_t wish)
      : set_(set), wish_(wish), above_(set.next(wish)), below_(set.previous(wish - 1)) {}
  std::optional<int64_t> take();

 private:
  const SizeSet& set_;
  int64_t wish_;
  std::optional<int64_t> above_;
  std::optional<int64_t> below_;
};

}  // namespace onnx_light::core
