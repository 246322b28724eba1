#pragma once

// ONNX messages as views of their bytes, which must outlive them, as must the arena.

#include <string_view>

#include "base/arena.h"
#include "base/hash_table.h"
#include "base/small_vector.h"

namespace onnx_light::core::proto {

inline constexpr int kMaxGraphDepth = 32;

struct Graph;

struct Tensor {
  std::string_view bytes;
  std::string_view name;
  std::string_view raw_data;
  Span<int64_t> dims;
  int32_t data_type = 0;
  bool is_external = false;
  bool is_sparse = false;  // then `bytes` are a SparseTensorProto
};

// The numbers are those of AttributeProto.
enum class AttributeType : uint8_t {
  kUndefined = 0,
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kTensor = 4,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8,
  kSparseTensor = 11,
  kTypeProto = 13,
};

// Lists are decoded only when asked for: a tree ensemble's are megabytes long.
struct Attribute {
  std::string_view bytes;
  std::string_view name;
  // The string, tensor, sparse tensor or type; in a reference, the name that it refers to. Of a list, its
  // fields if they are one run of `run_length`, as protobuf writes them.
  std::string_view payload;
  const Graph* graph = nullptr;
  int64_t run_length = 0;
  int64_t integer = 0;
  float real = 0;
  AttributeType type = AttributeType::kUndefined;
  bool is_reference = false;

  SmallVector<int64_t> ints() const;
  SmallVector<double> reals() const;
  SmallVector<std::string_view> strings() const;
  // The length of a list of ints, floats or strings.
  int64_t list_size() const;
  bool is_long_list() const { return run_length > 100 && type != AttributeType::kStrings; }

 private:
  std::string_view list_fields() const { return run_length > 0 ? payload : bytes; }
};

// Null if none has the name.
inline const Attribute* FindAttribute(Span<Attribute> attributes, std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (SameText(attribute.name, name)) return &attribute;
  }
  return nullptr;
}

struct Node {
  const Attribute* attribute(std::string_view wanted) const { return FindAttribute(attributes, wanted); }
  bool is_constant() const { return op_type == "Constant" && domain.empty() && outputs.size() == 1; }
  // Its name, or else that of its first output.
  std::string_view label() const { return name.empty() && !outputs.empty() ? outputs[0] : name; }

  std::string_view bytes;
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;  // `ai.onnx` reads as empty
  std::string_view overload;
  Span<std::string_view> inputs;
  Span<std::string_view> outputs;
  Span<Attribute> attributes;
  bool has_graph = false;
  bool has_reference = false;
  bool has_long_list = false;
};

struct ValueInfo {
  std::string_view bytes;
  std::string_view name;
  std::string_view type;
};

struct Graph {
  std::string_view bytes;
  Span<Node> nodes;
  Span<Tensor> initializers;  // the sparse ones too, without data
  Span<ValueInfo> inputs;
  Span<ValueInfo> outputs;
  Span<ValueInfo> value_info;
  int32_t index = 0;         // unique among the graphs of one Parser
  bool is_function = false;  // then `bytes` is a FunctionProto
  // So many bytes at its start, with so many nodes, hold no ValueInfo, subgraph or long list.
  size_t plain_bytes = 0;
  int64_t plain_nodes = 0;
  int64_t node_output_count = 0;
};

// Calls `use` with each of the node's own subgraphs.
template <class Use>
void ForEachSubgraph(const Node& node, const Use& use) {
  if (!node.has_graph) return;
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph) use(*attribute.graph);
  }
}

// Calls `use` with each name that is read inside the node's subgraphs, at any depth.
template <class Use>
void ForEachInnerName(const Node& node, const Use& use) {
  ForEachSubgraph(node, [&](const Graph& graph) {
    for (const ValueInfo& output : graph.outputs) use(output.name);
    for (const Node& inner : graph.nodes) {
      for (const std::string_view name : inner.inputs) use(name);
      ForEachInnerName(inner, use);
    }
  });
}

struct Opset {
  std::string_view domain;
  int64_t version = 0;
};

struct Function {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  Span<Attribute> defaults;
  Span<Opset> opsets;
  Graph body;  // its inputs and outputs have names only
};

struct Model {
  std::string_view bytes;
  int64_t ir_version = 0;
  Span<Opset> opsets;
  Span<Function> functions;
  const Graph* graph = nullptr;
};

// Each of these throws InvalidModel for bytes that are not such a message.
class Parser {
 public:
  explicit Parser(Arena& arena) : arena_(arena) {}

  Model model(std::string_view bytes);
  Function function(std::string_view bytes);
  Node node(std::string_view bytes);
  Attribute attribute(std::string_view bytes);

  int64_t node_count() const { return node_count_; }

 private:
  const Graph* graph(std::string_view bytes);

  Arena& arena_;
  int64_t node_count_ = 0;
  int32_t graph_count_ = 0;
  int depth_ = 0;
};

Tensor ParseTensor(std::string_view bytes, Arena& arena);
// The name, type and dims of the dense tensor that it stands for.
Tensor ParseSparseTensor(std::string_view bytes, Arena& arena);
// Its values and their indices.
std::pair<Tensor, Tensor> ParseSparseParts(const Tensor& sparse, Arena& arena);

// The payload of the message field `number`. Protobuf merges the occurrences of such a field, which
// is the same as reading them joined. Without any, the result has a null data().
std::string_view MergedField(std::string_view message, uint32_t number, Arena& arena);

// The value for `key` among a tensor's external_data entries.
std::string_view ExternalEntry(const Tensor& tensor, std::string_view key);

}  // namespace onnx_light::core::proto
