// Whole-model inference: any bytes give a result or one of our errors, and a result reads back.

#include "analysis/causes.h"
#include "analysis/conditions.h"
#include "cost/fitting.h"
#include "cost/report.h"
#include "fuzz.h"
#include "sizes/advice.h"
#include "sizes/baked.h"

namespace {

using namespace onnx_light;
using namespace onnx_light::core;

void Query(std::string_view model, const Settings& settings, fuzz::Random& random) {
  Analysis analysis(std::string(model), settings);
  Sizes sizes;
  for (const Atom* dim : analysis.input_dims())
    sizes[std::string(dim->name)] = std::max<int64_t>(random.number(), 0);
  Evaluator at_sizes(sizes);
  for (const Scope* graph : analysis.graphs()) {
    PathOf(*graph);
    for (const Slot* value : ValuesOf(*graph)) {
      Text(analysis.known({graph, value}));
      analysis.contents({graph, value});
      analysis.evaluate({graph, value}, at_sizes);
    }
  }
  for (const RootCause& cause : analysis.causes()) Describe(cause);
  for (const Demand& demand : analysis.requirements().all())
    ConditionText(demand, analysis.requirements(), analysis.workspace().table);
  analysis.violations(sizes);
  Solver solver(analysis);
  for (const Atom* dim : analysis.input_dims())
    solver.legal(dim->name, random.one_in(2) ? sizes : Sizes()).set.text();
  solver.nearest(sizes);
  FindBakedSizes(solver);
  Ties(solver);
  ProfileSizes(solver);
  TestSizes(solver, 2);
  try {
    const CostReport cost(solver, random.one_in(2) ? UsualSizes(solver, {}) : Sizes(), random.one_in(2));
    cost.nodes();
    for (const Moment* peak : cost.peaks) cost.alive_at(*peak);
    if (!sizes.empty())
      LargestFitting(solver, sizes.begin()->first, std::max<int64_t>(random.number(), 0), sizes, true);
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch)
    // The sizes are not legal, or do not settle the peak.
  }
}

std::string Annotated(std::string_view model, const Settings& settings) {
  InferredModel inferred(model, settings);
  inferred.summary();
  const proto::SplicedModel spliced = inferred.annotated();
  std::string bytes(spliced.size(), '\0');
  spliced.copy_to(bytes.data());
  return bytes;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The size picks the settings, so that an input is a plain model.
  fuzz::Random random(size);
  Settings settings;
  settings.strict = random.one_in(6);
  settings.check_type = random.one_in(6);
  settings.merge_broadcasts = random.one_in(6);
  if (random.one_in(4)) settings.trust_defaults = random.one_in(2);
  if (random.one_in(2)) settings.trust_declared = random.one_in(2);
  std::string annotated;
  try {
    if (random.one_in(2)) {
      Query(fuzz::View(data, size), settings, random);
      return 0;
    }
    annotated = Annotated(fuzz::View(data, size), settings);
  } catch (const InvalidModel&) {
    return 0;
  } catch (const InferenceError&) {
    return 0;
  }
  Arena arena;
  proto::Parser(arena).model(annotated);
  try {
    Annotated(annotated, settings);
  } catch (const InferenceError&) {
    fuzz::Require(settings.strict || settings.check_type, "only a checking inference refuses a node");
  } catch (const InvalidModel&) {  // NOLINT(bugprone-empty-catch)
    // The second inference reads annotations that the first had no use for.
  }
  return 0;
}
