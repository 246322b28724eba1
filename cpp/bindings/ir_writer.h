#pragma once

// An onnx_ir.Model as a ModelProto, with only what the core reads. onnx-ir's own serializer takes ten times
// as long as the inference. In place of its doc string, each graph, function and node has a ticket: its
// index in `graphs` or `nodes`.

#include <cstring>
#include <unordered_set>

#include "gil.h"
#include "ir_names.h"
#include "proto/fields.h"
#include "proto/messages.h"
#include "proto/type.h"

namespace onnx_light::bindings {

namespace ir_field {
enum : uint8_t {
  kNodeTicket = 6,
  kFunctionTicket = 8,
  kGraphTicket = 10,
  kParameter = 6,  // of a function: an attribute without a default
  kTensors = 10,
  kGraphs = 11,
};
}  // namespace ir_field

class IrWriter {
 public:
  // `encoder` serializes tensors, and the types and attributes that are rare.
  explicit IrWriter(py::handle encoder)
      : encode_initializer_(encoder.attr("initializer")),
        encode_tensor_(encoder.attr("tensor")),
        encode_type_(encoder.attr("value_type")),
        encode_attribute_(encoder.attr("attribute")),
        tensor_type_(Import("onnx_ir").attr("TensorType")) {}

  // Returns the bytes, each graph or function with its values by name, and the nodes.
  py::tuple write(py::handle model) {
    using namespace core::proto::model_field;
    const py::tuple fields = Call(Getter("ir_version", "opset_imports", "graph", "functions"), model);
    out_.integer_field(kIrVersion, fields[0].cast<int64_t>());
    write_opsets(kOpsetImport, fields[1]);
    out_.message_field(kGraph, [&] { write_graph(fields[2]); });
    for (const auto entry : py::dict(fields[3]))
      out_.message_field(kFunction, [&] { write_function(entry.second); });
    return py::make_tuple(py::bytes(out_.bytes()), graphs_, nodes_);
  }

 private:
  using AttributeType = core::proto::AttributeType;
  // Each with its name, its type and its shape.
  using Values = std::vector<std::pair<py::handle, py::tuple>>;

  // Properties are Python code, so they are read through CallPython, several at a time.
  template <class... Names>
  static py::object Getter(Names... names) {
    return Import("operator").attr("attrgetter")(names...);
  }
  static py::object Call(py::handle function, py::handle argument) {
    return CallPython(function, py::make_tuple(argument));
  }
  static py::tuple Items(py::handle items) {
    return PyTuple_CheckExact(items.ptr()) ? py::reinterpret_borrow<py::tuple>(items)
                                           : py::tuple(Call(py::type::of(py::tuple()), items));
  }
  static py::handle At(const py::tuple& items, Py_ssize_t index) {
    return PyTuple_GET_ITEM(items.ptr(), index);
  }
  static std::string_view View(py::handle text) {
    if (text.is_none()) return {};
    if (PyBytes_Check(text.ptr()))
      return {PyBytes_AS_STRING(text.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(text.ptr()))};
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (!data) throw py::error_already_set();
    return {data, static_cast<size_t>(size)};
  }

  void write_text(uint32_t field, py::handle text) {
    if (const std::string_view view = View(text); !view.empty()) out_.bytes_field(field, view);
  }

  void write_opsets(uint32_t field, const py::dict& opsets) {
    for (const auto opset : opsets) {
      out_.message_field(field, [&] {
        write_text(core::proto::opset_field::kDomain, opset.first);
        out_.integer_field(core::proto::opset_field::kVersion, opset.second.cast<int64_t>());
      });
    }
  }

  void write_ticket(uint32_t field, py::list& owners, py::handle owner) {
    out_.bytes_field(field, std::to_string(owners.size()));
    owners.append(owner);
  }

  // The ticket comes first, where TicketOf finds it at once.
  void enter(uint32_t ticket_field, py::handle graph) {
    // Its values could hold the shapes of only one use.
    if (!entered_.insert(graph.ptr()).second)
      throw std::invalid_argument("a graph is used in two places of the model; clone it for one of them");
    if (++depth_ > core::proto::kMaxGraphDepth + 1) throw std::invalid_argument("the graphs nest too deeply");
    const py::dict values;
    write_ticket(ticket_field, graphs_, py::make_tuple(graph, values));
    names_.enter(values);
  }
  void leave() {
    names_.leave();
    --depth_;
  }

  void write_graph(py::handle graph) {
    using namespace core::proto::graph_field;
    enter(ir_field::kGraphTicket, graph);
    const py::tuple fields = Call(graph_fields_, graph);
    const py::tuple outputs = Items(fields[2]);
    write_text(kName, fields[0]);
    for (const py::handle input : Items(fields[1])) {
      const py::tuple value = Call(value_fields_, input);
      write_info(kInput, names_.define(input, At(value, 0)), value);
    }
    reserve(outputs);
    for (const auto entry : py::dict(fields[3])) write_initializer(entry.second);
    std::unordered_set<const PyObject*> listed;
    for (const py::handle output : outputs) listed.insert(output.ptr());
    for (const py::handle node : Items(graph)) write_node(kNode, kValueInfo, node, listed);
    for (const py::handle output : outputs) write_info(kOutput, name_of(output), Call(value_fields_, output));
    leave();
  }

