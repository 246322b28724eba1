#pragma once

// A model as a tree of protobuf fields that can be edited, valid or not.

#include <string>
#include <vector>

namespace fuzz {

// What a field holds.
enum class Kind : uint8_t {
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparseTensor,
  kValueInfo,
  kType,
  kTensorType,
  kContainerType,
  kMapType,
  kShape,
  kDimension,
  // The rest are no messages.
  kValueName,
  kBytes,
  kVarint,
  kFixed32,
  kFixed64,
};

struct Field {
  uint32_t number = 0;
  Kind kind = Kind::kBytes;
  std::string bytes = {};
  int64_t integer = 0;
  std::vector<Field> fields = {};

  bool is_message() const { return kind < Kind::kValueName; }
  // The first field with this number, which is added if there is none.
  Field& at(uint32_t wanted, Kind its_kind);
  void remove(uint32_t unwanted);
  // This field and all below it that are of the kind.
  std::vector<Field*> all(Kind wanted);
};

inline Field Number(uint32_t number, int64_t value) { return {number, Kind::kVarint, {}, value}; }
inline Field Message(uint32_t number, Kind kind, std::vector<Field> fields) {
  return {number, kind, {}, 0, std::move(fields)};
}

// Packed integers come out unpacked. What does not parse stays as bytes.
Field ReadModel(std::string_view bytes);
std::string Serialize(const Field& message);

}  // namespace fuzz
