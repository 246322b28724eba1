#pragma once

#include <cstdint>
#include <string>

#include "onnx_light/element_types.h"

namespace onnx_light::core {

// TensorProto.DataType. Other numbers pass through untouched.
enum class DType : int32_t {  // NOLINT(performance-enum-size)
  ONNX_LIGHT_ELEMENT_TYPES(ONNX_LIGHT_AS_ENUMERATOR)
};

// The types that sizes are computed in.
inline bool IsIndexType(DType dtype) { return dtype == DType::kInt64 || dtype == DType::kInt32; }
inline bool IsInteger(DType dtype) {
  return (dtype >= DType::kUint8 && dtype <= DType::kInt64) || dtype == DType::kUint32 ||
         dtype == DType::kUint64;
}
inline bool IsWideFloat(DType dtype) { return dtype == DType::kFloat || dtype == DType::kDouble; }
inline bool IsHalfFloat(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }
inline bool IsFloat(DType dtype) { return IsWideFloat(dtype) || IsHalfFloat(dtype); }

// 0 for a string, and for a type that is unknown or newer than this list.
inline int64_t BitWidth(DType dtype) {
  constexpr uint8_t kWidths[] = {0,   32, 8, 8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64, 64,
                                 128, 16, 8, 8, 8,  8,  4,  4,  4, 8, 2,  2,  6,  6};
  const auto number = static_cast<size_t>(dtype);
  return number < std::size(kWidths) ? kWidths[number] : 0;
}

// The name that ONNX's text syntax uses.
void AppendText(std::string& out, DType dtype);

}  // namespace onnx_light::core
