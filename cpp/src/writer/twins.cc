#include "writer/twins.h"

#include <map>

namespace onnx_light::core {
namespace {

// Gives equal numbers to values that are computed in the same way from the same values.
class Numbering {
 public:
  int64_t of(const Slot* slot) {
    if (!slot) return -1;
    const auto found = by_slot_.find(slot);
    if (found != by_slot_.end()) return found->second;
    const Value& value = slot->value;
    const bool is_constant = slot->source == Slot::kStored && value.ints();
    return by_slot_[slot] = is_constant ? of_text(Text(value, value.contents())) : next_++;
  }

  void add(const Step& step) {
    if (step.node->has_graph || !step.op->rule) return;
    std::string recipe = Text(step.op->domain, ":", step.op->op_type);
    for (int64_t i = 0; i < step.node->inputs.size(); ++i) recipe += Text(",", of(step.operand(i)));
    // The sum does not depend on their order. Twins that are none only lose an annotation.
    uint64_t attributes = 0;
    for (const proto::Attribute& attribute : step.node->attributes) attributes += HashText(attribute.bytes);
    for (const Slot& output : step.outputs()) {
      const Value& value = output.value;
      by_slot_[&output] = of_text(step.node->is_constant() && value.ints()
                                      ? Text(value, value.contents())
                                      : Text(recipe, ";", attributes, ";", &output - step.first_output));
    }
  }

 private:
  int64_t of_text(std::string text) { return by_text_.try_emplace(std::move(text), next_++).first->second; }

  std::unordered_map<const Slot*, int64_t> by_slot_;
  std::unordered_map<std::string, int64_t> by_text_;
  int64_t next_ = 0;
};

}  // namespace

void ShareWithTwins(const Scope& main, Precautions& precautions) {
  main.for_each_instance([&](const Scope& scope) {
    const Span<Slot> slots = scope.node_outputs;
    if (std::none_of(slots.begin(), slots.end(),
                     [&](const Slot& slot) { return precautions.count(&slot) != 0; }))
      return;
    Numbering numbers;
    for (const int32_t index : scope.order) numbers.add(scope.steps[static_cast<size_t>(index)]);
    std::map<int64_t, Precaution> shared;
    for (const Slot& slot : slots) {
      if (const auto own = precautions.find(&slot); own != precautions.end())
        shared[numbers.of(&slot)].include(own->second);
    }
    for (const Slot& slot : slots) {
      if (const auto all = shared.find(numbers.of(&slot)); all != shared.end())
        precautions[&slot] = all->second;
    }
  });
}

}  // namespace onnx_light::core
