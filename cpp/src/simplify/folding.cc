#include "simplify/folding.h"

#include "proto/fields.h"
#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

// In bytes: how much larger a constant may be than those that it replaces, and how large any value on the
// way.
struct Limits {
  int64_t growth;
  int64_t size;
};
// The first under which the whole batch keeps the totals is used.
constexpr Limits kLimits[] = {{64 << 10, 8 << 20}, {4 << 10, 256 << 10}, {256, 4 << 10}};
constexpr Limits kTotals{2 << 20, 32 << 20};
// A Range has no shorter form without a node that needs sizes.
constexpr int64_t kRangeAllowance = 16;
constexpr int kMostAttempts = 16;
constexpr int64_t kIrOfBatch = 8;

// kInfinity if it is not known.
int64_t ByteSize(const Value& value) {
  const Dim count = value.size();
  const int64_t width = ByteWidth(value.dtype());
  return value.has_rank() && count.is_int() && width > 0 ? SaturatingMul(count.constant(), width) : kInfinity;
}

bool OnlyMovesElements(const Node& node) {
  return node.is_any({"Concat", "ConstantOfShape", "Expand", "Flatten", "Gather", "Identity", "Reshape",
                      "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"});
}

// Whether storing its float results would undo a quantization, or round where the runtime does not.
bool MustRunInPlace(const Node& node) {
  const bool rounds_to_half = IsHalfFloat(node.result().dtype()) && !OnlyMovesElements(node);
  return node.widens_bytes() || rounds_to_half || node.type().find("uantizeLinear") != std::string_view::npos;
}

// The runtime would look for the file in its own working directory.
bool MayNameFile(const Node& node, Arena& arena) {
  const Span<proto::Attribute> attributes = node.message->attributes;
  return std::any_of(attributes.begin(), attributes.end(), [&](const proto::Attribute& given) {
    return given.type == proto::AttributeType::kSparseTensor ||
           (given.type == proto::AttributeType::kTensor &&
            proto::ParseTensor(given.payload, arena).is_external);
  });
}

// Which values to fold, under some limits.
class Selection {
 public:
  Selection(const std::vector<Node*>& nodes, int64_t opset, Limits limits,
            const ExternalReader& read_external)
      : limits_(limits), read_external_(read_external) {
    for (const Node* node : nodes) {
      if (node->graph->opset == opset) weigh(*node);
    }
    for (auto node = nodes.rbegin(); node != nodes.rend() && !computed_.empty(); ++node) choose(**node);
  }

  std::vector<Variable*> chosen;
  Limits totals{0, 0};

 private:
  struct Computed {
    // The bytes of the constants that only it needs.
    int64_t replaced;
    bool must_run;
    bool is_needed = false;
  };

  // Nothing if its data cannot be had.
  std::optional<Computed> as_operand(const Variable& input) {
    if (const auto found = computed_.find(&input); found != computed_.end()) return found->second;
    const int64_t size = ByteSize(input.value);
    if (!IsFixed(&input) || size > limits_.size || (input.producer && MayNameFile(*input.producer, arena_)))
      return std::nullopt;
    const proto::Tensor tensor = proto::ParseTensor(input.tensor, arena_);
    if (!tensor.is_external) return Computed{size, false};
    const bool is_readable =
        read_external_ && size <= limits_.growth &&
        static_cast<int64_t>(read_external_(tensor, static_cast<size_t>(size)).size()) == size;
    return is_readable ? std::optional(Computed{0, false}) : std::nullopt;
  }

