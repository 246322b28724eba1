#include "inference/analysis.h"

#include "base/printable.h"
#include "onnx_light/onnx_optim/expressions.h"
#include "symbolic/rewrite.h"

namespace onnx_light::core {
namespace {

Settings Collecting(Settings settings) {
  settings.collect_requirements = true;
  return settings;
}

auto Identity(const Origin& origin) {
  return std::tuple(origin.cause, origin.node, origin.node ? std::string_view() : origin.value);
}

}  // namespace

// Formulas at given input sizes.
class Analysis::Evaluator {
 public:
  explicit Evaluator(const Sizes& sizes) : sizes_(sizes) {
    for (const auto& [name, size] : sizes) {
      if (size < 0) throw std::invalid_argument(Text("the size of '", name, "' cannot be negative"));
    }
  }

  // A number, or Unknown.
  Dim operator()(Dim dim) {
    if (!dim.is_formula()) return dim;
    const auto [entry, is_new] = known_.try_emplace(dim.poly());
    if (is_new)
      entry->second = Substitute(Dim(dim.poly(), 0), [&](const Atom& symbol) { return size_of(symbol); });
    return entry->second + dim.constant();
  }

 private:
  Dim size_of(const Atom& symbol) const {
    const std::string name(symbol.name);
    if (const auto given = sizes_.find(name); given != sizes_.end() && !name.empty()) return given->second;
    if (symbol.role != SymbolRole::kNamed || IsIdentifier(name)) return Dim::Unknown();
    try {
      const int64_t size = onnx_optim::expressions::evaluate_expression(name, sizes_);
      return size >= 0 ? size : Dim::Unknown();
    } catch (const std::runtime_error&) {
      return Dim::Unknown();
    }
  }

  const Sizes& sizes_;
  std::unordered_map<const Poly*, Dim> known_;
};

Analysis::Analysis(std::string_view bytes, Settings settings)
    : in_memory_(std::make_unique<InferredModel>(bytes, Collecting(std::move(settings)))),
      requirements_(model().graph(), model().scope(), model().workspace()) {
  prepare();
}

Analysis::Analysis(const std::filesystem::path& path, Settings settings)
    : file_(std::make_unique<InferredFile>(path, Collecting(std::move(settings)))),
      requirements_(model().graph(), model().scope(), model().workspace()) {
  prepare();
}

void Analysis::prepare() {
  // New symbols get the names that they have in the annotated model.
  model().patches();
  model().scope().for_each([&](const Slot& slot) {
    if (!slot.is_defined_twice ? !slot.name.empty() : model().scope().find_here(slot.name) == &slot)
      values_.push_back(&slot);
  });
  for (const Requirement& requirement : requirements_.listed()) {
    conditions_.push_back({ConditionText(requirement, model().workspace().table), requirement.node});
  }
}

const Slot& Analysis::value(std::string_view name) const {
  const Slot* slot = model().scope().find_here(name);
  if (!slot) throw std::out_of_range(Text("the main graph has no value named '", name, "'"));
  return *slot;
}

const proto::Node* Analysis::producer(const Slot& value) const {
  return value.producer < 0 ? nullptr : &model().graph().nodes[value.producer];
}

std::vector<const Slot*> Analysis::inputs() const {
  std::set<std::string_view> defaulted;
  for (const proto::Tensor& tensor : model().graph().initializers) defaulted.insert(tensor.name);
  std::vector<const Slot*> inputs;
  for (const proto::ValueInfo& input : model().graph().inputs) {
    if (!input.name.empty() && defaulted.count(input.name) == 0) inputs.push_back(&value(input.name));
  }
  return inputs;
}

std::vector<std::string> Analysis::input_dims() {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Slot* input : inputs()) {
    for (const Dim dim : input->value.shape()) {
      const std::string_view name = model().types().text(dim);
      if (!name.empty() && seen.insert(name).second) names.emplace_back(name);
    }
  }
  return names;
}

Dim Analysis::simplest(Dim dim) { return model().types().written(SimplifyFully(dim, requirements_.facts())); }

