#include "onnx_light/onnx_optim/analysis.h"

#include "analysis/causes.h"
#include "analysis/conditions.h"
#include "api/conversions.h"
#include "api/symbolic_dims.h"
#include "cost/fitting.h"
#include "cost/report.h"
#include "sizes/advice.h"
#include "sizes/baked.h"
#include "sizes/refusal.h"

namespace onnx_light::onnx_optim {
namespace {

OptimShape PublicShape(const std::optional<core::Dims>& dims, core::Analysis& analysis) {
  if (!dims) return OptimShape::UnknownRank();
  std::vector<OptimDim> shape;
  for (const core::Dim dim : *dims) shape.push_back(PublicDim(dim, analysis.model().types()));
  return shape;
}

std::optional<core::Dims> DimsOf(const core::Value& value) {
  return value.has_rank() ? std::optional<core::Dims>(value.shape()) : std::nullopt;
}

std::vector<std::string> NamesOf(const std::vector<const core::Slot*>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const core::Slot* value : values) names.emplace_back(value->name);
  return names;
}

std::string NameOf(const core::proto::Node* node) {
  return node ? std::string(node->label()) : std::string();
}

std::string OperatorOf(const core::proto::Node* node) {
  return node ? std::string(node->op_type) : std::string();
}

std::vector<Requirement> PublicRequirements(const std::vector<size_t>& indices, core::Analysis& analysis) {
  const core::Requirements& all = analysis.requirements();
  core::DimTable& table = analysis.workspace().table;
  std::vector<Requirement> listed;
  for (const size_t index : indices) {
    const auto& [need, region, unless_zero] = all.all()[index];
    listed.push_back({ConditionText(all.all()[index], all, table), NameOf(need.node), OperatorOf(need.node),
                      std::string(KindName(need.kind)), Outer(need.a), Outer(need.b),
                      WhenText(*region, all, table), PathOf(*region->scope)});
  }
  return listed;
}

Explanation PublicCause(const core::RootCause& cause) {
  const core::Origin& origin = cause.origin;
  return {std::string(CauseName(origin.cause)), std::string(origin.value), NameOf(origin.node),
          OperatorOf(origin.node), Describe(cause)};
}

Figure PublicFigure(const core::Amount& amount) {
  return {Outer(amount.value), amount.is_bound, amount.is_partial};
}

std::vector<NodeCost> PublicNodes(const std::vector<core::CostReport::Node>& nodes) {
  std::vector<NodeCost> listed;
  listed.reserve(nodes.size());
  for (const auto& [moment, macs, weight, peak, inner] : nodes) {
    listed.push_back({NameOf(moment->step->node), OperatorOf(moment->step->node), PathOf(*moment->graph),
                      PublicFigure(macs), PublicFigure(weight.parameters), PublicFigure(weight.bytes),
                      PublicFigure(moment->read), PublicFigure(moment->written), PublicFigure(peak),
                      PublicNodes(inner)});
  }
  return listed;
}

Peak PublicPeak(const core::Moment& moment, const core::CostReport& report) {
  Peak peak{NameOf(moment.step->node),
            OperatorOf(moment.step->node),
            PathOf(*moment.graph),
            PublicFigure(moment.alive),
            {}};
  for (const core::Buffer* buffer : report.alive_at(moment))
    peak.tensors.emplace_back(buffer->value.slot->name, PublicFigure(buffer->bytes));
  return peak;
}

}  // namespace

GraphAnalysis::GraphAnalysis(std::shared_ptr<core::Analysis> analysis, const core::Scope& graph)
    : analysis_(std::move(analysis)), graph_(&graph) {}

std::string GraphAnalysis::Path() const { return PathOf(*graph_); }
SymbolicDim GraphAnalysis::Runs() const { return Outer(analysis_->runs(*graph_)); }
std::vector<std::string> GraphAnalysis::Names() const { return NamesOf(ValuesOf(*graph_)); }
std::vector<std::string> GraphAnalysis::Inputs() const { return NamesOf(InputsOf(*graph_)); }
std::vector<std::string> GraphAnalysis::Outputs() const { return NamesOf(OutputsOf(*graph_)); }

std::string GraphAnalysis::Producer(std::string_view name) const {
  const auto [graph, slot] = analysis_->find(*graph_, name);
  const core::Step* step = graph->producer(*slot);
  return OperatorOf(step ? step->node : nullptr);
}

TensorType GraphAnalysis::Dtype(std::string_view name) const {
  return PublicType(analysis_->find(*graph_, name).slot->value);
}

std::string GraphAnalysis::TypeText(std::string_view name) const {
  return Text(analysis_->known(analysis_->find(*graph_, name)));
}

OptimShape GraphAnalysis::Shape(std::string_view name) const {
  return PublicShape(DimsOf(analysis_->known(analysis_->find(*graph_, name))), *analysis_);
}

std::optional<SymbolicShape> GraphAnalysis::Dims(std::string_view name) const {
  const std::optional<core::Dims> dims = DimsOf(analysis_->known(analysis_->find(*graph_, name)));
  return dims ? std::optional(Outer(dims->span())) : std::nullopt;
}

std::optional<std::vector<std::variant<SymbolicDim, double>>> GraphAnalysis::Contents(
    std::string_view name) const {
  const std::optional<core::Dims> elements = analysis_->contents(analysis_->find(*graph_, name));
  if (!elements) return std::nullopt;
  std::vector<std::variant<SymbolicDim, double>> contents;
  for (const core::Dim element : *elements)
    element.is_real() ? contents.emplace_back(element.real()) : contents.emplace_back(Outer(element));
  return contents;
}

