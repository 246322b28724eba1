#include "values/value.h"

#include "base/text.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {

struct Container {
  Value element;
  Dim length = Dim::Unknown();
  bool has_items = false;
  Span<Value> items;
  std::string_view opaque_message;
  const Chunking* chunking = nullptr;
  int depth = 0;
};

namespace {

// Each node on a sequence may go through all of them.
constexpr int64_t kMaxItemDims = 2048;

const Container kNoContainer{};

bool IsContainer(ValueKind kind) {
  return kind == ValueKind::kSequence || kind == ValueKind::kOptional || kind == ValueKind::kMap;
}

Span<Dim> JoinDims(Span<Dim> a, Span<Dim> b, Arena& arena) {
  if (a == b) return a;
  Dims joined(a);
  for (int64_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) joined[i] = Dim::Unknown();
  }
  return arena.copy(joined.span());
}

void AppendType(std::string& out, const Value& value, bool with_shape) {
  if (value.kind() == ValueKind::kUnknown || value.kind() == ValueKind::kOpaque) {
    out += value.kind() == ValueKind::kOpaque ? "opaque" : "?";
    return;
  }
  if (value.is_tensor()) {
    const bool is_sparse = value.kind() == ValueKind::kSparseTensor;
    out += Text(is_sparse ? "sparse_tensor(" : "", value.dtype());
    if (with_shape && value.rank() != 0) AppendText(out, value.shape());
    if (is_sparse) out += ')';
    return;
  }
  if (value.kind() == ValueKind::kMap) {
    out += Text("map(", value.dtype(), ",");
  } else {
    out += value.kind() == ValueKind::kSequence ? "seq(" : "optional(";
  }
  AppendType(out, value.element(), with_shape);
  out += ')';
}

}  // namespace

void AppendText(std::string& out, DType dtype) {
  static constexpr std::string_view kNames[] = {"?",
                                                "float",
                                                "uint8",
                                                "int8",
                                                "uint16",
                                                "int16",
                                                "int32",
                                                "int64",
                                                "string",
                                                "bool",
                                                "float16",
                                                "double",
                                                "uint32",
                                                "uint64",
                                                "complex64",
                                                "complex128",
                                                "bfloat16",
                                                "float8e4m3fn",
                                                "float8e4m3fnuz",
                                                "float8e5m2",
                                                "float8e5m2fnuz",
                                                "uint4",
                                                "int4",
                                                "float4e2m1",
                                                "float8e8m0",
                                                "uint2",
                                                "int2",
                                                "float6e2m3",
                                                "float6e3m2"};
  const auto number = static_cast<uint32_t>(dtype);
  out += number < std::size(kNames) ? std::string(kNames[number]) : Text("type", number);
}

void Value::RefuseRank(int64_t rank) {
  throw InvalidModel(Text("a tensor has rank ", rank, ", and the limit is ", kMaxRank));
}

Value Value::Holding(ValueKind kind, const Container& container, Arena& arena) {
  Container* stored = arena.make(container);
  stored->depth = IsContainer(container.element.kind_) ? container.element.container_->depth + 1 : 1;
  if (stored->depth > proto::kMaxTypeDepth) {
    throw InvalidModel(
        Text("types are nested more than ", proto::kMaxTypeDepth, " deep, which is the limit"));
  }
  Value value;
  value.kind_ = kind;
  value.container_ = stored;
  return value;
}

Value Value::Sequence(const Value& element, Dim length, Arena& arena, const Chunking* chunking) {
  return Holding(ValueKind::kSequence, {element.without_contents(), length, false, {}, {}, chunking}, arena);
}

