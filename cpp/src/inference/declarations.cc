#include "inference/declarations.h"

#include <stdexcept>

#include "base/printable.h"
#include "symbolic/prover.h"

namespace onnx_light::core {

void RejectName(const char* what, std::string_view name, const std::vector<std::string_view>& real) {
  std::string list;
  for (const std::string_view known : real)
    list += Text(list.empty() ? "" : ", ", "'", Printable(known), "'");
  throw std::invalid_argument(Text("the model has no ", what, " named '", name, "'; ",
                                   list.empty() ? "it has none" : "it has ", list));
}

Dim Declarations::set_dim(const DimSetting& setting) {
  if (const auto* name = std::get_if<std::string>(&setting))
    return DeclaredDim({-1, *name, {}}, workspace_.table);
  const int64_t size = std::get<int64_t>(setting);
  if (size < 0) throw std::invalid_argument(Text("a size cannot be negative: ", size));
  return size;
}

Dim Declarations::read_dim(const proto::Dimension& dimension, int32_t origin) {
  const auto setting = settings_.dims.find(dimension.param);
  if (setting != settings_.dims.end()) return set_dim(setting->second);
  if (const std::optional<int64_t> size = SpeltSize(dimension.param, fixed_)) return *size;
  return DeclaredDim(dimension, workspace_.table, origin);
}

void Declarations::check_settings(const proto::Graph& graph) const {
  std::vector<std::string_view> inputs;
  for (const proto::ValueInfo& input : graph.inputs) inputs.push_back(input.name);
  for (const auto& [name, shape] : settings_.input_shapes) {
    if (std::find(inputs.begin(), inputs.end(), name) == inputs.end()) RejectName("input", name, inputs);
  }
  for (const auto& [name, size] : settings_.dims) {
    const auto has_it = [&name = name](std::string_view label) {
      return label == name || IsPartOf(name, label);
    };
    if (std::none_of(input_names_.begin(), input_names_.end(), has_it))
      RejectName("input dim", name, {input_names_.begin(), input_names_.end()});
  }
}

std::vector<Value> Declarations::read_inputs(const proto::Graph& graph) {
  Arena& arena = workspace_.arena();
  for (const auto& [name, setting] : settings_.dims) {
    if (const auto* size = std::get_if<int64_t>(&setting)) fixed_.emplace(name, *size);
  }
  const auto read = [&](const proto::Dimension& dimension) {
    if (settings_.changes_inputs() && !dimension.param.empty()) input_names_.insert(dimension.param);
    return read_dim(dimension, -1);
  };
  std::vector<Value> values;
  values.reserve(static_cast<size_t>(graph.inputs.size()));
  for (const proto::ValueInfo& input : graph.inputs) {
    Value& value = values.emplace_back(ValueOfType(proto::ParseType(input.type, arena), arena, read));
    const auto shape = settings_.input_shapes.find(input.name);
    if (shape == settings_.input_shapes.end()) continue;
    if (!value.is_tensor()) throw std::invalid_argument(Text("input '", input.name, "' is no tensor"));
    Dims dims;
    for (const DimSetting& setting : shape->second) {
      const auto* name = std::get_if<std::string>(&setting);
      dims.push_back(name ? read({-1, *name, {}}) : set_dim(setting));
    }
    changes_a_rank_ |= value.has_rank() && value.rank() != dims.size();
    value = Value::Tensor(value.dtype(), dims, arena);
  }
  if (settings_.changes_inputs()) check_settings(graph);
  return values;
}

Declarations::Belief Declarations::belief_in(Standing standing) const {
  if (settings_.trust_declared) return *settings_.trust_declared ? Belief::kVagueDims : Belief::kType;
  if (standing == Standing::kLeftOver || changes_a_rank_) return Belief::kType;
  return settings_.input_shapes.empty() ? Belief::kOpenDims : Belief::kRank;
}

struct Declarations::Merger {
  bool takes(Dim derived) const {
    if (belief == Belief::kOpenDims) return IsOpen(derived);
    return belief == Belief::kVagueDims && workspace.is_vague(derived);
  }

