#include "values/size_limits.h"

namespace onnx_light::core {
namespace {

// No memory holds an axis this long, so a double that only needs this limit has none in practice.
constexpr int64_t kMemoryLimit = int64_t{1} << 40;
constexpr int kMostShapes = 64;

struct Limit {
  Dim size;
  int64_t most;
};
using Limits = SmallVector<Limit, 16>;

bool IsImageSide(Shape shape, int64_t axis) {
  if (shape.size() < 4 || axis == 0) return false;
  const bool has_channels_last = shape[-1].is_int() && !shape[2].is_int();
  return axis >= 2 || has_channels_last;
}

// The sizes that can bound one formula.
class RelatedSizes {
 public:
  explicit RelatedSizes(Dim dim) : dim_(dim) {}

  void add(const Measured* measured) {
    if (!measured || --shapes_left_ < 0) return;
    const Shape shape = measured->shape;
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      if ((TraitsOf(shape[axis]).symbols & TraitsOf(dim_).symbols) == 0) continue;
      Note(sizes_, shape[axis]);
      if (IsImageSide(shape, axis)) Note(sides_, shape[axis]);
    }
    add(measured->first);
    add(measured->second);
  }

  // From the mildest to the strictest.
  Limits limits(int64_t most) {
    ForEachSymbol(dim_, [&](const Atom& symbol) {
      // The trips so far are as many as the rows of a scan output.
      if (!symbol.traits.element) Note(sizes_, symbol.dim() + (symbol.role == SymbolRole::kTrip));
    });
    Limits limits;
    for (const Dim size : most >= kMemoryLimit ? sizes_ : Dims()) limits.push_back({size, kMemoryLimit});
    for (const Dim size : sizes_) limits.push_back({size, kSizeLimit});
    for (const Dim side : sides_) limits.push_back({side, kImageSideLimit});
    return limits;
  }

 private:
  static void Note(Dims& dims, Dim dim) {
    if (!dims.contains(dim)) dims.push_back(dim);
  }

  Dim dim_;
  Dims sizes_;
  Dims sides_;
  int shapes_left_ = kMostShapes;
};

bool IsWithin(Dim dim, int64_t most, const Limits& limits, const Facts* known) {
  const Facts* facts = nullptr;
  for (const Limit& limit : limits) facts = Assume(facts, limit.size, {0, limit.most});
  facts = Union(facts, known);
  if (facts == kImpossible) return false;
  return Bounds(dim, facts).within({-most, most}) ||
         (ProveAtMost(dim, most, facts) && ProveAtMost(-most, dim, facts));
}

}  // namespace

const Measured* MeasuredByInputs(const OpContext& op) {
  const Measured* all = nullptr;
  for (int64_t i = 0; i < op.input_count(); ++i) {
    const Measured* own = op.input(i).measured;
    if (own && own != all) all = all ? op.arena().make(Measured{{}, own, all}) : own;
  }
  return all;
}

bool StaysWithin(const OpContext& op, Dim dim, int64_t most, Shape shape) {
  if (!dim.is_known()) return false;
  if (Bounds(dim, op.facts()).within({-most, most})) return true;
  if (dim.is_int()) return false;
  RelatedSizes related(dim);
  const Measured own{shape};
  related.add(&own);
  for (int64_t i = 0; i < op.input_count(); ++i) related.add(op.input(i).measured);
  Limits limits = related.limits(most);
  if (!op.workspace().trusts_size_limits) {
    while (!limits.empty() && limits[-1].most < kMemoryLimit) limits.pop_back();
  }
  const Facts* known = FactsAbout(op.facts(), TraitsOf(dim).symbols);
  if (!IsWithin(dim, most, limits, known)) return false;

  if (!op.workspace().collects_requirements) return true;
  for (int64_t i = limits.size() - 1; i >= 0; --i) {
    const Limit limit = limits[i];
    limits.erase(i);
    if (IsWithin(dim, most, limits, known)) continue;
    limits.insert(i, limit);
    op.rests_on_limit(limit.size, limit.most);
  }
  return true;
}

}  // namespace onnx_light::core
