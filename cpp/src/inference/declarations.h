#pragma once

// What the file already says about its values, and how far that is believed.

#include <map>
#include <set>

#include "inference/scope.h"
#include "inference/settle.h"

namespace onnx_light::core {

class Declarations {
 public:
  Declarations(Workspace& workspace, const Settings& settings) : workspace_(workspace), settings_(settings) {}

  // The main graph's inputs, as they are declared and then changed by the settings.
  std::vector<Value> read_inputs(const proto::Graph& graph);
  // Notes the generated names in the annotations of `graph` and its subgraphs.
  void note_names(const proto::Graph& graph);

  // How the names in a declaration count.
  enum class Names : uint8_t {
    kUsed,
    kInterface,  // on an output of the model: a plain name stays there and does not spread
    kLocal,      // in a subgraph, where a name may stand for another size in each trip
    kIgnored,    // inside a function, where one name could stand for a size in each call
  };

  // Fills what is open in `value` from `declared`. Returns a provable conflict in words, if strict.
  std::string merge(Value& value, const proto::ValueInfo& declared, Names names, const Origin& origin);
  // Names the data-dependent counts among the dims that have arisen since `first_id`.
  void name_counts(const Value& value, const proto::ValueInfo* declared, Names names, int32_t first_id);

  // Whether a dim_param on an output of the model is a name that its callers may rely on.
  bool is_interface_name(std::string_view name) const;

 private:
  Dim read_dim(const proto::Dimension& dimension, int32_t origin);
  Dim set_dim(const DimSetting& setting);
  Value merged(const Value& derived, const Value& declared, const Facts* facts, bool& conflicts);
  void check_settings(const proto::Graph& graph) const;

  Workspace& workspace_;
  const Settings& settings_;
  // The dim_params of the inputs; kept only when the settings change them.
  std::set<std::string_view> input_names_;
  // For each generated name that a count took over, the declared dim that it came from.
  std::map<std::string_view, const char*> claims_;
};

}  // namespace onnx_light::core