Analysis::Dimensions Analysis::shape(const Slot& value) {
  if (!value.value.has_rank()) return std::nullopt;
  std::vector<Size> sizes;
  for (const Dim own : value.value.shape()) {
    const Dim dim = simplest(own);
    if (dim.is_formula()) {
      sizes.emplace_back(std::string(model().types().text(dim)));
    } else {
      sizes.push_back(dim.is_int() ? Size(dim.constant()) : Size());
    }
  }
  return sizes;
}

std::string Analysis::type_text(const Slot& value) {
  return Text(MapDims(value.value.without_contents(), model().workspace().arena(),
                      [&](Dim dim) { return simplest(dim); }));
}

std::vector<Analysis::Dimensions> Analysis::evaluate(const Sizes& sizes) {
  Evaluator evaluate(sizes);
  std::vector<Dimensions> shapes(values_.size());
  for (size_t i = 0; i < values_.size(); ++i) {
    if (!values_[i]->value.has_rank()) continue;
    std::vector<Size>& shape = shapes[i].emplace();
    shape.reserve(static_cast<size_t>(values_[i]->value.rank()));
    for (const Dim dim : values_[i]->value.shape()) {
      Dim size = evaluate(dim);
      if (!size.is_int()) size = evaluate(SimplifyFully(dim, requirements_.facts()));
      shape.push_back(size.is_int() && size.constant() >= 0 ? Size(size.constant()) : Size());
    }
  }
  return shapes;
}

std::vector<size_t> Analysis::violations(const Sizes& sizes) {
  Evaluator evaluate(sizes);
  std::vector<size_t> broken;
  for (size_t i = 0; i < conditions_.size(); ++i) {
    const Requirement& requirement = requirements_.listed()[i];
    const Dim a = evaluate(requirement.a);
    const Dim b = evaluate(requirement.b);
    if (a.is_int() && b.is_int() && IsBroken(requirement.kind, a.constant(), b.constant()))
      broken.push_back(i);
  }
  return broken;
}

std::vector<Origin> Analysis::explain(const Slot& value) {
  std::vector<Origin> origins;
  const auto add = [&](const Origin& origin) {
    const auto is_same = [&](const Origin& other) { return Identity(other) == Identity(origin); };
    if (std::none_of(origins.begin(), origins.end(), is_same)) origins.push_back(origin);
  };
  const auto add_index = [&](int32_t index) {
    if (index >= 0) add(model().workspace().origins[static_cast<size_t>(index)]);
  };
  if (!value.value.has_rank() || !value.value.is_typed()) add_index(value.value.origin);
  for (const Dim dim : value.value.shape()) {
    ForEachAnonymousSymbol(simplest(dim), [&](const Atom& symbol) { add_index(symbol.origin); });
  }
  return origins;
}

std::vector<Analysis::RootCause> Analysis::root_causes() {
  std::vector<RootCause> causes;
  std::map<decltype(Identity({})), size_t> places;
  for (const Slot* value : values_) {
    for (const Origin& origin : explain(*value)) {
      const auto [place, is_new] = places.try_emplace(Identity(origin), causes.size());
      if (is_new) causes.push_back({origin, {}});
      causes[place->second].affected.push_back(value);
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

std::string DescribeOrigin(const Origin& origin) {
  const std::string place =
      origin.node ? DescribeNode(*origin.node) : Text("input '", Printable(origin.value), "'");
  switch (origin.cause) {
    case Cause::kUnnamedInput:
      return place + ": has a dim without a name";
    case Cause::kShapelessInput:
      return place + ": is an input without a shape";
    case Cause::kData:
      return place + ": a size depends on data";
    case Cause::kNoRule:
      return place + ": no rule for the operator";
    case Cause::kError:
      return Text(place, ": cannot run: ", Printable(origin.problem));
    case Cause::kNoFormula:
      return place + ": no formula holds for all input sizes and runtimes";
    case Cause::kLimit:
      return place + ": a limit of the inference is reached";
    default:
      return Text("a formula is longer than ", kMaxFormulaLength, " characters");
  }
}

}  // namespace onnx_light::core
