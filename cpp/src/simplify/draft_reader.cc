// From the result of an inference to a draft.

#include <charconv>

#include "base/printable.h"
#include "proto/fields.h"
#include "simplify/draft.h"
#include "simplify/knowledge.h"
#include "writer/quirks.h"

namespace onnx_light::core::simplify {
namespace {

// Both name values, and would have to follow the edits.
constexpr uint32_t kTrainingField = 20;
constexpr uint32_t kQuantizationField = 14;
// Before it, operators broadcast by other rules.
constexpr int64_t kOldestOpset = 7;

bool HasField(std::string_view message, uint32_t number) {
  for (proto::Reader field(message); field.next();) {
    if (field.tag() == proto::BytesTag(number)) return true;
  }
  return false;
}

int64_t StandardOpset(Span<proto::Opset> opsets) {
  int64_t version = 0;
  for (const proto::Opset& opset : opsets) version = opset.domain.empty() ? opset.version : version;
  return version;
}

bool HasData(const Value& value) {
  const Span<Dim> contents = value.contents();
  return std::any_of(contents.begin(), contents.end(), [](Dim item) { return TraitsOf(item).element; });
}

// Inference takes integers not to overflow, which is true of sizes but not of data.
bool MayOverflow(const Node& node) {
  const bool is_narrow = node.result().dtype() == DType::kInt32;
  if (!node.is_any({"Mul", "Pow"}) && !(is_narrow && node.is_any({"Add", "Sub", "Sum", "Cast", "CastLike"})))
    return false;
  return std::any_of(node.inputs.begin(), node.inputs.end(),
                     [](const Variable* x) { return x && HasData(x->value); });
}

class DraftReader {
 public:
  DraftReader(InferredModel& inferred, Draft& draft)
      : inferred_(inferred), draft_(draft), knowledge_(inferred), quirks_(inferred.workspace()) {}

  void read() {
    const proto::Model& model = inferred_.model();
    draft_.model = &model;
    if (!model.graph || model.graph->outputs.empty()) return refuse("it has no outputs");
    if (HasField(model.bytes, kTrainingField)) return refuse("it has training steps");
    std::map<int32_t, Instances> calls;
    inferred_.scope().for_each_instance([&](const Scope& scope) {
      if (scope.graph->is_function) calls[scope.graph->index].push_back(&scope);
    });
    read_root({&inferred_.scope()}, StandardOpset(model.opsets));
    for (const auto& [index, instances] : calls) {
      const int64_t own = StandardOpset(instances[0]->frame.function->opsets);
      read_root(instances, own);
    }
    for (Variable* variable : shadowing_) variable->name = draft_.new_name();
  }

 private:
  // The names that a graph sees.
  struct Names {
    Variable* find(std::string_view name) const {
      Variable* found =
          own.find(HashText(name), [&](const Variable& variable) { return variable.name == name; });
      return found || !outer ? found : outer->find(name);
    }
    const Names* outer;
    HashTable<Variable> own;
  };

  void refuse(std::string_view reason) {
    if (draft_.obstacle.empty()) draft_.obstacle = Printable(reason);
  }

  void read_root(const Instances& instances, int64_t opset) {
    if (opset > 0 && opset < kOldestOpset) refuse(Text("its opset is older than ", kOldestOpset));
    Graph& graph = read_graph(instances, nullptr, nullptr, opset);
    draft_.roots.push_back(&graph);
    for (Variable* output : graph.outputs) Retain(output);
  }

  void avoid_name(std::string_view name) {
    if (name.substr(0, kNewNamePrefix.size()) != kNewNamePrefix) return;
    int64_t number = 0;
    std::from_chars(name.data() + kNewNamePrefix.size(), name.data() + name.size(), number);
    if (number >= 0) draft_.next_name = std::max(draft_.next_name, static_cast<uint64_t>(number) + 1);
  }

