#pragma once

#include <functional>
#include <string>
#include <vector>

#include "proto/messages.h"
#include "symbolic/table.h"
#include "values/value.h"

namespace onnx_light::core {

// Why something is not known.
enum class Cause : uint8_t {
  kUnnamedInput,  // an input dim without a name
  kShapelessInput,
  kData,
  kNoRule,
  kError,
  kNoFormula,
  kTooLong,
  kLimit,  // one of those in docs/limits.md, other than a formula's length
};

struct Origin {
  Cause cause;
  const proto::Node* node = nullptr;  // null for a graph input
  std::string_view value;
  std::string_view problem = {};  // of a bad node
  bool varies = false;            // the size is known to differ from run to run, whatever the file declares

  // Without the views of the model.
  Origin detached() const { return {cause, nullptr, {}, {}, varies}; }
};

// What a node needs of its operands in order to run.
struct Requirement {
  // kWithinLimit is no need of the node: past `a <= b` it runs, but its formulas may not hold.
  enum class Kind : uint8_t { kEqual, kAtMost, kBroadcast, kBroadcastTo, kWithinLimit };

  Kind kind;
  Dim a;
  Dim b;
  const proto::Node* node;
};

// Gives the bytes of a tensor that is stored in another file, or nothing if they cannot be had.
using ExternalReader = std::function<std::string(const proto::Tensor&, size_t size)>;

// What all the nodes of one inference share.
struct Workspace {
  DimTable table;
  std::vector<Origin> origins;
  // Filled only while `collects_requirements` is set, which also has the rules count their costs.
  std::vector<Requirement> requirements;
  bool collects_requirements = false;
  // Takes two symbolic dims that meet in a broadcast to be equal.
  bool merges_broadcasts = false;
  bool trusts_size_limits = true;
  ExternalReader read_external;
  // Until some value has alternatives, no node needs to look for them.
  bool has_alternatives = false;
  int32_t last_mask_id = 0;

  Arena& arena() { return table.arena(); }
  // Whether `dim` rests on something of which nothing was derived, so that a declaration says more.
  bool is_vague(Dim dim) const;
  // Whether `dim` rests on a size or an element that the data decides.
  bool rests_on_data(Dim dim) const;
  int32_t add_origin(const Origin& origin) {
    origins.push_back(origin);
    return static_cast<int32_t>(origins.size() - 1);
  }
};

// Why what rests on the elements of a tensor is not known.
Cause CauseOfOpen(const Value& value);

// The type, shape and, for a small tensor, the contents.
Value ValueOfTensor(const proto::Tensor& tensor, Workspace& workspace);

// The value that a TypeProto describes, with `read_dim` giving each dim.
Value ValueOfType(const proto::Type& type, Arena& arena,
                  const std::function<Dim(const proto::Dimension&)>& read_dim);

// The number or the symbol that a declared dim stands for; Unknown for `-1`, `?` and the like.
Dim DeclaredDim(const proto::Dimension& dimension, DimTable& table, int32_t origin = -1);

}  // namespace onnx_light::core
