#include "api/conversions.h"

namespace onnx_light::core {
namespace {

using onnx_optim::OptimDim;
using onnx_optim::OptimShape;
using onnx_optim::OptimTensor;
using onnx_optim::TensorType;

constexpr uint64_t kFirstContainer = static_cast<uint64_t>(TensorType::kSequence);
constexpr uint64_t kFirstMap = static_cast<uint64_t>(TensorType::kMap);

// A number that no element type has must not be read as a container.
TensorType ElementType(DType dtype) {
  const auto number = static_cast<uint64_t>(dtype);
  return number <= UINT8_MAX - kFirstMap ? static_cast<TensorType>(number) : TensorType::kUndefined;
}

bool IsContainer(const Value& value) {
  return value.kind() == ValueKind::kSequence || value.kind() == ValueKind::kOptional ||
         value.kind() == ValueKind::kMap;
}

DimSetting SettingFor(const OptimDim& dim) { return dim.IsInt() ? DimSetting(dim.AsInt()) : dim.AsExpr(); }

}  // namespace

TensorType PublicType(const Value& value) {
  const TensorType own = ElementType(value.dtype());
  switch (value.kind()) {
    case ValueKind::kSequence:
      return SequenceOf(PublicType(value.element()));
    case ValueKind::kOptional:
      return OptionalOf(PublicType(value.element()));
    case ValueKind::kMap:
      return MapOf(own, PublicType(value.element()));
    case ValueKind::kSparseTensor:
      return ContainerOf(TensorType::kSparse, own);
    default:
      return own;
  }
}

Value ValueOfPublicType(TensorType type, std::optional<Shape> shape, Dim length, Arena& arena) {
  const uint64_t level = static_cast<uint64_t>(type) & UINT8_MAX;
  const auto outermost = static_cast<TensorType>(level);
  if (type == TensorType::kUndefined && !shape) return {};
  if (level < kFirstContainer || outermost == TensorType::kSparse) {
    Value tensor = level < kFirstContainer
                       ? Value::Tensor(static_cast<DType>(level))
                       : Value::Tensor(static_cast<DType>(ItemType(type)), ValueKind::kSparseTensor);
    if (shape) tensor.adopt_shape(Value::Tensor({}, *shape, arena).shape());
    return tensor;
  }
  const Value item = ValueOfPublicType(ItemType(type), shape, Dim::Unknown(), arena);
  if (level >= kFirstMap) return Value::Map(static_cast<DType>(level - kFirstMap), item, arena);
  if (outermost == TensorType::kSequence) return Value::Sequence(item, length, arena);
  if (outermost == TensorType::kOptional) return Value::Optional(item, Dim::Unknown(), arena);
  throw std::invalid_argument(Text(static_cast<uint64_t>(type), " is no TensorType"));
}

Value ValueOfPublicType(TensorType type, Arena& arena) {
  return ValueOfPublicType(type, std::nullopt, Dim::Unknown(), arena);
}

OptimDim PublicDim(Dim dim, TypeWriter& types) {
  if (dim.is_int()) return dim.constant();
  const std::string_view text = types.text(dim);
  return text.empty() ? OptimDim() : std::string(text);
}

OptimTensor PublicTensor(const Value& value, const std::function<OptimDim(Dim)>& spell) {
  const auto shape_of = [&](const Value& tensor) {
    if (!tensor.has_rank()) return OptimShape::UnknownRank();
    std::vector<OptimDim> dims;
    dims.reserve(static_cast<size_t>(tensor.rank()));
    for (const Dim dim : tensor.shape()) dims.push_back(spell(dim));
    return OptimShape(std::move(dims));
  };
  if (!IsContainer(value)) return {nullptr, PublicType(value), shape_of(value)};

  const OptimShape outer =
      value.kind() == ValueKind::kSequence ? OptimShape{spell(value.length())} : OptimShape();
  const Value* holder = &value;
  while (IsContainer(holder->element())) holder = &holder->element();
  // That the values of a map are scalars goes without saying.
  const bool is_plain_map = holder->kind() == ValueKind::kMap && holder->element().rank() == 0;
  return {nullptr, PublicType(value), outer,
          is_plain_map ? OptimShape::UnknownRank() : shape_of(holder->element())};
}

Value ValueOfPublicTensor(const OptimTensor& tensor, Arena& arena,
                          const std::function<Dim(const OptimDim&)>& read) {
  const bool is_container = IsContainer(ValueOfPublicType(tensor.Dtype(), arena));
  const OptimShape& inner = is_container ? tensor.ItemShape() : tensor.Shape();
  Dims dims;
  for (const OptimDim& dim : inner.Dims()) dims.push_back(read(dim));
  const Dim length = is_container && tensor.Shape().Rank() == 1 ? read(tensor.Shape()[0]) : Dim::Unknown();
  return ValueOfPublicType(tensor.Dtype(), inner.HasRank() ? std::optional(dims.span()) : std::nullopt,
                           length, arena);
}

Settings SettingsFor(const onnx_optim::InferenceOptions& options) {
  Settings settings;
  settings.check_type = options.check_type;
  settings.strict = options.strict_mode;
  settings.trust_declared = options.trust_declared;
  settings.trust_defaults = options.trust_defaults;
  settings.assumptions = options.assume;
  settings.values = {options.values.begin(), options.values.end()};
  for (const auto& [name, dim] : options.dims) settings.dims[name] = SettingFor(dim);
  for (const auto& [name, shape] : options.input_shapes) {
    if (!shape.HasRank()) throw std::invalid_argument(Text("the shape for input '", name, "' has no rank"));
    std::vector<DimSetting>& dims = settings.input_shapes[name];
    for (const OptimDim& dim : shape.Dims()) dims.push_back(SettingFor(dim));
  }
  settings.registry = RegistryWith(options.rules);
  return settings;
}

}  // namespace onnx_light::core
