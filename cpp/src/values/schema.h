#pragma once

// What onnx.defs says of each operator version. The table is written by cpp/tools/generate_schemas.py.

#include <string_view>

#include "values/value.h"

namespace onnx_light::core {

// A bit for each element type that is allowed in each kind of value.
struct TypeSet {
  uint32_t tensor;
  uint32_t sequence;
  uint32_t optional_tensor;
  uint32_t optional_sequence;
  bool maps;

  // True also when too little is known of the value to tell.
  bool admits(const Value& value) const;
};

struct Parameter {
  enum Use : uint8_t { kSingle, kOptional, kVariadic, kVariadicMixed };

  const char* name;
  uint8_t type_set;
  uint8_t variable;  // parameters that share one have the same type
  Use use;

  const TypeSet& types() const;
};

// Only attributes that are required, or have an integer or a string as default.
struct AttributeSpec {
  enum Presence : uint8_t { kRequired, kInteger, kString };

  const char* name;
  Presence presence;
  int64_t integer;
  const char* text;
};

struct Schema {
  struct Rows {
    uint16_t start;
    uint8_t count;
  };

  const char* domain;
  const char* name;
  uint8_t since;
  uint8_t min_inputs;
  uint8_t min_outputs;
  Rows input_rows;
  Rows output_rows;
  Rows attribute_rows;

  Span<Parameter> inputs() const;
  Span<Parameter> outputs() const;
  Span<AttributeSpec> attributes() const;
};

// By domain, name and version.
Span<Schema> AllSchemas();

}  // namespace onnx_light::core
