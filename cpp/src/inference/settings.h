#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "rules/registry.h"

namespace onnx_light::core {

struct OperatorQuery {
  std::string_view domain;
  std::string_view op_type;
  int64_t opset;
  bool check_type;
};

// A number, a name, or with an empty name an unnamed dim.
using DimSetting = std::variant<int64_t, std::string>;

using Element = std::variant<int64_t, double>;

struct Settings {
  bool check_type = false;
  bool strict = false;
  // Whether declared shapes fill in what is not derived. Unset, only those are believed that nothing
  // else can speak for, and none once the settings replace an input's shape.
  std::optional<bool> trust_declared;
  // Whether the value of an initializer that is also an input is used. Unset, only before IR 4, where
  // callers cannot replace it.
  std::optional<bool> trust_defaults;
  bool merge_broadcasts = false;
  bool collect_requirements = false;
  // Whether formulas may rest on the limits of values/size_limits.h.
  bool trust_size_limits = true;
  // Whether what is written keeps onnxruntime from the fusion of writer/residuals.h.
  bool keeps_residuals_apart = false;
  // Whether the declared rank of an output stays even if the data picks between two.
  bool keeps_output_ranks = false;
  // These change the inputs before anything is inferred: first whole shapes, then dims by name.
  std::map<std::string, std::vector<DimSetting>, std::less<>> input_shapes;
  std::map<std::string, DimSetting, std::less<>> dims;
  // Null for the built-in rules alone.
  std::shared_ptr<const Registry> registry;
  // Asked once for each operator that has neither a rule nor a function.
  std::function<UserRule(const OperatorQuery&)> find_missing_rule;
  // Conditions on the input dims, and the elements of small inputs. What rests on them is never written.
  std::vector<std::string> assumptions;
  std::map<std::string, std::vector<Element>, std::less<>> values;
  ExternalReader read_external;
  // Called every so many nodes. What it throws ends the inference.
  std::function<void()> poll;

  bool assumes() const { return !assumptions.empty() || !values.empty(); }
  bool changes_inputs() const { return !dims.empty() || !input_shapes.empty(); }
};

}  // namespace onnx_light::core
