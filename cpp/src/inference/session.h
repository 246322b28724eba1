#pragma once

// Inference one node at a time, apart from any model.

#include "inference/walker.h"

namespace onnx_light::core {

// A value, under the name that a node has for it.
struct Operand {
  std::string_view name;
  Value value;
};

struct NodeOutcome : GraphOutcome {
  bool has_rule = false;  // or a function
  const Schema* schema = nullptr;
};

// Owns the dims of the values that it returns, and the functions that nodes may call. It keeps no view of
// what it is given. A value meets only those of its own session; values/carry.h takes it to another.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Workspace& workspace() { return walker_.workspace(); }
  const Workspace& workspace() const { return walker_.workspace(); }
  size_t bytes_used() const;
  // Whether a node is being inferred, so that the caller is its rule.
  bool is_busy() const { return is_busy_; }
  // Throws std::logic_error if so.
  void require_idle() const;

  void add_functions(Span<proto::Function> functions);
  Span<proto::Function> functions() const { return functions_; }

  // Gives symbols to what is open.
  Value define(Value value);
  // The same for a TypeProto. A dim_param that spells a dim of one of `sources` is that dim, and any other
  // is a name.
  Value define_type(std::string_view type, Span<Operand> sources = {});
  Value define_tensor(std::string_view tensor);

  // `operands` has the node's inputs, and what its subgraphs see. A bad node is listed in the errors; a
  // broken type constraint throws TypeError, if the settings ask for the check.
  NodeOutcome infer(const proto::Node& node, Span<Operand> operands, Span<proto::Opset> opsets,
                    Settings settings);
  // The same for a function's body. A null input is an omitted one.
  GraphOutcome call(const proto::Function& function, Span<const Value*> inputs,
                    Span<proto::Attribute> arguments, Settings settings);

  // A TypeProto. Only formulas of named dims are written, since a generated name would mean another
  // size to whoever reads it.
  std::string write_type(const Value& value);

 private:
  class Run;

  Value with_own_bytes(const Value& value);

  Settings settings_;
  Walker walker_{settings_, {}};
  SmallVector<proto::Function, 1> functions_;
  int64_t function_work_ = 0;
  bool is_busy_ = false;
};

}  // namespace onnx_light::core
