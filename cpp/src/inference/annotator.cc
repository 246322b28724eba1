#include "inference/annotator.h"

#include "proto/fields.h"

namespace onnx_light::core {
namespace {

class GraphAnnotator {
 public:
  GraphAnnotator(Walker& walker, TypeWriter& types, std::vector<proto::GraphPatch>& patches)
      : walker_(walker), types_(types), patches_(patches) {}

  void annotate(const proto::Graph& graph, bool rewrites_inputs) {
    const auto index = static_cast<size_t>(graph.index);
    if (index >= patches_.size() || !walker_.visited()[index]) return;
    const Scope& scope = *walker_.visited()[index];
    proto::GraphPatch& patch = patches_[index];
    patch.is_set = true;
    patch.replaces_inputs = rewrites_inputs;
    const auto is_interface = [&](std::string_view name) {
      return walker_.declarations().is_interface_name(name);
    };
    const std::function<bool(std::string_view)> keeps_name = is_interface;

    // New symbols are numbered in the order of the nodes, whichever list a value is written to.
    proto::Writer added;
    size_t room = 0;
    for (const Slot& slot : scope.node_outputs) room += slot.name.size() + kTypicalTypeSize;
    proto::Writer& fresh = graph.value_info.empty() ? patch.value_info : added;
    fresh.reserve(room);
    for (const Slot& slot : scope.node_outputs) {
      // As onnx does, an output that had no type is listed in value_info too.
      const bool is_listed = slot.has_value_info || (slot.is_output && !slot.declared->type.empty());
      if (!is_listed) {
        add_entry(fresh, slot);
      } else {
        name_symbols(slot.value);
      }
    }
    for (const proto::ValueInfo& input : rewrites_inputs ? graph.inputs : Span<proto::ValueInfo>()) {
      rewrite(patch.interface, proto::graph_field::kInput, input, scope.find_here(input.name), nullptr);
    }
    for (const proto::ValueInfo& output : graph.outputs) {
      rewrite(patch.interface, proto::graph_field::kOutput, output, scope.find(output.name),
              scope.parent ? nullptr : keeps_name);
    }
    for (const proto::ValueInfo& info : graph.value_info) {
      const Slot* slot = scope.find(info.name);
      rewrite(patch.value_info, proto::graph_field::kValueInfo, info, slot,
              slot && slot->is_output && !scope.parent ? keeps_name : nullptr);
    }
    if (&fresh == &added) patch.value_info.raw(added.bytes());
    written_ += patch.interface.size() + patch.value_info.size();

    for (const proto::Node& node : graph.nodes) {
      if (node.has_graph && must_hide_branches(node, scope)) continue;
      proto::ForEachSubgraph(node, [&](const proto::Graph& inner) { annotate(inner, true); });
    }
  }

 private:
  // Before opset 11 the shapes had to agree. Where they do not, onnxruntime runs the model only as
  // long as it cannot tell.
  bool must_hide_branches(const proto::Node& node, const Scope& scope) const {
    if (node.op_type != "If" || scope.frame.operators->find(node, walker_.workspace().arena()).opset >= 11)
      return false;
    std::vector<std::vector<Value>> outputs;
    proto::ForEachSubgraph(node, [&](const proto::Graph& branch) {
      const auto index = static_cast<size_t>(branch.index);
      if (index >= patches_.size() || !walker_.visited()[index]) return;
      outputs.emplace_back();
      for (const proto::ValueInfo& output : branch.outputs) {
        const Slot* slot = walker_.visited()[index]->find(output.name);
        outputs.back().push_back(slot ? slot->value : Value());
      }
    });
    const auto agree = [](const Value& a, const Value& b) {
      return a.rank() == b.rank() && a.shape() == b.shape();
    };
    return outputs.size() == 2 &&
           !std::equal(outputs[0].begin(), outputs[0].end(), outputs[1].begin(), outputs[1].end(), agree);
  }

  static constexpr size_t kTypicalTypeSize = 48;

  // Many values can share one long type. A writer may hold twice its size, and its bytes are copied once.
  void require_room(const proto::Writer& out) {
    walker_.workspace().arena().require_room(3 * (written_ + out.size()));
  }

  void name_symbols(const Value& value) {
    for (const Dim dim : value.shape()) types_.text(dim);
    if (value.element().is_typed()) name_symbols(value.element());
  }

  void add_entry(proto::Writer& out, const Slot& slot) {
    if (!slot.value.is_typed() || slot.name.empty()) return;
    out.message_field(proto::graph_field::kValueInfo, [&] {
      out.bytes_field(proto::value_info_field::kName, slot.name);
      out.raw(types_.type_field(slot.value));
    });
    require_room(out);
  }

