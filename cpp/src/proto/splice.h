#pragma once

// Writing a model back with new annotations, and every other byte as it was.

#include <string>
#include <vector>

#include "proto/messages.h"
#include "proto/wire.h"

namespace onnx_light::core::proto {

// The new annotations of one graph, as encoded GraphProto fields.
struct GraphPatch {
  bool is_set = false;
  bool replaces_inputs = false;
  Writer interface;  // the inputs, if they are replaced, and the outputs
  Writer value_info;
};

std::string Joined(const std::vector<std::string_view>& pieces);

// A serialized model in pieces, most of which are views of the original, so weights are not copied.
class SplicedModel {
 public:
  // Long lists of numbers in attributes are the same message when packed, and protobuf then parses
  // them several times faster.
  enum class Lists : uint8_t { kAsStored, kPacked };

  // `patches` go by graph index, and must outlive this.
  SplicedModel(const Model& model, const std::vector<GraphPatch>& patches, Lists lists = Lists::kAsStored);

  // Just this FunctionProto.
  SplicedModel(const Function& function, const std::vector<GraphPatch>& patches);

  const std::vector<std::string_view>& pieces() const { return pieces_; }
  size_t size() const { return size_; }
  void copy_to(char* out) const;

 private:
  void add(std::string_view piece);
  template <class Write>
  void add_message(uint32_t number, Write write);
  void add_model(const Model& model);
  void add_function(const Function& function);
  void add_graph(const Graph& graph);
  void add_node(const Node& node);
  void add_attribute(uint32_t number, const Attribute& attribute);
  const GraphPatch* patch_of(const Graph& graph) const;
  bool changes(const Node& node) const;

  const std::vector<GraphPatch>& patches_;
  bool packs_lists_;
  Arena headers_;
  std::vector<Writer> packed_;
  std::vector<std::string_view> pieces_;
  size_t size_ = 0;
};

}  // namespace onnx_light::core::proto