  template <class SlotIn>
  Variable& define(std::string_view name, Graph& graph, Names& names, const Instances& instances,
                   SlotIn slot_in) {
    Variable& variable = *draft_.arena.make<Variable>();
    variable.name = name;
    variable.graph = &graph;
    if (name.empty()) return variable;
    SmallVector<const Slot*> slots;
    for (const Scope* instance : instances) slots.push_back(slot_in(*instance));
    variable.value = knowledge_.value(instances, slots);
    variable.declared = slots[0] ? slots[0]->declared : nullptr;
    avoid_name(name);
    const auto is_namesake = [&](const Variable& other) { return other.name == name; };
    if (names.own.find_or_add(HashText(name), is_namesake, [&] { return &variable; }) != &variable)
      refuse(Text("'", name, "' is defined more than once"));
    // With a name of its own, it cannot capture a reader that is sent to the outer value.
    if (instances[0]->parent && instances[0]->parent->find(name)) shadowing_.push_back(&variable);
    return variable;
  }

  Variable* look_up(std::string_view name, const Names& names) {
    Variable* variable = names.find(name);
    if (!variable) refuse(Text("'", name, "' is not defined"));
    return variable;
  }

  Graph& read_graph(const Instances& instances, Graph* parent, const Names* outer, int64_t opset) {
    const Scope& scope = *instances[0];
    const proto::Graph& message = *scope.graph;
    Graph& graph = draft_.graphs.emplace_back();
    graph.message = &message;
    graph.parent = parent;
    graph.opset = opset;
    graph.takes_initializers = !scope.frame.function && inferred_.model().ir_version >= 4;
    if (scope.has_duplicates()) refuse("a name is defined more than once");
    if (!message.is_function && HasField(message.bytes, kQuantizationField))
      refuse("it has quantization annotations");
    Names names{outer, {}};
    names.own.reserve(static_cast<size_t>(scope.node_outputs.size() + message.initializers.size()));
    const auto define_source = [&](std::string_view name) {
      return &define(name, graph, names, instances, [&](const Scope& own) { return own.find_here(name); });
    };
    for (const proto::ValueInfo& input : message.inputs) {
      graph.inputs.push_back(define_source(input.name));
      graph.inputs.back()->is_input = true;
    }
    for (const proto::Tensor& tensor : message.initializers) {
      Variable* variable = names.find(tensor.name);
      if (!variable || variable->graph != &graph || !variable->is_input)
        variable = define_source(tensor.name);
      const Slot* slot = scope.find_here(tensor.name);
      if (tensor.bytes.empty() && parent) refuse("a subgraph has a sparse initializer");
      if (tensor.bytes.empty() || !slot) continue;
      variable->tensor = tensor.bytes;
      variable->is_initializer = true;
      variable->is_constant = slot->source == Slot::kStored;
      graph.stored.push_back(variable);
    }
    for (const int32_t index : scope.order) {
      if (draft_.obstacle.empty()) read_node(instances, static_cast<size_t>(index), graph, names);
    }
    for (const proto::ValueInfo& output : message.outputs) {
      Variable* variable = look_up(output.name, names);
      if (!variable) continue;
      variable->is_output |= variable->graph == &graph;
      graph.outputs.push_back(variable);
    }
    return graph;
  }

  Span<Graph*> read_bodies(const Instances& instances, size_t index, Graph& graph, const Names& names) {
    const proto::Node& message = graph.message->nodes[static_cast<int64_t>(index)];
    SmallVector<Graph*> bodies;
    proto::ForEachSubgraph(message, [&](const proto::Graph& body) {
      Instances inner;
      for (const Scope* instance : instances) {
        for (const std::unique_ptr<Scope>& scope : instance->inner_of(instance->steps[index])) {
          if (scope->graph == &body && scope->parent == instance) inner.push_back(scope.get());
        }
      }
      if (inner.size() != instances.size())
        return refuse(Text("a subgraph of ", DescribeNode(message), " is not understood"));
      bodies.push_back(&read_graph(inner, &graph, &names, graph.opset));
    });
    return draft_.arena.copy(bodies.span());
  }

