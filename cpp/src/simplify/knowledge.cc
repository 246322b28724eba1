#include "simplify/knowledge.h"

#include "symbolic/prover.h"
#include "symbolic/rewrite.h"
#include "values/real.h"

namespace onnx_light::core::simplify {

Value Knowledge::shortest(const Value& value, const Facts* facts) {
  if (value.kind() != ValueKind::kTensor) return {};
  return MapDims(value, workspace_.arena(), [&](Dim dim) {
    if (!dim.is_formula() || !IsWhole(dim)) return dim;
    Shortened& known = shortened_[dim.poly()];
    if (known.facts != facts || !known.dim.is_known())
      known = {facts, SimplifyFully(Dim(dim.poly(), 0), facts)};
    return known.dim + dim.constant();
  });
}

Dim Knowledge::common(const Dims& dims, const Instances& instances) {
  if (std::count(dims.begin(), dims.end(), dims[0]) == dims.size()) return dims[0];
  std::vector<std::pair<uintptr_t, int64_t>> key;
  Interval range{kInfinity, -kInfinity};
  for (int64_t i = 0; i < dims.size(); ++i) {
    if (!IsWhole(dims[i]) || TraitsOf(dims[i]).element) return Dim::Unknown();
    const Scope& instance = *instances[static_cast<size_t>(i)];
    const Facts* facts = requirements_.facts(instance);
    key.emplace_back(reinterpret_cast<uintptr_t>(dims[i].poly()), dims[i].constant());
    key.emplace_back(reinterpret_cast<uintptr_t>(facts), 0);
    const Interval own = Bounds(dims[i], facts);
    range = {std::min(range.lo, own.lo), std::max(range.hi, own.hi)};
  }
  if (range.empty()) return Dim::Unknown();
  const auto [entry, is_new] = symbols_.try_emplace(std::move(key));
  if (is_new) entry->second = workspace_.table.new_symbol(SymbolRole::kOpen, -1, range);
  return entry->second;
}

Value Knowledge::value(const Instances& instances, Span<const Slot*> slots) {
  SmallVector<Value, 2> each;
  for (int64_t i = 0; i < slots.size(); ++i) {
    if (!slots[i] || slots[i]->state != Slot::kReady) return {};
    each.push_back(shortest(slots[i]->value, requirements_.facts(*instances[static_cast<size_t>(i)])));
  }
  const Value& first = each[0];
  if (each.size() == 1) return first;
  const auto all = [&](auto holds) { return std::all_of(each.begin(), each.end(), holds); };
  if (!all([&](const Value& own) { return own.is_typed() && own.dtype() == first.dtype(); })) return {};
  Value result = Value::Tensor(first.dtype());
  if (!all([&](const Value& own) { return own.has_rank() && own.rank() == first.rank(); })) return result;
  const auto merged = [&](Span<Dim> (Value::*part)() const) {
    Dims dims;
    for (int64_t place = 0; place < (first.*part)().size(); ++place) {
      Dims variants;
      for (const Value& own : each) variants.push_back((own.*part)()[place]);
      dims.push_back(common(variants, instances));
    }
    return workspace_.arena().copy(dims.span());
  };
  result.adopt_shape(merged(&Value::shape));
  if (all([&](const Value& own) { return own.has_contents() && own.shape() == first.shape(); }))
    result.adopt_contents(merged(&Value::contents));
  return result;
}

const Facts* Knowledge::facts(const Instances& instances, size_t step) const {
  const Facts* whole = requirements_.facts(*instances[0]);
  if (instances.size() > 1) {
    const auto agrees = [&](const Scope* instance) { return requirements_.facts(*instance) == whole; };
    return std::all_of(instances.begin(), instances.end(), agrees) ? whole : nullptr;
  }
  const Span<Slot> outputs = instances[0]->steps[step].outputs();
  const Facts* both = Union(whole, outputs.empty() ? nullptr : outputs[0].value.facts);
  return both == kImpossible ? nullptr : both;
}

}  // namespace onnx_light::core::simplify
