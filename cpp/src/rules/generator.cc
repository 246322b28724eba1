// Operators that make a tensor from attributes, shapes or chance.

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

using proto::AttributeType;

[[gnu::noinline]] void ConstantFromAnyAttribute(OpContext& op) {
  const proto::Attribute* given = nullptr;
  for (const proto::Attribute& attribute : op.node().attributes) {
    if (attribute.name.substr(0, 5) != "value" && attribute.name != "sparse_value") continue;
    op.require(!given, "only one attribute may give the value");
    given = &attribute;
  }
  if (!given) op.fail("no attribute gives the value");
  const AttributeType type = given->type;
  if (type == AttributeType::kTensor || type == AttributeType::kSparseTensor) {
    return op.set_output(0, op.tensor(given->name));
  }
  const bool is_int = type == AttributeType::kInt || type == AttributeType::kInts;
  const bool is_float = type == AttributeType::kFloat || type == AttributeType::kFloats;
  op.require(is_int || is_float || type == AttributeType::kString || type == AttributeType::kStrings,
             "attribute '", given->name, "' has the wrong type");
  Output y = op.output(0, is_int ? DType::kInt64 : is_float ? DType::kFloat : DType::kString);
  Dims contents;
  if (type <= AttributeType::kString) {
    y.set_scalar();
    contents.push_back(is_int ? given->integer : RealElement(given->real));
  } else {
    y.set_shape({given->list_size()});
    if (!y.small_size() && is_int) y.set_long_list(given->ints());
    if (!y.small_size()) return;
    if (is_int) contents = AsDims(given->ints());
    if (is_float) {
      for (const double item : given->reals()) contents.push_back(RealElement(item));
    }
  }
  if (is_int || is_float) y.set_contents(contents);
}

void Constant(OpContext& op) {
  const Span<proto::Attribute> given = op.node().attributes;
  if (given.size() != 1 || given[0].type != AttributeType::kTensor || given[0].name != "value")
    return ConstantFromAnyAttribute(op);
  op.set_output(0, ValueOfTensor(proto::ParseTensor(given[0].payload, op.arena()), op.workspace()));
}

void ConstantOfShape(OpContext& op) {
  const Value fill = op.has("value") ? op.tensor("value") : Value();
  Output y = op.output(0, op.has("value") ? fill.dtype() : DType::kFloat);
  op.require_rank(op.input(0), 1, "the shape");
  op.require(!op.input(0).is_typed() || op.input(0).dtype() == DType::kInt64, "the shape must be int64");
  const auto shape = ListOf(op.input(0));
  if (!shape) return op.depends_on(op.input(0));
  y.set_shape(*shape);
  const Dim count = y.value().size();
  op.require(!count.is_int() || count.constant() <= kInt64Max / 2, "no memory holds ", count, " elements");
  y.set_progression({op.has("value") ? fill.scalar() : 0, 0});
}

void ShapeRule(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kInt64);
  if (!x.has_rank()) return y.set_rank(1);
  const auto position = [&](int64_t given) { return given < 0 ? given + x.rank() : given; };
  const Shape dims =
      x.shape().first(position(op.integer("end", x.rank()))).drop_front(position(op.integer("start", 0)));
  y.set_shape({dims.size()});
  y.set_contents(dims);
  y.set_measured(x);
}

void Size(OpContext& op) {
  Output y = op.output(0, DType::kInt64);
  y.set_scalar();
  y.set_contents(Dims{op.input(0).size()});
  y.set_measured(op.input(0));
}

// ceil((limit - start) / delta), with the difference taken in `dtype`.
Dim RealSteps(OpContext& op, Dim start, Dim limit, Dim delta, DType dtype) {
  const Dim span = Reals(op, dtype).compute(RealOperation::kSub, limit, start);
  const Dim steps = Reals(op, DType::kDouble).compute(RealOperation::kDiv, span, delta);
  return RoundReal(steps, Rounding::kUp, op.facts());
}

// The same for integers, whose difference may be past int64 although the count is not.
Dim IntegerSteps(const OpContext& op, int64_t start, int64_t limit, int64_t delta) {
  if (delta < 0) std::swap(start, limit);
  if (limit <= start) return 0;
  const uint64_t span = static_cast<uint64_t>(limit) - static_cast<uint64_t>(start);
  const uint64_t stride = delta < 0 ? 0 - static_cast<uint64_t>(delta) : static_cast<uint64_t>(delta);
  const uint64_t steps = (span - 1) / stride + 1;
  op.require(steps <= kInt64Max, "the length overflows int64");
  return static_cast<int64_t>(steps);
}

