#include "proto/splice.h"

#include "proto/fields.h"

namespace onnx_light::core::proto {

namespace {

// These copy a run of fields without their one-byte tags, and return the end of the copy.

char* StripFloats(std::string_view run, char* to) {
  const char* end = run.data() + run.size();
  const char* at = run.data();
  const auto copy = [&] {
    std::memcpy(to, at + 1, 4);
    at += 5;
    to += 4;
  };
  while (end - at >= 20) copy(), copy(), copy(), copy();
  while (at != end) copy();
  return to;
}

char* StripVarints(std::string_view run, char* to) {
  const char* end = run.data() + run.size();
  for (const char* at = run.data(); at != end;) {
    for (; end - at >= 8 && AreFourSmall(at, VarintTag(attribute_field::kInts)); at += 8, to += 4) {
      uint64_t numbers = Load<uint64_t>(at) >> 8 & 0x00FF00FF00FF00FFULL;
      numbers = (numbers | numbers >> 8) & 0x0000FFFF0000FFFFULL;
      numbers |= numbers >> 16;
      std::memcpy(to, &numbers, 4);
    }
    if (at == end) break;
    ++at;
    do {
      *to++ = *at;
    } while ((*at++ & 0x80) != 0);
  }
  return to;
}

void WritePacked(Writer& out, const Attribute& list) {
  const bool has_floats = list.type == AttributeType::kFloats;
  const std::string_view run = list.payload;
  const auto start = static_cast<size_t>(run.data() - list.bytes.data());
  const size_t size = run.size() - static_cast<size_t>(list.run_length);
  out.reserve(list.bytes.size() + 2 * Writer::kLongestVarint);
  out.raw(list.bytes.substr(0, start));
  out.header(has_floats ? attribute_field::kFloats : attribute_field::kInts, size);
  out.fill(size, [&](char* to) { return has_floats ? StripFloats(run, to) : StripVarints(run, to); });
  out.raw(list.bytes.substr(start + run.size()));
}

}  // namespace

std::string Joined(const std::vector<std::string_view>& pieces) {
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  std::string bytes;
  bytes.reserve(size);
  for (const std::string_view piece : pieces) bytes += piece;
  return bytes;
}

SplicedModel::SplicedModel(const Model& model, const std::vector<GraphPatch>& patches, Lists lists)
    : patches_(patches), packs_lists_(lists == Lists::kPacked) {
  add_model(model);
}

SplicedModel::SplicedModel(const Function& function, const std::vector<GraphPatch>& patches)
    : patches_(patches), packs_lists_(false) {
  add_function(function);
}

void SplicedModel::copy_to(char* out) const {
  for (const std::string_view piece : pieces_) out += piece.copy(out, piece.size());
}

void SplicedModel::add(std::string_view piece) {
  size_ += piece.size();
  if (!pieces_.empty() && pieces_.back().data() + pieces_.back().size() == piece.data()) {
    pieces_.back() = {pieces_.back().data(), pieces_.back().size() + piece.size()};
  } else if (!piece.empty()) {
    pieces_.push_back(piece);
  }
}

template <class Write>
void SplicedModel::add_message(uint32_t number, Write write) {
  const size_t place = pieces_.size();
  const size_t start = size_;
  pieces_.emplace_back();
  write();
  char* header = headers_.allocate<char>(2 * Writer::kLongestVarint);
  const char* end = Writer::EncodeHeader(number, size_ - start, header);
  pieces_[place] = {header, static_cast<size_t>(end - header)};
  size_ += pieces_[place].size();
}

const GraphPatch* SplicedModel::patch_of(const Graph& graph) const {
  const auto index = static_cast<size_t>(graph.index);
  return index < patches_.size() && patches_[index].is_set ? &patches_[index] : nullptr;
}

// A graph is all the occurrences of its field merged, so it takes the place of the first.
void SplicedModel::add_model(const Model& model) {
  bool has_graph = false;
  const Function* function = model.functions.begin();
  for (Reader field(model.bytes); field.next();) {
    if (field.tag() == BytesTag(model_field::kFunction) && patch_of(function++->body)) {
      add_message(model_field::kFunction, [&] { add_function(function[-1]); });
    } else if (field.tag() != BytesTag(model_field::kGraph)) {
      add(field.whole());
    } else if (!std::exchange(has_graph, true)) {
      add_message(model_field::kGraph, [&] { add_graph(*model.graph); });
    }
  }
}

void SplicedModel::add_function(const Function& function) {
  const GraphPatch* patch = patch_of(function.body);
  if (!patch) return add(function.body.bytes);
  bool has_value_info = false;
  const Node* node = function.body.nodes.begin();
  const Attribute* fallback = function.defaults.begin();
  for (Reader field(function.body.bytes); field.next();) {
    if (field.tag() == BytesTag(function_field::kNode) && changes(*node++)) {
      add_message(function_field::kNode, [&] { add_node(node[-1]); });
    } else if (field.tag() == BytesTag(function_field::kDefault) && fallback++->graph) {
      add_attribute(function_field::kDefault, fallback[-1]);
    } else if (field.tag() != BytesTag(function_field::kValueInfo)) {
      add(field.whole());
    } else if (!std::exchange(has_value_info, true)) {
      add(patch->value_info.bytes());
    }
  }
}

void SplicedModel::add_attribute(uint32_t number, const Attribute& attribute) {
  add_message(number, [&] {
    bool has_graph = false;
    for (Reader field(attribute.bytes); field.next();) {
      if (field.tag() != BytesTag(attribute_field::kGraph)) {
        add(field.whole());
      } else if (!std::exchange(has_graph, true)) {
        add_message(attribute_field::kGraph, [&] { add_graph(*attribute.graph); });
      }
    }
  });
}

void SplicedModel::add_graph(const Graph& graph) {
  if (!patch_of(graph)) return add(graph.bytes);
  const GraphPatch& patch = *patch_of(graph);
  bool written = false;
  const auto add_patch = [&] {
    if (std::exchange(written, true)) return;
    add(patch.interface.bytes());
    add(patch.value_info.bytes());
  };
  add(graph.bytes.substr(0, graph.plain_bytes));
  const Node* node = graph.nodes.begin() + graph.plain_nodes;
  for (Reader field(graph.bytes.substr(graph.plain_bytes)); field.next();) {
    const uint32_t tag = field.tag();
    if (tag == BytesTag(graph_field::kNode) && changes(*node++)) {
      add_message(graph_field::kNode, [&] { add_node(node[-1]); });
    } else if (tag == BytesTag(graph_field::kOutput) || tag == BytesTag(graph_field::kValueInfo) ||
               (tag == BytesTag(graph_field::kInput) && patch.replaces_inputs)) {
      add_patch();
    } else {
      add(field.whole());
    }
  }
  add_patch();
}

bool SplicedModel::changes(const Node& node) const {
  return node.has_graph || (packs_lists_ && node.has_long_list);
}

void SplicedModel::add_node(const Node& node) {
  const Attribute* next = node.attributes.begin();
  for (Reader field(node.bytes); field.next();) {
    const Attribute* attribute = field.tag() == BytesTag(node_field::kAttribute) ? next++ : nullptr;
    if (attribute && attribute->graph) {
      add_attribute(node_field::kAttribute, *attribute);
    } else if (attribute && packs_lists_ && attribute->is_long_list()) {
      WritePacked(packed_.emplace_back(), *attribute);
      add_message(node_field::kAttribute, [&] { add(packed_.back().bytes()); });
    } else {
      add(field.whole());
    }
  }
}

}  // namespace onnx_light::core::proto