  void write_function(py::handle function) {
    using namespace core::proto::function_field;
    names_ = IrNames();
    enter(ir_field::kFunctionTicket, function);
    const py::tuple fields = Call(function_fields_, function);
    const py::tuple outputs = Items(fields[5]);
    write_text(kName, fields[0]);
    write_text(kDomain, fields[1]);
    write_text(kOverload, fields[2]);
    write_opsets(kOpsetImport, fields[3]);
    for (const py::handle input : Items(fields[4])) {
      const py::tuple value = Call(value_fields_, input);
      const py::handle name = names_.define(input, At(value, 0));
      out_.bytes_field(kInput, View(name));
      if (!At(value, 1).is_none()) write_info(kValueInfo, name, value);
    }
    reserve(outputs);
    for (const py::handle node : Items(function)) write_node(kNode, kValueInfo, node, {});
    for (const py::handle output : outputs) out_.bytes_field(kOutput, View(name_of(output)));
    std::vector<py::handle> without_default;  // last, as onnx-ir orders them when it loads a function
    for (const auto entry : py::dict(fields[6])) {
      if (At(Call(attribute_fields_, entry.second), 2).is_none()) {
        without_default.push_back(entry.first);
      } else {
        out_.message_field(kDefault, [&] { write_attribute(entry.second); });
      }
    }
    for (const py::handle name : without_default) write_text(ir_field::kParameter, name);
    leave();
  }

  void reserve(const py::tuple& outputs) {
    if (depth_ > 1) return;
    for (const py::handle output : outputs) names_.reserve(output, Call(name_, output));
  }

  py::handle name_of(py::handle value) {
    const py::handle name = names_.find(value);
    return name ? name : names_.promise(value, Call(name_, value));
  }

  void write_initializer(py::handle initializer) {
    const bool is_input = static_cast<bool>(names_.find(initializer));
    const py::tuple value = Call(value_fields_, initializer);
    const py::handle name = names_.define(initializer, At(value, 0));
    if (!is_input && !At(value, 1).is_none()) write_info(core::proto::graph_field::kValueInfo, name, value);
    const py::object tensor = Call(encode_initializer_, initializer);
    if (tensor.is_none()) return;
    out_.message_field(core::proto::graph_field::kInitializer, [&] {
      out_.raw(View(tensor));
      out_.bytes_field(core::proto::tensor_field::kName, View(name));
    });
  }

  // `listed` has the values that need no entry in value_info.
  void write_node(uint32_t field, uint32_t info_field, py::handle node,
                  const std::unordered_set<const PyObject*>& listed) {
    using namespace core::proto::node_field;
    const py::tuple fields = Call(node_fields_, node);
    Values typed;
    out_.message_field(field, [&] {
      write_ticket(ir_field::kNodeTicket, nodes_, node);
      write_text(kOpType, At(fields, 0));
      write_text(kDomain, At(fields, 1));
      write_text(kOverload, At(fields, 2));
      write_text(kName, At(fields, 3));
      for (const py::handle input : Items(At(fields, 4)))
        out_.bytes_field(kInput, input.is_none() ? std::string_view() : View(name_of(input)));
      // Before the outputs, whose names a subgraph may use too.
      for (const auto entry : py::reinterpret_borrow<py::dict>(At(fields, 6)))
        out_.message_field(kAttribute, [&] { write_attribute(entry.second); });
      int omitted = 0;  // onnx-ir leaves out those at the end
      const py::tuple outputs = Items(At(fields, 5));
      for (const py::handle output : outputs) {
        py::tuple value = Call(value_fields_, output);
        if (outputs.size() > 1 && IsOmitted(output, At(value, 0))) {
          ++omitted;
          continue;
        }
        for (; omitted > 0; --omitted) out_.bytes_field(kOutput, {});
        const py::handle name = names_.define(output, At(value, 0));
        out_.bytes_field(kOutput, View(name));
        if (!At(value, 1).is_none() && listed.count(output.ptr()) == 0)
          typed.emplace_back(name, std::move(value));
      }
    });
    for (const auto& [name, value] : typed) write_info(info_field, name, value);
  }

  static bool IsOmitted(py::handle output, py::handle name) {
    const auto ask = [&](const char* method) {
      return py::bool_(CallPython(output.attr(method), py::tuple()));
    };
    return !name.is_none() && View(name).empty() && !ask("uses") && !ask("is_graph_output");
  }

  void write_info(uint32_t field, py::handle name, const py::tuple& value) {
    out_.message_field(field, [&] {
      out_.bytes_field(core::proto::value_info_field::kName, View(name));
      if (At(value, 1).is_none()) return;
      out_.message_field(core::proto::value_info_field::kType,
                         [&] { write_type(At(value, 1), At(value, 2)); });
    });
  }

