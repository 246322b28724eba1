#pragma once

#include <map>

#include "api/conversions.h"
#include "inference/session.h"

namespace onnx_light::core {

// What a ShapesContext holds, in C++ and in Python. Messages come as bytes.
class NamedValues {
 public:
  using OptimTensor = onnx_optim::OptimTensor;

  NamedValues() = default;
  // The values and opsets of a model's main graph, and its functions.
  NamedValues(std::string_view model_bytes, Settings settings);
  NamedValues(const NamedValues& other);
  NamedValues& operator=(const NamedValues&) = delete;

  // The one inside a ShapesContext.
  template <class Context>
  static NamedValues& Of(Context& context) {
    return *context.values_;
  }

  // Throws std::logic_error inside a rule that this runs.
  void require_idle() const { session_.require_idle(); }
  void set(const std::string& name, OptimTensor tensor);
  bool has(std::string_view name) const { return entries_.count(name) != 0; }
  // Throws std::out_of_range.
  const OptimTensor& get(std::string_view name) const { return entry(name).tensor; }
  std::vector<std::string> names() const;
  void set_opset(std::string_view domain, int64_t version);

  // Both throw std::out_of_range for a missing input, and std::invalid_argument for a bad node.
  void infer(std::string_view node_bytes, Settings settings);
  // An ai.onnx.ml node that must be an `op_type`, as shape_traditionalml.h documents it.
  void infer_ml(std::string_view op_type, std::string_view node_bytes,
                const std::vector<std::string>& inputs);

 private:
  struct Entry {
    OptimTensor tensor;
    Value value;
  };

  const Entry& entry(std::string_view name) const;
  // Makes the entries, which are still those of `source`, this session's own.
  void carry_from(const Workspace& source);
  Dim read(const onnx_optim::OptimDim& dim);
  onnx_optim::OptimDim write(Dim dim, TypeWriter& types);
  onnx_optim::OptimDim write_output(Dim dim, const proto::Node& node);
  void run(const proto::Node& node, Settings settings);

  Session session_;
  TypeWriter types_{session_.workspace()};
  // What we have written. A caller who hands it back gets the same dim, without any parsing.
  std::map<std::string, Dim, std::less<>> written_;
  std::map<std::string, int64_t, std::less<>> opsets_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace onnx_light::core
