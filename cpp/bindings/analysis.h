#pragma once

#include "analysis/analysis.h"
#include "dim.h"

namespace onnx_light::bindings {

// It lives as long as Python has any of its graphs or dims.
struct HeldAnalysis : DimHome {
  template <class Source>
  HeldAnalysis(Source source, core::Settings settings) : analysis(std::move(source), std::move(settings)) {}

  // Checked, and under the names that the model has for its dims, which need not be UTF-8.
  core::Sizes own_sizes(core::Sizes sizes) const;

  core::Analysis analysis;
};

using AnalysisClass = py::class_<HeldAnalysis, std::shared_ptr<HeldAnalysis>>;

// The node's name and operator, and how messages call it.
py::tuple NodeFields(const core::proto::Node* node);

}  // namespace onnx_light::bindings
