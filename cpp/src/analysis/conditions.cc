#include "analysis/conditions.h"

#include "inference/walker.h"

namespace onnx_light::core {
namespace {

using Kind = Requirement::Kind;

std::string Operand(std::string_view name) { return IsIdentifier(name) ? Text(name) : Text("(", name, ")"); }

std::string Joined(const std::string& a, std::string_view word, const std::string& b) {
  return a.empty() || b.empty() ? a + b : Text(a, " ", word, " ", b);
}

// That the region runs when the outer one does, or that it does not.
std::string GuardText(const Region& region, bool runs, const Requirements& requirements, DimTable& table) {
  if (!requirements.is_of_inputs(region.runs)) {
    const Step& call = *region.scope->call();
    if (call.op->op_type != "If") return runs ? "trips >= 1" : "trips == 0";
    const bool is_then = region.scope->attribute() == "then_branch";
    return (is_then == runs ? "" : "not ") + Operand(call.node->inputs[0]);
  }
  const auto guard = [&](bool positive) {
    return positive ? Requirement{Kind::kAtMost, 1, region.runs, nullptr}
                    : Requirement{Kind::kAtMost, region.runs, 0, nullptr};
  };
  for (const bool is_negated : {false, true}) {
    std::string text;
    for (const Requirement& bound : requirements.as_bounds(guard(runs != is_negated), region.outer->facts))
      text = Joined(text, "and", NeedText(bound, table));
    if (!text.empty()) return is_negated ? Text("not (", text, ")") : text;
  }
  return NeedText(guard(runs), table);
}

}  // namespace

std::string_view KindName(Kind kind) {
  static constexpr std::string_view kNames[] = {"equal", "at_most", "broadcast", "broadcast_to", "limit"};
  return kNames[static_cast<size_t>(kind)];
}

std::string NeedText(const Requirement& need, DimTable& table) {
  if (need.a.is_int() && need.b.is_int()) return "False";
  const auto side = [&](Dim dim) {
    table.name_symbols(dim);
    const Atom* symbol = AsSymbol(dim);
    return symbol ? Operand(symbol->name) : Print(dim);
  };
  const Factored sides = FactoredSides(need);
  const std::string a = side(sides.a);
  const std::string b = side(sides.b);
  const bool flips = sides.a.is_int();
  if (need.kind == Kind::kAtMost || need.kind == Kind::kWithinLimit)
    return flips ? b + " >= " + a : a + " <= " + b;
  std::string text = flips ? b + " == " + a : a + " == " + b;
  for (const Dim factor : sides.shared) text += " or " + side(factor) + " == 0";
  if (need.kind != Kind::kEqual) text += " or " + a + " == 1";
  if (need.kind == Kind::kBroadcast) text += " or " + b + " == 1";
  return text;
}

std::string PlaceText(const Demand& demand) {
  if (!demand.need.node) return "an assumption";
  return Text(demand.need.kind == Kind::kWithinLimit ? "the formulas of " : "",
              DescribeNode(*demand.need.node));
}

std::string WhenText(const Region& region, const Requirements& requirements, DimTable& table) {
  if (!region.outer) return {};
  return Joined(WhenText(*region.outer, requirements, table), "and",
                GuardText(region, true, requirements, table));
}

std::string ConditionText(const Demand& demand, const Requirements& requirements, DimTable& table) {
  const bool is_never = demand.need.a.is_int() && demand.need.b.is_int();
  std::string text =
      is_never && (demand.region->outer || !demand.unless_zero.empty()) ? "" : NeedText(demand.need, table);
  for (const Dim dim : demand.unless_zero)
    text = Joined(text, "or", NeedText({Kind::kEqual, dim, 0, nullptr}, table));
  for (const Region* region = demand.region; region->outer; region = region->outer)
    text = Joined(text, "or", GuardText(*region, false, requirements, table));
  return text;
}

}  // namespace onnx_light::core
