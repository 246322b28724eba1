#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "files.h"
#include "gil.h"
#include "simplify/simplifier.h"

namespace onnx_light::bindings {
namespace {

namespace fs = std::filesystem;

// `evaluate` must outlive the result.
core::simplify::Evaluate ToEvaluate(py::handle evaluate) {
  return [evaluate](std::string_view model) {
    const WithGil gil;
    return CallPython(evaluate, py::make_tuple(py::bytes(model))).cast<std::vector<std::string>>();
  };
}

py::dict ToDict(const core::SimplifyReport::Counts& counts) {
  py::dict listed;
  for (const auto& [op_type, count] : counts) listed[ToText(op_type)] = count;
  return listed;
}

py::tuple SimplifyBytes(const py::bytes& model, const core::Settings& settings, py::handle evaluate) {
  const std::string_view bytes(model);
  std::optional<core::SimplifiedModel> simplified;
  {
    const WithoutGil released;
    simplified.emplace(bytes, settings, ToEvaluate(evaluate));
  }
  size_t size = 0;
  for (const std::string_view piece : simplified->pieces()) size += piece.size();
  py::bytes result(nullptr, size);
  char* out = PyBytes_AS_STRING(result.ptr());
  for (const std::string_view piece : simplified->pieces()) out += piece.copy(out, piece.size());
  return py::make_tuple(result, ToText(simplified->report().obstacle));
}

py::tuple SimplifyFile(const fs::path& source, std::optional<std::string_view> content,
                       const fs::path& target, py::handle to_text, core::Settings settings,
                       py::handle evaluate) {
  core::SimplifyReport report;
  {
    core::OutputFile output = ToOutput(target, to_text);
    const WithoutGil released;
    report =
        core::SimplifyFile({source, content}, std::move(output), std::move(settings), ToEvaluate(evaluate));
  }
  py::list lost;
  for (const std::string& location : report.lost_locations) lost.append(ToText(location));
  return py::make_tuple(ToDict(report.before), ToDict(report.after), ToText(report.obstacle), lost);
}

}  // namespace

void BindSimplify(py::module_ module) {
  module.def("simplify_bytes", SimplifyBytes);
  module.def("simplify_file", SimplifyFile);
}

}  // namespace onnx_light::bindings