  void weigh(const Node& node) {
    const auto is_known = [&](Variable* x) {
      return !x || IsFixed(Current(x)) || computed_.count(Current(x)) != 0;
    };
    if (!node.is_pure() || node.is_frozen || node.is("Constant") ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_known))
      return;
    if (MayNameFile(node, arena_)) return;
    Computed result{0, MustRunInPlace(node)};
    int64_t operand_bytes = 0;
    for (Variable* input : node.inputs) {
      if (!input) continue;
      const std::optional<Computed> operand = as_operand(*Current(input));
      if (!operand) return;
      if (Current(input)->uses == 1 && !Current(input)->is_input)
        result.replaced += operand->replaced / node.outputs.size();
      result.must_run |= operand->must_run;
      operand_bytes = SaturatingAdd(operand_bytes, ByteSize(Current(input)->value));
    }
    for (const Variable* output : node.outputs) {
      if (!output->name.empty() && bytes_of(*output, operand_bytes) > limits_.size) return;
    }
    for (const Variable* output : node.outputs) {
      const DType dtype = output->value.dtype();
      // What ends in sizes or in a mask holds no rounded number.
      const bool must_run = result.must_run && !IsIndexType(dtype) && dtype != DType::kBool;
      computed_[output] = {result.replaced, must_run || (MustRunInPlace(node) && !IsFloat(dtype))};
    }
  }

  // At most. Only these two have a size that depends on the elements and that their operands bound.
  static int64_t bytes_of(const Variable& output, int64_t operand_bytes) {
    const Node& node = *output.producer;
    const bool is_bounded = node.is("NonZero") || node.type() == "Unique" || node.is("Compress");
    const int64_t most = SaturatingMul(operand_bytes, 8 * std::max<int64_t>(node.operand(0).rank(), 1));
    const int64_t exact = ByteSize(output.value);
    return exact == kInfinity && is_bounded && ByteWidth(output.value.dtype()) > 0 ? most : exact;
  }

  void choose(const Node& node) {
    const bool is_computed = computed_.count(&node.output()) != 0;
    bool is_folded = is_computed;
    Limits own{0, 0};
    SmallVector<Variable*> results;
    for (Variable* output : is_computed ? node.outputs : Span<Variable*>()) {
      const Computed& computed = computed_[output];
      const int64_t size = output->name.empty() ? 0 : bytes_of(*output, ByteSize(node.operand(0)));
      own.size = SaturatingAdd(own.size, size);
      if (!computed.is_needed && !output->is_output) continue;
      const int64_t growth = std::max<int64_t>(size - computed.replaced, 0);
      is_folded &= !computed.must_run && growth <= limits_.growth * (node.is("Range") ? kRangeAllowance : 1);
      own.growth = SaturatingAdd(own.growth, growth);
      results.push_back(output);
    }
    if (is_folded) {
      chosen.insert(chosen.end(), results.begin(), results.end());
      totals = {SaturatingAdd(totals.growth, own.growth), SaturatingAdd(totals.size, own.size)};
      return;
    }
    for (Variable* input : node.inputs) {
      if (const auto found = computed_.find(Current(input)); found != computed_.end())
        found->second.is_needed = true;
    }
  }

  Limits limits_;
  const ExternalReader& read_external_;
  Arena arena_;
  std::unordered_map<const Variable*, Computed> computed_;
};

// A model that computes some constants.
class Batch {
 public:
  Batch(const std::vector<Node*>& nodes, Span<Variable*> results, const ExternalReader& read_external)
      : read_external_(read_external) {
    for (const Variable* result : results) name_of(result);
    std::vector<const Node*> needed;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const auto is_named = [&](const Variable* output) { return numbers_.count(output) != 0; };
      if (std::none_of((*node)->outputs.begin(), (*node)->outputs.end(), is_named)) continue;
      needed.push_back(*node);
      for (Variable* input : (*node)->inputs) name_of(Current(input));
    }
    out_.integer_field(proto::model_field::kIrVersion, kIrOfBatch);
    out_.message_field(proto::model_field::kGraph, [&] {
      std::for_each(needed.rbegin(), needed.rend(), [&](const Node* node) { write_node(*node); });
      out_.bytes_field(proto::graph_field::kName, "constants");
      for (const Variable* variable : stored_) write_initializer(*variable);
      for (const Variable* result : results) write_output(*result);
    });
    out_.message_field(proto::model_field::kOpsetImport,
                       [&] { out_.integer_field(proto::opset_field::kVersion, results[0]->graph->opset); });
  }

  std::string_view model() const { return out_.bytes(); }

 private:
  // Values of different graphs may share a name.
  std::string name_of(const Variable* variable) {
    if (!variable || variable->name.empty()) return {};
    const auto [entry, is_new] = numbers_.try_emplace(variable, numbers_.size());
    if (is_new && !variable->producer) stored_.push_back(variable);
    return Text("v", entry->second);
  }

  void write_node(const Node& node) {
    using namespace proto::node_field;
    out_.message_field(proto::graph_field::kNode, [&] {
      for (Variable* input : node.inputs) out_.bytes_field(kInput, name_of(Current(input)));
      for (const Variable* output : node.outputs) out_.bytes_field(kOutput, name_of(output));
      out_.bytes_field(kOpType, node.type());
      for (const proto::Attribute& attribute : node.message->attributes)
        out_.bytes_field(kAttribute, attribute.bytes);
    });
  }

  void write_initializer(const Variable& variable) {
    using namespace proto::tensor_field;
    const proto::Tensor tensor = proto::ParseTensor(variable.tensor, arena_);
    out_.message_field(proto::graph_field::kInitializer, [&] {
      if (!tensor.is_external) return WriteTensor(out_, variable.tensor, name_of(&variable));
      WriteTensor(out_, EncodeTensor(variable.value.dtype(), tensor.dims, {}), name_of(&variable));
      out_.bytes_field(kRawData, read_external_(tensor, static_cast<size_t>(ByteSize(variable.value))));
    });
  }

  void write_output(const Variable& result) {
    proto::Type type;
    type.kind = ValueKind::kTensor;
    type.elem_type = static_cast<int32_t>(result.value.dtype());
    out_.message_field(proto::graph_field::kOutput, [&] {
      out_.bytes_field(proto::value_info_field::kName, name_of(&result));
      out_.message_field(proto::value_info_field::kType, [&] { proto::WriteType(out_, type); });
    });
  }

  const ExternalReader& read_external_;
  Arena arena_;
  std::unordered_map<const Variable*, size_t> numbers_;
  std::vector<const Variable*> stored_;
  proto::Writer out_;
};

