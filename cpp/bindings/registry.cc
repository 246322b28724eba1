#include "rules/registry.h"

#include "bindings.h"

namespace onnx_light::bindings {

void BindRegistry(py::module_ module) {
  module.def("rules", [] {
    py::list rules;
    for (const core::Registry::Entry& entry : core::Registry::Builtin().entries()) {
      rules.append(py::make_tuple(entry.domain, entry.op_type, entry.since));
    }
    return rules;
  });
}

}  // namespace onnx_light::bindings
