#include "onnx_light/onnx_optim/simplify.h"

#include "api/conversions.h"
#include "simplify/simplifier.h"

namespace onnx_light::onnx_optim {
namespace {

SimplifyReport PublicReport(const core::SimplifyReport& report) {
  return {report.before, report.after, report.obstacle};
}

}  // namespace

std::string Simplify(std::string_view model_bytes, const SimplifyOptions& options, SimplifyReport* report) {
  const core::SimplifiedModel model(model_bytes, core::SettingsFor(options), options.evaluate);
  if (report) *report = PublicReport(model.report());
  return core::proto::Joined(model.pieces());
}

SimplifyReport SimplifyPath(const std::filesystem::path& model_path, const std::filesystem::path& output_path,
                            const SimplifyOptions& options) {
  return PublicReport(
      core::SimplifyFile({model_path}, {output_path}, core::SettingsFor(options), options.evaluate));
}

}  // namespace onnx_light::onnx_optim
