#include "inference/incremental.h"

#include "inference/inferred_model.h"
#include "symbolic/prover.h"
#include "writer/type_writer.h"

namespace onnx_light::core {
namespace {

// Less than the arena holds when it turns to huge blocks.
constexpr size_t kTolerableGarbage = kHugePage;
// The walker's allowance for subgraphs is for one model, so each node with subgraphs gets one of its own.
constexpr int64_t kNodesAllowed = 65'536;

Settings CheckingTypes() {
  Settings settings;
  settings.check_type = true;
  return settings;
}

bool IsWritable(Dim dim) {
  return dim.is_formula() && !TraitsOf(dim).anonymous && Print(dim).size() <= kMaxFormulaLength;
}

std::optional<Dim> FindSpelt(std::string_view text, Span<const IncrementalInference::Result*> sources) {
  for (const auto* source : sources) {
    if (!source) continue;
    const Value* tensor = &source->value;
    while (tensor->element().is_typed()) tensor = &tensor->element();
    for (const Dim dim : tensor->shape()) {
      if (IsWritable(dim) && Print(dim) == text) return dim;
    }
  }
  return std::nullopt;
}

// The caller knows which node it asked about, and has better names for its inputs.
[[noreturn]] void RaiseWithoutNode(std::string_view message, const proto::Node& node,
                                   Span<const IncrementalInference::Result*> inputs) {
  SmallVector<const Value*> values;
  for (const auto* input : inputs) values.push_back(input ? &input->value : nullptr);
  for (const std::string& start : {DescribeNode(node, values) + ": ", "in " + DescribeNode(node) + ": "}) {
    if (message.substr(0, start.size()) == start) message.remove_prefix(start.size());
  }
  throw InferenceError(std::string(message));
}

}  // namespace

// The part of a generation's memory that was taken for one node, counted while an output of it lives.
struct IncrementalInference::Share {
  Share(std::shared_ptr<size_t> total, size_t bytes) : live_bytes(std::move(total)), bytes(bytes) {
    *live_bytes += bytes;
  }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { *live_bytes -= bytes; }

  std::shared_ptr<size_t> live_bytes;
  size_t bytes;
};

struct IncrementalInference::Generation {
  Arena& arena() { return walker.workspace().arena(); }

  std::shared_ptr<const Share> share_since(size_t bytes_before) {
    return std::make_shared<const Share>(live_bytes, arena().bytes_used() - bytes_before);
  }

  OperatorTable& operators_for(std::string_view imports) {
    auto found = tables.find(imports);
    if (found == tables.end()) {
      imports = arena().copy(imports);
      found = tables.try_emplace(imports, library, proto::Parser(arena()).model(imports).opsets).first;
    }
    return found->second;
  }

  Span<std::string_view> operand_names(int64_t count) {
    while (names.size() < count) names.push_back(arena().copy(std::to_string(names.size())));
    return names;
  }

  // The walker keeps views of a node's names, and of its subgraphs. Other attributes may be weights.
  proto::Node& parse(std::string_view bytes) {
    proto::Node& node = *arena().make(proto::Parser(arena()).node(bytes));
    if (node.has_graph) {
      proto::Parser parser(arena());
      node = parser.node(arena().copy(bytes));
      walker.allow_nodes(kNodesAllowed + parser.node_count());
      return node;
    }
    SmallVector<std::string_view> outputs;
    for (const std::string_view name : node.outputs) outputs.push_back(arena().copy(name));
    node.outputs = arena().copy(outputs.span());
    node.op_type = arena().copy(node.op_type);
    node.domain = arena().copy(node.domain);
    return node;
  }

