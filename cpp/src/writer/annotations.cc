#include "writer/annotations.h"

#include "proto/fields.h"
#include "writer/precautions.h"
#include "writer/sight.h"

namespace onnx_light::core {
namespace {

using Dimensions = SmallVector<proto::Dimension>;
// The instances of one graph. Only inside a function are there several.
using Instances = std::vector<const Scope*>;

const proto::Type& InnermostType(const proto::Type& type) {
  const proto::Type* inner = &type;
  while (inner->element) inner = inner->element;
  return *inner;
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && name != "?" && name != "None" && (name[0] < '0' || name[0] > '9') &&
         name.find_first_of("+-*/%()^&,") == std::string_view::npos && !IsGeneratedName(name);
}

// Callers rely on the names of a model's output dims, so those stay that cannot be false: nothing else has
// the name, and it stands for one size.
std::set<std::string_view> SafeOutputNames(const Scope& main, const Declarations& declarations,
                                           Workspace& workspace) {
  std::map<std::string_view, Dim> sizes;
  std::set<std::string_view> safe;
  for (const proto::ValueInfo& output : main.graph->outputs) {
    const proto::Type type = proto::ParseType(output.type, workspace.arena());
    const Slot* slot = main.find(output.name);
    const Value& value = slot ? Innermost(slot->value) : kUnknownValue;
    const Span<proto::Dimension> dims = InnermostType(type).dims;
    for (int64_t axis = 0; axis < dims.size(); ++axis) {
      const std::string_view name = dims[axis].param;
      const Dim size = value.dim(axis);
      if (!IsPlainName(name) || size.is_int() || (value.has_rank() && value.rank() != dims.size())) continue;
      const auto [first, is_new] = sizes.try_emplace(name, size);
      const bool is_one_size =
          is_new ? size.is_known() || !type.element : size.is_known() && size == first->second;
      if (!is_one_size) safe.erase(name);
      if (is_new && is_one_size && !workspace.table.find_symbol(name) && !declarations.was_input_name(name))
        safe.insert(name);
    }
  }
  return safe;
}

// Nearly all that is written goes through here, so it is done in one piece.
void WriteEntry(proto::Writer& out, std::string_view name, std::string_view type_field) {
  using proto::Writer;
  out.fill(name.size() + type_field.size() + 3 * Writer::kLongestVarint, [&](char* at) {
    const size_t size = 1 + Writer::VarintSize(name.size()) + name.size() + type_field.size();
    at = Writer::EncodeHeader(proto::graph_field::kValueInfo, size, at);
    at = Writer::EncodeHeader(proto::value_info_field::kName, name.size(), at);
    at += name.copy(at, name.size());
    return at + type_field.copy(at, type_field.size());
  });
}

class Annotator {
 public:
  Annotator(const Scope& main, const Settings& settings, const Declarations& declarations, TypeWriter& types)
      : types_(types),
        arena_(types.workspace().arena()),
        precautions_(FindPrecautions(main, settings, types.workspace())),
        output_names_(SafeOutputNames(main, declarations, types.workspace())),
        changes_inputs_(declarations.changes_inputs()) {}

  void annotate(const Instances& instances, proto::GraphPatch& patch) {
    const Scope& scope = *instances.back();
    const proto::Graph& graph = *scope.graph;
    const bool is_shared = scope.frame.function != nullptr;
    const uint32_t listed = graph.is_function ? uint32_t{proto::function_field::kValueInfo}
                                              : uint32_t{proto::graph_field::kValueInfo};
    const auto write_all = [&](proto::Writer& out, uint32_t field, Span<proto::ValueInfo> infos) {
      for (const proto::ValueInfo& info : infos) {
        is_shared ? confirm(out, field, info, instances) : rewrite(out, field, info, scope);
      }
    };
    patch.is_set = true;
    if (!graph.is_function) {
      patch.replaces_inputs = scope.parent || changes_inputs_;
      if (patch.replaces_inputs) write_all(patch.interface, proto::graph_field::kInput, graph.inputs);
      write_all(patch.interface, proto::graph_field::kOutput, graph.outputs);
    }
    size_t room = 0;
    for (const Slot& slot : is_shared ? Span<Slot>() : scope.node_outputs)
      room += slot.name.size() + kTypicalTypeSize;
    patch.value_info.reserve(room);
    write_all(patch.value_info, listed, graph.value_info);
    for (const Slot& slot : is_shared ? Span<Slot>() : scope.node_outputs) {
      // As onnx does, an output that had no type is listed in value_info too.
      const bool is_listed = slot.has_value_info || (slot.is_output && !slot.declared->type.empty());
      if (!is_listed) add_entry(patch.value_info, slot);
    }
    written_ += patch.interface.size() + patch.value_info.size();
  }

