#include "cost/gauge.h"

namespace onnx_light::core {
namespace {

// Exporters write such numbers for no limit.
constexpr int64_t kNoLimit = INT32_MAX;

}  // namespace

// Moves each part of a formula to the end of its range that makes the whole larger, or smaller.
class Gauge::Widener {
 public:
  Widener(Gauge& gauge, const Scope& graph, const Facts* facts)
      : gauge_(gauge), requirements_(gauge.given_.analysis().requirements()), graph_(graph), facts_(facts) {}

  Dim widened(Dim dim, bool upwards) {
    if (!dim.is_formula() || requirements_.is_of_inputs(dim)) return dim;
    Dim sum = dim.constant();
    for (const auto& [coefficient, atom] : TermsOf(dim)) {
      const auto is_signed = [&](const Atom* factor) { return Bounds(factor->dim(), facts_).lo < 0; };
      const Span<const Atom*> factors = atom->factors;
      const bool stays = factors.size() > 1 && std::any_of(factors.begin(), factors.end(), is_signed);
      Dim product = coefficient;
      for (const Atom* factor : factors)
        product = product * (stays ? factor->dim() : widened(*factor, upwards == (coefficient > 0)));
      sum = sum + product;
    }
    // What lies in a narrow range, as a remainder does, loses it when it is taken apart.
    const Interval range = Bounds(dim, facts_);
    if (upwards) return range.hi < kNoLimit && TraitsOf(dim).compound ? Min(sum, range.hi, known()) : sum;
    return range.has_lo() ? Max(sum, range.lo, known()) : sum;
  }

 private:
  const Facts* known() const { return gauge_.given_.facts(); }

  Dim widened(const Atom& atom, bool upwards) {
    if (requirements_.is_of_inputs(atom.dim())) return atom.dim();
    if (atom.kind == AtomKind::kSymbol) {
      const Dim most = ceiling(atom);
      const Interval range = Bounds(atom.dim(), facts_);
      return upwards || most == atom.dim() ? most : range.has_lo() ? range.lo : atom.dim();
    }
    if (atom.is_quotient()) {
      if (atom.is_quotient_by_int()) return FloorDiv(widened(atom.args[0], upwards), atom.args[1]);
      if (Bounds(atom.args[0], facts_).lo < 0 || Bounds(atom.args[1], facts_).lo < 0) return atom.dim();
      return FloorDiv(widened(atom.args[0], upwards), Max(widened(atom.args[1], !upwards), 1, known()));
    }
    if (atom.kind == AtomKind::kMod) {
      if (Bounds(atom.args[1], facts_).lo < 0) return atom.dim();
      return upwards ? widened(atom.args[1], true) - 1 : 0;
    }
    return selected(atom, upwards);
  }

  Dim selected(const Atom& atom, bool upwards) {
    const bool takes_max = atom.kind == AtomKind::kBroadcast ? upwards : atom.kind == AtomKind::kMax;
    Dims operands;
    Dims of_inputs;
    for (const Dim arg : atom.args) {
      operands.push_back(widened(arg, upwards));
      if (requirements_.is_of_inputs(operands[-1])) of_inputs.push_back(operands[-1]);
    }
    // A minimum is at most any of its operands, so those without a bound can go.
    if (takes_max != upwards && !of_inputs.empty()) operands = of_inputs;
    Dim result = operands[0];
    for (const Dim operand : operands)
      result = takes_max ? Max(result, operand, known()) : Min(result, operand, known());
    return result;
  }

  // The symbol itself if nothing bounds it.
  Dim ceiling(const Atom& symbol) {
    if (const auto found = gauge_.ceilings_.find(&symbol); found != gauge_.ceilings_.end())
      return found->second;
    const int64_t own = Bounds(symbol.dim(), facts_).hi;
    Dim least = own < kNoLimit ? own : Dim::Unknown();
    for (const Facts* facts : {facts_, requirements_.facts(graph_)}) {
      for (const Bound& bound : facts ? facts->bounds : Span<Bound>()) {
        const Dim most = widened(gauge_.given_.settled(graph_, limit_in(bound, symbol)), true);
        if (!most.is_known() || most.constant() >= kNoLimit) continue;
        const bool is_plainer =
            !least.is_known() || (requirements_.is_of_inputs(most) && !requirements_.is_of_inputs(least));
        if (is_plainer) {
          least = most;
        } else if (requirements_.is_of_inputs(most)) {
          least = Min(least, most, known());
        }
      }
    }
    // One open symbol says as much as another.
    gauge_.set_ceiling(symbol, requirements_.is_of_inputs(least) ? least : symbol.dim());
    return gauge_.ceilings_.at(&symbol);
  }

