#include "analysis/analysis.h"

#include "analysis/causes.h"
#include "base/printable.h"
#include "symbolic/rewrite.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

Settings Collecting(Settings settings) {
  settings.collect_requirements = true;
  return settings;
}

// Adds the requirements that are broken if the region runs. Returns whether there are any.
bool FindBroken(const Region& region, const std::vector<Demand>& all, Evaluator& evaluate,
                std::vector<size_t>& broken) {
  const size_t before = broken.size();
  for (const size_t index : region.requirements) {
    const Requirement& need = all[index].need;
    const Dim a = evaluate(need.a);
    const Dim b = evaluate(need.b);
    const Dims& waivers = all[index].unless_zero;
    const auto may_waive = [&](Dim dim) { return evaluate(dim) == 0; };
    if (a.is_int() && b.is_int() && IsBroken(need.kind, a.constant(), b.constant()) &&
        std::none_of(waivers.begin(), waivers.end(), may_waive)) {
      broken.push_back(index);
    }
  }
  for (size_t i = 0; i < region.inner.size(); ++i) {
    const Region& inner = *region.inner[i];
    const Dim runs = evaluate(inner.runs);
    if (runs.is_int()) {
      if (runs.constant() > 0) FindBroken(inner, all, evaluate, broken);
    } else if (const Region* other = OtherBranch(region, i)) {
      // Whichever the data picks, it fails.
      const size_t kept = broken.size();
      if (!FindBroken(inner, all, evaluate, broken) || !FindBroken(*other, all, evaluate, broken))
        broken.resize(kept);
    }
  }
  return broken.size() > before;
}

}  // namespace

struct Analysis::Causes {
  std::vector<RootCause> all;
  std::unordered_map<const Slot*, std::vector<const RootCause*>> by_value;
};

Analysis::Analysis(std::string bytes, Settings settings)
    : bytes_(std::move(bytes)),
      in_memory_(std::make_unique<InferredModel>(bytes_, Collecting(std::move(settings)))),
      requirements_(main(), workspace(), model().assumptions()) {
  name_input_dims();
}

Analysis::Analysis(const std::filesystem::path& path, Settings settings)
    : file_(std::make_unique<InferredFile>(path, Collecting(std::move(settings)))),
      requirements_(main(), workspace(), model().assumptions()) {
  name_input_dims();
}

Analysis::~Analysis() = default;

void Analysis::name_input_dims() {
  std::set<const Atom*> seen;
  for (const Slot* input : InputsOf(main())) {
    for (const Dim own : input->value.shape()) {
      const Dim dim = model().assumptions().plain(own);
      workspace().table.name_symbols(dim);
      if (const Atom* symbol = AsSymbol(dim); symbol && seen.insert(symbol).second)
        input_dims_.push_back(symbol);
    }
  }
}

std::vector<const Scope*> Analysis::graphs() const {
  std::vector<const Scope*> all;
  main().for_each_instance([&](const Scope& graph) { all.push_back(&graph); });
  return all;
}

Located Analysis::find(const Scope& graph, std::string_view name) {
  for (const Scope* owner = &graph; owner; owner = owner->parent) {
    if (const Slot* slot = owner->find_here(name)) return {owner, slot};
  }
  if (graph.caller)
    throw std::out_of_range(Text("graph '", PathOf(graph), "' has no value named '", name, "'"));
  for (const Scope* inner : inner_values_.empty() ? graphs() : std::vector<const Scope*>()) {
    for (const Slot* slot : ValuesOf(*inner)) inner_values_.emplace(slot->name, Located{inner, slot});
  }
  const auto [first, end] = inner_values_.equal_range(name);
  if (first == end) throw std::out_of_range(Text("the model has no value named '", name, "'"));
  if (std::next(first) == end) return first->second;
  throw std::out_of_range(Text("several graphs have a value named '", name, "', such as '",
                               PathOf(*first->second.graph), "' and '",
                               PathOf(*std::next(first)->second.graph), "'"));
}

