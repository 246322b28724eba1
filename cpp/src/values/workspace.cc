// Values from what a file stores: tensors and declared types.

#include "values/workspace.h"

#include <cmath>

#include "proto/fields.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// Longer float tensors are weights, not sizes or scales.
constexpr int64_t kMaxRealContents = 16;
// A longer list of integers is a table, and gives no node its sizes.
constexpr int64_t kMaxLongList = 65536;
// A name is repeated in every shape and message that has the dim.
constexpr size_t kLongestDimName = 1000;

int64_t MostContents(DType dtype) {
  return IsIndexType(dtype) || dtype == DType::kBool ? kMaxContents : kMaxRealContents;
}

// The bytes of one element, or 0 for a type whose contents are not followed.
size_t ElementSize(DType dtype) {
  const bool is_followed = dtype == DType::kBool || IsInteger(dtype) || IsFloat(dtype);
  return is_followed ? static_cast<size_t>(BitWidth(dtype) / 8) : 0;
}

double HalfValue(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  if (exponent == 0x1F) return NAN;
  const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  return bits & 0x8000 ? -size : size;
}

// The element that is stored in the low bytes of `bits`.
Dim ElementOfBits(DType dtype, uint64_t bits) {
  const auto as_float = [](uint64_t word) { return Load<float>(reinterpret_cast<const char*>(&word)); };
  switch (dtype) {
    case DType::kBool:
      return bits != 0;
    case DType::kInt8:
      return static_cast<int8_t>(bits);
    case DType::kInt16:
      return static_cast<int16_t>(bits);
    case DType::kInt32:
      return static_cast<int32_t>(bits);
    case DType::kUint64:
      return bits > kInt64Max ? Dim::Unknown() : static_cast<int64_t>(bits);
    case DType::kFloat16:
      return RealElement(HalfValue(static_cast<uint16_t>(bits)));
    case DType::kBfloat16:
      return RealElement(as_float(bits << 16));
    case DType::kFloat:
      return RealElement(as_float(bits));
    case DType::kDouble:
      return RealElement(Load<double>(reinterpret_cast<const char*>(&bits)));
    default:
      return static_cast<int64_t>(bits);
  }
}

// Fills `out`, and returns false unless the tensor has exactly `count` elements.
[[gnu::noinline]] bool ReadElements(const proto::Tensor& tensor, std::string_view raw, Dim* out,
                                    int64_t count) {
  namespace field = proto::tensor_field;
  const auto dtype = static_cast<DType>(tensor.data_type);
  if (ElementSize(dtype) == 0) return false;
  int64_t found = 0;
  const auto add = [&](uint64_t bits) {
    if (found++ < count) new (out++) Dim(ElementOfBits(dtype, bits));
  };
  if (const size_t size = ElementSize(dtype); !raw.empty()) {
    if (raw.size() != size * static_cast<size_t>(count)) return false;
    for (const char* at = raw.data(); at != raw.data() + raw.size(); at += size) {
      if (size == 8) add(Load<uint64_t>(at));
      if (size == 4) add(Load<uint32_t>(at));
      if (size == 2) add(Load<uint16_t>(at));
      if (size == 1) add(Load<uint8_t>(at));
    }
  } else if (dtype == DType::kFloat) {
    proto::ForEachFixed<uint32_t>(tensor.bytes, field::kFloatData, add);
  } else if (dtype == DType::kDouble) {
    proto::ForEachFixed<uint64_t>(tensor.bytes, field::kDoubleData, add);
  } else {
    uint32_t number = dtype == DType::kInt64 ? field::kInt64Data : field::kInt32Data;
    if (dtype == DType::kUint32 || dtype == DType::kUint64) number = field::kUint64Data;
    proto::ForEachVarint(tensor.bytes, number, [&](int64_t item) { add(static_cast<uint64_t>(item)); });
  }
  return found == count;
}

void KeepContents(const proto::Tensor& tensor, std::string_view raw, int64_t count, Value& value,
                  Arena& arena) {
  Dim* elements = arena.allocate<Dim>(count);
  // Nearly all constants are of this kind.
  if (value.dtype() == DType::kInt64 && raw.size() == sizeof(int64_t) * static_cast<size_t>(count) &&
      count > 0) {
    for (int64_t i = 0; i < count; ++i) new (elements + i) Dim(Load<int64_t>(raw.data() + 8 * i));
  } else if (!ReadElements(tensor, raw, elements, count)) {
    return;
  }
  value.adopt_contents({elements, count});
}

[[gnu::noinline]] void KeepLongList(const proto::Tensor& tensor, Value& value, Arena& arena) {
  const int64_t count = tensor.dims[0];
  if (count > kMaxLongList || tensor.is_external || tensor.is_sparse) return;
  const std::string_view raw = tensor.raw_data;
  if (raw.empty() ? tensor.bytes.size() < static_cast<size_t>(count) : raw.size() != sizeof(int64_t) * count)
    return;
  int64_t* list = arena.allocate<int64_t>(count);
  int64_t found = 0;
  if (raw.empty()) {
    proto::ForEachVarint(tensor.bytes, proto::tensor_field::kInt64Data, [&](int64_t item) {
      if (found++ < count) list[found - 1] = item;
    });
  } else {
    std::memcpy(list, raw.data(), raw.size());
  }
  if (!raw.empty() || found == count) value.adopt_long_list(arena.make(Span<int64_t>(list, count)));
}

