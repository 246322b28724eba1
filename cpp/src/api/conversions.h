#pragma once

// Between the public types and the core's.

#include "onnx_light/onnx_optim/shape_inference.h"
#include "writer/type_writer.h"

namespace onnx_light::core {

onnx_optim::TensorType PublicType(const Value& value);
// A value of that type, with no shape at any level.
Value ValueOfPublicType(onnx_optim::TensorType type, Arena& arena);

onnx_optim::OptimDim PublicDim(Dim dim, TypeWriter& types);
onnx_optim::OptimTensor PublicTensor(const Value& value,
                                     const std::function<onnx_optim::OptimDim(Dim)>& spell);
// A value of that type whose innermost tensors have `shape`, and whose outermost sequence has `length`.
Value ValueOfPublicType(onnx_optim::TensorType type, std::optional<Shape> shape, Dim length, Arena& arena);
// Without contents.
Value ValueOfPublicTensor(const onnx_optim::OptimTensor& tensor, Arena& arena,
                          const std::function<Dim(const onnx_optim::OptimDim&)>& read);

// The options, and the rules that are registered at this moment.
Settings SettingsFor(const onnx_optim::InferenceOptions& options);
// Those that are registered for the process at this moment, and then `rules`.
std::shared_ptr<const Registry> RegistryWith(const onnx_optim::RuleRegistry& rules);

}  // namespace onnx_light::core
