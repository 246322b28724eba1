#pragma once

/// The namespace of the library.
#define ONNX_LIGHT_NAMESPACE onnx_light

namespace ONNX_LIGHT_NAMESPACE {}

// Code that was written for ONNX can go on saying `onnx::NodeProto`, `ONNX_NAMESPACE::NodeProto` and
// `ONNX_API`. A program that also includes ONNX's own headers defines ONNX_LIGHT_NO_ONNX_ALIAS, which
// leaves all three names to them.
#ifndef ONNX_LIGHT_NO_ONNX_ALIAS
namespace onnx = ONNX_LIGHT_NAMESPACE;  // NOLINT(misc-unused-alias-decls)
#ifndef ONNX_NAMESPACE
#define ONNX_NAMESPACE ONNX_LIGHT_NAMESPACE
#endif
/// Expands to nothing: the library is static, and whatever links it decides what to export.
#ifndef ONNX_API
#define ONNX_API
#endif
#endif
