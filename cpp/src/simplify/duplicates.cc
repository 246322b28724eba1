#include "simplify/duplicates.h"

namespace onnx_light::core::simplify {
namespace {

bool MayBeShared(const Node& node) {
  // An output needs a node, and a copy is no better than a constant.
  if (node.is("Constant") && node.output().is_output) return false;
  // Runtimes fuse each quantized node with the pair of these around it.
  return node.is_pure() && !node.is_any({"QuantizeLinear", "DequantizeLinear", "Identity"});
}

uint64_t HashOf(const Node& node) {
  uint64_t hash = HashText(node.type());
  for (Variable* input : node.inputs) hash = HashMix(hash, Current(input));
  for (const proto::Attribute& attribute : node.message->attributes) hash += HashText(attribute.bytes);
  return hash;
}

bool AreAlike(const Node& a, const Node& b) {
  const auto is_same = [](Variable* x, Variable* y) { return Current(x) == Current(y); };
  const auto is_in_b = [&](const proto::Attribute& attribute) {
    return b.attribute(attribute.name) && b.attribute(attribute.name)->bytes == attribute.bytes;
  };
  const auto is_equally_omitted = [](const Variable* x, const Variable* y) {
    return x->name.empty() == y->name.empty();
  };
  const Span<proto::Attribute> attributes = a.message->attributes;
  return a.type() == b.type() && attributes.size() == b.message->attributes.size() &&
         std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end(), is_same) &&
         std::equal(a.outputs.begin(), a.outputs.end(), b.outputs.begin(), b.outputs.end(),
                    is_equally_omitted) &&
         std::all_of(attributes.begin(), attributes.end(), is_in_b);
}

}  // namespace

Edit Duplicates::share(const Node& node) const {
  const auto found = MayBeShared(node) ? latest_.find(HashOf(node)) : latest_.end();
  if (found == latest_.end()) return {};
  const Node& earlier = *found->second;
  // onnx's inference does not see the constants of outer graphs.
  const bool is_near = node.inputs.empty() ? node.graph == earlier.graph : node.graph->sees(earlier.graph);
  if (&earlier == &node || !earlier.is_live || !is_near || !AreAlike(node, earlier)) return {};
  for (int64_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i]->uses > 0) return Edit::Result(Current(earlier.outputs[i]), i);
  }
  return {};
}

void Duplicates::add(const Node& node) {
  if (MayBeShared(node)) latest_[HashOf(node)] = &node;
}

}  // namespace onnx_light::core::simplify
