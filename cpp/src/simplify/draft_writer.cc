// From a draft back to a ModelProto. What no edit can touch is copied through.

#include "proto/fields.h"
#include "simplify/draft.h"
#include "simplify/encoding.h"

namespace onnx_light::core::simplify {
namespace {

using proto::BytesTag;
using proto::CopyFieldsExcept;

class DraftWriter {
 public:
  std::string write(const Draft& draft) {
    const proto::Model& model = *draft.model;
    out_.reserve(model.bytes.size());
    const proto::Function* function = model.functions.begin();
    auto called = draft.roots.begin() + 1;
    bool has_graph = false;
    for (proto::Reader field(model.bytes); field.next();) {
      const bool is_function = field.tag() == BytesTag(proto::model_field::kFunction);
      const proto::Graph* body = is_function ? &function++->body : nullptr;
      if (called != draft.roots.end() && (*called)->message == body) {
        out_.message_field(proto::model_field::kFunction, [&] { write_function(**called++); });
      } else if (field.tag() != BytesTag(proto::model_field::kGraph)) {
        out_.raw(field.whole());
      } else if (!std::exchange(has_graph, true)) {
        out_.message_field(proto::model_field::kGraph, [&] { write_graph(*draft.roots[0]); });
      }
    }
    for (const auto& copy : draft.copies) {
      out_.message_field(proto::model_field::kFunction, [&] {
        out_.bytes_field(proto::function_field::kName, copy.first);
        CopyFieldsExcept(out_, copy.second->body.bytes, {BytesTag(proto::function_field::kName)});
      });
    }
    return std::string(out_.bytes());
  }

 private:
  static bool IsInitializer(const Variable& variable) {
    const bool fits = variable.is_initializer || (variable.graph->takes_initializers && !variable.is_output);
    return variable.is_input || (variable.uses > 0 && fits);
  }

  void write_function(const Graph& body) {
    using namespace proto::function_field;
    CopyFieldsExcept(out_, body.message->bytes, {BytesTag(kNode), BytesTag(kValueInfo)});
    write_nodes(body, kNode);
    write_declarations(body, kValueInfo);
  }

  void write_graph(const Graph& graph) {
    using namespace proto::graph_field;
    const proto::Graph& message = *graph.message;
    write_nodes(graph, kNode);
    CopyFieldsExcept(
        out_, message.bytes,
        {BytesTag(kNode), BytesTag(kInitializer), BytesTag(kInput), BytesTag(kOutput), BytesTag(kValueInfo)});
    for (const Variable* variable : graph.stored) {
      if (IsInitializer(*variable))
        out_.message_field(kInitializer, [&] { WriteTensor(out_, variable->tensor, variable->name); });
    }
    const proto::ValueInfo* info = message.inputs.begin();
    for (const Variable* input : graph.inputs) write_info(kInput, *info++, input->name);
    info = message.outputs.begin();
    for (Variable* output : graph.outputs) write_info(kOutput, *info++, Current(output)->name);
    write_declarations(graph, kValueInfo);
  }

  void write_info(uint32_t field, const proto::ValueInfo& info, std::string_view name) {
    if (name == info.name) return out_.bytes_field(field, info.bytes);
    out_.message_field(field, [&] {
      out_.bytes_field(proto::value_info_field::kName, name);
      CopyFieldsExcept(out_, info.bytes, {BytesTag(proto::value_info_field::kName)});
    });
  }

  void write_declarations(const Graph& graph, uint32_t field) {
    const auto declare = [&](const Variable& variable) {
      const bool is_listed = variable.is_input || (variable.is_output && !graph.message->is_function);
      if (variable.declared && !is_listed && !variable.declared->type.empty())
        write_info(field, *variable.declared, variable.name);
    };
    for (const Variable* variable : graph.stored) {
      if (variable->uses > 0) declare(*variable);
    }
    for (const Node* node = graph.first; node; node = node->next) {
      for (const Variable* output : node->is_live ? node->outputs : Span<Variable*>()) declare(*output);
    }
  }

  void write_nodes(const Graph& graph, uint32_t field) {
    for (const Variable* variable : graph.stored) {
      if (variable->uses == 0 || IsInitializer(*variable)) continue;
      out_.message_field(field, [&] {
        out_.bytes_field(proto::node_field::kOutput, variable->name);
        out_.bytes_field(proto::node_field::kOpType, "Constant");
        out_.raw(TensorAttribute("value", variable->tensor));
      });
    }
    for (const Node* node = graph.first; node; node = node->next) {
      if (node->is_live) out_.message_field(field, [&] { write_node(*node); });
    }
  }

  void write_node(const Node& node) {
    using namespace proto::node_field;
    for (Variable* input : node.inputs) out_.bytes_field(kInput, input ? Current(input)->name : "");
    for (const Variable* output : node.outputs) out_.bytes_field(kOutput, output->name);
    if (!node.name.empty()) out_.bytes_field(kName, node.name);
    const proto::Attribute* next = node.message->attributes.begin();
    Graph* const* body = node.bodies.begin();
    for (proto::Reader field(node.message->bytes); field.next();) {
      const uint32_t tag = field.tag();
      if (tag == BytesTag(kAttribute) && next++->graph) {
        out_.message_field(kAttribute, [&] {
          CopyFieldsExcept(out_, field.bytes(), {BytesTag(proto::attribute_field::kGraph)});
          out_.message_field(proto::attribute_field::kGraph, [&] { write_graph(**body++); });
        });
      } else if (tag != BytesTag(kInput) && tag != BytesTag(kOutput) && tag != BytesTag(kName)) {
        out_.raw(field.whole());
      }
    }
  }

  proto::Writer out_;
};

}  // namespace

std::string WriteDraft(const Draft& draft) { return DraftWriter().write(draft); }

}  // namespace onnx_light::core::simplify
