#pragma once

// The messages that edits add.

#include <string>

#include "proto/wire.h"
#include "values/value.h"

namespace onnx_light::core::simplify {

// The bytes of one element; 0 for strings and for types that are packed or rare.
int64_t ByteWidth(DType dtype);

// A TensorProto without a name. The elements are numbers, and the type is bool, int32, int64, float or
// double.
std::string EncodeTensor(DType dtype, Span<int64_t> shape, Span<Dim> elements);
// Writes a TensorProto's fields, with this name in place of its own.
void WriteTensor(proto::Writer& out, std::string_view tensor, std::string_view name);

// Each is a field of a NodeProto.
std::string IntegerAttribute(std::string_view name, int64_t value);
std::string ListAttribute(std::string_view name, Span<int64_t> values);
std::string TensorAttribute(std::string_view name, std::string_view tensor);

}  // namespace onnx_light::core::simplify
