#pragma once

// Simplifying a whole model.

#include "inference/model_file.h"
#include "simplify/folding.h"
#include "simplify/weight_stash.h"

namespace onnx_light::core {

struct SimplifyReport {
  // The nodes of all graphs and functions, by operator.
  using Counts = std::map<std::string, int64_t, std::less<>>;
  Counts before;
  Counts after;
  // Why the model was only annotated; empty if nothing stood in the way.
  std::string obstacle;
  std::vector<std::string> lost_locations;  // see ModelOutput::write
};

class SimplifiedModel {
 public:
  // `bytes` must outlive this. Without `evaluate`, only what inference follows is folded. Throws as
  // InferredModel does.
  SimplifiedModel(std::string_view bytes, const Settings& settings, const simplify::Evaluate& evaluate);

  // The annotated result, as views of this object and of `bytes`.
  const std::vector<std::string_view>& pieces() const { return pieces_; }
  // The same without the data of its weights.
  std::string_view skeleton() const { return skeleton_; }
  const SimplifyReport& report() const { return report_; }

 private:
  WeightStash weights_;
  std::string skeleton_;
  std::vector<std::string_view> pieces_;
  SimplifyReport report_;
};

// Also throws std::filesystem::filesystem_error.
SimplifyReport SimplifyFile(const InputFile& input, OutputFile output, Settings settings,
                            const simplify::Evaluate& evaluate);

}  // namespace onnx_light::core