 private:
  static constexpr size_t kTypicalTypeSize = 48;

  // Many values can share one long type. A writer may hold twice its size, and its bytes are copied once.
  void require_room(const proto::Writer& out) const { arena_.require_room(3 * (written_ + out.size())); }

  const Precaution* precaution_for(const Slot& slot) const {
    if (precautions_.empty()) return nullptr;
    const auto found = precautions_.find(&slot);
    return found == precautions_.end() ? nullptr : &found->second;
  }

  void take(const Precaution& precaution, Dimensions& dims, bool& has_shape, const proto::Type& old) {
    const auto text = [&](const proto::Dimension& dim) {
      if (dim.value >= 0) return Text(dim.value);
      const bool is_label = types_.workspace().table.is_label(dim.param);
      return is_label ? Text("(", dim.param, ")") : Text(dim.param);
    };
    if (precaution.hides_rank) has_shape = false;
    if (!has_shape) {
      has_shape = precaution.keeps_declared_rank && old.has_shape;
      dims = Dimensions::Filled(has_shape ? old.dims.size() : 0, {});
      return;
    }
    for (int64_t axis = 0; axis < dims.size(); ++axis) {
      if (precaution.as_text[static_cast<size_t>(axis)]) dims[axis] = {-1, arena_.copy(text(dims[axis])), {}};
    }
    if (precaution.spelling == 0 || dims.empty()) return;
    // Tools read numbers, so a formula is the one to change.
    proto::Dimension* changed =
        std::find_if(dims.begin(), dims.end() - 1, [](const auto& dim) { return dim.value < 0; });
    const std::string zero = precaution.spelling == 1 ? "+0" : Text("+0*", precaution.spelling);
    *changed = {-1, arena_.copy(text(*changed) + zero), {}};
  }

  void add_entry(proto::Writer& out, const Slot& slot) {
    if (!slot.value.is_typed() || slot.name.empty()) return;
    if (const Precaution* precaution = precaution_for(slot)) {
      const auto adjust = [&](Dimensions& dims, bool& has_shape) { take(*precaution, dims, has_shape, {}); };
      return replace(out, proto::graph_field::kValueInfo, {{}, slot.name, {}}, slot.value, {}, adjust);
    }
    WriteEntry(out, slot.name, types_.type_field(slot.value));
    require_room(out);
  }

  // `info` with the type of `value` in place of `old`, and all else as it is.
  void replace(proto::Writer& out, uint32_t field, const proto::ValueInfo& info, const Value& value,
               const proto::Type& old, const TypeWriter::Adjust& adjust) {
    out.message_field(field, [&] {
      out.bytes_field(proto::value_info_field::kName, info.name);
      out.message_field(proto::value_info_field::kType, [&] { types_.write(out, value, &old, adjust); });
      proto::CopyFieldsExcept(
          out, info.bytes,
          {proto::BytesTag(proto::value_info_field::kName), proto::BytesTag(proto::value_info_field::kType)});
    });
    require_room(out);
  }

  void rewrite(proto::Writer& out, uint32_t field, const proto::ValueInfo& info, const Scope& scope) {
    const Slot* slot = scope.find(info.name);
    if (!slot || !slot->value.is_typed() || slot->is_defined_twice) return out.bytes_field(field, info.bytes);
    const proto::Type type = proto::ParseType(info.type, arena_);
    const auto adjust = [&](Dimensions& dims, bool& has_shape) {
      // An entry in value_info says what the output does.
      const bool is_interface = slot->is_output && !scope.parent;
      const proto::Type own = is_interface && slot->declared != &info && field != proto::graph_field::kOutput
                                  ? proto::ParseType(slot->declared->type, arena_)
                                  : type;
      const proto::Type& old = InnermostType(own);
      if (const Precaution* precaution = precaution_for(*slot)) take(*precaution, dims, has_shape, old);
      for (int64_t axis = 0; is_interface && dims.size() == old.dims.size() && axis < dims.size(); ++axis) {
        const bool is_number = Innermost(slot->value).dim(axis).is_int();
        if (!is_number && output_names_.count(old.dims[axis].param) != 0) dims[axis] = old.dims[axis];
      }
    };
    replace(out, field, info, slot->value, type, adjust);
  }

