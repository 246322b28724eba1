#pragma once

#include "writer/annotations.h"

namespace onnx_light::core {

// A model, parsed and inferred.
class InferredModel {
 public:
  // `bytes` must outlive this. Throws InvalidModel, or InferenceError as the settings ask.
  InferredModel(std::string_view bytes, Settings settings);

  const proto::Model& model() const { return model_; }
  const proto::Graph& graph() const { return *graph_; }
  // The result: the main graph, with the instances inside it.
  const Scope& scope() const { return *scope_; }
  Workspace& workspace() { return walker_.workspace(); }
  const Declarations& declarations() const { return walker_.declarations(); }
  const Assumptions& assumptions() const { return walker_.assumptions(); }
  const Settings& settings() const { return settings_; }
  TypeWriter& types() { return types_; }

  // By graph index.
  const std::vector<proto::GraphPatch>& patches();
  // The annotated model, as views of this object and of its bytes.
  using Lists = proto::SplicedModel::Lists;
  proto::SplicedModel annotated(Lists lists = Lists::kAsStored) { return {model_, patches(), lists}; }

  struct Summary {
    int64_t exact = 0;
    int64_t partial = 0;  // a type and a rank, but some dim has a new symbol
    int64_t unknown = 0;
  };
  // Counts the outputs of the nodes of all instances that may run.
  Summary summary();

 private:
  Settings settings_;
  Arena arena_;
  proto::Parser parser_;
  proto::Model model_;
  const proto::Graph* graph_;
  Walker walker_;
  const Scope* scope_;
  TypeWriter types_;
  std::vector<proto::GraphPatch> patches_;
};

// Throws one InferenceError that lists `errors`, if there are any.
void RaiseErrors(const std::vector<std::string>& errors);

}  // namespace onnx_light::core
