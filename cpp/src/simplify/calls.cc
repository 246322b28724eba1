#include "simplify/calls.h"

namespace onnx_light::core::simplify {
namespace {

// Nested calls could multiply the copies at each level.
constexpr size_t kMostFunctions = 512;
constexpr size_t kLargestCopied = 1 << 20;

const proto::Graph* RootOf(const Graph& graph) {
  return graph.parent ? RootOf(*graph.parent) : graph.message;
}

// All that a function learns from its call; nothing unless the shapes are fixed.
std::optional<std::string> Signature(const Node& call) {
  std::string signature;
  for (int64_t i = 0; i < call.inputs.size(); ++i) {
    const Value& value = call.operand(i);
    const std::optional<Ints> shape = AllInts(value.shape());
    if (!shape || (call.input(i) && !value.has_rank())) return std::nullopt;
    signature += Text(value.dtype(), *shape, value.ints().value_or(Ints()));
  }
  for (const proto::Attribute& attribute : call.message->attributes) signature += attribute.bytes;
  return signature;
}

}  // namespace

void SeparateCalls(Draft& draft, Editor& editor) {
  if (draft.roots.size() == 1) return;
  std::set<const proto::Graph*> measuring;
  std::map<const proto::Function*, std::vector<Node*>> calls;
  draft.for_each_live([&](Node& node) {
    if (node.function) calls[node.function].push_back(&node);
    if (node.is_any({"Shape", "Size", "Range", "ConstantOfShape"})) measuring.insert(RootOf(*node.graph));
  });
  // A caller is separated for the sake of the functions that it calls.
  for (size_t known = 0; std::exchange(known, measuring.size()) != measuring.size();) {
    for (const auto& [function, nodes] : calls) {
      if (measuring.count(&function->body) == 0) continue;
      for (const Node* call : nodes) measuring.insert(RootOf(*call->graph));
    }
  }
  for (const auto& [function, nodes] : calls) {
    if (measuring.count(&function->body) == 0 || function->body.bytes.size() > kLargestCopied) continue;
    std::map<std::string, int64_t> numbers;
    std::vector<int64_t> chosen;
    for (const Node* call : nodes) {
      if (const std::optional<std::string> signature = Signature(*call))
        chosen.push_back(numbers.try_emplace(*signature, numbers.size()).first->second);
    }
    const size_t total =
        static_cast<size_t>(draft.model->functions.size()) + draft.copies.size() + numbers.size();
    for (size_t i = 0; chosen.size() == nodes.size() && total <= kMostFunctions && i < nodes.size(); ++i) {
      if (chosen[i] > 0) editor.apply(*nodes[i], Edit::Copy(chosen[i]));
    }
  }
}

}  // namespace onnx_light::core::simplify
