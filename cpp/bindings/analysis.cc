#include "inference/analysis.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "bindings.h"
#include "gil.h"

namespace onnx_light::bindings {
namespace {

using core::Analysis;

// Whether it may be what ToText made of a name that is not UTF-8.
bool IsEscaped(std::string_view name) { return name.find("\\x") != std::string_view::npos; }

const core::Slot& Find(const Analysis& analysis, std::string_view name) {
  try {
    return analysis.value(name);
  } catch (const std::out_of_range& error) {
    for (const core::Slot* value : analysis.values()) {
      if (IsEscaped(name) && ToText(value->name).equal(ToText(name))) return *value;
    }
    throw py::key_error(ToText(error.what()));
  }
}

Analysis::Sizes UnderOwnNames(Analysis& analysis, Analysis::Sizes sizes) {
  const auto is_escaped = [](const auto& entry) { return IsEscaped(entry.first); };
  if (std::none_of(sizes.begin(), sizes.end(), is_escaped)) return sizes;
  for (const std::string& name : analysis.input_dims()) {
    if (const auto given = sizes.find(ToText(name)); given != sizes.end()) sizes.emplace(name, given->second);
  }
  return sizes;
}

py::object ToShape(const Analysis::Dimensions& dims) {
  if (!dims) return py::none();
  py::tuple shape(dims->size());
  for (size_t axis = 0; axis < dims->size(); ++axis) {
    const auto* text = std::get_if<std::string>(&(*dims)[axis]);
    shape[axis] = text ? ToText(*text) : py::cast((*dims)[axis]);
  }
  return shape;
}

py::list NamesOf(const std::vector<const core::Slot*>& values) {
  py::list names;
  for (const core::Slot* value : values) names.append(ToText(value->name));
  return names;
}

// The node's name and operator, and how messages call it.
py::tuple NodeFields(const core::proto::Node* node) {
  if (!node) return py::make_tuple("", "", "");
  return py::make_tuple(ToText(node->name), ToText(node->op_type), ToText(core::DescribeNode(*node)));
}

py::tuple OriginFields(const core::Origin& origin) {
  return py::make_tuple(core::CauseName(origin.cause), NodeFields(origin.node),
                        ToText(core::DescribeOrigin(origin)));
}

template <class Source>
std::unique_ptr<Analysis> Analyze(const Source& source, const py::dict& keywords) {
  core::Settings settings = ToSettings(keywords);
  const WithoutGil released;
  return std::make_unique<Analysis>(source, std::move(settings));
}

}  // namespace

void BindAnalysis(py::module_ module) {
  py::class_<Analysis>(module, "Analysis")
      .def("names", [](const Analysis& self) { return NamesOf(self.values()); })
      .def("inputs", [](const Analysis& self) { return NamesOf(self.inputs()); })
      .def("input_dims",
           [](Analysis& self) {
             py::list names;
             for (const std::string& name : self.input_dims()) names.append(ToText(name));
             return names;
           })
      .def("shape",
           [](Analysis& self, std::string_view name) { return ToShape(self.shape(Find(self, name))); })
      .def("dtype",
           [](const Analysis& self, std::string_view name) {
             const core::Value& value = Find(self, name).value;
             return value.is_tensor() ? static_cast<int32_t>(value.dtype()) : 0;
           })
      .def("rows",
           [](Analysis& self) {
             py::list rows;
             for (const core::Slot* value : self.values()) {
               const core::proto::Node* node = self.producer(*value);
               rows.append(py::make_tuple(ToText(value->name), ToText(node ? node->op_type : ""),
                                          ToText(core::TypeName(value->value)),
                                          ToText(self.type_text(*value)), ToShape(self.shape(*value))));
             }
             return rows;
           })
      .def("evaluate",
           [](Analysis& self, const Analysis::Sizes& sizes) {
             py::list shapes;
             for (const Analysis::Dimensions& dims : self.evaluate(UnderOwnNames(self, sizes)))
               shapes.append(ToShape(dims));
             return shapes;
           })
      .def("requirements",
           [](const Analysis& self) {
             py::list listed;
             for (const auto& [text, node] : self.requirements())
               listed.append(py::make_tuple(ToText(text), NodeFields(node)));
             return listed;
           })
      .def("violations",
           [](Analysis& self, const Analysis::Sizes& sizes) {
             return self.violations(UnderOwnNames(self, sizes));
           })
      .def("explain",
           [](Analysis& self, std::string_view name) {
             py::list origins;
             for (const core::Origin& origin : self.explain(Find(self, name)))
               origins.append(OriginFields(origin));
             return origins;
           })
      .def("root_causes", [](Analysis& self) {
        py::list causes;
        for (const auto& [origin, affected] : self.root_causes())
          causes.append(py::make_tuple(OriginFields(origin), NamesOf(affected)));
        return causes;
      });
  module.def(
      "analyze_bytes",
      [](const py::bytes& model, const py::dict& settings) {
        return Analyze(std::string_view(model), settings);
      },
      py::keep_alive<0, 1>());
  module.def("analyze_file", &Analyze<std::filesystem::path>);
}

}  // namespace onnx_light::bindings
