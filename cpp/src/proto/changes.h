#pragma once

#include <string>

#include "proto/splice.h"

namespace onnx_light::core::proto {

// What a patch alters in its graph, for editing a message in memory.
struct GraphChanges {
  using Entry = std::pair<int64_t, std::string_view>;  // an index, and the new ValueInfoProto

  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
  // value_info is cut to `kept` entries, and these GraphProto fields are added.
  int64_t kept = 0;
  std::string added;
  // Then each entry goes to its place, or is dropped for -1. Empty if all are where they belong.
  std::vector<int64_t> places;
};

GraphChanges ChangesOf(const Graph& graph, const GraphPatch& patch);

}  // namespace onnx_light::core::proto