std::unordered_map<std::string, OptimShape> GraphAnalysis::Evaluate(const Sizes& sizes) const {
  analysis_->check(sizes);
  core::Evaluator at_sizes(sizes);
  std::unordered_map<std::string, OptimShape> shapes;
  for (const core::Slot* slot : ValuesOf(*graph_))
    shapes.emplace(slot->name, PublicShape(analysis_->evaluate({graph_, slot}, at_sizes), *analysis_));
  return shapes;
}

std::vector<Explanation> GraphAnalysis::Explain(std::string_view name) const {
  std::vector<Explanation> explanations;
  for (const core::RootCause* cause : analysis_->explain(analysis_->find(*graph_, name)))
    explanations.push_back(PublicCause(*cause));
  return explanations;
}

Analysis::Analysis(const std::shared_ptr<core::Analysis>& analysis)
    : GraphAnalysis(analysis, analysis->main()) {
  RequireSoundAssumptions(*analysis);
}

core::Solver& Analysis::solver() const {
  if (!solver_) solver_ = std::make_shared<core::Solver>(*analysis_);
  return *solver_;
}

Analysis Analysis::FromBytes(std::string model_bytes, const InferenceOptions& options) {
  return Analysis(std::make_shared<core::Analysis>(std::move(model_bytes), core::SettingsFor(options)));
}

Analysis Analysis::FromPath(const std::filesystem::path& model_path, const InferenceOptions& options) {
  return Analysis(std::make_shared<core::Analysis>(model_path, core::SettingsFor(options)));
}

std::vector<GraphAnalysis> Analysis::Graphs() const {
  std::vector<GraphAnalysis> graphs;
  for (const core::Scope* graph : analysis_->graphs()) {
    if (graph->caller) graphs.push_back({analysis_, *graph});
  }
  return graphs;
}

std::vector<std::string> Analysis::InputDims() const {
  std::vector<std::string> names;
  for (const core::Atom* symbol : analysis_->input_dims()) names.emplace_back(symbol->name);
  return names;
}

std::vector<Requirement> Analysis::Requirements() const {
  return PublicRequirements(analysis_->requirements().needs(), *analysis_);
}

std::vector<Requirement> Analysis::Violations(const Sizes& sizes) const {
  return PublicRequirements(analysis_->violations(sizes), *analysis_);
}

std::optional<int64_t> LegalSizes::Min() const { return legal_->set.min(); }
std::optional<int64_t> LegalSizes::Max() const { return legal_->set.max(); }
bool LegalSizes::Contains(int64_t size) const { return solver_->contains(*legal_, size); }
std::string LegalSizes::Text() const { return legal_->set.text(); }

LegalSizes Analysis::Legal(std::string_view dim, const Sizes& sizes) const {
  LegalSizes legal;
  legal.legal_ = std::make_shared<core::LegalSizes>(solver().legal(dim, sizes));
  legal.analysis_ = analysis_;
  legal.solver_ = solver_;
  return legal;
}

std::optional<Analysis::Sizes> Analysis::Nearest(const Sizes& sizes) const { return solver().nearest(sizes); }
std::vector<Requirement> Analysis::Ties() const {
  return PublicRequirements(core::Ties(solver()), *analysis_);
}
std::vector<Analysis::Sizes> Analysis::Profile() const { return ProfileSizes(solver()); }

std::vector<BakedSize> Analysis::BakedSizes() const {
  std::vector<BakedSize> all;
  for (const core::BakedSize& baked : FindBakedSizes(solver())) {
    all.push_back({std::string(baked.dim->name), NameOf(baked.node), OperatorOf(baked.node), baked.size,
                   std::string(EffectName(baked.effect)), Describe(baked)});
  }
  return all;
}

ModelCost Analysis::Cost(const Sizes& sizes, bool reuse) const {
  const core::CostReport report(solver(), sizes, reuse);
  ModelCost cost{PublicFigure(report.macs()),
                 PublicFigure(report.weights().parameters),
                 PublicFigure(report.weights().bytes),
                 PublicFigure(report.input_bytes),
                 PublicFigure(report.output_bytes),
                 PublicFigure(report.cache_input_bytes),
                 PublicFigure(report.cache_output_bytes),
                 PublicFigure(report.cache_bytes_per_token),
                 PublicFigure(report.peak_bytes),
                 {},
                 PublicNodes(report.nodes()),
                 report.uncounted(),
                 {}};
  for (const core::Moment* peak : report.peaks) cost.peaks.push_back(PublicPeak(*peak, report));
  for (const core::Located value : report.unsized()) cost.unsized.emplace_back(value.slot->name);
  return cost;
}

std::optional<int64_t> Analysis::Largest(std::string_view dim, int64_t memory, const Sizes& sizes,
                                         bool reuse) const {
  return LargestFitting(solver(), std::string(dim), memory, sizes, reuse);
}

std::vector<Explanation> Analysis::Causes() const {
  std::vector<Explanation> causes;
  for (const core::RootCause& cause : analysis_->causes()) {
    Explanation& listed = causes.emplace_back(PublicCause(cause));
    for (const core::Located value : cause.affected) listed.affected.emplace_back(value.slot->name);
  }
  return causes;
}

}  // namespace onnx_light::onnx_optim
