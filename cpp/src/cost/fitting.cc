#include "cost/fitting.h"

#include <cmath>

#include "base/printable.h"
#include "cost/report.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

// No tensor is this long.
constexpr int64_t kEndless = int64_t{1} << 60;

template <class... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw std::invalid_argument(Printable(Text(parts...)));
}

// Branch and bound from the top, since memory need not grow with every step of a size.
struct Descent {
  static constexpr int64_t kMostSteps = 20'000;

  std::optional<int64_t> largest(int64_t lo, int64_t hi) {
    const std::optional<int64_t> top = legal.previous(hi);
    if (!top || *top < lo) return std::nullopt;
    analysis.poll();
    if (++steps > kMostSteps)
      Refuse("the largest '", symbol.name, "' is not found in ", kMostSteps, " steps; assume a bound on it");
    const Dim at_top = Replace(peak, symbol, *top);
    if (at_top.is_int() && at_top.constant() <= room) return top;
    if (*top == lo) return std::nullopt;
    // Intervals alone miss terms that cancel, as those of a remainder do.
    if (ProveAtMost(Dim(room) + 1, peak, Assume(nullptr, symbol.dim(), {lo, *top}))) return std::nullopt;
    // Geometric halves reach small sizes quickly, and keep the intervals of a polynomial narrow.
    const int64_t middle = *top / 4 > lo ? static_cast<int64_t>(std::sqrt(static_cast<double>(lo + 1)) *
                                                                std::sqrt(static_cast<double>(*top)))
                                         : lo + (*top - lo) / 2;
    const std::optional<int64_t> upper = largest(middle + 1, *top - 1);
    return upper ? upper : largest(lo, middle);
  }

  const Analysis& analysis;
  const Atom& symbol;
  const SizeSet& legal;
  Dim peak;
  int64_t room;
  int64_t steps = 0;
};

}  // namespace

std::optional<int64_t> LargestFitting(Solver& solver, const std::string& dim, int64_t memory, Sizes sizes,
                                      bool reuses) {
  sizes.erase(dim);
  const LegalSizes legal = solver.legal(dim, sizes);
  const Atom& symbol = *solver.analysis().workspace().table.find_symbol(dim);
  const CostReport cost(solver, sizes, reuses, &symbol);
  const Dim peak = cost.peak_bytes.value;
  if (const std::vector<Located> unsized = cost.unsized(); !unsized.empty())
    Refuse("the peak is not known, since the size of '", unsized[0].slot->name, "' is not");
  if (!peak.is_known() || !cost.weights().bytes.value.is_int())
    Refuse("the peak has no formula of '", dim, "' within the limits");
  std::string others;
  for (const Atom* other : SymbolsOf(peak)) {
    if (other != &symbol) others += Text(others.empty() ? "" : ", ", other->name);
  }
  if (!others.empty()) Refuse("the peak also depends on ", others, ": give a size for each");
  if (memory < cost.weights().bytes.value.constant()) return std::nullopt;

  Descent descent{solver.analysis(), symbol, legal.set, peak, memory - cost.weights().bytes.value.constant()};
  const Interval range = Bounds(symbol.dim(), cost.facts());
  const std::optional<int64_t> size = descent.largest(range.lo, kEndless);
  if (size && *size == legal.set.previous(kEndless) && legal.set.is_endless())
    Refuse("every size of '", dim, "' fits, since the peak does not grow with it");
  return size;
}

}  // namespace onnx_light::core
