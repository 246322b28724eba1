#include "cost/fitting.h"

#include <cmath>

#include "base/printable.h"
#include "cost/report.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

// No tensor is this long.
constexpr int64_t kEndless = int64_t{1} << 60;

// Branch and bound from the top, since memory need not grow with every step of a size.
struct Descent {
  std::optional<int64_t> largest(int64_t lo, int64_t hi) const {
    const std::optional<int64_t> top = legal.previous(hi);
    if (!top || *top < lo) return std::nullopt;
    analysis.poll();
    const Dim at_top = Replace(peak, symbol, *top);
    if (at_top.is_int() && at_top.constant() <= room) return top;
    if (*top == lo) return std::nullopt;
    const Bound range{symbol.alone, {lo, *top}};
    const Facts within({&range, 1});
    if (Bounds(peak, &within).lo > room) return std::nullopt;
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
};

template <class... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw std::invalid_argument(Printable(Text(parts...)));
}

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

  const Descent descent{solver.analysis(), symbol, legal.set, peak,
                        memory - cost.weights().bytes.value.constant()};
  const Interval range = Bounds(symbol.dim(), cost.facts());
  const std::optional<int64_t> size = descent.largest(range.lo, kEndless);
  if (size && *size == legal.set.previous(kEndless) && legal.set.is_endless())
    Refuse("every size of '", dim, "' fits, since the peak does not grow with it");
  return size;
}

}  // namespace onnx_light::core
