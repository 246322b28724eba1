#include "api/fragments.h"

#include "bindings.h"

namespace onnx_light::bindings {
namespace {

// The views last as long as the Python objects.
std::string_view View(py::handle text) { return text.cast<std::string_view>(); }

std::vector<std::string_view> Views(const py::list& items) {
  std::vector<std::string_view> views;
  for (const py::handle item : items) views.push_back(View(item));
  return views;
}

py::list ToList(const std::vector<std::string>& messages) {
  py::list listed;
  for (const std::string& message : messages) listed.append(py::bytes(message));
  return listed;
}

py::object InferNode(const py::bytes& node, const py::dict& types, const py::dict& tensors,
                     std::string_view domain, int64_t version, const py::dict& imports) {
  core::LoneNode given{std::string_view(node), {}, {domain, version}, {}};
  for (const auto [name, type] : types) {
    const bool has_data = !tensors.empty() && tensors.contains(name);
    given.values.push_back({View(name), View(type), has_data ? View(tensors[name]) : std::string_view()});
  }
  for (const auto [name, number] : imports) given.imports.push_back({View(name), number.cast<int64_t>()});
  const auto outputs = core::InferLoneNode(given, DefaultSettings());
  return outputs ? py::object(ToList(*outputs)) : py::none();
}

}  // namespace

void BindFragments(py::module_ module) {
  module.def("infer_node", InferNode);
  module.def("infer_function",
             [](const py::bytes& function, const py::list& types, const py::list& attributes) {
               return ToList(core::InferLoneFunction(std::string_view(function), Views(types),
                                                     Views(attributes), DefaultSettings()));
             });
}

}  // namespace onnx_light::bindings
