#include "onnx_light/onnx_optim/optim_tensor.h"

#include "api/conversions.h"

namespace onnx_light::onnx_optim {

bool OptimShape::IsFullyKnown() const {
  const auto is_size = [](const OptimDim& dim) { return dim.IsInt() && dim.AsInt() >= 0; };
  return has_rank_ && std::all_of(dims_.begin(), dims_.end(), is_size);
}

std::string ToString(TensorType type) {
  core::Arena arena;
  return TypeName(core::ValueOfPublicType(type, arena));
}

std::string ToString(const OptimDim& dim) { return dim.IsInt() ? std::to_string(dim.AsInt()) : dim.AsExpr(); }

std::string ToString(const OptimShape& shape) {
  if (!shape.HasRank()) return "?";
  std::string text = "[";
  for (size_t axis = 0; axis < shape.Rank(); ++axis)
    text += core::Text(axis == 0 ? "" : ",", ToString(shape[axis]));
  return text + "]";
}

}  // namespace onnx_light::onnx_optim
