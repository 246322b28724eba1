#include "api/eager.h"

#include "bindings.h"

namespace onnx_light::bindings {
namespace {

using core::EagerValue;

// Values travel as capsules, which cost a tenth of what instances of a bound class do.
constexpr const char* kCapsuleName = "onnx_light.eager.Handle";

EagerValue& ValueIn(py::handle handle) {
  void* value = PyCapsule_GetPointer(handle.ptr(), kCapsuleName);
  if (!value) throw py::error_already_set();
  return *static_cast<EagerValue*>(value);
}

core::SmallVector<EagerValue*> ValuesIn(const py::list& handles) {
  core::SmallVector<EagerValue*> values;
  for (const py::handle handle : handles) values.push_back(handle.is_none() ? nullptr : &ValueIn(handle));
  return values;
}

py::tuple ToPython(EagerValue::Owned value) {
  const auto knowledge = static_cast<int>(value->knowledge());
  const py::capsule handle(value.release(), kCapsuleName,
                           [](PyObject* capsule) { delete &ValueIn(capsule); });
  return py::make_tuple(handle, knowledge);
}

py::tuple ToPython(std::vector<EagerValue::Owned> values) {
  py::tuple outputs(values.size());
  for (size_t i = 0; i < values.size(); ++i) outputs[i] = ToPython(std::move(values[i]));
  return outputs;
}

py::tuple Infer(const py::bytes& imports, const py::bytes& node, const py::list& operands,
                int64_t input_count) {
  return ToPython(EagerValue::Infer(std::string_view(imports), std::string_view(node), ValuesIn(operands),
                                    input_count, DefaultSettings()));
}

py::tuple InferModel(const py::bytes& model, const py::list& inputs, bool trusts_declared) {
  core::Settings settings = DefaultSettings();
  if (trusts_declared) settings.trust_declared = true;
  return ToPython(EagerValue::InferModel(std::string_view(model), ValuesIn(inputs), std::move(settings)));
}

py::set OperatorsWithRules(std::string_view domain, int64_t opset) {
  const auto current = core::Registry::Current();
  py::set op_types;
  for (const core::Registry::Entry& entry : (current ? *current : core::Registry::Builtin()).entries()) {
    if (entry.domain == domain && entry.since <= opset) op_types.add(entry.op_type);
  }
  return op_types;
}

py::list Contents(py::handle handle) {
  // Making Python objects can run any code, which may move the value.
  const core::Dims contents(ValueIn(handle).value().contents());
  py::list elements;
  for (const core::Dim element : contents)
    elements.append(element.is_real() ? py::cast(element.real()) : py::cast(element.constant()));
  return elements;
}

}  // namespace

void BindEager(py::module_ module) {
  module.def("define", [](const py::bytes& type, const py::list& sources) {
    return ToPython(EagerValue::Define(std::string_view(type), ValuesIn(sources)));
  });
  module.def("infer", Infer);
  module.def("infer_model", InferModel);
  module.def("operators_with_rules", OperatorsWithRules);
  module.def("contents", Contents);
  module.def("type_of", [](py::handle handle) { return py::bytes(ValueIn(handle).type()); });
  module.def("bytes_used", [](py::handle handle) { return ValueIn(handle).bytes_used(); });
}

}  // namespace onnx_light::bindings
