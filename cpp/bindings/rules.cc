// What a rule written in Python sees of its node.

#include <atomic>

#include "dim.h"
#include "gil.h"
#include "values/real.h"
#include "writer/type_writer.h"

namespace onnx_light::bindings {
namespace {

using core::Dim;
using core::OpContext;
using core::Value;

// Lets the inference skip Python, and the GIL, for the operators that it knows.
std::atomic<bool> has_rules{false};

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

  py::list inputs() {
    py::list listed;
    for (int64_t i = 0; i < op().input_count(); ++i) {
      const Value& value = op().input(i);
      const py::object shape = value.has_rank() ? py::object(to_python(value.shape())) : py::none();
      const int dtype = value.is_tensor() ? static_cast<int>(value.dtype()) : 0;
      listed.append(op().has_input(i) ? py::object(py::make_tuple(dtype, shape, contents(value)))
                                      : py::none());
    }
    return listed;
  }

  py::bytes input_type(int64_t index) {
    core::TypeWriter types(op().workspace());
    const Value value = op().input(checked(index)).without_contents();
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

  void set_output(int64_t index, int32_t dtype, py::handle shape, py::handle elements) const {
    core::Output output = op().output(checked(index), static_cast<core::DType>(dtype));
    if (!shape.is_none()) output.set_shape(to_dims(shape));
    if (!elements.is_none() && IsIndexType(output.value().dtype())) output.set_contents(to_dims(elements));
  }

 private:
  static int64_t checked(int64_t index) {
    if (index < 0) throw py::index_error("inputs and outputs are counted from 0");
    return index;
  }

  py::object contents(const Value& value) {
    if (!value.has_contents()) return py::none();
    const core::DType dtype = value.dtype();
    if (!IsWideFloat(dtype) && dtype != core::DType::kFloat16 && dtype != core::DType::kBfloat16)
      return to_python(value.contents());
    py::list items;
    for (const Dim element : value.contents()) {
      const std::optional<double> number = core::NumberOf(element);
      if (!number) return py::none();
      items.append(*number);
    }
    return py::tuple(items);
  }

  OpContext* op_;
  // The dims behind the dim_params that input_type has written.
  std::map<std::string_view, Dim> spelled_;
};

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
  const py::object problem = CallPython(rule, py::make_tuple(call));
  if (!problem.is_none()) op.fail(problem.cast<std::string>());
}

}  // namespace

std::function<core::UserRule(const core::OperatorQuery&)> PythonRules(py::handle fallback) {
  return [fallback = fallback ? Share(py::reinterpret_borrow<py::object>(fallback))
                              : nullptr](const core::OperatorQuery& query) -> core::UserRule {
    if (query.is_known && !has_rules) return {};
    const WithGil gil;
    // Nobody can have registered anything without importing onnx.
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "onnx")) return {};
    py::object rule =
        CallPython(Import("onnx_light.onnx_optim._rules").attr("find"),
                   py::make_tuple(ToText(query.domain), ToText(query.op_type), query.opset, query.is_known,
                                  query.check_type, fallback ? *fallback : py::none()));
    if (rule.is_none()) return {};
    return [rule = Share(std::move(rule))](OpContext& op) { Apply(*rule, op); };
  };
}

void BindRules(py::module_ module) {
  module.def("set_has_rules", [](bool value) { has_rules = value; });
  py::class_<Call, std::shared_ptr<Call>>(module, "Call", py::module_local())
      .def("describe", [](Call& call) { return ToText(core::DescribeNode(call.op().node())); })
      .def("node",
           [](Call& call) {
             const core::proto::Node& node = call.op().node();
             py::list attributes;
             for (const auto& attribute : node.attributes)
               attributes.append(py::make_tuple(ToText(attribute.name), py::bytes(attribute.bytes)));
             return py::make_tuple(py::bytes(node.bytes), attributes);
           })
      .def("inputs", &Call::inputs)
      .def("input_type", &Call::input_type)
      .def("set_output", &Call::set_output)
      .def("set_output_type", &Call::set_output_type)
      .def("new_count",
           [](Call& call, py::handle most) { return call.to_python(call.op().new_count(call.to_dim(most))); })
      .def("broadcast",
           [](Call& call, py::handle a, py::handle b) {
             return call.to_python(call.op().broadcast(call.to_dims(a), call.to_dims(b)));
           })
      .def("combine", [](Call& call, std::string_view how, py::handle first, py::handle second) {
        OpContext& op = call.op();
        const Dim a = call.to_dim(first);
        const Dim b = call.to_dim(second);
        return call.to_python(how == "max"   ? op.max(a, b)
                              : how == "min" ? op.min(a, b)
                                             : op.unify(a, b, "dimensions"));
      });
}

}  // namespace onnx_light::bindings
