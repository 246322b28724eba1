#pragma once

// Finds sizes for all dims that meet the clauses.

#include "sizes/line.h"

namespace onnx_light::core {

class Search {
 public:
  enum class Outcome : uint8_t { kFound, kNone, kGaveUp };
  using Clauses = std::vector<const Clause*>;

  // A variable whose range in `box` is a point is fixed.
  explicit Search(Box box);

  // Fixes the clauses' other variables if it finds sizes for them, and otherwise leaves them open.
  Outcome run(const Clauses& clauses);
  // The sizes of one open variable that the clauses allow, as far as can be told without fixing others.
  SizeSet domain(Variable variable, const Clauses& clauses);
  // Whether ranges show that there are no sizes in the box, once those of all variables but one are split.
  bool refutes(const Clauses& clauses, Variable unsplit, int& splits_left);
  // Those that share open variables, directly or through others, come together. Those without any are left
  // out.
  std::vector<Clauses> groups(const Clauses& clauses) const;

  bool is_open(Variable variable) const { return !box[variable].is_point(); }
  // Each fixed variable as a constant.
  const std::vector<Linear>& line();

  Box box;
  // By variable, the size to come near; by default the least.
  std::vector<int64_t> wishes;
  // These variables are fixed last, since they follow from others.
  std::vector<bool> is_derived;
  // The points that are left to work out.
  int64_t work;
  // Whether no domain was cut short.
  bool is_exact = true;

 private:
  Outcome run_group(const Clauses& clauses);
  Variable hub_of(const Clauses& clauses) const;
  void tighten(Variable variable, const Clauses& clauses);

  std::vector<Linear> line_;
  // The variables that have been fixed, with their ranges before.
  std::vector<std::pair<Variable, Interval>> trail_;
  int depth_ = 0;
};

}  // namespace onnx_light::core
