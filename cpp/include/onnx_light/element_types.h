#pragma once

/// Calls `X(name, enumerator, number)` for each element type of TensorProto.DataType, in order.
#define ONNX_LIGHT_ELEMENT_TYPES(X)      \
  X(UNDEFINED, kUndefined, 0)            \
  X(FLOAT, kFloat, 1)                    \
  X(UINT8, kUint8, 2)                    \
  X(INT8, kInt8, 3)                      \
  X(UINT16, kUint16, 4)                  \
  X(INT16, kInt16, 5)                    \
  X(INT32, kInt32, 6)                    \
  X(INT64, kInt64, 7)                    \
  X(STRING, kString, 8)                  \
  X(BOOL, kBool, 9)                      \
  X(FLOAT16, kFloat16, 10)               \
  X(DOUBLE, kDouble, 11)                 \
  X(UINT32, kUint32, 12)                 \
  X(UINT64, kUint64, 13)                 \
  X(COMPLEX64, kComplex64, 14)           \
  X(COMPLEX128, kComplex128, 15)         \
  X(BFLOAT16, kBfloat16, 16)             \
  X(FLOAT8E4M3FN, kFloat8e4m3fn, 17)     \
  X(FLOAT8E4M3FNUZ, kFloat8e4m3fnuz, 18) \
  X(FLOAT8E5M2, kFloat8e5m2, 19)         \
  X(FLOAT8E5M2FNUZ, kFloat8e5m2fnuz, 20) \
  X(UINT4, kUint4, 21)                   \
  X(INT4, kInt4, 22)                     \
  X(FLOAT4E2M1, kFloat4e2m1, 23)         \
  X(FLOAT8E8M0, kFloat8e8m0, 24)         \
  X(UINT2, kUint2, 25)                   \
  X(INT2, kInt2, 26)                     \
  X(FLOAT6E2M3, kFloat6e2m3, 27)         \
  X(FLOAT6E3M2, kFloat6e3m2, 28)

#define ONNX_LIGHT_AS_IN_PROTO(name, enumerator, number) name = (number),
#define ONNX_LIGHT_AS_ENUMERATOR(name, enumerator, number) enumerator = (number),
