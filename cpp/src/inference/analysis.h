#pragma once

#include <unordered_map>

#include "inference/model_file.h"
#include "inference/requirements.h"

namespace onnx_light::core {

// A model's main graph under all of its facts. Not for use by two threads at once.
class Analysis {
 public:
  // `bytes` must outlive this.
  Analysis(std::string_view bytes, Settings settings);
  Analysis(const std::filesystem::path& path, Settings settings);

  using Sizes = std::unordered_map<std::string, int64_t>;
  // A number or a formula; in an evaluated shape, a number or nothing.
  using Size = std::variant<std::monostate, int64_t, std::string>;
  // Nothing without a rank.
  using Dimensions = std::optional<std::vector<Size>>;

  // The inputs, the initializers and the nodes' outputs, in that order.
  const std::vector<const Slot*>& values() const { return values_; }
  // Throws std::out_of_range.
  const Slot& value(std::string_view name) const;
  // Null for an input or an initializer.
  const proto::Node* producer(const Slot& value) const;
  // The inputs that a caller must give: those without an initializer.
  std::vector<const Slot*> inputs() const;
  // The names of the input dims, each once.
  std::vector<std::string> input_dims();

  Dimensions shape(const Slot& value);
  // As in ONNX's text syntax.
  std::string type_text(const Slot& value);
  // The shape of each of values().
  std::vector<Dimensions> evaluate(const Sizes& sizes);

  struct Condition {
    std::string text;
    const proto::Node* node;
  };
  const std::vector<Condition>& requirements() const { return conditions_; }
  // Indices into requirements().
  std::vector<size_t> violations(const Sizes& sizes);

  struct RootCause {
    Origin origin;
    std::vector<const Slot*> affected;
  };
  // Why the type, the rank or dims of the value are open; empty if none is.
  std::vector<Origin> explain(const Slot& value);
  // Those that affect the most values come first.
  std::vector<RootCause> root_causes();

 private:
  class Evaluator;

  InferredModel& model() const { return file_ ? file_->inferred() : *in_memory_; }
  void prepare();
  Dim simplest(Dim dim);

  std::unique_ptr<InferredFile> file_;
  std::unique_ptr<InferredModel> in_memory_;
  Requirements requirements_;
  std::vector<const Slot*> values_;
  std::vector<Condition> conditions_;
};

// One word for programs, such as `data` or `no_rule`.
std::string_view CauseName(Cause cause);
// Where and why, in a sentence.
std::string DescribeOrigin(const Origin& origin);

}  // namespace onnx_light::core
