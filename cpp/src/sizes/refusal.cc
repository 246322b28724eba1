#include "sizes/refusal.h"

#include "analysis/conditions.h"
#include "base/printable.h"
#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

bool CannotRun(Analysis& analysis) { return Solver(analysis).admits({}) == Search::Outcome::kNone; }

std::string SizesText(const Solver& solver, const Sizes& sizes, const Sizes& except = {}) {
  std::string text;
  for (const Atom* dim : solver.dims()) {
    const auto given = sizes.find(std::string(dim->name));
    const auto other = except.find(std::string(dim->name));
    if (given != sizes.end() && (other == except.end() || other->second != given->second))
      text += Text(text.empty() ? "" : ", ", dim->name, "=", given->second);
  }
  return text;
}

// A requirement that `sizes` break. The other dims get those of `legal`, or else their least.
std::string BrokenText(Analysis& analysis, const Sizes& sizes, Sizes legal) {
  const Requirements& requirements = analysis.requirements();
  for (const Atom* dim : analysis.input_dims()) {
    const std::string name(dim->name);
    legal.try_emplace(name, std::max<int64_t>(Bounds(dim->dim(), requirements.main().facts).lo, 1));
    if (SpeltSize(name, sizes)) legal.erase(name);
  }
  for (const auto& [name, size] : sizes) legal[name] = size;
  std::vector<size_t> broken = analysis.violations(sizes);
  if (broken.empty()) broken = analysis.violations(legal);
  // A need of the model says more than the assumption that it contradicts.
  std::stable_partition(broken.begin(), broken.end(),
                        [&](size_t index) { return requirements.all()[index].need.node; });
  if (broken.empty()) return {};
  const Demand& demand = requirements.all()[broken[0]];
  for (const Origin& origin : demand.need.a.is_int() && demand.need.b.is_int() ? analysis.workspace().origins
                                                                               : std::vector<Origin>()) {
    if (origin.cause == Cause::kError && origin.node == demand.need.node)
      return Text(": ", PlaceText(demand), ": ", origin.problem);
  }
  return Text(": it needs ", ConditionText(demand, requirements, analysis.workspace().table), ", for ",
              PlaceText(demand));
}

// Why sizes are not legal, and which are.
std::string RefusalText(Solver& solver, const Sizes& sizes) {
  const std::optional<Sizes> nearest = solver.nearest(sizes);
  const Box box = solver.box_of(nearest.value_or(sizes));
  const Sizes legal = solver.pick(box, std::vector<int64_t>(box.size(), 1)).value_or(Sizes());
  const std::string advice = nearest ? SizesText(solver, *nearest, sizes) : "";
  return Text(BrokenText(solver.analysis(), sizes, legal),
              advice.empty() ? "" : "; the nearest legal size is ", advice);
}

// The settings with a dim of its own in place of each number, which goes to `sizes`.
Settings Freed(Settings settings, Sizes& sizes) {
  for (auto entry = settings.dims.begin(); entry != settings.dims.end();) {
    const auto* size = std::get_if<int64_t>(&entry->second);
    if (size) sizes.emplace(entry->first, *size);
    entry = size ? settings.dims.erase(entry) : std::next(entry);
  }
  for (auto& [input, shape] : settings.input_shapes) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto* size = std::get_if<int64_t>(&shape[axis]);
      if (size) shape[axis] = sizes.emplace(Text(input, "[", axis, "]"), *size).first->first;
    }
  }
  return settings;
}

}  // namespace

void RequireSoundAssumptions(Analysis& analysis) {
  if (!analysis.model().settings().assumes() || !CannotRun(analysis)) return;
  throw std::invalid_argument(
      Printable("the model cannot run under these assumptions" + BrokenText(analysis, {}, {})));
}

void RequireLegalInputs(Analysis& analysis) {
  const Settings& settings = analysis.model().settings();
  if (!settings.changes_inputs() || !CannotRun(analysis)) return;
  const std::string bytes(analysis.model().model().bytes);
  Settings plain = settings;
  plain.dims.clear();
  plain.input_shapes.clear();
  plain.assumptions.clear();
  if (Analysis unchanged(bytes, plain); CannotRun(unchanged)) return;

  Sizes sizes;
  Analysis free(bytes, Freed(settings, sizes));
  Solver solver(free);
  const std::string message =
      Text("the model cannot run at ", sizes.empty() ? "these shapes" : SizesText(solver, sizes));
  // With numbers for its dims, inference can find a fault that it has no requirement for.
  const bool is_admitted = solver.admits(sizes) != Search::Outcome::kNone;
  throw std::invalid_argument(
      Printable(message + (is_admitted ? BrokenText(analysis, {}, {}) : RefusalText(solver, sizes))));
}

void RequireLegalSizes(Solver& solver, const Sizes& sizes) {
  Analysis& analysis = solver.analysis();
  if (sizes.empty()) return;
  const auto is_refused = [&](const Sizes& given) { return solver.admits(given) == Search::Outcome::kNone; };
  const bool is_partial = sizes.size() < solver.dims().size();
  // A model that never runs still has its cost.
  if (analysis.violations(sizes).size() <= analysis.violations({}).size() &&
      !(is_partial && is_refused(sizes) && !is_refused({}))) {
    return;
  }
  throw std::invalid_argument(
      Printable(Text("the model cannot run at ", SizesText(solver, sizes), RefusalText(solver, sizes))));
}

}  // namespace onnx_light::core
