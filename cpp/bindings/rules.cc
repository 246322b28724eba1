// What a rule written in Python sees of its node.

#include <pybind11/stl.h>

#include "api/rule_values.h"
#include "dim.h"
#include "gil.h"
#include "writer/type_writer.h"

namespace onnx_light::bindings {
namespace {

using core::Dim;
using core::OpContext;
using core::Value;

// One call of a rule. Python may keep it, and the dims that hold it, after the inference is gone.
class Call : public DimHome {
 public:
  explicit Call(OpContext& op) : op_(&op) {}
  void end() { op_ = nullptr; }

  OpContext& op() const {
    if (!op_) throw std::runtime_error("a rule's node and dims cannot be used after the rule has returned");
    return *op_;
  }

  void require_alive() const override { op(); }
  bool can_end() const override { return true; }

  // As it is stored, and its attributes by name with references resolved.
  py::tuple node() const {
    py::list attributes;
    for (const auto& attribute : op().node().attributes)
      attributes.append(py::make_tuple(ToText(attribute.name), py::bytes(attribute.bytes)));
    return py::make_tuple(py::bytes(op().node().bytes), attributes);
  }

  py::list inputs() {
    py::list listed;
    for (int64_t i = 0; i < op().input_count(); ++i) listed.append(described(input(i)));
    return listed;
  }

  // The element type, the shape and the contents.
  py::tuple described(const Value& value) {
    const py::object shape = value.has_rank() ? py::object(to_python(value.shape())) : py::none();
    return py::make_tuple(value.is_tensor() ? static_cast<int>(value.dtype()) : 0, shape, contents(value));
  }

  const Value& input(int64_t index) const { return op().input(checked(index)); }

  py::bytes input_type(int64_t index) {
    core::TypeWriter types(op().workspace());
    const Value value = input(index).without_contents();
    core::MapDims(value, op().arena(), [&](Dim dim) { return spelled_[types.text(dim)] = dim; });
    core::proto::Writer out;
    types.write(out, value);
    return {out.bytes().data(), out.size()};
  }

  void set_output_type(int64_t index, std::string_view type) {
    core::Arena& arena = op().arena();
    const auto read = [&](const core::proto::Dimension& dim) {
      const auto known = spelled_.find(dim.param);
      if (!dim.param.empty() && known != spelled_.end()) return known->second;
      return core::IsGeneratedName(dim.param) ? Dim::Unknown() : DeclaredDim(dim, op().workspace().table);
    };
    op().set_output(checked(index),
                    ValueOfType(core::proto::ParseType(arena.copy(type), arena), arena, read));
  }

  void set_output(int64_t index, int32_t dtype, py::handle shape, py::handle elements) {
    op().set_output(checked(index), tensor(dtype, shape));
    if (!elements.is_none() && IsIndexType(static_cast<core::DType>(dtype)))
      SetRuleContents(op(), index, to_dims(elements));
  }

  void set_sequence(int64_t index, int32_t dtype, py::handle shape, py::handle length) {
    op().set_output(checked(index), Value::Sequence(tensor(dtype, shape), to_dim(length), op().arena()));
  }

 private:
  static int64_t checked(int64_t index) {
    if (index < 0) throw py::index_error("inputs and outputs are counted from 0");
    return index;
  }

  Value tensor(int32_t dtype, py::handle shape) {
    Value value = Value::Tensor(static_cast<core::DType>(dtype));
    if (!shape.is_none()) value.set_shape(to_dims(shape), op().arena());
    return value;
  }

  py::object contents(const Value& value) {
    if (!value.has_contents()) return py::none();
    if (!IsFloat(value.dtype())) return to_python(value.contents());
    const auto numbers = core::NumbersOf(value.contents());
    return numbers ? py::object(py::tuple(py::cast(*numbers))) : py::none();
  }

  OpContext* op_;
  // The dims behind the dim_params that input_type has written.
  std::map<std::string_view, Dim> spelled_;
};

// The base class of Python's RuleContext, which is made as a copy of one.
struct CallHandle {
  Call* operator->() const { return call.get(); }

