#include "inference/declarations.h"

#include <stdexcept>

#include "base/printable.h"
#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

template <class Use>
void ForEachDimension(const proto::Type& type, Use use) {
  for (const proto::Type* level = &type; level; level = level->element) {
    for (const proto::Dimension& dimension : level->dims) use(dimension);
  }
}

template <class Names>
[[noreturn]] void RejectName(const char* what, std::string_view name, const Names& real) {
  std::string list;
  for (const std::string_view known : real)
    list += Text(list.empty() ? "" : ", ", "'", Printable(known), "'");
  throw std::invalid_argument(Text("the model has no ", what, " named '", name, "'; ",
                                   list.empty() ? "it has none" : "it has ", list));
}

}  // namespace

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
  return DeclaredDim(dimension, workspace_.table, origin);
}

void Declarations::check_settings(const proto::Graph& graph) const {
  std::vector<std::string_view> inputs;
  for (const proto::ValueInfo& input : graph.inputs) inputs.push_back(input.name);
  for (const auto& [name, shape] : settings_.input_shapes) {
    if (std::find(inputs.begin(), inputs.end(), name) == inputs.end()) RejectName("input", name, inputs);
  }
  for (const auto& [name, size] : settings_.dims) {
    if (input_names_.count(name) == 0) RejectName("input dim", name, input_names_);
  }
}

std::vector<Value> Declarations::read_inputs(const proto::Graph& graph) {
  Arena& arena = workspace_.arena();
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
    value = Value::Tensor(value.dtype(), dims, arena);
  }
  if (settings_.changes_inputs()) check_settings(graph);
  return values;
}

void Declarations::note_names(const proto::Graph& graph) {
  for (const Span<proto::ValueInfo> infos : {graph.inputs, graph.outputs, graph.value_info}) {
    for (const proto::ValueInfo& info : infos) {
      if (info.type.find("unk__") == std::string_view::npos) continue;
      ForEachDimension(
          proto::ParseType(info.type, workspace_.arena()),
          [&](const proto::Dimension& dimension) { workspace_.table.avoid_name(dimension.param); });
    }
  }
  for (const proto::Node& node : graph.nodes) {
    proto::ForEachSubgraph(node, [&](const proto::Graph& inner) { note_names(inner); });
  }
}

bool Declarations::is_interface_name(std::string_view name) const {
  return !name.empty() && name != "?" && name.find_first_of("+-*/%()^&,") == std::string_view::npos &&
         !IsGeneratedName(name) && input_names_.count(name) == 0;
}

Value Declarations::merged(const Value& derived, const Value& declared, const Facts* facts, bool& conflicts) {
  if (derived.kind() == ValueKind::kUnknown) return declared;
  if (derived.kind() != declared.kind()) {
    conflicts |= declared.kind() != ValueKind::kUnknown;
    return derived;
  }
  Arena& arena = workspace_.arena();
  Value result = derived;
  if (derived.dtype() == DType::kUndefined) result.set_dtype(declared.dtype());
  conflicts |= declared.dtype() != DType::kUndefined && declared.dtype() != result.dtype();

  if (derived.is_tensor()) {
    if (!declared.has_rank()) return result;
    Dims dims(derived.has_rank() ? derived.shape() : declared.shape());
    if (dims.size() != declared.rank()) {
      conflicts = true;
      return result;
    }
    for (int64_t axis = 0; axis < dims.size(); ++axis) {
      const Dim given = declared.shape()[axis];
      if (given.is_known() && workspace_.is_vague(dims[axis])) dims[axis] = given;
      conflicts |= settings_.strict && given.is_int() && ProveUnequal(dims[axis], given, facts);
    }
    result.adopt_shape(arena.copy(dims.span()));
    return result;
  }
  if (derived.kind() == ValueKind::kOpaque) return derived;
  const Value element = merged(derived.element(), declared.element(), facts, conflicts);
  if (derived.kind() == ValueKind::kMap) return Value::Map(result.dtype(), element, arena);
  if (derived.kind() == ValueKind::kOptional) return Value::Optional(element, derived.length(), arena);
  if (!derived.has_items()) return Value::Sequence(element, derived.length(), arena);
  return Value::SequenceOf(derived.items(), element, arena);
}

std::string Declarations::merge(Value& value, const proto::ValueInfo& declared, Names names,
                                const Origin& origin) {
  const auto is_vague = [&](Dim dim) { return workspace_.is_vague(dim); };
  const Shape shape = value.shape();
  const bool is_complete =
      value.has_rank() && value.is_typed() && std::none_of(shape.begin(), shape.end(), is_vague);
  if (is_complete && !settings_.strict) return {};
  Arena& arena = workspace_.arena();
  const proto::Type type = proto::ParseType(declared.type, arena);
  const Value* tensor = &value;
  const proto::Type* tensor_type = &type;
  for (; tensor_type->element; tensor_type = tensor_type->element) tensor = &tensor->element();

  // A name becomes a symbol only where it is used, so that the others stay free.
  const auto read = [&](const proto::Dimension& dimension) -> Dim {
    if (dimension.value >= 0) return dimension.value;
    const Dim derived = tensor->dim(&dimension - tensor_type->dims.begin());
    const bool is_needed =
        !tensor->has_rank() || (tensor->rank() == tensor_type->dims.size() && is_vague(derived));
    // An empty sequence has no items for a name to speak of.
    if (!is_needed || names == Names::kIgnored || value.length() == 0) return Dim::Unknown();
    const std::string_view name = dimension.param;
    // An earlier inference's symbols say no more than a formula does now; see also name_counts.
    if (derived.is_formula() && name.find("unk__") != std::string_view::npos) return Dim::Unknown();
    if (names == Names::kInterface && !IsGeneratedName(name)) return Dim::Unknown();
    const int32_t place = workspace_.add_origin(origin);
    const Dim dim = read_dim(dimension, place);
    if (names != Names::kLocal || !TraitsOf(dim).anonymous) return dim;
    const Dim local = workspace_.table.new_symbol(SymbolRole::kOpen, place);
    workspace_.table.give_name(*AsSymbol(local), name);
    return local;
  };
  const Value given = ValueOfType(type, arena, read);
  bool conflicts = false;
  Value result = merged(value, given, value.facts, conflicts);
  result.facts = value.facts;
  std::swap(value, result);
  if (!conflicts || !settings_.strict) return {};
  return Text("'", declared.name, "' is inferred as ", result, " but declared as ", given,
              ", and the two differ");
}

void Declarations::name_counts(const Value& value, const proto::ValueInfo* declared, Names names,
                               int32_t first_id) {
  for (int64_t axis = 0; axis < value.shape().size(); ++axis) {
    const Atom* symbol = AsSymbol(value.shape()[axis]);
    if (!symbol || symbol->id < first_id || !symbol->name.empty() ||
        workspace_.origins[static_cast<size_t>(symbol->origin)].cause != Cause::kData) {
      continue;
    }
    const proto::Type type = proto::ParseType(declared ? declared->type : "", workspace_.arena());
    const std::string_view name = type.dims.size() == value.rank() ? type.dims[axis].param : "";
    if (names == Names::kInterface && is_interface_name(name)) continue;
    symbol->role = SymbolRole::kCount;
    // It keeps the name that an earlier inference gave it, so that inferring twice changes nothing.
    if (!IsGeneratedName(name)) continue;
    const auto claim = claims_.find(name);
    if (claim == claims_.end() ? !workspace_.table.find_symbol(name) : claim->second == name.data()) {
      claims_[name] = name.data();
      workspace_.table.give_name(*symbol, name);
    }
  }
}

}  // namespace onnx_light::core
