#include "cost/caches.h"

#include <set>

namespace onnx_light::core {
namespace {

// A cache is a few nodes away from its output.
constexpr int kMostSteps = 64;

// The one axis on which `later` differs from `input`, whose size is free there.
std::optional<int64_t> GrownAxis(const Value& input, const Value& later) {
  if (input.rank() < 3 || input.rank() != later.rank() || input.dtype() != later.dtype()) return std::nullopt;
  std::optional<int64_t> grown;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (input.dim(axis) == later.dim(axis)) continue;
    if (grown || !input.dim(axis).is_formula()) return std::nullopt;
    grown = axis;
  }
  return grown;
}

bool Joins(const proto::Node& node) {
  return node.op_type == "Concat" || node.op_type.find("Attention") != std::string_view::npos;
}

bool Moves(const Step& step) {
  static constexpr std::string_view kMoves[] = {"Cast", "Gather", "Slice", "Split", "Transpose"};
  return step.op->cost == Cost::kView || Span(kMoves, std::size(kMoves)).contains(step.node->op_type);
}

// Goes back from an output, through nodes that only move elements, to an input that one of them extends.
class Trace {
 public:
  explicit Trace(const Slot& output) : output_(output) {}

  // `seen` is the output as its own branch gives it.
  std::optional<Cache> from(const Scope& reader, const Slot* slot, const Value& seen, bool is_joined) {
    if (!slot || --steps_left_ < 0) return std::nullopt;
    const Scope& graph = OwnerOf(reader, *slot);
    if (slot->source == Slot::kFed) {
      const std::optional<int64_t> axis = is_joined ? GrownAxis(slot->value, seen) : std::nullopt;
      return axis ? std::optional(Cache{slot, &output_, *axis}) : std::nullopt;
    }
    const Step* step = graph.producer(*slot);
    for (int64_t i = 0; !step && graph.caller && !graph.parent && i < graph.graph->inputs.size(); ++i) {
      if (graph.graph->inputs[i].name == slot->name)
        return from(*graph.caller, graph.call()->operand(i), seen, is_joined);
    }
    if (!step) return std::nullopt;
    const int64_t index = slot - step->first_output;
    for (const std::unique_ptr<Scope>& inner : graph.inner_of(*step)) {
      if ((!step->op->function && step->node->op_type != "If") || index >= inner->graph->outputs.size())
        continue;
      const Slot* result = inner->find(inner->graph->outputs[index].name);
      if (!result) continue;
      if (auto found = from(*inner, result, &seen == &slot->value ? result->value : seen, is_joined))
        return found;
    }
    const bool joins = Joins(*step->node);
    // Of an attention's outputs, all but the first are its caches, in the order of their inputs.
    int64_t skipped = step->node->op_type == "Concat" || !joins ? 0 : index - 1;
    for (int64_t i = 0; skipped >= 0 && i < (joins ? step->node->inputs.size() : Moves(*step)); ++i) {
      const Slot* operand = step->operand(i);
      if (joins && (!operand || operand->value.rank() != slot->value.rank())) continue;
      const std::optional<Cache> found = from(graph, operand, seen, is_joined || joins);
      if (found && skipped-- == 0) return found;
    }
    return std::nullopt;
  }

 private:
  const Slot& output_;
  int steps_left_ = kMostSteps;
};

}  // namespace

std::vector<Cache> CachesOf(const Scope& main) {
  std::vector<Cache> caches;
  std::set<const Slot*> taken;
  for (const Slot* output : OutputsOf(main)) {
    const std::optional<Cache> found = Trace(*output).from(main, output, output->value, false);
    if (found && taken.insert(found->input).second) caches.push_back(*found);
  }
  return caches;
}

}  // namespace onnx_light::core
