#include "inference/operators.h"

#include "base/printable.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

constexpr int64_t kMaxImports = 1000;
constexpr int kUnvisited = 0;
constexpr int kVisiting = -1;

int64_t MaxCount(Span<Parameter> parameters) {
  return !parameters.empty() && parameters[-1].use >= Parameter::kVariadic ? kInt64Max : parameters.size();
}

const Parameter& ParameterAt(Span<Parameter> parameters, int64_t index) {
  return parameters[std::min(index, parameters.size() - 1)];
}

}  // namespace

FunctionLibrary::FunctionLibrary(Span<proto::Function> functions, const Settings& settings)
    : functions_(functions), settings_(settings), tables_(static_cast<size_t>(functions.size())) {
  for (const proto::Function& function : functions) {
    by_name_[{function.name, function.domain, function.overload}] = &function;
  }
  std::vector<int> depths(tables_.size(), kUnvisited);
  for (const proto::Function& function : functions) call_depth(function, 1, depths);
}

FunctionLibrary::~FunctionLibrary() = default;

// Subgraphs count as levels too, since the walk recurses for both.
int FunctionLibrary::call_depth(const proto::Function& function, int level, std::vector<int>& depths) const {
  int& depth = depths[static_cast<size_t>(&function - functions_.begin())];
  if (depth == kVisiting)
    throw ValidationError(Text("function '", Printable(function.name), "' is recursive"));
  if (depth == kUnvisited && level <= kMaxCallDepth) {
    depth = kVisiting;
    depth = call_depth(function.body, level, depths);
  }
  if (level + std::max(depth, 1) - 1 > kMaxCallDepth) {
    throw InvalidModel(
        Text("function calls are nested more than ", kMaxCallDepth, " deep, which is the limit"));
  }
  return depth;
}

int FunctionLibrary::call_depth(const proto::Graph& graph, int level, std::vector<int>& depths) const {
  int deepest = 0;
  for (const proto::Node& node : graph.nodes) {
    const proto::Function* callee = find(node);
    if (callee && !Registry::Builtin().find(node.domain, node.op_type, kInt64Max).rule) {
      deepest = std::max(deepest, call_depth(*callee, level + 1, depths));
    }
    proto::ForEachSubgraph(node, [&](const proto::Graph& inner) {
      deepest = std::max(deepest, call_depth(inner, level + 1, depths));
    });
  }
  return deepest + 1;
}

const proto::Function* FunctionLibrary::find(const proto::Node& call) const {
  const auto found = by_name_.find({call.op_type, call.domain, call.overload});
  return found == by_name_.end() ? nullptr : found->second;
}

OperatorTable& FunctionLibrary::operators_of(const proto::Function& function, Span<proto::Opset> outer) {
  std::unique_ptr<OperatorTable>& table = tables_[static_cast<size_t>(&function - functions_.begin())];
  if (!table) table = std::make_unique<OperatorTable>(*this, function.opsets, outer);
  return *table;
}

const UserRule* FunctionLibrary::keep(UserRule rule) {
  return user_rules_.emplace_back(std::make_unique<UserRule>(std::move(rule))).get();
}

int64_t OperatorTable::version_of(std::string_view domain) const {
  for (const Span<proto::Opset> opsets : {opsets_, outer_}) {
    for (int64_t i = opsets.size() - 1; i >= 0; --i) {
      if (opsets[i].domain == domain) return opsets[i].version;
    }
  }
  // Optimizers add nodes without importing their domain.
  return kInt64Max;
}