  const Settings settings = CheckingTypes();
  Walker walker{settings, {}};
  FunctionLibrary library{{}, settings};
  TypeWriter types{walker.workspace()};
  std::map<std::string_view, OperatorTable> tables;
  SmallVector<std::string_view> names;
  std::shared_ptr<size_t> live_bytes = std::make_shared<size_t>(0);
};

IncrementalInference::IncrementalInference() : generation_(std::make_unique<Generation>()) {}
IncrementalInference::~IncrementalInference() = default;

size_t IncrementalInference::bytes_used() const { return generation_->arena().bytes_used(); }

void IncrementalInference::collect_garbage() {
  if (bytes_used() > 2 * *generation_->live_bytes + kTolerableGarbage) {
    generation_ = std::make_unique<Generation>();
  }
}

bool IncrementalInference::is_stale(const Result& result) const {
  return result.share->live_bytes != generation_->live_bytes;
}

IncrementalInference::Result IncrementalInference::define(std::string_view type,
                                                          Span<const Result*> sources) {
  Arena& arena = generation_->arena();
  Walker& walker = generation_->walker;
  const size_t bytes_before = bytes_used();
  const auto read = [&](const proto::Dimension& dimension) {
    const std::optional<Dim> spelt = FindSpelt(dimension.param, sources);
    return spelt ? *spelt : DeclaredDim(dimension, walker.workspace().table);
  };
  Scope scope = walker.new_scope();
  const Value declared = ValueOfType(proto::ParseType(arena.copy(type), arena), arena, read);
  return {walker.define(scope, {}, declared).value, generation_->share_since(bytes_before)};
}

IncrementalInference::Results IncrementalInference::infer(std::string_view imports, std::string_view bytes,
                                                          Span<const Result*> operands, int64_t input_count,
                                                          bool strict) {
  Generation& generation = *generation_;
  const size_t bytes_before = bytes_used();
  proto::Node& node = generation.parse(bytes);
  Scope scope({&generation.operators_for(imports), nullptr, {}}, nullptr, nullptr);
  scope.reserve(operands.size() + node.outputs.size());

  const Span<std::string_view> names = generation.operand_names(operands.size());
  SmallVector<std::string_view> inputs;
  for (int64_t i = 0; i < operands.size(); ++i) {
    if (operands[i]) scope.add(names[i]).value = operands[i]->value;
    if (i < input_count) inputs.push_back(operands[i] ? names[i] : std::string_view());
  }
  node.inputs = generation.arena().copy(inputs.span());
  Slot* outputs = nullptr;
  for (const std::string_view name : node.outputs) {
    Slot& slot = scope.add(name);
    if (!outputs) outputs = &slot;
  }

  try {
    generation.walker.infer_node(node, scope, outputs);
    if (strict) RaiseErrors(scope.errors);
  } catch (const InferenceError& error) {
    RaiseWithoutNode(error.what(), node, operands.first(input_count));
  }
  const auto share = generation.share_since(bytes_before);
  Results results;
  for (const Slot& slot : Span<Slot>(outputs, node.outputs.size())) results.push_back({slot.value, share});
  return results;
}

std::string IncrementalInference::type_of(const Result& result) {
  const auto shown = [](Dim dim) { return dim.is_int() || IsWritable(dim) ? dim : Dim::Unknown(); };
  proto::Writer out;
  if (result.value.is_typed()) {
    generation_->types.write(out, MapDims(result.value.without_contents(), generation_->arena(), shown));
  }
  return std::string(out.bytes());
}

Knowledge KnowledgeOf(const Value& value) {
  if (!value.is_typed() || (value.is_tensor() && !value.has_rank())) return Knowledge::kNoRank;
  if (!value.is_tensor()) return Knowledge::kShape;
  const auto is_number = [](Dim element) { return element.is_int() || element.is_real(); };
  if (value.has_contents() && std::all_of(value.contents().begin(), value.contents().end(), is_number)) {
    return Knowledge::kContents;
  }
  int64_t most = 1;
  for (const Dim dim : value.shape()) most = SaturatingMul(most, Bounds(dim, value.facts).hi);
  return most <= kMaxContents ? Knowledge::kSmall : Knowledge::kShape;
}

}  // namespace onnx_light::core
