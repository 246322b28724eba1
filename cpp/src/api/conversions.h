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
// Without contents.
Value ValueOfPublicTensor(const onnx_optim::OptimTensor& tensor, Arena& arena,
                          const std::function<Dim(const onnx_optim::OptimDim&)>& read);

// The options, and the rules that are registered at this moment.
Settings SettingsFor(const onnx_optim::InferenceOptions& options);
// Null if there is none.
UserRule FindRegisteredRule(const OperatorQuery& query);

}  // namespace onnx_light::core