// The indices are flat ones, or a row of coordinates for each value.
std::optional<Dims> SparseContents(const proto::Tensor& tensor, int64_t count, Workspace& workspace) {
  const auto [stored_values, stored_indices] = proto::ParseSparseParts(tensor, workspace.arena());
  const Value values = ValueOfTensor(stored_values, workspace);
  const Value indices = ValueOfTensor(stored_indices, workspace);
  const auto numbers = indices.ints();
  const Span<int64_t> sizes = indices.rank() == 2 ? tensor.dims : Span<int64_t>(&count, 1);
  if (!values.has_contents() || !numbers || numbers->size() != values.contents().size() * sizes.size())
    return std::nullopt;
  Dims contents = Dims::Filled(count, 0);
  const int64_t* coordinate = numbers->begin();
  for (const Dim element : values.contents()) {
    int64_t flat = 0;
    for (const int64_t size : sizes) {
      if (*coordinate < 0 || *coordinate >= size || count == 0) return std::nullopt;
      flat = flat * size + *coordinate++;
    }
    contents[flat] = element;
  }
  return contents;
}

[[gnu::noinline]] void KeepContentsFromElsewhere(const proto::Tensor& tensor, int64_t count, Value& value,
                                                 Workspace& workspace) {
  const size_t size = ElementSize(value.dtype());
  if (size == 0) return;
  if (tensor.is_sparse) {
    if (const auto contents = SparseContents(tensor, count, workspace))
      value.adopt_contents(workspace.arena().copy(contents->span()));
    return;
  }
  if (count == 0) return KeepContents(tensor, {}, count, value, workspace.arena());
  const std::string raw =
      workspace.read_external ? workspace.read_external(tensor, size * static_cast<size_t>(count)) : "";
  if (!raw.empty()) KeepContents(tensor, raw, count, value, workspace.arena());
}

}  // namespace

bool Workspace::is_vague(Dim dim) const {
  bool vague = !dim.is_known();
  ForEachAnonymousSymbol(dim, [&](const Atom& symbol) {
    const Origin* origin = symbol.origin < 0 ? nullptr : &origins[static_cast<size_t>(symbol.origin)];
    const bool is_declared = !symbol.name.empty() && !IsGeneratedName(symbol.name);
    vague |= !origin || !(origin->varies || origin->cause == Cause::kUnnamedInput || is_declared);
  });
  return vague;
}

bool Workspace::rests_on_data(Dim dim) const {
  bool on_data = false;
  ForEachAnonymousSymbol(dim, [&](const Atom& symbol) {
    on_data |= symbol.origin < 0 ? symbol.traits.element
                                 : origins[static_cast<size_t>(symbol.origin)].cause == Cause::kData;
  });
  return on_data;
}

Cause CauseOfOpen(const Value& value) {
  if (!value.is_data_free) return Cause::kData;
  const Dim size = value.size();
  const bool is_too_large =
      !value.has_contents() && size.is_int() && size.constant() > MostContents(value.dtype());
  return is_too_large ? Cause::kLimit : Cause::kNoFormula;
}

Value ValueOfTensor(const proto::Tensor& tensor, Workspace& workspace) {
  const auto dtype = static_cast<DType>(tensor.data_type);
  Arena& arena = workspace.arena();
  Value value = Value::Tensor(dtype);
  Dim* dims = arena.allocate<Dim>(tensor.dims.size());
  int64_t count = 1;
  for (const int64_t& size : tensor.dims) {
    if (size < 0) return value;
    new (dims + (&size - tensor.dims.begin())) Dim(size);
    count = SaturatingMul(count, size);
  }
  Value::CheckRank(tensor.dims.size());
  value.adopt_shape({dims, tensor.dims.size()});
  value.is_data_free = true;
  if (count > MostContents(dtype)) {
    if (dtype == DType::kInt64 && value.rank() == 1) KeepLongList(tensor, value, arena);
  } else if (tensor.is_sparse || tensor.is_external) {
    KeepContentsFromElsewhere(tensor, count, value, workspace);
  } else {
    KeepContents(tensor, tensor.raw_data, count, value, arena);
  }
  return value;
}

Value ValueOfType(const proto::Type& type, Arena& arena,
                  const std::function<Dim(const proto::Dimension&)>& read_dim) {
  const auto dtype = static_cast<DType>(type.elem_type);
  if (type.kind == ValueKind::kUnknown) return {};
  if (type.kind == ValueKind::kOpaque) return Value::Opaque(type.inner_bytes, arena);
  if (!type.element) {
    Value value = Value::Tensor(dtype, type.kind);
    if (!type.has_shape) return value;
    Dims dims;
    for (const proto::Dimension& dimension : type.dims) dims.push_back(read_dim(dimension));
    value.set_shape(dims, arena);
    return value;
  }
  const Value element = ValueOfType(*type.element, arena, read_dim);
  if (type.kind == ValueKind::kMap) return Value::Map(dtype, element, arena);
  if (type.kind == ValueKind::kOptional) return Value::Optional(element, Dim::Unknown(), arena);
  return Value::Sequence(element, Dim::Unknown(), arena);
}

Dim DeclaredDim(const proto::Dimension& dimension, DimTable& table, int32_t origin) {
  if (dimension.value >= 0) return dimension.value;
  const std::string_view name = dimension.param;
  if (name.empty() || name == "?" || name == "-1" || name == "None" || name.size() > kLongestDimName)
    return Dim::Unknown();
  // A name that only an annotation gives is as open as the dim that it stands for.
  return table.symbol(name, origin < 0 ? SymbolRole::kNamed : SymbolRole::kOpen, origin);
}

}  // namespace onnx_light::core
