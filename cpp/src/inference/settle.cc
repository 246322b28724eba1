#include "inference/settle.h"

#include "symbolic/rewrite.h"
#include "values/size_limits.h"

namespace onnx_light::core {
namespace {

// Longer lists are data, not shapes.
constexpr int64_t kMaxElementSymbols = 8;

// `dims` with `change` applied to those that `may_change`. Most nodes have none.
template <class MayChange, class Change>
Span<Dim> Changed(Span<Dim> dims, Arena& arena, MayChange may_change, Change change) {
  Dim* copy = nullptr;
  for (const Dim& old : dims) {
    if (!may_change(old)) continue;
    const Dim changed = change(old);
    if (changed == old) continue;
    if (!copy)
      copy =
          std::uninitialized_copy(dims.begin(), dims.end(), arena.allocate<Dim>(dims.size())) - dims.size();
    copy[&old - dims.begin()] = changed;
  }
  return copy ? Span<Dim>(copy, dims.size()) : dims;
}

// Whether facts can make anything else of it.
bool IsInvolved(Dim dim) {
  return dim.is_formula() && (dim.poly()->traits.compound || dim.poly()->traits.anonymous);
}

Span<Dim> Simplified(const OpContext& op, Span<Dim> dims) {
  return Changed(dims, op.arena(), IsInvolved, [&](Dim dim) {
    // What the data decides may since have had to match the input dims.
    const Dim named = dim.poly()->traits.anonymous ? SimplifyFully(dim, op.facts()) : dim;
    return Simplify(TraitsOf(named).anonymous ? dim : named, op.facts());
  });
}

// The one symbol for every dim that is this formula of tensor elements.
Dim StandIn(Workspace& workspace, Dim formula, const Place& place) {
  // A number that is used as a size is not negative, so it shares the symbol of its clamped form.
  const Dim clamped = Max(formula, 0);
  const auto make = [&] {
    int32_t origin = place.inherited;
    if (origin < 0 && workspace.rests_on_data(formula))
      origin = workspace.add_origin({Cause::kData, place.origin.node, place.origin.value});
    ForEachAnonymousSymbol(formula, [&](const Atom& symbol) {
      if (origin < 0 && symbol.traits.element) origin = symbol.origin;
    });
    return workspace.table.new_symbol(SymbolRole::kOpen, origin);
  };
  return workspace.table.remember({Question::kStandIn, clamped.is_known() ? clamped : formula}, make).dim;
}

// Whether `dim` is the same for max(0,element) as for the element.
bool IgnoresSign(Dim dim, const Atom& element, const Facts* facts) {
  const Facts* negative = Assume(facts, element.dim(), Interval::AtMost(-1));
  return negative == kImpossible || ProveEqual(dim, Replace(dim, element, 0), negative);
}

// A formula of elements as one that can be written. Where it can, each element keeps a symbol of its
// own, so that all sizes from one number stay related.
Dim WithoutElements(Workspace& workspace, Dim dim, const Place& place, const Facts*& facts) {
  const auto stand_in = [&](Dim formula) {
    const Dim symbol = StandIn(workspace, formula, place);
    if (const Facts* linked = AssumeEqual(facts, symbol, formula); linked != kImpossible) facts = linked;
    return symbol;
  };
  Factors elements;
  ForEachSymbol(dim, [&](const Atom& symbol) {
    if (symbol.traits.element && !elements.contains(&symbol)) elements.push_back(&symbol);
  });
  Dim written = dim;
  for (const Atom* element : elements) {
    if (element->bounds.has_hi() || !IgnoresSign(written, *element, facts)) return stand_in(dim);
    written = Replace(written, *element, stand_in(Max(element->dim(), 0, facts)));
  }
  return written.is_known() ? Simplify(written, facts) : stand_in(dim);
}

// An element that no data decides is to blame on the node that lost it.
void NameElements(Workspace& workspace, Value& value, const Place& place) {
  const bool is_flag = value.dtype() == DType::kBool;
  int64_t count = 1;
  for (const Dim dim : value.shape()) {
    if (!dim.is_int()) return;
    count = SaturatingMul(count, dim.constant());
  }
  if (count > (is_flag ? 1 : kMaxElementSymbols)) return;
  const int32_t origin = value.is_data_free ? workspace.add_origin(place.origin) : -1;
  Dims contents = value.has_contents() ? Dims(value.contents()) : Dims::Filled(count, Dim::Unknown());
  for (Dim& element : contents) {
    if (element.is_known()) continue;
    element = workspace.table.new_symbol(SymbolRole::kElement, origin, is_flag ? Interval{0, 1} : Interval());
  }
  value.adopt_contents(workspace.arena().copy(contents.span()));
}

// Whether it has a formula only of symbols with names, if any, and is not unknown.
bool IsPlain(Dim dim) { return dim.is_formula() ? !IsInvolved(dim) : dim != Dim::Unknown(); }

bool MayBeNegative(Dim dim) { return dim.constant() < 0 || (dim.is_formula() && dim.poly()->bounds.lo < 0); }

[[gnu::noinline]] bool TightenShape(OpContext& op, Value& value) {
  for (const Dim dim : value.shape()) {
    if (MayBeNegative(dim)) op.require_at_most(0, dim, "an output dimension");
  }
  value.adopt_shape(Simplified(op, value.shape()));
  return std::none_of(value.shape().begin(), value.shape().end(), IsOpen);
}

[[gnu::noinline]] bool TightenContents(OpContext& op, Value& value) {
  bool has_formula = value.has_progression();
  bool is_plain = true;
  for (const Dim element : value.contents()) {
    has_formula |= element.is_formula();
    is_plain &= IsPlain(element);
  }
  if (has_formula && !value.measured) value.measured = MeasuredByInputs(op);
  if (!is_plain && !IsFloat(value.dtype())) value.adopt_contents(Simplified(op, value.contents()));
  return is_plain;
}

}  // namespace

bool Tighten(OpContext& op, Value& value) {
  if (!value.is_data_free && op.cause() != Cause::kData && op.has_data_free_inputs()) {
    value.is_data_free = true;
    // Then what is lost of its elements is lost to a missing formula, or to an input that is too long.
    for (int64_t i = 0; value.is_blank() && i < op.input_count(); ++i) op.depends_on(op.input(i));
  }
  bool is_closed = true;
  for (const Dim dim : value.shape()) {
    if (dim.is_known() && !MayBeNegative(dim) && !IsInvolved(dim)) continue;
    is_closed = TightenShape(op, value);
    break;
  }
  if (value.has_contents() || value.has_progression()) is_closed &= TightenContents(op, value);
  return is_closed;
}

void Close(Workspace& workspace, Value& value, const Place& place) {
  int32_t origin = place.inherited;
  const auto blame = [&] { return origin = origin < 0 ? workspace.add_origin(place.origin) : origin; };
  if (!value.has_rank()) {
    if (value.is_tensor() || !value.is_typed()) value.origin = blame();
    return;
  }
  value.origin = value.dtype() == DType::kUndefined ? blame() : -1;
  value.adopt_shape(Changed(value.shape(), workspace.arena(), IsOpen, [&](Dim dim) {
    if (!dim.is_formula()) return workspace.table.new_symbol(SymbolRole::kOpen, blame());
    return WithoutElements(workspace, dim, place, value.facts);
  }));
  const bool lacks_elements = value.is_blank() || value.contents().contains(Dim::Unknown());
  if (lacks_elements && (IsIndexType(value.dtype()) || value.dtype() == DType::kBool))
    NameElements(workspace, value, place);
  GiveMask(workspace, value);
}

}  // namespace onnx_light::core
