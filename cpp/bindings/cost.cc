#include <pybind11/stl.h>

#include "analysis.h"
#include "cost/fitting.h"
#include "cost/report.h"

namespace onnx_light::bindings {
namespace {

using core::Amount;
using core::CostReport;

struct HeldCost {
  HeldCost(const std::shared_ptr<HeldAnalysis>& held, const core::Sizes& sizes, bool reuses)
      : held(held), report(held->solver(), held->own_sizes(sizes), reuses) {}

  py::object value(const Amount& amount) const {
    return amount.value.is_known() ? held->to_python(amount.value) : py::none();
  }
  // A part that is missing from one node or tensor leaves nothing to say of it.
  py::object whole(const Amount& amount) const { return amount.is_partial ? py::none() : value(amount); }

  py::dict figures() const {
    const std::pair<const char*, Amount> all[] = {
        {"macs", report.macs()},
        {"parameters", report.weights().parameters},
        {"weight_bytes", report.weights().bytes},
        {"input_bytes", report.input_bytes},
        {"output_bytes", report.output_bytes},
        {"cache_input_bytes", report.cache_input_bytes},
        {"cache_output_bytes", report.cache_output_bytes},
        {"cache_bytes_per_token", report.cache_bytes_per_token},
        {"peak_bytes", report.peak_bytes},
    };
    py::dict listed;
    for (const auto& [name, amount] : all)
      listed[name] = py::make_tuple(value(amount), amount.is_bound, amount.is_partial);
    return listed;
  }

  py::list peaks() const {
    py::list listed;
    for (const core::Moment* moment : report.peaks) {
      py::dict tensors;
      for (const core::Buffer* buffer : report.alive_at(*moment)) {
        const auto [graph, slot] = buffer->value;
        tensors[ToText(core::Text(PathOf(*graph), graph->caller ? "/" : "", slot->name))] =
            whole(buffer->bytes);
      }
      const core::proto::Node& node = *moment->step->node;
      listed.append(py::make_tuple(ToText(node.label()), ToText(node.op_type), ToText(PathOf(*moment->graph)),
                                   value(moment->alive), tensors));
    }
    return listed;
  }

  // `make` takes the fields of a NodeCost.
  py::list nodes(const std::vector<CostReport::Node>& all, const py::function& make) const {
    py::list listed;
    for (const auto& [moment, macs, weight, peak, inner] : all) {
      const core::proto::Node& node = *moment->step->node;
      const bool is_bound =
          macs.is_bound || peak.is_bound || moment->read.is_bound || moment->written.is_bound;
      listed.append(make(ToText(node.label()), ToText(node.op_type), ToText(PathOf(*moment->graph)),
                         inner.empty() ? whole(macs) : value(macs), value(weight.parameters),
                         value(weight.bytes), whole(moment->read), whole(moment->written), value(peak),
                         is_bound, nodes(inner, make)));
    }
    return listed;
  }

  std::shared_ptr<HeldAnalysis> held;
  CostReport report;
};

}  // namespace

void BindCost(const py::module_& module, AnalysisClass& analysis) {
  py::class_<HeldCost>(module, "Cost")
      .def(py::init<const std::shared_ptr<HeldAnalysis>&, const core::Sizes&, bool>())
      .def("figures", &HeldCost::figures)
      .def("peaks", &HeldCost::peaks)
      .def("nodes", [](const HeldCost& self,
                       const py::function& make) { return self.nodes(self.report.nodes(), make); })
      .def("uncounted",
           [](const HeldCost& self) {
             py::list names;
             for (const std::string& name : self.report.uncounted()) names.append(ToText(name));
             return names;
           })
      .def("unsized", [](const HeldCost& self) {
        py::list names;
        for (const core::Located value : self.report.unsized()) names.append(ToText(value.slot->name));
        return names;
      });
  analysis.def("largest", [](HeldAnalysis& self, const std::string& dim, int64_t memory,
                             const core::Sizes& sizes, bool reuses) {
    return LargestFitting(self.solver(), self.own_name(dim), memory, self.own_sizes(sizes), reuses);
  });
}

}  // namespace onnx_light::bindings
