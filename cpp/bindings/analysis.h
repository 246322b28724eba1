#pragma once

#include "dim.h"
#include "sizes/solver.h"

namespace onnx_light::bindings {

// It lives as long as Python has any of its graphs or dims.
struct HeldAnalysis : DimHome {
  template <class Source>
  HeldAnalysis(Source&& source, core::Settings settings)
      : analysis(std::forward<Source>(source), std::move(settings)) {}

  // Checked, and under the names that the model has for its dims, which need not be UTF-8.
  core::Sizes own_sizes(core::Sizes sizes) const;
  std::string own_name(const std::string& dim) const { return own_sizes({{dim, 0}}).begin()->first; }

  core::Solver& solver() { return solver_ ? *solver_ : solver_.emplace(analysis); }

  core::Analysis analysis;

 private:
  std::optional<core::Solver> solver_;
};

using AnalysisClass = py::class_<HeldAnalysis, std::shared_ptr<HeldAnalysis>>;

py::tuple RequirementFields(HeldAnalysis& held, size_t index);
void BindLegalSizes(const py::module_& module, AnalysisClass& analysis);
void BindCost(const py::module_& module, AnalysisClass& analysis);

}  // namespace onnx_light::bindings
