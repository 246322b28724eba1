#pragma once

#include <map>

#include "api/conversions.h"

namespace onnx_light::core {

// What a ShapesContext holds, in C++ and in Python. Messages come as bytes.
class NodeByNode {
 public:
  using OptimTensor = onnx_optim::OptimTensor;

  NodeByNode() = default;
  // The values and opsets of a model's main graph.
  NodeByNode(std::string_view model_bytes, Settings settings);
  NodeByNode(const NodeByNode& other);
  NodeByNode& operator=(const NodeByNode&) = delete;

  // The one inside a ShapesContext.
  template <class Context>
  static NodeByNode& Of(Context& context) {
    return *context.values_;
  }

  void set(const std::string& name, OptimTensor tensor);
  bool has(std::string_view name) const { return entries_.count(name) != 0; }
  // Throws std::out_of_range.
  const OptimTensor& get(std::string_view name) const { return entry(name).tensor; }
  std::vector<std::string> names() const;
  void set_opset(std::string_view domain, int64_t version);

  // Both throw std::out_of_range for a missing input, and std::invalid_argument for a bad node.
  void infer(std::string_view node_bytes, const Settings& settings);
  // An ai.onnx.ml node that must be an `op_type`, as shape_traditionalml.h documents it.
  void infer_ml(std::string_view op_type, std::string_view node_bytes,
                const std::vector<std::string>& inputs);

 private:
  struct Entry {
    OptimTensor tensor;
    Value value;
  };

  Workspace& workspace() { return walker_.workspace(); }
  const Entry& entry(std::string_view name) const;
  Dim read(const onnx_optim::OptimDim& dim, bool is_opaque);
  void store(std::string_view name, OptimTensor tensor, Value value);
  void adopt(std::string_view name, OptimTensor tensor, const Value& foreign, const DimTable& its_table);
  onnx_optim::OptimDim spell(Dim dim, const proto::Node& node);
  void run(const proto::Node& node, const Settings& settings);

  const Settings defaults_{};
  mutable Walker walker_{defaults_, {}};
  TypeWriter types_{walker_.workspace()};
  std::map<std::string, int64_t, std::less<>> opsets_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace onnx_light::core
