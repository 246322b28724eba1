#pragma once

#include "onnx_light/onnx_optim/symbolic_dim.h"
#include "values/value.h"

namespace onnx_light::onnx_optim {

core::Dim Inner(SymbolicDim dim);
SymbolicDim Outer(core::Dim dim);

inline core::Dims Inner(const SymbolicShape& shape) {
  core::Dims dims;
  for (const SymbolicDim dim : shape) dims.push_back(Inner(dim));
  return dims;
}

inline SymbolicShape Outer(core::Shape dims) {
  SymbolicShape shape;
  for (const core::Dim dim : dims) shape.push_back(Outer(dim));
  return shape;
}

}  // namespace onnx_light::onnx_optim
