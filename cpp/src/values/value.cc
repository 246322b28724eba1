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
  Chunking chunking = {};
  int depth = 0;
};

namespace {

// Each node on a sequence may go through all of them.
constexpr int64_t kMaxItemDims = 2048;

const Container kNoContainer{};

bool IsContainer(ValueKind kind) {
  return kind == ValueKind::kSequence || kind == ValueKind::kOptional || kind == ValueKind::kMap;
}

Value JoinTensors(const Value& a, const Value& b, Arena& arena, const CombineDims& combine) {
  const auto join_all = [&](Span<Dim> x, Span<Dim> y, bool is_size) {
    Dims joined;
    for (int64_t i = 0; i < x.size(); ++i) joined.push_back(combine(x[i], y[i], is_size));
    return joined.span() == x ? x : arena.copy(joined.span());
  };
  Value joined = Value::Tensor(a.dtype() == DType::kUndefined ? b.dtype() : a.dtype(), a.kind());
  joined.is_data_free = a.is_data_free && b.is_data_free;
  if (!a.has_rank() || a.rank() != b.rank()) {
    joined.set_size(combine(a.size(), b.size(), false), arena);
    return joined;
  }
  joined.adopt_shape(join_all(a.shape(), b.shape(), true));
  if (a.has_contents() && b.has_contents() && a.shape() == b.shape()) {
    joined.adopt_contents(join_all(a.contents(), b.contents(), false));
    joined.measured = a.measured ? a.measured : b.measured;
  }
  return joined;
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

Value Value::Sequence(const Value& element, Dim length, Arena& arena, const Chunking& chunking) {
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
const Chunking& Value::chunking() const { return (IsContainer(kind_) ? *container_ : kNoContainer).chunking; }

Dim Value::total(int64_t axis) const {
  if (const Dim even = element().dim(axis) * length(); even.is_known()) return even;
  if (!has_items()) return axis < chunking().totals.size() ? chunking().totals[axis] : Dim::Unknown();
  Dim sum = 0;
  for (const Value& item : items()) sum = sum + item.dim(axis);
  return sum;
}

std::string_view Value::opaque_message() const {
  return kind_ == ValueKind::kOpaque ? container_->opaque_message : std::string_view();
}

Value Join(const Value& a, const Value& b, Arena& arena) {
  return Join(a, b, arena, [](Dim x, Dim y, bool) { return x == y ? x : Dim::Unknown(); });
}

Value Join(const Value& a, const Value& b, Arena& arena, const CombineDims& combine) {
  // Both have one type in a valid model, so either can tell it, but not the sizes of the other.
  if (a.kind() == ValueKind::kUnknown && b.kind() != ValueKind::kUnknown) return Join(b, a, arena);
  if (a.kind() != b.kind() && b.kind() != ValueKind::kUnknown) return {};
  if (a.is_tensor()) return JoinTensors(a, b, arena, combine);
  if (!IsContainer(a.kind())) return a;

  if (a.has_items() && b.has_items() && a.length() == b.length() && a.length() != 0) {
    SmallVector<Value> items;
    for (int64_t i = 0; i < a.items().size(); ++i)
      items.push_back(Join(a.items()[i], b.items()[i], arena, combine));
    return Value::SequenceOf(items, {}, arena);
  }
  // An empty container puts no limit on the element.
  const Value element = b.length() == 0 && a.element().is_typed() ? a.element()
                        : a.length() == 0 && b.element().is_typed()
                            ? b.element()
                            : Join(a.element(), b.element(), arena, combine);
  if (a.kind() == ValueKind::kMap) return Value::Map(a.dtype(), element, arena);
  const Dim length = combine(a.length(), b.length(), a.kind() == ValueKind::kSequence);
  if (a.kind() == ValueKind::kOptional) return Value::Optional(element, length, arena);
  if (length == 0) return Value::SequenceOf({}, element, arena);
  Dims totals;
  for (int64_t axis = 0; axis < element.rank(); ++axis)
    totals.push_back(combine(a.total(axis), b.total(axis), true));
  return Value::Sequence(element, length, arena, {arena.copy(totals.span())});
}

void AppendText(std::string& out, const Value& value) { AppendType(out, value, true); }

std::string TypeName(const Value& value) {
  std::string name;
  AppendType(name, value, false);
  return name;
}

}  // namespace onnx_light::core
