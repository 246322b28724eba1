#pragma once

// What a whole model needs of its input sizes.

#include <deque>
#include <unordered_map>

#include "inference/assumptions.h"

namespace onnx_light::core {

// The instances that run together: the main graph, or a branch or a body that may be skipped, with all
// that is sure to run when it does.
struct Region {
  const Scope* scope;
  const Region* outer;
  // How often it runs when the outer one does.
  Dim runs;
  // What holds when it runs, in a run of the whole model that succeeds.
  const Facts* facts;
  // Indices into Requirements::all().
  std::vector<size_t> requirements = {};
  std::vector<const Region*> inner = {};
};

// The else-branch, if `region.inner[index]` is the then-branch of the same If; otherwise null.
inline const Region* OtherBranch(const Region& region, size_t index) {
  const Region* next = index + 1 < region.inner.size() ? region.inner[index + 1] : nullptr;
  return next && next->scope->call() == region.inner[index]->scope->call() ? next : nullptr;
}

// A requirement that binds only when its region runs.
struct Demand {
  Requirement need;
  const Region* region;
  // It is waived where one of these is 0.
  Dims unless_zero = {};
};

class Requirements {
 public:
  // Condenses the needs of the nodes that the outputs depend on.
  Requirements(const Scope& main, const Workspace& workspace, const Assumptions& assumptions);

  // Those that speak of input sizes alone, without any that the others imply. A node that can never run
  // needs 1 <= 0.
  const std::vector<Demand>& all() const { return all_; }
  // The indices of those that are neither limits of ours nor assumptions.
  std::vector<size_t> needs() const;
  const Region& main() const { return regions_.front(); }
  // What holds in the instance in every run of the whole model that succeeds.
  const Facts* facts(const Scope& scope) const;

  bool is_of_inputs(Dim dim) const;
  // Bounds on sums of input dims that together say just what `need` adds to `facts`; empty if there are none.
  std::vector<Requirement> as_bounds(const Requirement& need, const Facts* facts) const;

 private:
  class Condenser;

  const Workspace& workspace_;
  const Assumptions& assumptions_;
  std::deque<Region> regions_;
  std::unordered_map<const Scope*, const Region*> region_of_;
  std::vector<Demand> all_;
};

// The sides of an equality without the factors that they share, of which one may be 0 instead.
struct Factored {
  Dim a;
  Dim b;
  Dims shared;
};
// Any other kind of requirement keeps its sides.
Factored FactoredSides(const Requirement& need);

// Whether the requirement fails when its sides have these values.
bool IsBroken(Requirement::Kind kind, int64_t a, int64_t b);

}  // namespace onnx_light::core
