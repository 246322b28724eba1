#include "proto/splice.h"

#include "proto/fields.h"

namespace onnx_light::core::proto {

SplicedModel::SplicedModel(const Model& model, const std::vector<GraphPatch>& patches) : patches_(patches) {
  if (model.graph) {
    add_with_graph(model.bytes, model_field::kGraph, *model.graph);
  } else {
    add(model.bytes);
  }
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
  Writer header;
  header.header(number, size_ - start);
  pieces_[place] = headers_.copy(header.bytes());
  size_ += header.size();
}

// `graph` is all the occurrences of the field merged, so it takes the place of the first.
void SplicedModel::add_with_graph(std::string_view message, uint32_t number, const Graph& graph) {
  bool written = false;
  for (Reader field(message); field.next();) {
    if (field.tag() != BytesTag(number)) {
      add(field.whole());
    } else if (!std::exchange(written, true)) {
      add_message(number, [&] { add_graph(graph); });
    }
  }
}

void SplicedModel::add_graph(const Graph& graph) {
  const auto index = static_cast<size_t>(graph.index);
  if (index >= patches_.size() || !patches_[index].is_set) return add(graph.bytes);
  const GraphPatch& patch = patches_[index];
  bool written = false;
  const auto add_patch = [&] {
    if (std::exchange(written, true)) return;
    add(patch.interface.bytes());
    add(patch.value_info.bytes());
  };
  const Node* node = graph.nodes.begin();
  for (Reader field(graph.bytes); field.next();) {
    const uint32_t tag = field.tag();
    if (tag == BytesTag(graph_field::kNode) && (node++)->has_graph) {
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

void SplicedModel::add_node(const Node& node) {
  const Attribute* next = node.attributes.begin();
  for (Reader field(node.bytes); field.next();) {
    const Attribute* attribute = field.tag() == BytesTag(node_field::kAttribute) ? next++ : nullptr;
    if (attribute && attribute->graph) {
      add_message(node_field::kAttribute,
                  [&] { add_with_graph(attribute->bytes, attribute_field::kGraph, *attribute->graph); });
    } else {
      add(field.whole());
    }
  }
}

}  // namespace onnx_light::core::proto
