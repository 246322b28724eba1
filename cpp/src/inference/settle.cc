#include "inference/settle.h"

#include "symbolic/rewrite.h"
#include "values/size_limits.h"

namespace onnx_light::core {
namespace {

// Longer lists are data, not shapes.
constexpr int64_t kMaxElementSymbols = 8;

// `dims` with `change` applied, copied only if that changes any.
template <class Change>
Span<Dim> Changed(Span<Dim> dims, Arena& arena, Change change) {
  Dim* copy = nullptr;
  for (int64_t i = 0; i < dims.size(); ++i) {
    const Dim old = dims.begin()[i];
    if (old.is_int()) continue;
    const Dim changed = change(old);
    if (changed == old) continue;
    if (!copy)
      copy =
          std::uninitialized_copy(dims.begin(), dims.end(), arena.allocate<Dim>(dims.size())) - dims.size();
    copy[i] = changed;
  }
  return copy ? Span<Dim>(copy, dims.size()) : dims;
}

// The one symbol for every dim that is this formula of tensor elements.
Dim StandIn(Workspace& workspace, Dim formula, const Place& place) {
  // A number that is used as a size is not negative, so it shares the symbol of its clamped form.
  const Dim clamped = Max(formula, 0);
  const auto make = [&] {
    const Origin data{Cause::kData, place.origin.node, place.origin.value};
    return workspace.table.new_symbol(SymbolRole::kOpen,
                                      place.inherited >= 0 ? place.inherited : workspace.add_origin(data));
  };
  return workspace.table.remember({Question::kStandIn, clamped.is_known() ? clamped : formula}, make).dim;
}

void NameElements(Workspace& workspace, Value& value) {
  const Dim count = value.rank() == 0 ? 1 : value.shape()[0];
  if (!count.is_int() || count.constant() > kMaxElementSymbols) return;
  if (!value.has_contents()) {
    value.adopt_contents(workspace.arena().copy(Dims::Filled(count.constant(), Dim::Unknown()).span()));
  }
  value.adopt_contents(Changed(value.contents(), workspace.arena(), [&](Dim element) {
    return element.is_known() ? element : workspace.table.new_symbol(SymbolRole::kElement, -1, {});
  }));
}

}  // namespace

void Tighten(OpContext& op, Value& value) {
  if (!value.has_rank()) return;
  for (const Dim dim : value.shape()) {
    const int64_t least = dim.is_formula() ? dim.poly()->bounds.lo : 0;
    if (dim.constant() < 0 || least < 0) op.require_at_most(0, dim, "an output dimension");
  }
  const Facts* facts = op.facts();
  const auto simplify = [&](Dim dim) { return Simplify(dim, facts); };
  value.adopt_shape(Changed(value.shape(), op.arena(), simplify));
  if (!value.has_contents() && !value.has_progression()) return;
  if (!value.measured) value.measured = MeasuredByInputs(op);
  if (value.has_contents() && !IsFloat(value.dtype()))
    value.adopt_contents(Changed(value.contents(), op.arena(), simplify));
}

void Close(Workspace& workspace, Value& value, const Place& place) {
  int32_t origin = place.inherited;
  const auto blame = [&] { return origin = origin < 0 ? workspace.add_origin(place.origin) : origin; };
  if (!value.has_rank()) {
    if (value.is_tensor() || !value.is_typed()) value.origin = blame();
    return;
  }
  value.origin = value.dtype() == DType::kUndefined ? blame() : -1;
  value.adopt_shape(Changed(value.shape(), workspace.arena(), [&](Dim dim) {
    if (!IsOpen(dim)) return dim;
    if (!dim.is_formula()) return workspace.table.new_symbol(SymbolRole::kOpen, blame());
    const Dim symbol = StandIn(workspace, dim, place);
    if (const Facts* linked = AssumeEqual(value.facts, symbol, dim); linked != kImpossible)
      value.facts = linked;
    return symbol;
  }));
  if (value.rank() <= 1 && IsIndexType(value.dtype())) NameElements(workspace, value);
}

}  // namespace onnx_light::core