  void write_type(py::handle type, py::handle shape) {
    const auto leave_to_python = [&] {
      out_.raw(View(CallPython(encode_type_, py::make_tuple(type, shape))));
    };
    if (!py::type::handle_of(type).is(tensor_type_)) return leave_to_python();
    core::SmallVector<core::proto::Dimension> dims;
    for (const py::handle dim : shape.is_none() ? py::tuple() : py::tuple(Call(dims_, shape))) {
      if (!PyLong_Check(dim.ptr())) {
        dims.push_back({-1, View(Call(value_, dim)), {}});  // the dim keeps its text alive
      } else if (const auto size = dim.cast<int64_t>(); size >= 0) {
        dims.push_back({size, {}, {}});
      } else {
        return leave_to_python();  // WriteType would drop it
      }
    }
    core::proto::Type written;
    written.kind = core::proto::TypeKind::kTensor;
    written.elem_type = Call(dtype_, type).cast<int32_t>();
    written.has_shape = !shape.is_none();
    written.dims = dims.span();
    core::proto::WriteType(out_, written);
  }

  void write_float(uint32_t field, py::handle number) {
    const auto real = number.cast<float>();
    char bytes[sizeof real];
    std::memcpy(bytes, &real, sizeof real);
    out_.varint(core::proto::Fixed32Tag(field));
    out_.raw({bytes, sizeof bytes});
  }

  // In the order of protobuf, since the simplifier compares attributes with its own by their bytes.
  void write_attribute(py::handle attribute) {
    using namespace core::proto::attribute_field;
    const py::tuple fields = Call(attribute_fields_, attribute);
    const auto type = At(fields, 1).cast<int>();
    write_text(kName, At(fields, 0));
    if (!At(fields, 2).is_none()) write_payload(attribute, type, At(fields, 2));
    out_.integer_field(kType, type);
    write_text(kReference, At(fields, 3));
  }

  void write_payload(py::handle attribute, int type, py::handle value) {
    using namespace core::proto::attribute_field;
    switch (type) {
      case static_cast<int>(AttributeType::kInt):
        return out_.integer_field(kInt, value.cast<int64_t>());
      case static_cast<int>(AttributeType::kFloat):
        return write_float(kFloat, value);
      case static_cast<int>(AttributeType::kString):
        return out_.bytes_field(kString, View(value));
      case static_cast<int>(AttributeType::kTensor):
        return out_.bytes_field(kTensor, View(Call(encode_tensor_, value)));
      case static_cast<int>(AttributeType::kGraph):
        return out_.message_field(kGraph, [&] { write_graph(value); });
      case static_cast<int>(AttributeType::kInts):
        for (const py::handle item : Items(value)) out_.integer_field(kInts, item.cast<int64_t>());
        return;
      case static_cast<int>(AttributeType::kFloats):
        for (const py::handle item : Items(value)) write_float(kFloats, item);
        return;
      case static_cast<int>(AttributeType::kStrings):
        for (const py::handle item : Items(value)) out_.bytes_field(kStrings, View(item));
        return;
      case kTensorsType:
        for (const py::handle item : Items(value))
          out_.bytes_field(ir_field::kTensors, View(Call(encode_tensor_, item)));
        return;
      case kGraphsType:
        for (const py::handle item : Items(value))
          out_.message_field(ir_field::kGraphs, [&] { write_graph(item); });
        return;
      default:
        out_.raw(View(Call(encode_attribute_, attribute)));
    }
  }

  // The core reads no attribute of these types.
  static constexpr int kTensorsType = 9;
  static constexpr int kGraphsType = 10;

  const py::object encode_initializer_;
  const py::object encode_tensor_;
  const py::object encode_type_;
  const py::object encode_attribute_;
  const py::object tensor_type_;
  const py::object graph_fields_ = Getter("name", "inputs.data", "outputs.data", "initializers.data");
  const py::object function_fields_ =
      Getter("name", "domain", "overload", "opset_imports", "inputs.data", "outputs.data", "attributes.data");
  const py::object node_fields_ =
      Getter("op_type", "domain", "overload", "name", "inputs", "outputs", "attributes.data");
  const py::object attribute_fields_ = Getter("name", "type", "value", "ref_attr_name");
  const py::object value_fields_ = Getter("name", "type", "shape");
  const py::object name_ = Getter("name");
  const py::object dtype_ = Getter("dtype");
  const py::object dims_ = Getter("dims");
  const py::object value_ = Getter("value");

  core::proto::Writer out_;
  IrNames names_;
  py::list graphs_;
  py::list nodes_;
  std::unordered_set<const PyObject*> entered_;
  int depth_ = 0;
};

// The index of a graph or a function that an IrWriter has written.
inline size_t TicketOf(const core::proto::Graph& graph) {
  core::proto::Reader field(graph.bytes);
  field.next();
  return std::stoul(std::string(field.bytes()));
}

}  // namespace onnx_light::bindings
