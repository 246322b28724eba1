#pragma once

// What a whole model needs of its input sizes.

#include <set>
#include <tuple>

#include "inference/scope.h"

namespace onnx_light::core {

class RequirementSet {
 public:
  // False if one that says the same is there, whatever its node.
  bool insert(const Requirement& requirement);

 private:
  std::set<std::tuple<Requirement::Kind, const Poly*, int64_t, const Poly*, int64_t>> keys_;
};

class Requirements {
 public:
  // Condenses those that the workspace collected from the nodes that the outputs of `graph` need.
  Requirements(const proto::Graph& graph, const Scope& scope, const Workspace& workspace);

  // What holds in every run of the whole model that succeeds.
  const Facts* facts() const { return facts_; }
  // Those that speak of input sizes alone, without any that the others imply.
  const std::vector<Requirement>& listed() const { return listed_; }

 private:
  void add(Requirement requirement);
  void list(const Requirement& requirement, const Facts* before);
  void list_once(const Requirement& requirement);
  void list_bound(const Bound& bound, Interval known, const proto::Node* node);
  bool is_of_inputs(Dim dim) const;

  const Workspace& workspace_;
  const Facts* facts_ = nullptr;
  std::vector<Requirement> listed_;
  std::vector<Requirement> limits_;
  RequirementSet stated_;
};

// As a Python expression, such as `seq <= 512` or `total == past+seq or total == 1`.
std::string ConditionText(const Requirement& requirement, DimTable& table);
// Whether the requirement fails when its sides have these values.
bool IsBroken(Requirement::Kind kind, int64_t a, int64_t b);

}  // namespace onnx_light::core
