#include "cost/report.h"

#include "cost/caches.h"
#include "cost/peaks.h"
#include "sizes/refusal.h"

namespace onnx_light::core {
namespace {

Sizes Legal(Solver& solver, const Sizes& sizes) {
  RequireLegalSizes(solver, sizes);
  return sizes;
}

}  // namespace

CostReport::LongFormulas::LongFormulas(DimTable& table) : table_(table), usual_(table.limits()) {
  table.set_limits({512, 200'000});
}

CostReport::CostReport(Solver& solver, const Sizes& sizes, bool reuses, const Atom* sought)
    : CostReport(LongFormulas(solver.analysis().workspace().table), solver, Legal(solver, sizes), reuses,
                 sought) {}

CostReport::CostReport(const LongFormulas&, Solver& solver, const Sizes& sizes, bool reuses,
                       const Atom* sought)
    : given_(solver, sizes, sought),
      gauge_(given_),
      timeline_(TimelineOf(solver.analysis().main(), gauge_, reuses)),
      operations_(solver.analysis().main(), gauge_),
      weights_(solver.analysis().main()) {
  measure_interface(solver.analysis().main());
  find_peak();
}

void CostReport::measure_interface(const Scope& main) {
  for (const Slot* input : InputsOf(main)) input_bytes += gauge_.bytes(main, input->value);
  for (const Slot* output : OutputsOf(main)) output_bytes += gauge_.bytes(main, output->value);
  for (const auto& [input, output, axis] : CachesOf(main)) {
    cache_input_bytes += gauge_.bytes(main, input->value);
    cache_output_bytes += gauge_.bytes(main, output->value);
    Dims token(input->value.shape());
    token[axis] = 1;
    cache_bytes_per_token += BytesOf(gauge_.product(main, token, nullptr), input->value.dtype());
  }
}

void CostReport::find_peak() {
  if (timeline_.moments.empty()) {
    peak_bytes = input_bytes;
    return;
  }
  Dims candidates;
  for (const size_t at : PeaksOf(timeline_, given_)) {
    peaks.push_back(&timeline_.moments[at]);
    candidates.push_back(peaks.back()->alive.value);
    peak_bytes.is_bound |= peaks.back()->alive.is_bound;
  }
  peak_bytes.value = MaxOfPeaks(candidates);
  peak_bytes.is_partial = !unsized().empty();
}

std::vector<CostReport::Node> CostReport::nodes() const {
  const LongFormulas limits(given_.analysis().workspace().table);
  std::vector<Node> done;
  for (const Moment& moment : timeline_.moments) {
    Node node{&moment, operations_.of(*moment.step), weights_.of(*moment.step), moment.alive, {}};
    const auto is_inside = [&](const Node& other) { return other.moment->graph->call() == moment.step; };
    const auto first = std::find_if_not(done.rbegin(), done.rend(), is_inside).base();
    node.inner.assign(std::make_move_iterator(first), std::make_move_iterator(done.end()));
    done.erase(first, done.end());
    for (const Node& inner : node.inner) {
      node.weight += inner.weight;
      if (!inner.moment->frees && inner.inner.empty()) continue;
      node.peak = {Max(node.peak.value, inner.peak.value, facts()), node.peak.is_bound || inner.peak.is_bound,
                   node.peak.is_partial || inner.peak.is_partial};
    }
    done.push_back(std::move(node));
  }
  return done;
}

std::vector<std::string> CostReport::uncounted() const {
  std::set<std::string> names;
  for (const Step* step : operations_.uncounted())
    names.insert(Text(step->node->domain, step->node->domain.empty() ? "" : ".", step->node->op_type));
  return {names.begin(), names.end()};
}

std::vector<Located> CostReport::unsized() const {
  std::vector<Located> values;
  for (const Buffer& buffer : timeline_.buffers) {
    if (buffer.bytes.is_partial) values.push_back(buffer.value);
  }
  return values;
}

std::vector<const Buffer*> CostReport::alive_at(const Moment& moment) const {
  const auto at = &moment - timeline_.moments.data();
  std::vector<const Buffer*> alive;
  for (const Buffer& buffer : timeline_.buffers) {
    if (buffer.first <= at && at <= buffer.last) alive.push_back(&buffer);
  }
  return alive;
}

}  // namespace onnx_light::core