  Value tensor(Value result, const Value& declared) {
    if (!declared.has_rank() || (!result.has_rank() && belief == Belief::kType)) return result;
    Dims dims = result.has_rank() ? Dims(result.shape()) : Dims::Filled(declared.rank(), Dim::Unknown());
    if (dims.size() != declared.rank()) {
      conflicts = true;
      return result;
    }
    for (int64_t axis = 0; axis < dims.size(); ++axis) {
      const Dim given = declared.shape()[axis];
      if (given.is_known() && takes(dims[axis])) dims[axis] = given;
      conflicts |= is_strict && given.is_int() && ProveUnequal(dims[axis], given, facts);
    }
    has_believed |= !result.has_rank() || dims.span() != result.shape();
    result.adopt_shape(workspace.arena().copy(dims.span()));
    return result;
  }

  Value merged(const Value& derived, const Value& declared) {
    Arena& arena = workspace.arena();
    if (declared.kind() == ValueKind::kUnknown) return derived;
    // Joined with nothing, a value keeps only its type.
    Value result = derived.kind() == ValueKind::kUnknown ? Join(declared, Value(), arena) : derived;
    if (result.kind() != declared.kind()) {
      conflicts = true;
      return derived;
    }
    if (result.dtype() == DType::kUndefined) result.set_dtype(declared.dtype());
    conflicts |= declared.dtype() != DType::kUndefined && declared.dtype() != result.dtype();
    if (result.is_tensor()) return tensor(result, declared);
    if (result.kind() == ValueKind::kOpaque) return result;
    const Value element = merged(result.element(), declared.element());
    if (result.kind() == ValueKind::kMap) return Value::Map(result.dtype(), element, arena);
    if (result.kind() == ValueKind::kOptional) return Value::Optional(element, result.length(), arena);
    if (!result.has_items()) return Value::Sequence(element, result.length(), arena, result.chunking());
    return Value::SequenceOf(result.items(), element, arena);
  }

  Workspace& workspace;
  const Facts* facts;
  Belief belief;
  bool is_strict;
  bool conflicts = false;
  bool has_believed = false;
};

std::string Declarations::merge(Slot& slot, const Scope& scope, Standing standing, const Origin& origin) {
  Value& value = slot.value;
  Merger merger{workspace_, value.facts, belief_in(standing), settings_.strict};
  const auto takes = [&](Dim dim) { return merger.takes(dim); };
  const Shape shape = value.shape();
  const bool has_all =
      merger.belief == Belief::kType || (value.has_rank() && std::none_of(shape.begin(), shape.end(), takes));
  if (has_all && value.is_typed() && !settings_.strict) return {};
  Arena& arena = workspace_.arena();
  const proto::Type type = proto::ParseType(slot.declared->type, arena);
  const Value* tensor = &value;
  const proto::Type* tensor_type = &type;
  for (; tensor_type->element; tensor_type = tensor_type->element) tensor = &tensor->element();

  // A name becomes a symbol only where it is used, so that the others stay free.
  const auto read = [&](const proto::Dimension& dimension) -> Dim {
    if (dimension.value >= 0) return dimension.value;
    const Dim derived = tensor->dim(&dimension - tensor_type->dims.begin());
    if (!takes(derived) || (tensor->has_rank() && tensor->rank() != tensor_type->dims.size()))
      return Dim::Unknown();
    // In a function one name could stand for a size in each call, and an empty sequence has no sizes.
    if (scope.frame.function || value.length() == 0) return Dim::Unknown();
    const std::string_view name = dimension.param;
    // An earlier inference's symbols say no more than a formula does now.
    if (derived.is_formula() && name.find("unk__") != std::string_view::npos) return Dim::Unknown();
    // A formula may speak of dims that the settings have renamed.
    if (settings_.changes_inputs() && !IsIdentifier(name) && !was_input_name(name)) return Dim::Unknown();
    const int32_t place = workspace_.add_origin(origin);
    const Dim dim = read_dim(dimension, place);
    if (!scope.parent || !TraitsOf(dim).anonymous) return dim;
    // In a subgraph a name may stand for another size in each trip.
    const Dim local = workspace_.table.new_symbol(SymbolRole::kOpen, place);
    workspace_.table.give_name(*AsSymbol(local), name);
    return local;
  };
  const Value given = ValueOfType(type, arena, read);
  const Value derived = value;
  value = merger.merged(derived, given);
  value.facts = derived.facts;
  value.origin = derived.origin;
  slot.is_believed = merger.has_believed;
  if (!merger.conflicts || !settings_.strict) return {};
  return Text("'", slot.name, "' is inferred as ", derived, " but declared as ", given,
              ", and the two differ");
}

}  // namespace onnx_light::core