  void rewrite(proto::Writer& out, uint32_t field, const proto::ValueInfo& info, const Slot* slot,
               const std::function<bool(std::string_view)>& keeps_name) {
    if (!slot || !slot->value.is_typed() || slot->is_defined_twice) return out.bytes_field(field, info.bytes);
    const proto::Type old = proto::ParseType(info.type, walker_.workspace().arena());
    out.message_field(field, [&] {
      out.bytes_field(proto::value_info_field::kName, info.name);
      out.message_field(proto::value_info_field::kType,
                        [&] { types_.write(out, slot->value, &old, keeps_name); });
      proto::CopyFieldsExcept(
          out, info.bytes,
          {proto::BytesTag(proto::value_info_field::kName), proto::BytesTag(proto::value_info_field::kType)});
    });
    require_room(out);
  }

  Walker& walker_;
  TypeWriter& types_;
  std::vector<proto::GraphPatch>& patches_;
  size_t written_ = 0;
};

}  // namespace

TypeWriter::Spelling TypeWriter::spell(Dim dim) {
  if (IsOpen(dim)) return {dim, Dim::Unknown(), {}};
  DimTable& table = workspace_.table;
  // The estimate can be well above the real length, but not by this much.
  if (dim.poly()->traits.length <= 5 * static_cast<int32_t>(kMaxFormulaLength)) {
    table.name_symbols(dim);
    if (const Atom* symbol = AsSymbol(dim)) return {dim, dim, symbol->name};
    const std::string text = Print(dim);
    if (text.size() <= kMaxFormulaLength) return {dim, dim, table.arena().copy(text)};
  }
  const Dim symbol =
      table.new_symbol(SymbolRole::kOpen, workspace_.add_origin({Cause::kTooLong, nullptr, {}}));
  table.name_symbols(symbol);
  return {dim, symbol, AsSymbol(symbol)->name};
}

const TypeWriter::Spelling& TypeWriter::spelling(Dim dim) {
  return *spellings_.find_or_add(
      HashMix(0, dim.hash()), [&](const Spelling& known) { return known.key == dim; },
      [&] { return workspace_.arena().make(spell(dim)); });
}

std::string_view TypeWriter::type_field(const Value& value) {
  const auto encode = [&] {
    scratch_.clear();
    scratch_.message_field(proto::value_info_field::kType, [&] { write(scratch_, value); });
    return scratch_.bytes();
  };
  if (value.kind() != ValueKind::kTensor || !value.has_rank()) return encode();
  uint64_t hash = static_cast<uint64_t>(value.dtype());
  for (const Dim dim : value.shape()) hash = HashMix(hash, dim.hash());
  const auto matches = [&](const Encoding& known) {
    return known.dtype == value.dtype() && known.shape == value.shape();
  };
  Arena& arena = workspace_.arena();
  const auto make = [&] { return arena.make(Encoding{value.dtype(), value.shape(), arena.copy(encode())}); };
  return encodings_.find_or_add(HashMix(hash, 1), matches, make)->field;
}

void TypeWriter::write(proto::Writer& out, const Value& value, const proto::Type* old,
                       const std::function<bool(std::string_view)>& keeps_name) {
  proto::Type root;
  proto::Type* type = &root;
  const Value* level = &value;
  const proto::Type* old_level = old;
  for (;; level = &level->element()) {
    type->kind = level->kind();
    type->elem_type = static_cast<int32_t>(level->dtype());
    if (level->is_tensor()) break;
    type->inner_bytes = level->opaque_message();
    if (level->element().kind() == ValueKind::kUnknown) break;
    proto::Type* inner = workspace_.arena().make<proto::Type>();
    type->element = inner;
    type = inner;
    if (old_level) old_level = old_level->element;
  }
  const bool may_keep = keeps_name && old_level && old_level->dims.size() == level->rank();
  SmallVector<proto::Dimension> dims;
  for (const Dim dim : level->shape()) {
    if (dim.is_int()) {
      dims.push_back({dim.constant(), {}, {}});
    } else if (may_keep && keeps_name(old_level->dims[dims.size()].param)) {
      dims.push_back(old_level->dims[dims.size()]);
    } else {
      dims.push_back({-1, text(dim), {}});
    }
  }
  type->has_shape = level->has_rank();
  type->dims = dims;
  proto::WriteType(out, root, old);
}

std::vector<proto::GraphPatch> Annotate(const proto::Graph& main, Walker& walker, TypeWriter& types,
                                        bool rewrites_inputs) {
  std::vector<proto::GraphPatch> patches(walker.visited().size());
  GraphAnnotator(walker, types, patches).annotate(main, rewrites_inputs);
  return patches;
}

}  // namespace onnx_light::core