  // A function stays as general as it is: it gains nothing, and keeps what holds in all of its calls.
  void confirm(proto::Writer& out, uint32_t field, const proto::ValueInfo& info, const Instances& instances) {
    std::optional<Value> common;
    Precaution all;
    for (const Scope* scope : instances) {
      const Slot* slot = scope->find(info.name);
      if (!slot || slot->state == Slot::kOmitted) continue;
      if (common && common->is_typed() && slot->value.is_typed() &&
          TypeName(*common) != TypeName(slot->value)) {
        return out.message_field(field, [&] {
          proto::CopyFieldsExcept(out, info.bytes, {proto::BytesTag(proto::value_info_field::kType)});
        });
      }
      common = common ? Join(*common, slot->value, arena_) : slot->value;
      if (const Precaution* precaution = precaution_for(*slot)) all.include(*precaution);
    }
    if (!common || !common->is_typed() || info.type.empty()) return out.bytes_field(field, info.bytes);
    const proto::Type type = proto::ParseType(info.type, arena_);
    const proto::Type& old = InnermostType(type);
    const auto adjust = [&](Dimensions& dims, bool& has_shape) {
      has_shape &= old.has_shape && old.dims.size() == dims.size();
      take(all, dims, has_shape, old);
      for (int64_t axis = 0; axis < dims.size(); ++axis) {
        const proto::Dimension& declared = old.dims[axis];
        if (dims[axis].value != declared.value || dims[axis].param != declared.param) dims[axis] = {};
      }
    };
    replace(out, field, info, *common, type, adjust);
  }

  TypeWriter& types_;
  Arena& arena_;
  const Precautions precautions_;
  const std::set<std::string_view> output_names_;
  const bool changes_inputs_;
  size_t written_ = 0;
};

void ReserveNames(const proto::Graph& graph, const std::vector<Instances>& inferred, Workspace& workspace) {
  const auto index = static_cast<size_t>(graph.index);
  for (const Span<proto::ValueInfo> infos : {graph.inputs, graph.outputs, graph.value_info}) {
    for (const proto::ValueInfo& info :
         index < inferred.size() && !inferred[index].empty() ? Span<proto::ValueInfo>() : infos) {
      const proto::Type type = proto::ParseType(info.type, workspace.arena());
      for (const proto::Dimension& dim : InnermostType(type).dims) {
        if (IsGeneratedName(dim.param)) workspace.table.symbol(dim.param, SymbolRole::kOpen);
      }
    }
  }
  for (const proto::Node& node : graph.nodes)
    proto::ForEachSubgraph(node,
                           [&](const proto::Graph& inner) { ReserveNames(inner, inferred, workspace); });
}

std::vector<Instances> InstancesByGraph(const Scope& main) {
  std::vector<Instances> all;
  main.for_each_instance([&](const Scope& scope) {
    const auto index = static_cast<size_t>(scope.graph->index);
    if (index >= all.size()) all.resize(index + 1);
    all[index].push_back(&scope);
  });
  return all;
}

}  // namespace

void NameSymbols(const proto::Model& model, const Scope& main, TypeWriter& types) {
  if (types.workspace().origins.empty()) return;
  if (model.graph) ReserveNames(*model.graph, InstancesByGraph(main), types.workspace());
  const auto name = [&](const Slot& slot) {
    for (const Dim dim : Innermost(slot.value).shape()) {
      const Traits traits = TraitsOf(dim);
      if (traits.anonymous || traits.length > static_cast<int32_t>(kMaxFormulaLength) / 2) types.text(dim);
    }
  };
  // Those that are not written come last, so that the file has no gaps.
  for (const bool is_written : {true, false}) {
    main.for_each_instance([&](const Scope& scope) {
      if (is_written != (scope.frame.function == nullptr)) return;
      std::for_each(scope.node_outputs.begin(), scope.node_outputs.end(), name);
      if (scope.caller) scope.for_each(name);
    });
  }
}

std::vector<proto::GraphPatch> Annotate(const Scope& main, const Settings& settings,
                                        const Declarations& declarations, TypeWriter& types) {
  const std::vector<Instances> graphs = InstancesByGraph(main);
  std::vector<proto::GraphPatch> patches(graphs.size());
  Annotator annotator(main, settings, declarations, types);
  for (size_t index = 0; index < graphs.size(); ++index) {
    if (!graphs[index].empty()) annotator.annotate(graphs[index], patches[index]);
  }
  return patches;
}

}  // namespace onnx_light::core
