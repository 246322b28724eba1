#pragma once

#include "analysis/evaluator.h"
#include "analysis/requirements.h"
#include "inference/model_file.h"

namespace onnx_light::core {

// A value, and the instance that it belongs to.
struct Located {
  const Scope* graph;
  const Slot* slot;
};

struct RootCause;

// A model under all of its facts. Not for use by two threads at once.
class Analysis {
 public:
  Analysis(std::string bytes, Settings settings);
  Analysis(const std::filesystem::path& path, Settings settings);
  ~Analysis();

  InferredModel& model() const { return file_ ? file_->inferred() : *in_memory_; }
  Workspace& workspace() const { return model().workspace(); }
  const Scope& main() const { return model().scope(); }
  // Lets the caller interrupt long work.
  void poll() const {
    if (model().settings().poll) model().settings().poll();
  }
  // Every instance, each before those inside it.
  std::vector<const Scope*> graphs() const;

  // A value that `graph` sees. For the main graph, also one in any instance if no other has its name.
  // Throws std::out_of_range.
  Located find(const Scope& graph, std::string_view name);
  // The symbols of the dims of the inputs, each once.
  const std::vector<const Atom*>& input_dims() const { return input_dims_; }
  // Throws std::invalid_argument for a name that is no dim of the model, or a negative size.
  void check(const Sizes& sizes) const;

  // The shortest form of a dim of that instance.
  Dim simplest(const Scope& graph, Dim dim);
  // How often the instance runs in one run of its node; Unknown if no formula tells.
  Dim runs(const Scope& graph) { return graph.caller ? simplest(*graph.caller, graph.runs) : 1; }
  // Without contents. Its dims are in their shortest forms, and their symbols have names.
  Value known(Located value);
  // The same of a small tensor's elements, each Unknown unless it is a number or a formula. Nothing if
  // all are.
  std::optional<Dims> contents(Located value);
  // The shape at given sizes, with Unknown for what they do not settle. Nothing without a rank.
  std::optional<Dims> evaluate(Located value, Evaluator& at_sizes);

  const Requirements& requirements() const { return requirements_; }
  // Indices into requirements().all().
  std::vector<size_t> violations(const Sizes& sizes);

  const std::vector<RootCause>& causes();
  // Why the type, the rank or dims of the value are open; empty if none is.
  const std::vector<const RootCause*>& explain(Located value);

 private:
  struct Causes;

  void name_input_dims();

  std::string bytes_;
  std::unique_ptr<InferredFile> file_;
  std::unique_ptr<InferredModel> in_memory_;
  Requirements requirements_;
  std::vector<const Atom*> input_dims_;
  // Both are made when they are first needed.
  std::unordered_multimap<std::string_view, Located> inner_values_;
  std::unique_ptr<Causes> causes_;
};

// The inputs, the initializers and the nodes' outputs, in that order.
std::vector<const Slot*> ValuesOf(const Scope& graph);
// Those that its caller gives: the inputs without an initializer.
std::vector<const Slot*> InputsOf(const Scope& graph);
// Without any that nothing defines.
std::vector<const Slot*> OutputsOf(const Scope& graph);
// Such as `/Loop3.body/If0.then_branch` or `/MyFunction7`, with each node's operator and its index in its
// graph. Empty for the main graph.
std::string PathOf(const Scope& graph);

}  // namespace onnx_light::core