  std::shared_ptr<Call> call;
};

template <class Work>
auto OfTwoDims(Work work) {
  return [work](const CallHandle& self, py::handle a, py::handle b) {
    const auto run = [&] { return work(self->op(), self->to_dim(a), self->to_dim(b)); };
    if constexpr (std::is_void_v<decltype(run())>) {
      run();
    } else {
      return self->to_python(run());
    }
  };
}

// Inferences may end on a thread that does not hold the GIL.
std::shared_ptr<py::object> Share(py::object object) {
  return {new py::object(std::move(object)), [](py::object* held) {
            const WithGil gil;
            delete held;
          }};
}

// `rule` returns what is wrong with the node, or None.
void Apply(const py::object& rule, OpContext& op) {
  const WithGil gil;
  const auto call = std::make_shared<Call>(op);
  const std::unique_ptr<Call, void (*)(Call*)> ender(call.get(), [](Call* ended) { ended->end(); });
  const py::object problem = CallPython(rule, py::make_tuple(CallHandle{call}));
  if (!problem.is_none()) op.fail(problem.cast<std::string>());
}

core::UserRule FromPython(py::object rule) {
  if (rule.is_none()) return nullptr;
  return [rule = Share(std::move(rule))](OpContext& op) { Apply(*rule, op); };
}

// Nothing if the node's domain is not imported.
std::optional<int64_t> Imported(int64_t opset) {
  return opset >= 0 && opset <= INT32_MAX ? std::optional(opset) : std::nullopt;
}

}  // namespace

std::function<core::UserRule(const core::OperatorQuery&)> SchemaRules(py::handle fallback) {
  const auto held = fallback ? Share(py::reinterpret_borrow<py::object>(fallback)) : nullptr;
  return [held](const core::OperatorQuery& query) -> core::UserRule {
    const WithGil gil;
    // Nobody can have registered a schema without importing onnx.
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "onnx")) return nullptr;
    return FromPython(CallPython(
        Import("onnx_light.onnx_optim._rules").attr("find_missing"),
        py::make_tuple(ToText(query.domain), ToText(query.op_type), Imported(query.opset).value_or(INT32_MAX),
                       query.check_type, held ? *held : py::none())));
  };
}

void BindRules(py::module_ module) {
  using namespace py::literals;
  module.def("register", [](std::string domain, std::string op_type, int64_t since, py::object rule) {
    return core::Registry::Register(
               {std::move(domain), std::move(op_type), since, FromPython(std::move(rule))}) != nullptr;
  });
  py::class_<CallHandle>(module, "Context", py::module_local())
      .def(py::init<const CallHandle&>())
      .def_property_readonly("opset", [](const CallHandle& self) { return Imported(self->op().opset()); })
      .def("_describe", [](const CallHandle& self) { return ToText(core::DescribeNode(self->op().node())); })
      .def("_node", [](const CallHandle& self) { return self->node(); })
      .def("_inputs", [](const CallHandle& self) { return self->inputs(); })
      .def("_item",
           [](const CallHandle& self, int64_t index) { return self->described(ItemOf(self->input(index))); })
      .def("_input_type", [](const CallHandle& self, int64_t index) { return self->input_type(index); })
      .def("_set_output_type", [](const CallHandle& self, int64_t index,
                                  std::string_view type) { self->set_output_type(index, type); })
      .def(
          "length",
          [](const CallHandle& self, int64_t index) { return self->to_python(self->input(index).length()); },
          "index"_a)
      .def(
          "set_output",
          [](const CallHandle& self, int64_t index, int32_t dtype, py::handle shape, py::handle contents) {
            self->set_output(index, dtype, shape, contents);
          },
          "index"_a, "dtype"_a, "shape"_a = py::none(), "contents"_a = py::none())
      .def(
          "set_sequence",
          [](const CallHandle& self, int64_t index, int32_t dtype, py::handle shape, py::handle length) {
            self->set_sequence(index, dtype, shape, length);
          },
          "index"_a, "dtype"_a, "shape"_a = py::none(), "length"_a = py::none())
      .def(
          "new_count",
          [](const CallHandle& self, py::handle most) {
            return self->to_python(self->op().new_count(self->to_dim(most)));
          },
          "at_most"_a = py::none())
      .def(
          "count_macs",
          [](const CallHandle& self, py::handle count) { self->op().count_macs({self->to_dim(count)}); },
          "count"_a)
      .def(
          "broadcast",
          [](const CallHandle& self, py::handle a, py::handle b) {
            return self->to_python(self->op().broadcast(self->to_dims(a), self->to_dims(b)));
          },
          "a"_a, "b"_a)
      .def("max", OfTwoDims([](OpContext& op, Dim a, Dim b) { return op.max(a, b); }), "a"_a, "b"_a)
      .def("min", OfTwoDims([](OpContext& op, Dim a, Dim b) { return op.min(a, b); }), "a"_a, "b"_a)
      .def("unify", OfTwoDims([](OpContext& op, Dim a, Dim b) { return op.unify(a, b, "dimensions"); }),
           "a"_a, "b"_a)
      .def("require_at_most",
           OfTwoDims([](OpContext& op, Dim a, Dim b) { op.require_at_most(a, b, "the rule"); }), "a"_a, "b"_a)
      .def("assume_at_most",
           OfTwoDims([](OpContext& op, Dim a, Dim b) { op.assume(b - a, core::Interval::AtLeast(0)); }),
           "a"_a, "b"_a);
}

}  // namespace onnx_light::bindings
