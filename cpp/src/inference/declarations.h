#pragma once

// What the file already says about its values, and how far that is believed.

#include <set>

#include "inference/labels.h"
#include "inference/scope.h"
#include "inference/settle.h"

namespace onnx_light::core {

// Throws std::invalid_argument, listing the names that the model has.
[[noreturn]] void RejectName(const char* what, std::string_view name,
                             const std::vector<std::string_view>& real);

class Declarations {
 public:
  Declarations(Workspace& workspace, const Settings& settings) : workspace_(workspace), settings_(settings) {}

  // The main graph's inputs, as they are declared and then changed by the settings.
  std::vector<Value> read_inputs(const proto::Graph& graph);

  // What speaks for the shape in a declaration.
  enum class Standing : uint8_t {
    kLeftOver,  // nothing: it may come from tracing, or from other input sizes
    kContract,  // the model's caller feeds the sizes, and this tells it which
    kOnlyWord,  // no rule speaks of the value
  };

  // Fills what is open in the slot's value from its declaration, as far as that is believed. Returns a
  // provable conflict in words, if strict.
  std::string merge(Slot& slot, const Scope& scope, Standing standing, const Origin& origin);

  bool changes_inputs() const { return settings_.changes_inputs(); }
  // Whether the file gave an input dim this name before the settings changed it.
  bool was_input_name(std::string_view name) const { return input_names_.count(name) != 0; }

 private:
  // How much of a declaration is taken; each includes those before it.
  enum class Belief : uint8_t { kType, kRank, kOpenDims, kVagueDims };
  struct Merger;

  Belief belief_in(Standing standing) const;
  Dim read_dim(const proto::Dimension& dimension, int32_t origin);
  Dim set_dim(const DimSetting& setting);
  void check_settings(const proto::Graph& graph) const;

  Workspace& workspace_;
  const Settings& settings_;
  // The dim_params of the inputs; kept only when the settings change them.
  std::set<std::string_view> input_names_;
  // The dims that the settings fix.
  Sizes fixed_;
  bool changes_a_rank_ = false;
};

}  // namespace onnx_light::core
