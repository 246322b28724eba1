#include "bindings.h"
#include "inference/incremental.h"

namespace onnx_light::bindings {
namespace {

using core::IncrementalInference;
using Result = IncrementalInference::Result;
using Operands = core::SmallVector<const Result*>;

// Results travel as capsules, which cost a tenth of what instances of a bound class do.
constexpr const char* kCapsuleName = "onnx_light.eager.Handle";

const Result& ResultIn(py::handle handle) {
  const void* result = PyCapsule_GetPointer(handle.ptr(), kCapsuleName);
  if (!result) throw py::error_already_set();
  return *static_cast<const Result*>(result);
}

const Result& FreshResultIn(const IncrementalInference& engine, py::handle handle) {
  if (engine.is_stale(ResultIn(handle))) throw py::value_error("the handle is stale");
  return ResultIn(handle);
}

void Untrack(py::handle object) {
  if (PyObject_GC_IsTracked(object.ptr())) PyObject_GC_UnTrack(object.ptr());
}

py::tuple ToPython(Result result) {
  const auto knowledge = static_cast<int>(core::KnowledgeOf(result.value));
  const py::capsule handle(new Result(std::move(result)), kCapsuleName,
                           [](PyObject* capsule) { delete &ResultIn(capsule); });
  py::tuple pair = py::make_tuple(handle, knowledge);
  Untrack(pair);
  return pair;
}

// Returns false if one of them is stale.
bool ReadOperands(const IncrementalInference& engine, const py::list& handles, Operands& operands) {
  for (const py::handle handle : handles) {
    operands.push_back(handle.is_none() ? nullptr : &ResultIn(handle));
    if (operands[-1] && engine.is_stale(*operands[-1])) return false;
  }
  return true;
}

py::object Define(IncrementalInference& engine, const py::bytes& type, const py::list& sources) {
  Operands operands;
  if (!ReadOperands(engine, sources, operands)) return py::none();
  return ToPython(engine.define(std::string_view(type), operands));
}

py::object Infer(IncrementalInference& engine, const py::bytes& imports, const py::bytes& node,
                 const py::list& handles, int64_t input_count, bool strict) {
  Operands operands;
  if (!ReadOperands(engine, handles, operands)) return py::none();
  auto results =
      engine.infer(std::string_view(imports), std::string_view(node), operands, input_count, strict);
  py::tuple outputs(results.size());
  for (size_t i = 0; i < results.size(); ++i) outputs[i] = ToPython(std::move(results[i]));
  Untrack(outputs);
  return std::move(outputs);
}

py::list Contents(const IncrementalInference& engine, py::handle handle) {
  py::list elements;
  for (const core::Dim element : FreshResultIn(engine, handle).value.contents()) {
    elements.append(element.is_real() ? py::cast(element.real()) : py::cast(element.constant()));
  }
  return elements;
}

}  // namespace

void BindEager(py::module_ module) {
  module.def("untrack", [](const py::tuple& objects) {
    for (const py::handle object : objects) Untrack(object);
  });
  py::class_<IncrementalInference>(module, "Engine")
      .def(py::init())
      .def("collect_garbage", &IncrementalInference::collect_garbage)
      .def("bytes_used", &IncrementalInference::bytes_used)
      .def("define", Define)
      .def("infer", Infer)
      .def("contents", Contents)
      .def("is_stale", [](const IncrementalInference& engine,
                          py::handle handle) { return engine.is_stale(ResultIn(handle)); })
      .def("type_of", [](IncrementalInference& engine, py::handle handle) {
        return py::bytes(engine.type_of(FreshResultIn(engine, handle)));
      });
}

}  // namespace onnx_light::bindings