bool Fits(std::string_view bytes, const Value& value, Arena& arena) {
  const proto::Tensor tensor = proto::ParseTensor(bytes, arena);
  const auto fits = [](int64_t size, Dim dim) { return !dim.is_int() || dim == size; };
  return tensor.data_type == static_cast<int32_t>(value.dtype()) && !tensor.is_external &&
         std::equal(tensor.dims.begin(), tensor.dims.end(), value.shape().begin(), value.shape().end(), fits);
}

}  // namespace

void FoldConstants(Draft& draft, Editor& editor, const Evaluate& evaluate,
                   const ExternalReader& read_external) {
  std::vector<Node*> nodes;
  draft.for_each_live([&](Node& node) { nodes.push_back(&node); });
  std::vector<Variable*> chosen;
  for (const Limits limits : evaluate ? Span<Limits>(kLimits, std::size(kLimits)) : Span<Limits>()) {
    Selection selection(nodes, draft.roots[0]->opset, limits, read_external);
    chosen = std::move(selection.chosen);
    if (selection.totals.growth <= kTotals.growth && selection.totals.size <= kTotals.size) break;
  }

  // One node that the runtime cannot run spoils a batch, so its halves are tried.
  std::vector<std::pair<Variable*, std::string>> folded;
  std::vector<Span<Variable*>> batches{{chosen.data(), static_cast<int64_t>(chosen.size())}};
  for (size_t next = 0; next < batches.size() && next < kMostAttempts && !chosen.empty(); ++next) {
    const Span<Variable*> results = batches[next];
    std::vector<std::string> tensors = evaluate(Batch(nodes, results, read_external).model());
    if (static_cast<int64_t>(tensors.size()) == results.size()) {
      for (size_t i = 0; i < tensors.size(); ++i)
        folded.emplace_back(results.begin()[i], std::move(tensors[i]));
    } else if (results.size() > 1) {
      batches.insert(batches.end(),
                     {results.first(results.size() / 2), results.drop_front(results.size() / 2)});
    }
  }
  for (auto& [result, tensor] : folded) {
    Node& node = *result->producer;
    const int64_t index = std::find(node.outputs.begin(), node.outputs.end(), result) - node.outputs.begin();
    if (result->uses > 0 && Fits(tensor, result->value, draft.arena))
      editor.apply(node, Edit::Result(Expression::Constant(std::move(tensor)), index));
  }

  // Converters for fixed shapes know Expand, but not ConstantOfShape.
  for (Node* node : nodes) {
    if (!node->is_live || !node->is("ConstantOfShape") || !IsFixed(node->input(0)) ||
        ByteWidth(node->result().dtype()) == 0)
      continue;
    editor.apply(*node, Edit::Result(Expression::Call(
                            "Expand", {Expression::Constant(FillOf(*node)), node->input(0)})));
  }
}

}  // namespace onnx_light::core::simplify