void Range(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  Output y = op.output(0, dtype);
  const Dim start = op.input(0).scalar();
  const Dim limit = op.input(1).scalar();
  const Dim delta = op.input(2).scalar();
  for (int64_t i = 0; i < 3; ++i) {
    const Dim size = op.input(i).size();
    op.require(!size.is_int() || size == 1, "start, limit and delta must be scalars");
  }
  op.require(delta != 0, "delta cannot be zero");
  const bool is_whole = IsWhole(start) && IsWhole(limit) && IsWhole(delta);
  Dim steps = CeilDiv(limit - start, delta);
  if (!is_whole || IsWideFloat(dtype)) {
    // Runtimes differ in the precision that they subtract in.
    steps = RealSteps(op, start, limit, delta, DType::kDouble);
    if (dtype != DType::kDouble && steps != RealSteps(op, start, limit, delta, DType::kFloat))
      steps = Dim::Unknown();
  } else if (start.is_int() && limit.is_int() && delta.is_int()) {
    steps = IntegerSteps(op, start.constant(), limit.constant(), delta.constant());
  }
  for (int64_t i = 0; i < 3; ++i) {
    if (op.input(i).scalar() == Dim::Unknown()) op.depends_on(op.input(i));
  }
  y.set_shape({op.max(steps, 0)});
  if (IsIndexType(dtype)) return y.set_progression({start, delta});
  // Runtimes add up the steps or multiply them, and neither may round.
  const Elements elements(op, dtype);
  if (is_whole && Elements::Follow(dtype) && elements.counted(start).is_known() &&
      elements.counted(limit).is_known() && elements.counted(limit - start).is_known()) {
    y.set_progression({start, delta});
  }
}

void Random(OpContext& op) {
  op.require(op.has("shape"), "attribute 'shape' is missing");
  op.depends_on_data();
  op.output(0, op.dtype("dtype", DType::kFloat)).set_shape(AsDims(op.ints("shape")));
}

void RandomLike(OpContext& op) {
  op.depends_on_data();
  op.output_like(0, op.input(0), op.dtype("dtype", op.input(0).dtype()));
}

void EyeLike(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x, op.dtype("dtype", x.dtype()));
  op.require_rank(x, 2, "the input");
  y.set_measured(x);
  if (Elements::Follow(y.value().dtype()))
    FillContents(y, [&](Span<Dim> at) { return at[1] - at[0] == op.integer("k"); });
}

void Multinomial(OpContext& op) {
  op.depends_on_data();
  op.output(0, op.dtype("dtype", DType::kInt32)).set_shape({op.input(0).dim(0), op.integer("sample_size")});
  op.require_rank(op.input(0), 2, "the input");
}

void OneHot(OpContext& op) {
  const Value& indices = op.input(0);
  const Value& depth = op.input(1);
  Output y = op.output(0, op.input(2).dtype());
  op.require(!depth.size().is_int() || depth.size() == 1, "depth must have one element");
  op.unify(op.input(2).size(), 2, "the number of values");
  // Strict mode follows the standard. onnxruntime runs the node, so it is no bad one.
  const Ints numbers = op.opset() < 11 ? indices.ints().value_or(Ints()) : Ints();
  if (std::any_of(numbers.begin(), numbers.end(), [](int64_t index) { return index < 0; }))
    op.runner().report({"an index cannot be negative before opset 11"});
  if (!indices.has_rank()) return;
  if (!depth.scalar().is_known()) op.depends_on(depth);
  const int64_t axis = op.axis(op.integer("axis"), indices.rank() + 1);
  Dims shape(indices.shape());
  shape.insert(axis, RoundReal(depth.scalar(), Rounding::kTowardsZero, op.facts()));
  y.set_shape(shape);

  const Span<Dim> values = op.input(2).contents();
  if (!indices.has_contents() || HasRunTimeElements(indices) || values.empty()) return;
  FillContents(y, [&](Span<Dim> at) {
    Dims position(at);
    position.erase(axis);
    const Dim index = ElementAt(op, indices, position);
    if (!IsWhole(index) || (op.opset() < 11 && !op.proves_at_most(0, index))) return Dim::Unknown();
    const Dim is_hot = IsEqual(FromFront(op, index, shape[axis]), at[axis], op.facts());
    return Elements(op, op.input(2).dtype()).where(is_hot, values[1], values[0]);
  });
}

}  // namespace

void RegisterGeneratorRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Constant", Since{1}, Constant);
  onnx.add("ConstantOfShape", Since{9}, ConstantOfShape);
  onnx.add("Shape", Since{1}, ShapeRule);
  onnx.add("Size", Since{1}, Size);
  onnx.add("Range", Since{11}, Range);
  onnx.add({"RandomNormal", "RandomUniform"}, Since{1}, Random);
  onnx.add({"RandomNormalLike", "RandomUniformLike", "Bernoulli"}, Since{1}, RandomLike);
  onnx.add("EyeLike", Since{9}, EyeLike);
  onnx.add("Multinomial", Since{7}, Multinomial);
  onnx.add("OneHot", Since{9}, OneHot);
}

}  // namespace onnx_light::core
