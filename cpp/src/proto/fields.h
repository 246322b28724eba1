#pragma once

// The field numbers of onnx.proto.

#include <cstdint>
#include <string_view>

namespace onnx_light::core::proto {

// The default domain has two names.
inline std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

// clang-format off
namespace model_field { enum : uint8_t { kIrVersion = 1, kGraph = 7, kOpsetImport = 8, kFunction = 25 }; }
namespace opset_field { enum : uint8_t { kDomain = 1, kVersion = 2 }; }
namespace function_field {
enum : uint8_t { kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpsetImport = 9, kDomain = 10, kDefault = 11,
                 kValueInfo = 12, kOverload = 13 };
}
namespace graph_field {
enum : uint8_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13, kSparseInitializer = 15 };
}
namespace node_field {
enum : uint8_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8 };
}
namespace attribute_field {
enum : uint8_t {
  kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7, kInts = 8, kStrings = 9,
  kTypeProto = 14, kType = 20, kReference = 21, kSparseTensor = 22,
};
}
namespace tensor_field {
enum : uint8_t {
  kDims = 1, kDataType = 2, kFloatData = 4, kInt32Data = 5, kInt64Data = 7, kName = 8, kRawData = 9,
  kDoubleData = 10, kUint64Data = 11, kExternalData = 13, kDataLocation = 14,
};
}
namespace entry_field { enum : uint8_t { kKey = 1, kValue = 2 }; }
namespace sparse_field { enum : uint8_t { kValues = 1, kIndices = 2, kDims = 3 }; }
namespace value_info_field { enum : uint8_t { kName = 1, kType = 2 }; }
// Of the messages inside a TypeProto.
namespace tensor_type_field { enum : uint8_t { kElemType = 1, kShape = 2 }; }
namespace container_field { enum : uint8_t { kElement = 1, kMapValue = 2 }; }
namespace shape_field { enum : uint8_t { kDim = 1 }; }
namespace dimension_field { enum : uint8_t { kValue = 1, kParam = 2 }; }
// clang-format on

}  // namespace onnx_light::core::proto
