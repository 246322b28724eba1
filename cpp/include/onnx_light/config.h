#pragma once

/// The namespace of the library.
#define ONNX_LIGHT_NAMESPACE onnx_light

/// Expands to nothing: the library is static, and whatever links it decides what to export. It lets
/// declarations that were written for ONNX's own headers compile here.
#ifndef ONNX_API
#define ONNX_API
#endif

namespace ONNX_LIGHT_NAMESPACE {}

// Code that was written for ONNX can go on saying `onnx::NodeProto` or `ONNX_NAMESPACE::NodeProto`.
// A program that also includes ONNX's own headers defines ONNX_LIGHT_NO_ONNX_ALIAS.
#ifndef ONNX_LIGHT_NO_ONNX_ALIAS
namespace onnx = ONNX_LIGHT_NAMESPACE;  // NOLINT(misc-unused-alias-decls)
#ifndef ONNX_NAMESPACE
#define ONNX_NAMESPACE ONNX_LIGHT_NAMESPACE
#endif
#endif
