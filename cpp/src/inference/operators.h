#pragma once

// Which rule or local function a node stands for.

#include <map>
#include <tuple>

#include "inference/settings.h"

namespace onnx_light::core {

inline constexpr int kMaxCallDepth = 100;

class OperatorTable;

struct Operator {
  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  int64_t opset = 0;
  const Schema* schema = nullptr;
  // Any but a built-in operator may multiply.
  Cost cost = Cost::kProducts;
  // At most one of these three is set.
  Rule rule = nullptr;
  const UserRule* user_rule = nullptr;
  const proto::Function* function = nullptr;
  OperatorTable* function_operators = nullptr;
};

// The local functions of a model.
class FunctionLibrary {
 public:
  // Throws ValidationError if one calls itself, and InvalidModel if calls nest too deeply.
  FunctionLibrary(Span<proto::Function> functions, const Settings& settings);
  ~FunctionLibrary();

  const proto::Function* find(const proto::Node& call) const;
  // The operators as `function` imports them, with `outer` for the domains that it leaves out.
  OperatorTable& operators_of(const proto::Function& function, Span<proto::Opset> outer);
  const Settings& settings() const { return settings_; }
  const UserRule* keep(UserRule rule);

 private:
  int call_depth(const proto::Function& function, int level, std::vector<int>& depths) const;
  int call_depth(const proto::Graph& graph, int level, std::vector<int>& depths) const;

  Span<proto::Function> functions_;
  const Settings& settings_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::Function*> by_name_;
  std::vector<std::unique_ptr<OperatorTable>> tables_;
  std::vector<std::unique_ptr<UserRule>> user_rules_;
};

// The operators under one list of opset imports.
class OperatorTable {
 public:
  OperatorTable(FunctionLibrary& library, Span<proto::Opset> opsets, Span<proto::Opset> outer = {})
      : library_(library), opsets_(opsets), outer_(outer) {}

  [[gnu::always_inline]] const Operator& find(const proto::Node& node, Arena& arena) {
    if (!node.domain.empty() || !node.overload.empty()) return find_or_add(node, arena);
    const Operator* known = standard_.find(
        HashText(node.op_type), [&](const Operator& op) { return SameText(op.op_type, node.op_type); });
    return known ? *known : find_or_add(node, arena);
  }

 private:
  const Operator& find_or_add(const proto::Node& node, Arena& arena);
  Operator resolve(const proto::Node& node);
  int64_t version_of(std::string_view domain) const;

  FunctionLibrary& library_;
  Span<proto::Opset> opsets_;
  Span<proto::Opset> outer_;
  // Those of the default domain without an overload, and the rest.
  HashTable<const Operator> standard_;
  HashTable<const Operator> others_;
};

// Throws InvalidModel for too many imports, and InferenceError for a version that is out of range.
void CheckVersions(Span<proto::Opset> opsets);
// Throws InferenceError if the node has too few or too many inputs or outputs.
void CheckArity(const Schema& schema, const proto::Node& node);
inline bool HasUsualArity(const Schema& schema, const proto::Node& node) {
  return node.inputs.size() >= schema.min_inputs && node.inputs.size() <= schema.input_rows.count &&
         node.outputs.size() >= schema.min_outputs && node.outputs.size() <= schema.output_rows.count;
}
// The first broken type constraint, in words; empty if there is none.
std::string FindTypeError(const Schema& schema, Span<const Value*> inputs, Span<Value*> outputs);

}  // namespace onnx_light::core
