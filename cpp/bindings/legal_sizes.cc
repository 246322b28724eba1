// What an analysis tells of the input sizes.

#include <pybind11/stl.h>

#include "analysis.h"
#include "sizes/advice.h"
#include "sizes/baked.h"
#include "sizes/refusal.h"

namespace onnx_light::bindings {
namespace {

struct HeldSizes {
  std::shared_ptr<HeldAnalysis> held;
  core::LegalSizes legal;
};

// In the order of the input dims.
py::dict ToDict(const HeldAnalysis& held, core::Sizes sizes) {
  py::dict listed;
  for (const core::Atom* dim : held.analysis.input_dims()) {
    if (const auto entry = sizes.extract(std::string(dim->name)))
      listed[ToText(entry.key())] = entry.mapped();
  }
  for (const auto& [name, size] : sizes) listed[ToText(name)] = size;
  return listed;
}

py::list ToDicts(const HeldAnalysis& held, const std::vector<core::Sizes>& all) {
  py::list listed;
  for (const core::Sizes& sizes : all) listed.append(ToDict(held, sizes));
  return listed;
}

}  // namespace

void BindLegalSizes(const py::module_& module, AnalysisClass& analysis) {
  const auto text = [](const HeldSizes& self) { return self.legal.set.text(); };
  py::class_<HeldSizes>(module, "LegalSizes")
      .def_property_readonly("min", [](const HeldSizes& self) { return self.legal.set.min(); })
      .def_property_readonly("max", [](const HeldSizes& self) { return self.legal.set.max(); })
      .def("__contains__",
           [](const HeldSizes& self, int64_t size) { return self.held->solver().contains(self.legal, size); })
      .def("__bool__", [](const HeldSizes& self) { return self.legal.set.min().has_value(); })
      .def("__repr__", text);
  analysis
      .def("legal_sizes",
           [](const std::shared_ptr<HeldAnalysis>& self, const std::string& dim, const core::Sizes& sizes) {
             return HeldSizes{self, self->solver().legal(self->own_name(dim), self->own_sizes(sizes))};
           })
      .def("nearest",
           [](HeldAnalysis& self, const core::Sizes& sizes) {
             const std::optional<core::Sizes> nearest = self.solver().nearest(self.own_sizes(sizes));
             return nearest ? py::object(ToDict(self, *nearest)) : py::none();
           })
      .def("baked_sizes",
           [](HeldAnalysis& self) {
             py::list listed;
             for (const core::BakedSize& baked : FindBakedSizes(self.solver())) {
               listed.append(py::make_tuple(ToText(baked.dim->name), ToText(baked.node->name),
                                            ToText(baked.node->op_type), baked.size, EffectName(baked.effect),
                                            ToText(Describe(baked))));
             }
             return listed;
           })
      .def("ties",
           [](HeldAnalysis& self) {
             py::list listed;
             for (const size_t index : Ties(self.solver())) listed.append(RequirementFields(self, index));
             return listed;
           })
      .def("profile", [](HeldAnalysis& self) { return ToDicts(self, ProfileSizes(self.solver())); })
      .def("usual_sizes",
           [](HeldAnalysis& self, const core::Sizes& sizes) {
             return ToDict(self, UsualSizes(self.solver(), self.own_sizes(sizes)));
           })
      .def("test_sizes",
           [](HeldAnalysis& self, int count, bool are_equal) {
             return ToDicts(self, TestSizes(self.solver(), count, are_equal));
           })
      .def("require_legal_inputs", [](HeldAnalysis& self) { RequireLegalInputs(self.analysis); });
}

}  // namespace onnx_light::bindings