Value Value::SequenceOf(Span<Value> items, const Value& element, Arena& arena) {
  Value joined = items.empty() ? element : items[0];
  for (const Value& item : items.drop_front(1)) joined = Join(joined, item, arena);
  int64_t dim_count = 0;
  for (const Value& item : items) dim_count += item.shape().size();
  // Nested items would multiply the size of a value at each level.
  if (items.size() > kMaxContents || dim_count > kMaxItemDims || IsContainer(joined.kind()))
    return Sequence(joined, items.size(), arena);
  return Holding(ValueKind::kSequence, {joined.without_contents(), items.size(), true, arena.copy(items), {}},
                 arena);
}

Value Value::Optional(const Value& element, Dim presence, Arena& arena) {
  return Holding(ValueKind::kOptional, {element, presence, false, {}, {}}, arena);
}

Value Value::Map(DType key, const Value& element, Arena& arena) {
  Value value = Holding(ValueKind::kMap, {element, Dim::Unknown(), false, {}, {}}, arena);
  value.dtype_ = key;
  return value;
}

Value Value::Opaque(std::string_view message, Arena& arena) {
  return Holding(ValueKind::kOpaque, {{}, Dim::Unknown(), false, {}, message}, arena);
}

bool Value::holds_typed() const { return IsContainer(kind_) && element().is_typed(); }

std::optional<Ints> AllInts(Span<Dim> dims) {
  Ints numbers;
  for (const Dim dim : dims) {
    if (!dim.is_int()) return std::nullopt;
    numbers.push_back(dim.constant());
  }
  return numbers;
}

const Value& Value::element() const { return (IsContainer(kind_) ? *container_ : kNoContainer).element; }
Dim Value::length() const { return IsContainer(kind_) ? container_->length : Dim::Unknown(); }
bool Value::has_items() const { return IsContainer(kind_) && container_->has_items; }
Span<Value> Value::items() const { return has_items() ? container_->items : Span<Value>(); }
const Chunking* Value::chunking() const { return IsContainer(kind_) ? container_->chunking : nullptr; }
std::string_view Value::opaque_message() const {
  return kind_ == ValueKind::kOpaque ? container_->opaque_message : std::string_view();
}

Value Join(const Value& a, const Value& b, Arena& arena) {
  // Both have one type in a valid model, so either can tell it, but not the sizes of the other.
  if (a.kind() == ValueKind::kUnknown && b.kind() != ValueKind::kUnknown) return Join(b, a, arena);
  const bool same_kind = a.kind() == b.kind();
  if (!same_kind && b.kind() != ValueKind::kUnknown) return {};

  if (a.is_tensor()) {
    Value joined = Value::Tensor(a.dtype() == DType::kUndefined ? b.dtype() : a.dtype(), a.kind());
    if (!a.has_rank() || a.rank() != b.rank()) return joined;
    joined.adopt_shape(JoinDims(a.shape(), b.shape(), arena));
    if (a.has_contents() && b.has_contents() && a.shape() == b.shape()) {
      joined.adopt_contents(JoinDims(a.contents(), b.contents(), arena));
    }
    return joined;
  }
  if (!IsContainer(a.kind())) return a;

  // An empty container puts no limit on the element.
  Value element = Join(a.element(), b.element(), arena);
  if (a.length() == 0 && b.element().is_typed()) element = b.element();
  if (b.length() == 0 && a.element().is_typed()) element = a.element();
  const Dim length = a.length() == b.length() ? a.length() : Dim::Unknown();
  if (a.kind() == ValueKind::kMap) return Value::Map(a.dtype(), element, arena);
  if (a.kind() == ValueKind::kOptional) return Value::Optional(element, length, arena);
  if (!a.has_items() || !b.has_items() || !length.is_known()) return Value::Sequence(element, length, arena);
  SmallVector<Value> items;
  for (int64_t i = 0; i < a.items().size(); ++i) items.push_back(Join(a.items()[i], b.items()[i], arena));
  return Value::SequenceOf(items, element, arena);
}

void AppendText(std::string& out, const Value& value) { AppendType(out, value, true); }

std::string TypeName(const Value& value) {
  std::string name;
  AppendType(name, value, false);
  return name;
}

}  // namespace onnx_light::core
