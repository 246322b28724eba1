#include "writer/inlining.h"

#include <unordered_map>

namespace onnx_light::core {
namespace {

// Exporters compute a condition in a few nodes.
constexpr int64_t kMostAncestors = 32;

bool IsDecided(const Scope& scope, const Step& step) {
  const Span<std::unique_ptr<Scope>> inner = scope.inner_of(step);
  return step.op->op_type == "If" &&
         std::any_of(inner.begin(), inner.end(), [](const auto& branch) { return branch->runs == 1; });
}

bool IsStatic(const Slot& slot) { return slot.value.has_rank() && AllInts(slot.value.shape()); }

// Inside a subgraph, the same happens to the results of the If.
void AddShapesOfResults(const Scope& scope, std::unordered_set<const Step*>& hazards) {
  for (const Step& step : scope.steps) {
    const Slot* measured = step.op->op_type == "Shape" ? step.operand(0) : nullptr;
    if (!measured || !IsStatic(*measured) || scope.find_here(measured->name) != measured) continue;
    if (const Step* source = scope.producer(*measured); source && IsDecided(scope, *source))
      hazards.insert(&step);
  }
}

struct Readers {
  std::vector<const Step*> branchings;
  std::vector<const Step*> shapes;
  bool has_others = false;
};

// Equal Shape nodes are merged, and one that leads to the condition is folded before the If is.
bool AreFoldedFirst(const Scope& scope, const std::vector<const Step*>& shapes, const Step& branching) {
  const auto is_mergeable = [](const Step* shape) {
    return shape->node->attributes.empty() && !shape->first_output->is_output;
  };
  if (shapes.size() > 1 && !std::all_of(shapes.begin(), shapes.end(), is_mergeable)) return false;
  const Slot* measured = shapes[0]->operand(0);
  SmallVector<const Step*, kMostAncestors> ancestors{&branching};
  for (int64_t next = 0; next < std::min(ancestors.size(), kMostAncestors); ++next) {
    const Step& step = *ancestors[next];
    if (step.op->op_type == "Shape" && step.operand(0) == measured) return true;
    for (int64_t i = 0; step.op->op_type != "Shape" && i < std::min(step.node->inputs.size(), kMostAncestors);
         ++i) {
      const Slot* operand = step.operand(i);
      if (operand && scope.find_here(operand->name) == operand && scope.producer(*operand))
        ancestors.push_back(scope.producer(*operand));
    }
  }
  return false;
}

}  // namespace

std::unordered_set<const Step*> FindInliningHazards(const Scope& scope) {
  std::unordered_set<const Step*> hazards;
  if (scope.caller) AddShapesOfResults(scope, hazards);
  std::unordered_map<const Slot*, Readers> readers;
  for (const Step& step : scope.steps) {
    if (!step.node->has_graph || !IsDecided(scope, step)) continue;
    proto::ForEachInnerName(*step.node, [&](std::string_view name) {
      const Slot* slot = scope.find_here(name);
      if (!slot || slot->producer < 0 || slot->is_output || !IsStatic(*slot)) return;
      std::vector<const Step*>& branchings = readers[slot].branchings;
      if (branchings.empty() || branchings.back() != &step) branchings.push_back(&step);
    });
  }
  if (readers.empty()) return hazards;
  for (const Step& step : scope.steps) {
    for (int64_t i = 0; i < step.node->inputs.size(); ++i) {
      const auto found = readers.find(step.operand(i));
      if (found == readers.end()) continue;
      if (step.op->op_type == "Shape" && !step.outputs().empty()) {
        found->second.shapes.push_back(&step);
      } else {
        found->second.has_others = true;
      }
    }
  }
  for (const Slot& slot : scope.node_outputs) {
    const auto found = readers.find(&slot);
    if (found == readers.end()) continue;
    const Readers& of_slot = found->second;
    const auto comes_late = [&](const Step* branching) {
      return AreFoldedFirst(scope, of_slot.shapes, *branching);
    };
    if (of_slot.has_others || of_slot.shapes.empty() ||
        std::any_of(of_slot.branchings.begin(), of_slot.branchings.end(), comes_late))
      continue;
    hazards.insert(of_slot.shapes.begin(), of_slot.shapes.end());
    hazards.insert(of_slot.branchings.begin(), of_slot.branchings.end());
  }
  return hazards;
}

}  // namespace onnx_light::core