Operator OperatorTable::resolve(const proto::Node& node) {
  Operator op{node.domain, node.op_type, node.overload, version_of(node.domain)};
  const Settings& settings = library_.settings();
  const Registry& registry = settings.registry ? *settings.registry : Registry::Builtin();
  const Registry::Match match = registry.find(op.domain, op.op_type, op.opset);
  if (match.rule || match.user_rule) {
    op.rule = match.rule;
    op.user_rule = match.user_rule;
    op.schema = match.schema;
    op.cost = match.cost;
  } else if (const proto::Function* function = library_.find(node)) {
    op.function = function;
    op.function_operators = &library_.operators_of(*op.function, outer_.empty() ? opsets_ : outer_);
  } else if (settings.find_missing_rule) {
    UserRule rule = settings.find_missing_rule({op.domain, op.op_type, op.opset, settings.check_type});
    if (rule) op.user_rule = library_.keep(std::move(rule));
  }
  return op;
}

const Operator& OperatorTable::find_or_add(const proto::Node& node, Arena& arena) {
  const bool is_standard = node.domain.empty() && node.overload.empty();
  uint64_t hash = HashText(node.op_type);
  if (!is_standard) hash = HashMix(hash, HashText(node.domain), HashText(node.overload));
  const auto matches = [&](const Operator& op) {
    return op.op_type == node.op_type && op.domain == node.domain && op.overload == node.overload;
  };
  return *(is_standard ? standard_ : others_).find_or_add(hash, matches, [&] {
    return arena.make(resolve(node));
  });
}

void CheckVersions(Span<proto::Opset> opsets) {
  if (opsets.size() > kMaxImports)
    throw InvalidModel(Text(opsets.size(), " opsets are imported, and the limit is ", kMaxImports));
  for (const proto::Opset& opset : opsets) {
    if (opset.version >= 0 && opset.version <= INT32_MAX) continue;
    throw InferenceError(Text("opset ", opset.version, " of domain '", Printable(opset.domain),
                              "' is out of supported range"));
  }
}

void CheckArity(const Schema& schema, const proto::Node& node) {
  const auto check = [](const char* what, Span<std::string_view> names, int64_t least,
                        Span<Parameter> parameters) {
    if (names.size() < least) {
      const std::string count = least == 1 ? Text("one ", what) : Text(least, " ", what, "s");
      throw InferenceError(Text("needs at least ", count, ", not ", names.size()));
    }
    if (names.size() <= parameters.size()) return;
    while (!names.empty() && names[-1].empty()) names = names.drop_back(1);
    if (names.size() <= MaxCount(parameters)) return;
    throw InferenceError(Text("takes at most ", parameters.size(), " ", what, "s, not ", names.size()));
  };
  check("input", node.inputs, schema.min_inputs, schema.inputs());
  check("output", node.outputs, schema.min_outputs, schema.outputs());
}

std::string FindTypeError(const Schema& schema, Span<const Value*> inputs, Span<Value*> outputs) {
  struct Binding {
    const Parameter* parameter;
    const Value* value;
  };
  SmallVector<Binding> bindings;
  const auto check = [&](Span<Parameter> parameters, int64_t index, const Value* value) -> std::string {
    if (!value || !value->is_typed() || index >= MaxCount(parameters)) return {};
    const Parameter& parameter = ParameterAt(parameters, index);
    if (!parameter.types().admits(*value))
      return Text(parameter.name, " has unsupported type ", TypeName(*value));
    if (parameter.use == Parameter::kVariadicMixed) return {};
    for (const Binding& earlier : bindings) {
      if (earlier.parameter->variable != parameter.variable) continue;
      const bool both_tensors = earlier.value->is_tensor() && value->is_tensor();
      if (both_tensors ? earlier.value->dtype() == value->dtype()
                       : TypeName(*earlier.value) == TypeName(*value)) {
        return {};
      }
      return Text(parameter.name, " has inconsistent type ", TypeName(*value), ": ", earlier.parameter->name,
                  " is ", TypeName(*earlier.value));
    }
    bindings.push_back({&parameter, value});
    return {};
  };
  std::string error;
  for (int64_t i = 0; error.empty() && i < inputs.size(); ++i) error = check(schema.inputs(), i, inputs[i]);
  for (int64_t i = 0; error.empty() && i < outputs.size(); ++i)
    error = check(schema.outputs(), i, outputs[i]);
  return error;
}

}  // namespace onnx_light::core
