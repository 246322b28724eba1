#pragma once

// Which input sizes a model accepts.

#include "analysis/analysis.h"
#include "sizes/search.h"

namespace onnx_light::core {

struct LegalSizes {
  // For each of them, sizes for the other dims were found.
  SizeSet set;
  // Up to here no other size is legal. Further on, the search for the other dims' sizes was given up.
  int64_t whole_up_to = kInfinity;
  // What was asked.
  std::string dim = {};
  Sizes others = {};
};

// A free dim is at least 1, since nothing is asked of an empty batch. It may be 0 if it is only a part of
// other sizes, as the length of a cache is.
class Solver {
 public:
  explicit Solver(Analysis& analysis);

  // Each of these throws std::invalid_argument for a name that is no input dim.

  // With the others fixed by `sizes`, or free.
  LegalSizes legal(std::string_view dim, const Sizes& sizes);
  // Also searches for a size that the set does not settle.
  bool contains(const LegalSizes& legal, int64_t size);
  // Whether the dims that `sizes` lacks can have any.
  Search::Outcome admits(const Sizes& sizes);
  // Legal sizes for the same dims with the least sum of differences, if there are any.
  std::optional<Sizes> nearest(const Sizes& sizes);

  // Sizes for all dims, each near its wish and in its range, by variable. A label has the size that it
  // spells, if that is legal.
  std::optional<Sizes> pick(Box box, std::vector<int64_t> wishes);

  Analysis& analysis() const { return analysis_; }
  const std::vector<const Atom*>& dims() const { return analysis_.input_dims(); }
  // With `sizes` fixed, and labels whose parts it has.
  Box box_of(const Sizes& sizes) const;

 private:
  struct Problem;
  class Descent;

  Variable variable_of(std::string_view dim) const;
  Search search_in(Box box) const;
  LegalSizes legal_in(Variable variable, const Search::Clauses& clauses, const Box& box) const;

  Analysis& analysis_;
  std::vector<Clause> clauses_;
  Box free_;
  std::vector<bool> is_derived_;
  // Each dim's sizes with the others free, which most advice asks for.
  std::unordered_map<Variable, LegalSizes> free_legal_;
};

}  // namespace onnx_light::core
