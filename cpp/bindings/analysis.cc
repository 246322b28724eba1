#include "analysis.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "analysis/causes.h"
#include "analysis/conditions.h"
#include "gil.h"
#include "sizes/refusal.h"
#include "values/real.h"

namespace onnx_light::bindings {
namespace {

using core::Dim;
using core::Located;
using core::Slot;

// Whether it may be what ToText made of a name that is not UTF-8.
bool IsEscaped(std::string_view name) { return name.find("\\x") != std::string_view::npos; }

py::list NamesOf(const std::vector<const Slot*>& values) {
  py::list names;
  for (const Slot* value : values) names.append(ToText(value->name));
  return names;
}

struct Graph {
  core::Analysis& analysis() const { return held->analysis; }

  Located find(std::string_view name) const {
    try {
      return analysis().find(*scope, name);
    } catch (const std::out_of_range& error) {
      for (const Slot* value : IsEscaped(name) ? ValuesOf(*scope) : std::vector<const Slot*>()) {
        if (ToText(value->name).equal(ToText(name))) return {scope, value};
      }
      throw py::key_error(ToText(error.what()));
    }
  }

  // Numbers, formulas as text, and None.
  py::tuple spelt(core::Span<Dim> dims, bool are_floats = false) const {
    py::tuple items(dims.size());
    for (size_t i = 0; i < items.size(); ++i) {
      const Dim dim = dims[static_cast<int64_t>(i)];
      if (dim.is_formula()) {
        items[i] = ToText(analysis().model().types().text(dim));
      } else {
        items[i] = dim.is_int() && !are_floats ? py::cast(dim.constant()) : py::cast(core::NumberOf(dim));
      }
    }
    return items;
  }
  py::object shape(const core::Value& known) const {
    return known.has_rank() ? py::object(spelt(known.shape())) : py::none();
  }
  py::object contents(Located value) const {
    const std::optional<core::Dims> elements = analysis().contents(value);
    return elements ? py::object(spelt(*elements, IsFloat(value.slot->value.dtype()))) : py::none();
  }

  py::tuple row(Located value) const {
    const core::Step* step = value.graph->producer(*value.slot);
    const core::Value known = analysis().known(value);
    return py::make_tuple(ToText(value.slot->name), ToText(step ? step->node->op_type : ""),
                          ToText(TypeName(known)), ToText(Text(known)), shape(known), contents(value));
  }
  py::list rows() const {
    py::list rows;
    for (const Slot* slot : ValuesOf(*scope)) rows.append(row({scope, slot}));
    return rows;
  }

  py::dict evaluate(const core::Sizes& given) const {
    const core::Sizes sizes = held->own_sizes(given);
    core::Evaluator at_sizes(sizes);
    py::dict shapes;
    for (const Slot* slot : ValuesOf(*scope)) {
      const std::optional<core::Dims> dims = analysis().evaluate({scope, slot}, at_sizes);
      shapes[ToText(slot->name)] = dims ? py::object(spelt(*dims)) : py::none();
    }
    return shapes;
  }

