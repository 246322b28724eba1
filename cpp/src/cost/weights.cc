#include "cost/weights.h"

#include "cost/gauge.h"
#include "inference/size_operands.h"
#include "rules/common.h"

namespace onnx_light::core {
namespace {

// Scalars, indices and masks are bookkeeping.
bool HoldsParameters(const Value& value) {
  const DType dtype = value.dtype();
  return value.rank() > 0 && !IsIndexType(dtype) && dtype != DType::kBool && dtype != DType::kString;
}

Weight WeightOf(const proto::Attribute& attribute) {
  using Type = proto::AttributeType;
  if (attribute.type == Type::kFloats) return {{attribute.list_size()}, {4 * attribute.list_size()}};
  if (attribute.type == Type::kInts) return {{}, {8 * attribute.list_size()}};
  const bool is_table = attribute.type == Type::kStrings || attribute.type == Type::kTensor;
  return {{}, {is_table ? static_cast<int64_t>(attribute.bytes.size()) : 0}};
}

}  // namespace

Weights::Weights(const Scope& main) {
  main.for_each_instance([&](const Scope& graph) { add(graph); });
  for (const auto& [place, stored] : stored_) total_ += stored.weight;
}

void Weights::add(const Slot& slot, std::string_view bytes, const Value& value) {
  const Amount count = value.size().is_int() ? Amount{value.size()} : Amount::Missing();
  const Amount size = value.dtype() == DType::kString ? Amount{static_cast<int64_t>(bytes.size())}
                                                      : BytesOf(count, value.dtype());
  const Stored stored{{HoldsParameters(value) ? count : Amount(), size}};
  by_slot_.emplace(&slot, &stored_.try_emplace(bytes.data(), stored).first->second);
}

void Weights::add(const Scope& graph) {
  for (const proto::Tensor& tensor : graph.graph->initializers) {
    // The value of a default is what its input declares.
    Value value = Value::Tensor(static_cast<DType>(tensor.data_type));
    const Dims shape = AsDims(tensor.dims);
    value.adopt_shape(shape.span().first(kMaxRank));
    if (const Slot* slot = graph.find_here(tensor.name)) add(*slot, tensor.bytes, value);
  }
  for (int64_t i = 0; graph.caller && !graph.parent && i < graph.graph->inputs.size(); ++i) {
    const auto argument = by_slot_.find(graph.call()->operand(i));
    if (argument != by_slot_.end())
      by_slot_.emplace(graph.find_here(graph.graph->inputs[i].name), argument->second);
  }
  for (const int32_t index : graph.order) {
    const Step& step = graph.steps[static_cast<size_t>(index)];
    const proto::Node& node = *step.node;
    if (node.is_constant() && !node.attributes.empty())
      add(*step.first_output, node.attributes[0].bytes, step.first_output->value);
    for (const proto::Attribute& table :
         node.domain == kMlDomain ? node.attributes : Span<proto::Attribute>())
      reads_.emplace(&step, &stored_.try_emplace(table.bytes.data(), Stored{WeightOf(table)}).first->second);
    if (!step.op->function) add_reads(step);
  }
}

void Weights::add_reads(const Step& step) {
  for (int64_t i = 0; i < step.node->inputs.size(); ++i) {
    const Slot* operand = step.operand(i);
    const auto found = operand ? by_slot_.find(operand) : by_slot_.end();
    if (found == by_slot_.end()) continue;
    Stored& stored = *found->second;
    // Exporters store equal weights once, and give them their other names so.
    if (step.node->op_type == "Identity" && step.first_output) {
      by_slot_.emplace(step.first_output, &stored);
      continue;
    }
    reads_.emplace(&step, &stored);
    if (!stored.is_counted && stored.weight.parameters.value != 0 && IsSizeOperand(*step.node, i))
      stored.weight.parameters = {};
    for (const Tally* tally = step.tallies; tally; tally = tally->next) {
      if (tally->weights != &operand->value || !Product(tally->factors).is_int()) continue;
      stored.weight.parameters = {Product(tally->factors)};
      stored.is_counted = true;
    }
  }
}

Weight Weights::of(const Step& step) const {
  Weight sum;
  for (auto [read, end] = reads_.equal_range(&step); read != end; ++read) sum += read->second->weight;
  return sum;
}

}  // namespace onnx_light::core
