#include "analysis/samples.h"

#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

// How many nodes one search goes through, and how many samples it keeps.
constexpr int kMostSteps = 48;
constexpr int64_t kMostSamples = 8;

bool IsIndex(const Slot* slot) {
  return slot && (slot->value.dtype() == DType::kInt64 || slot->value.dtype() == DType::kInt32);
}

// The standard node that computes the value, in the instance that `scope` is then set to.
const Step* Producer(const Scope*& scope, const Slot& slot) {
  scope = &OwnerOf(*scope, slot);
  const Step* step = scope->producer(slot);
  return step && step->op->rule && step->op->domain.empty() && !step->is_bad ? step : nullptr;
}

// Whether each element of its first operand is in its result, unless that is empty.
bool KeepsElements(std::string_view op_type) {
  static constexpr std::string_view kKeepers[] = {"Cast",    "Expand", "Flatten",   "Identity", "Reshape",
                                                  "Squeeze", "Tile",   "Transpose", "Unsqueeze"};
  return std::find(std::begin(kKeepers), std::end(kKeepers), op_type) != std::end(kKeepers);
}

// Whether a broadcast pairs each element of one with each of the other.
bool MeetInAllPairs(const Value& a, const Value& b) {
  for (int64_t back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    if (a.dim(-back) != 1 && b.dim(-back) != 1) return false;
  }
  return a.has_rank() && b.has_rank();
}

// Of those that differ by a number, only the two ends stay.
Dims Ends(Span<Dim> elements) {
  Dims ends;
  for (const Dim element : elements) {
    if (!element.is_int() && (!element.is_formula() || TraitsOf(element).element)) continue;
    int64_t at = 0;
    while (at < ends.size() && ends[at].poly() != element.poly()) at += 2;
    if (at >= kMostSamples) continue;
    if (at == ends.size()) ends.append(Dims{element, element});
    if (element.constant() < ends[at].constant()) ends[at] = element;
    if (element.constant() > ends[at + 1].constant()) ends[at + 1] = element;
  }
  return ends;
}

Dims Search(const Scope* scope, const Slot* slot, int& steps_left) {
  if (!IsIndex(slot) || --steps_left < 0) return {};
  const Value& value = slot->value;
  if (value.has_contents()) return Ends(value.contents());
  if (value.has_progression())
    return Ends(Dims{value.progression().first, value.progression().at(value.size() - 1)});
  const Step* step = Producer(scope, *slot);
  if (!step) return {};
  const std::string_view op_type = step->op->op_type;
  const Slot* first = step->operand(0);
  if (KeepsElements(op_type)) return Search(scope, first, steps_left);
  Dims found;
  if (op_type == "Concat") {
    for (int64_t i = 0; i < step->node->inputs.size() && steps_left > 0; ++i) {
      const Slot* part = step->operand(i);
      if (!part || part->value.rank() != value.rank()) continue;
      bool is_there = true;
      for (int64_t axis = 0; axis < value.rank(); ++axis)
        is_there &= part->value.dim(axis) == value.dim(axis) || ProveAtMost(1, part->value.dim(axis));
      if (is_there && value.has_rank()) found.append(Search(scope, part, steps_left));
    }
  }
  const Slot* second = step->operand(1);
  if ((op_type == "Add" || op_type == "Sub") && first && second &&
      MeetInAllPairs(first->value, second->value)) {
    const Dims others = Search(scope, second, steps_left);
    for (const Dim a : Search(scope, first, steps_left)) {
      for (const Dim b : others) found.push_back(op_type == "Add" ? a + b : a - b);
    }
  }
  return Ends(found);
}

}  // namespace

Dims SamplesOf(const Scope& scope, const Slot* slot) {
  int steps_left = kMostSteps;
  return Search(&scope, slot, steps_left);
}

std::vector<Dims> ColumnSamplesOf(const Scope& scope, const Slot* slot) {
  const Dim depth = IsIndex(slot) ? slot->value.dim(-1) : Dim::Unknown();
  if (depth == 1) return {SamplesOf(scope, slot)};
  if (!depth.is_int() || depth.constant() > kMaxRank) return {};
  std::vector<Dims> columns(static_cast<size_t>(depth.constant()));
  if (slot->value.has_contents()) {
    for (int64_t i = 0; i < slot->value.contents().size(); ++i)
      columns[static_cast<size_t>(i) % columns.size()].push_back(slot->value.contents()[i]);
    for (Dims& column : columns) column = Ends(column);
    return columns;
  }
  const Scope* owner = &scope;
  const Step* step = Producer(owner, *slot);
  if (!step || step->op->op_type != "Concat" || step->node->inputs.size() != depth.constant()) return {};
  for (int64_t i = 0; i < depth.constant(); ++i) {
    const Slot* part = step->operand(i);
    if (!part || part->value.dim(-1) != 1) return {};
    columns[static_cast<size_t>(i)] = SamplesOf(*owner, part);
  }
  return columns;
}

}  // namespace onnx_light::core
