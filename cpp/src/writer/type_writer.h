#pragma once

#include "inference/walker.h"

namespace onnx_light::core {

// A longer formula is written as a new symbol.
inline constexpr size_t kMaxFormulaLength = 200;

// Spells dims and types for the outside, giving new symbols their names on the way.
class TypeWriter {
 public:
  explicit TypeWriter(Workspace& workspace) : workspace_(workspace) {}

  // The dim_param for a formula; empty for a number, and for what cannot be written.
  std::string_view text(Dim dim) { return dim.is_formula() ? spelling(dim).text : std::string_view(); }
  // `dim`, or the new symbol that is written in its place.
  Dim written(Dim dim) { return dim.is_formula() ? spelling(dim).dim : dim; }

  Workspace& workspace() const { return workspace_; }

  // Has the last word on the shape of the innermost tensor.
  using Adjust = std::function<void(SmallVector<proto::Dimension>& dims, bool& has_shape)>;
  // Writes the fields of a TypeProto, with all else that `old` has.
  void write(proto::Writer& out, const Value& value, const proto::Type* old = nullptr,
             const Adjust& adjust = nullptr);

  // The field that gives a ValueInfoProto this type. Most values share theirs with others.
  std::string_view type_field(const Value& value) {
    if (value.kind() != ValueKind::kTensor || !value.has_rank()) return encode(value);
    const Shape shape = value.shape();
    if (shape.begin() != last_.shape.begin() || shape.size() != last_.shape.size() ||
        value.dtype() != last_.dtype || last_.field.empty())
      last_ = {value.dtype(), shape, encoding(value).field};
    return last_.field;
  }

 private:
  struct Encoding {
    DType dtype;
    Shape shape;
    std::string_view field;
  };
  struct Spelling {
    Dim key;
    Dim dim;
    std::string_view text;
  };

  std::string_view encode(const Value& value);
  const Encoding& encoding(const Value& tensor);
  const Spelling& spelling(Dim dim);
  Spelling spell(Dim dim);

  Workspace& workspace_;
  HashTable<const Spelling> spellings_;
  HashTable<const Encoding> encodings_;
  Encoding last_{};
  proto::Writer scratch_;
};

}  // namespace onnx_light::core
