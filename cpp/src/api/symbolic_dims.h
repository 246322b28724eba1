#pragma once

#include "onnx_light/onnx_optim/symbolic_dim.h"
#include "values/value.h"

namespace onnx_light::onnx_optim {

// A SymbolicDim is a core::Dim whose members are out of the public headers' sight.
template <class To, class From>
To Reinterpreted(From from) {
  static_assert(sizeof(To) == sizeof(From) && std::is_trivially_copyable_v<To> &&
                std::is_trivially_copyable_v<From>);
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}
inline core::Dim Inner(SymbolicDim dim) { return Reinterpreted<core::Dim>(dim); }
inline SymbolicDim Outer(core::Dim dim) { return Reinterpreted<SymbolicDim>(dim); }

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