  void judge(Node& node, const Instances& instances, size_t index) {
    const Operator& op = *instances[0]->steps[index].op;
    for (const Scope* instance : instances) {
      const Step& step = instance->steps[index];
      node.misleads_loaders |= step.is_bad || !quirks_.find(*instance, step).empty();
      const auto has_graph = [](const proto::Attribute& given) { return given.graph != nullptr; };
      const Span<proto::Attribute> bound = step.node->attributes;
      if (node.message->has_reference &&
          std::count_if(bound.begin(), bound.end(), has_graph) != node.bodies.size())
        refuse("a function takes a graph as an attribute");
      if (op.function && step.inner_count == 0)
        refuse(Text(DescribeNode(*node.message), " does not fit its function"));
    }
    // onnxruntime writes the running statistics over the operands, which an edit could share with others.
    if (op.op_type == "BatchNormalization" && node.outputs.size() > 1)
      refuse(Text(DescribeNode(*node.message), " is in training mode"));
    node.function = op.function;
    node.is_opaque = !op.rule && !op.function;
    node.is_plain = op.rule && op.schema && op.domain.empty() && node.graph->opset > 0 &&
                    !node.outputs.empty() && !node.misleads_loaders && !node.message->has_graph &&
                    !node.message->has_reference;
  }

  void read_node(const Instances& instances, size_t index, Graph& graph, Names& names) {
    const proto::Node& message = graph.message->nodes[static_cast<int64_t>(index)];
    Node& node = *draft_.arena.make<Node>();
    node.message = &message;
    node.name = message.name;
    avoid_name(message.name);
    node.facts = knowledge_.facts(instances, index);
    Link(node, graph, nullptr);
    SmallVector<Variable*> list;
    for (const std::string_view name : message.inputs)
      list.push_back(name.empty() ? nullptr : look_up(name, names));
    node.inputs = draft_.arena.copy(list.span());
    if (message.has_graph) node.bodies = read_bodies(instances, index, graph, names);
    list.clear();
    for (int64_t i = 0; i < message.outputs.size(); ++i) {
      const auto slot_in = [&](const Scope& own) { return &own.steps[index].outputs()[i]; };
      list.push_back(&define(message.outputs[i], graph, names, instances, slot_in));
      list[-1]->producer = &node;
    }
    node.outputs = draft_.arena.copy(list.span());
    judge(node, instances, index);
    forget_doubtful_contents(node);
    if (node.outputs.empty()) refuse(Text(DescribeNode(message), " has no outputs"));
    if (node.is_opaque && !node.outputs.empty()) Retain(&node.output());
  }

  void forget_doubtful_contents(const Node& node) {
    if (node.outputs.empty() || node.is_any({"Shape", "Size"})) return;
    const auto is_doubtful = [&](const Variable* x) { return doubtful_.count(x) != 0; };
    // What passes through a call or a subgraph is not traced.
    const bool is_nested = !node.bodies.empty() || (!node.is_opaque && !node.message->domain.empty());
    const auto has_data = [](const Variable* x) { return x && HasData(x->value); };
    const bool doubts =
        (is_nested &&
         (!doubtful_.empty() || std::any_of(node.inputs.begin(), node.inputs.end(), has_data))) ||
        MayOverflow(node) || node.widens_bytes() ||
        (!doubtful_.empty() && std::any_of(node.inputs.begin(), node.inputs.end(), is_doubtful));
    for (Variable* output : doubts ? node.outputs : Span<Variable*>()) {
      if (output->value.has_contents()) doubtful_.insert(output);
      output->value = output->value.without_contents();
    }
  }

  InferredModel& inferred_;
  Draft& draft_;
  Knowledge knowledge_;
  QuirkFinder quirks_;
  std::vector<Variable*> shadowing_;
  std::set<const Variable*> doubtful_;
};

}  // namespace

void ReadDraft(InferredModel& inferred, Draft& draft) { DraftReader(inferred, draft).read(); }

}  // namespace onnx_light::core::simplify