  // What a fact says that the symbol is at most, in older symbols; otherwise Unknown.
  static Dim limit_in(const Bound& bound, const Atom& symbol) {
    if (bound.poly->traits.newest != symbol.id) return Dim::Unknown();
    const auto [slope, rest] = SplitOn(Dim(bound.poly, 0), &symbol);
    if (!slope.is_int() || slope == 0 || TraitsOf(rest).newest == symbol.id) return Dim::Unknown();
    if (slope.constant() > 0)
      return bound.range.has_hi() ? FloorDiv(bound.range.hi - rest, slope) : Dim::Unknown();
    return bound.range.has_lo() ? FloorDiv(rest - bound.range.lo, -slope) : Dim::Unknown();
  }

  Gauge& gauge_;
  const Requirements& requirements_;
  const Scope& graph_;
  const Facts* facts_;
};

Gauge::Aside::~Aside() {
  for (; gauge_.learnt_.size() > kept_; gauge_.learnt_.pop_back())
    gauge_.ceilings_.erase(gauge_.learnt_.back());
}

void Gauge::set_ceiling(const Atom& symbol, Dim ceiling) {
  if (ceilings_.emplace(&symbol, ceiling).second) learnt_.push_back(&symbol);
}

Amount Gauge::at_most(const Scope& graph, Dim dim, const Facts* facts) {
  if (!dim.is_known()) return Amount::Missing();
  const Dim most = TraitsOf(dim).anonymous ? Widener(*this, graph, facts).widened(dim, true) : dim;
  given_.analysis().workspace().table.name_symbols(most);
  // A branch that these sizes do not take can have negative ones.
  return {most.is_int() ? std::max<int64_t>(most.constant(), 0) : most, most != dim};
}

Amount Gauge::product(const Scope& graph, Span<Dim> factors, const Facts* facts) {
  Amount number{1};
  Amount formula{1};
  for (const Dim factor : factors) {
    const Amount size = at_most(graph, given_.settled(graph, factor), facts);
    Amount& product = size.value.is_int() ? number : formula;
    product = product * size;
  }
  return number * formula;
}

Amount BytesOf(Amount elements, DType dtype) {
  const int64_t bits = BitWidth(dtype);
  if (bits == 0) return elements * Amount::Missing();
  elements.value = bits % 8 == 0 ? elements.value * (bits / 8) : CeilDiv(elements.value * bits, 8);
  return elements;
}

Amount Gauge::bytes(const Scope& graph, const Value& value, const Facts* facts) {
  if (value.has_rank()) return BytesOf(product(graph, value.shape(), facts), value.dtype());
  if (const Alternatives* both = value.alternatives()) {
    const Dim condition = given_.settled(graph, both->condition);
    if (condition.is_int()) return bytes(graph, condition == 0 ? both->if_false : both->if_true, facts);
    return Dearer(bytes(graph, both->if_true, facts), bytes(graph, both->if_false, facts), given_.facts());
  }
  if (value.is_tensor()) return BytesOf(product(graph, Dims{value.size()}, facts), value.dtype());
  if (value.kind() == ValueKind::kSequence) return sequence_bytes(graph, value, facts);
  if (value.kind() != ValueKind::kOptional) return Amount::Missing();
  return Amount{value.length() != 0, !value.length().is_int()} * bytes(graph, value.element(), facts);
}

Amount Gauge::sequence_bytes(const Scope& graph, const Value& sequence, const Facts* facts) {
  if (sequence.has_items()) {
    Amount sum;
    for (const Value& item : sequence.items()) sum += bytes(graph, item, facts);
    return sum;
  }
  const Value& item = sequence.element();
  Dims joined(item.shape());
  for (int64_t axis = 0; axis < joined.size(); ++axis) {
    if (joined[axis].is_known() || !sequence.total(axis).is_known()) continue;
    joined[axis] = sequence.total(axis);
    return BytesOf(product(graph, joined, facts), item.dtype());
  }
  return product(graph, Dims{sequence.length()}, facts) * bytes(graph, item, facts);
}

}  // namespace onnx_light::core
