#pragma once

#include <cstdint>
#include <string>

namespace onnx_light::core {

// TensorProto.DataType. Other numbers pass through untouched.
enum class DType : int32_t {  // NOLINT(performance-enum-size)
  kUndefined = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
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

// The name that ONNX's text syntax uses.
void AppendText(std::string& out, DType dtype);

}  // namespace onnx_light::core
