#include "analysis/causes.h"

#include "base/printable.h"

namespace onnx_light::core {
namespace {

// Calls `use` with the origin of each open part of the value, and whether its declaration has that part.
template <class Use>
void ForEachOrigin(Analysis& analysis, Located value, const Use& use) {
  const Value known = analysis.known(value);
  const Shape shape = known.shape();
  const auto is_exact = [](Dim dim) { return !TraitsOf(dim).anonymous; };
  if (known.has_rank() && known.is_typed() && std::all_of(shape.begin(), shape.end(), is_exact)) return;
  const proto::ValueInfo* declared = value.slot->declared;
  const proto::Type type = proto::ParseType(declared ? declared->type : "", analysis.workspace().arena());
  if (!known.has_rank() || !known.is_typed())
    use(value.slot->value.origin, !known.has_rank() && type.has_shape);
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    const proto::Dimension given = type.dims.size() == shape.size() ? type.dims[axis] : proto::Dimension();
    const Atom* named = analysis.workspace().table.find_symbol(given.param);
    const bool is_given = given.value >= 0 || (named && named->role == SymbolRole::kNamed);
    ForEachAnonymousSymbol(shape[axis], [&](const Atom& symbol) { use(symbol.origin, is_given); });
  }
}

std::string Reason(const Origin& origin) {
  switch (origin.cause) {
    case Cause::kUnnamedInput:
      return "has a dim without a name";
    case Cause::kShapelessInput:
      return "is an input without a shape";
    case Cause::kData:
      return origin.node
                 ? "a size depends on data"
                 : "a size depends on it, and callers may replace its default; trust_defaults would use that";
    case Cause::kNoRule:
      return "no rule for the operator";
    case Cause::kError:
      return Text("cannot run: ", Printable(origin.problem));
    case Cause::kLimit:
      return "a limit of the inference is reached";
    default:
      return "no formula holds for all input sizes and runtimes";
  }
}

}  // namespace

std::vector<RootCause> FindRootCauses(Analysis& analysis) {
  std::vector<RootCause> causes;
  // All calls of a function share the causes at its nodes.
  std::map<std::tuple<Cause, const char*, std::string_view>, size_t> places;
  const auto add = [&](Located value, int32_t index, bool is_declared) {
    if (index < 0) return;
    const Origin& origin = analysis.workspace().origins[static_cast<size_t>(index)];
    const auto [place, is_new] = places.try_emplace(
        {origin.cause, origin.node ? origin.node->bytes.data() : nullptr, origin.node ? "" : origin.value},
        causes.size());
    if (is_new) causes.push_back({origin, false, {}});
    RootCause& cause = causes[place->second];
    cause.is_declared |= is_declared && !origin.varies && origin.cause != Cause::kUnnamedInput;
    if (cause.affected.empty() || cause.affected.back().slot != value.slot) cause.affected.push_back(value);
  };
  for (const Scope* graph : analysis.graphs()) {
    for (const Slot* slot : graph->may_run() ? ValuesOf(*graph) : std::vector<const Slot*>()) {
      const Located value{graph, slot};
      ForEachOrigin(analysis, value,
                    [&](int32_t index, bool is_declared) { add(value, index, is_declared); });
    }
  }
  std::stable_sort(causes.begin(), causes.end(), [](const RootCause& a, const RootCause& b) {
    return a.affected.size() > b.affected.size();
  });
  return causes;
}

std::string_view CauseName(Cause cause) {
  static constexpr std::string_view kNames[] = {
      "unnamed_input_dim", "input_without_shape", "data",     "no_rule",
      "bad_node",          "no_formula",          "too_long", "limit"};
  return kNames[static_cast<size_t>(cause)];
}

std::string Describe(const RootCause& cause) {
  const Origin& origin = cause.origin;
  if (origin.cause == Cause::kTooLong && !origin.node)
    return Text("a formula is longer than ", kMaxFormulaLength, " characters");
  return Text(origin.node ? DescribeNode(*origin.node) : Text("input '", Printable(origin.value), "'"), ": ",
              Reason(origin),
              cause.is_declared ? "; the file declares more, which trust_declared would use" : "");
}

}  // namespace onnx_light::core
