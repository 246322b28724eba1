#include "simplify/draft.h"

namespace onnx_light::core::simplify {
namespace {

bool IsInUse(const Node& node) {
  return std::any_of(node.outputs.begin(), node.outputs.end(), [](const Variable* y) { return y->uses > 0; });
}

void ChangeUses(Variable* first, int32_t change) {
  SmallVector<Variable*, 32> pending{first};
  while (!pending.empty()) {
    Variable* variable = Current(pending[-1]);
    pending.pop_back();
    if (!variable) continue;
    variable->uses += change;
    Node* node = variable->producer;
    if (!node || node->is_live == (variable->uses > 0) || node->is_live == IsInUse(*node)) continue;
    node->is_live = !node->is_live;
    pending.append(node->inputs);
    for (const Graph* body : node->bodies) {
      for (Variable* output : body->outputs) pending.push_back(output);
    }
  }
}

void ForEachLive(const Graph& graph, const std::function<void(Node&)>& use) {
  for (Node* node = graph.first; node; node = node->next) {
    if (!node->is_live) continue;
    for (const Graph* body : node->bodies) ForEachLive(*body, use);
    use(*node);
  }
}

}  // namespace

const proto::Attribute* Node::attribute(std::string_view attribute_name) const {
  return message->attribute(attribute_name);
}

bool Node::is_pure() const {
  const std::string_view op_type = type();
  return is_plain && op_type.substr(0, 6) != "Random" && op_type != "Bernoulli" && op_type != "Multinomial" &&
         op_type != "Dropout";
}

void Retain(Variable* variable) { ChangeUses(variable, 1); }
void Release(Variable* variable) { ChangeUses(variable, -1); }

void Draft::for_each_live(const std::function<void(Node&)>& use) const {
  for (const Graph* root : roots) ForEachLive(*root, use);
}

void Link(Node& node, Graph& graph, Node* place) {
  node.graph = &graph;
  node.next = place;
  node.previous = std::exchange(place ? place->previous : graph.last, &node);
  (node.previous ? node.previous->next : graph.first) = &node;
}

std::string_view Draft::new_name() { return arena.copy(Text(kNewNamePrefix, next_name++)); }

}  // namespace onnx_light::core::simplify