void Analysis::check(const Sizes& sizes) const {
  for (const auto& entry : sizes) {
    const std::string& name = entry.first;
    if (entry.second < 0) throw std::invalid_argument(Text("the size of '", name, "' cannot be negative"));
    if (workspace().table.find_symbol(name) || model().declarations().was_input_name(name)) continue;
    std::vector<std::string_view> names;
    names.reserve(input_dims_.size());
    for (const Atom* symbol : input_dims_) names.push_back(symbol->name);
    const auto has_it = [&](std::string_view label) { return IsPartOf(name, label); };
    if (std::none_of(names.begin(), names.end(), has_it)) RejectName("input dim", name, names);
  }
}

Dim Analysis::simplest(const Scope& graph, Dim dim) {
  return model().types().written(model().assumptions().plain(SimplifyFully(dim, requirements_.facts(graph))));
}

Value Analysis::known(Located value) {
  return MapDims(value.slot->value.without_contents(), workspace().arena(),
                 [&](Dim dim) { return simplest(*value.graph, dim); });
}

std::optional<Dims> Analysis::contents(Located value) {
  Dims elements(value.slot->value.contents());
  for (Dim& element : elements) {
    if (element.is_formula()) element = IsWhole(element) ? simplest(*value.graph, element) : Dim::Unknown();
  }
  const bool is_blank =
      !elements.empty() && std::count(elements.begin(), elements.end(), Dim::Unknown()) == elements.size();
  return value.slot->value.has_contents() && !is_blank ? std::optional(elements) : std::nullopt;
}

std::optional<Dims> Analysis::evaluate(Located value, Evaluator& at_sizes) {
  if (!value.slot->value.has_rank()) return std::nullopt;
  Dims shape;
  for (const Dim dim : value.slot->value.shape()) {
    Dim size = at_sizes(dim);
    if (!size.is_int()) size = at_sizes(SimplifyFully(dim, requirements_.facts(*value.graph)));
    shape.push_back(size.is_int() && size.constant() >= 0 ? size : Dim::Unknown());
  }
  return shape;
}

std::vector<size_t> Analysis::violations(const Sizes& sizes) {
  check(sizes);
  Evaluator evaluate(sizes);
  std::vector<size_t> broken;
  FindBroken(requirements_.main(), requirements_.all(), evaluate, broken);
  return broken;
}

const std::vector<RootCause>& Analysis::causes() {
  if (causes_) return causes_->all;
  causes_ = std::make_unique<Causes>(Causes{FindRootCauses(*this), {}});
  for (const RootCause& cause : causes_->all) {
    for (const Located value : cause.affected) causes_->by_value[value.slot].push_back(&cause);
  }
  return causes_->all;
}

const std::vector<const RootCause*>& Analysis::explain(Located value) {
  causes();
  return causes_->by_value[value.slot];
}

std::vector<const Slot*> ValuesOf(const Scope& graph) {
  std::vector<const Slot*> values;
  graph.for_each([&](const Slot& slot) {
    const bool is_first = slot.is_defined_twice ? graph.find_here(slot.name) == &slot : !slot.name.empty();
    if (is_first && slot.state != Slot::kOmitted) values.push_back(&slot);
  });
  return values;
}

std::vector<const Slot*> InputsOf(const Scope& graph) {
  std::vector<const Slot*> inputs = ValuesOf(graph);
  const auto is_other = [](const Slot* slot) {
    return slot->producer >= 0 || slot->source == Slot::kStored || slot->source == Slot::kDefaulted;
  };
  inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_other), inputs.end());
  return inputs;
}

std::vector<const Slot*> OutputsOf(const Scope& graph) {
  std::vector<const Slot*> outputs;
  for (const proto::ValueInfo& output : graph.graph->outputs) {
    if (const Slot* slot = graph.find(output.name)) outputs.push_back(slot);
  }
  return outputs;
}

std::string PathOf(const Scope& graph) {
  if (!graph.caller) return {};
  return Text(PathOf(*graph.caller), "/", graph.call()->node->op_type, graph.caller_step,
              graph.parent ? "." : "", graph.attribute());
}

}  // namespace onnx_light::core