  std::shared_ptr<HeldAnalysis> held;
  const core::Scope* scope;
};

void BindGraph(py::module_& module) {
  using Name = std::string_view;
  py::class_<Graph>(module, "Graph")
      .def("path", [](const Graph& self) { return ToText(PathOf(*self.scope)); })
      .def("runs",
           [](const Graph& self) {
             const Dim runs = self.analysis().runs(*self.scope);
             return runs.is_known() ? self.held->to_python(runs) : py::none();
           })
      .def("names", [](const Graph& self) { return NamesOf(ValuesOf(*self.scope)); })
      .def("inputs", [](const Graph& self) { return NamesOf(InputsOf(*self.scope)); })
      .def("outputs", [](const Graph& self) { return NamesOf(OutputsOf(*self.scope)); })
      .def("row", [](const Graph& self, Name name) { return self.row(self.find(name)); })
      .def("shape",
           [](const Graph& self, Name name) { return self.shape(self.analysis().known(self.find(name))); })
      .def("dims",
           [](const Graph& self, Name name) {
             const core::Value known = self.analysis().known(self.find(name));
             return known.has_rank() ? py::object(self.held->to_python(known.shape())) : py::none();
           })
      .def("dtype",
           [](const Graph& self, Name name) {
             const core::Value& value = self.find(name).slot->value;
             return value.is_tensor() ? static_cast<int32_t>(value.dtype()) : 0;
           })
      .def("contents", [](const Graph& self, Name name) { return self.contents(self.find(name)); })
      .def("rows", &Graph::rows)
      .def("evaluate", &Graph::evaluate)
      .def("explain", [](const Graph& self, Name name) {
        py::list lines;
        for (const core::RootCause* cause : self.analysis().explain(self.find(name)))
          lines.append(ToText(Describe(*cause)));
        return lines;
      });
}

template <class Source>
std::shared_ptr<HeldAnalysis> Analyze(Source&& source, core::Settings settings) {
  const WithoutGil released;
  auto held = std::make_shared<HeldAnalysis>(std::forward<Source>(source), std::move(settings));
  RequireSoundAssumptions(held->analysis);
  return held;
}

}  // namespace

core::Sizes HeldAnalysis::own_sizes(core::Sizes sizes) const {
  const auto is_escaped = [](const auto& entry) { return IsEscaped(entry.first); };
  if (std::any_of(sizes.begin(), sizes.end(), is_escaped)) {
    for (const core::Atom* symbol : analysis.input_dims()) {
      if (auto given = sizes.extract(ToText(symbol->name))) sizes.emplace(symbol->name, given.mapped());
    }
  }
  analysis.check(sizes);
  return sizes;
}

py::tuple RequirementFields(HeldAnalysis& held, size_t index) {
  const core::Requirements& all = held.analysis.requirements();
  const core::Demand& demand = all.all()[index];
  const core::proto::Node* node = demand.need.node;
  core::DimTable& table = held.analysis.workspace().table;
  return py::make_tuple(ToText(ConditionText(demand, all, table)), ToText(node ? node->name : ""),
                        ToText(node ? node->op_type : ""), ToText(PlaceText(demand)),
                        KindName(demand.need.kind), held.to_python(core::Dims{demand.need.a, demand.need.b}),
                        ToText(WhenText(*demand.region, all, table)), ToText(PathOf(*demand.region->scope)));
}

void BindAnalysis(py::module_ module) {
  BindGraph(module);
  AnalysisClass analysis(module, "Analysis");
  analysis
      .def("main",
           [](const std::shared_ptr<HeldAnalysis>& self) { return Graph{self, &self->analysis.main()}; })
      .def("graphs",
           [](const std::shared_ptr<HeldAnalysis>& self) {
             py::list graphs;
             for (const core::Scope* scope : self->analysis.graphs()) {
               if (scope->caller) graphs.append(Graph{self, scope});
             }
             return graphs;
           })
      .def("input_dims",
           [](const HeldAnalysis& self) {
             py::list names;
             for (const core::Atom* symbol : self.analysis.input_dims()) names.append(ToText(symbol->name));
             return names;
           })
      .def("requirements",
           [](HeldAnalysis& self) {
             py::list listed;
             for (const size_t index : self.analysis.requirements().needs())
               listed.append(RequirementFields(self, index));
             return listed;
           })
      .def("violations",
           [](HeldAnalysis& self, const core::Sizes& sizes) {
             py::list broken;
             for (const size_t index : self.analysis.violations(self.own_sizes(sizes)))
               broken.append(RequirementFields(self, index));
             return broken;
           })
      .def("causes", [](HeldAnalysis& self) {
        py::list causes;
        for (const core::RootCause& cause : self.analysis.causes()) {
          py::list names;
          for (const Located value : cause.affected) names.append(ToText(value.slot->name));
          const core::proto::Node* node = cause.origin.node;
          causes.append(py::make_tuple(CauseName(cause.origin.cause), ToText(node ? node->name : ""),
                                       ToText(node ? node->op_type : ""), ToText(Describe(cause)), names));
        }
        return causes;
      });
  BindLegalSizes(module, analysis);
  BindCost(module, analysis);
  module.def("analyze_bytes", &Analyze<std::string>);
  module.def("analyze_file", &Analyze<const std::filesystem::path&>);
}

}  // namespace onnx_light::bindings
