// Operators that make a tensor from attributes, shapes or chance.

#include "rules/common.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

using proto::AttributeType;

void Constant(OpContext& op) {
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
    if (!y.small_size()) return;
    if (is_int) contents = AsDims(given->ints());
    if (is_float) {
      for (const double item : given->reals()) contents.push_back(RealElement(item));
    }
  }
  if (is_int || is_float) y.set_contents(contents);
}

void ConstantOfShape(OpContext& op) {
  const Value fill = op.has("value") ? op.tensor("value") : Value();
  Output y = op.output(0, op.has("value") ? fill.dtype() : DType::kFloat);
  op.require_rank(op.input(0), 1, "the shape");
  op.require(!op.input(0).is_typed() || op.input(0).dtype() == DType::kInt64, "the shape must be int64");
  const auto shape = ListOf(op.input(0));
  if (!shape) return op.depends_on_data();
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
  if (!op.input(0).has_contents() || !op.input(1).has_contents() || !op.input(2).has_contents())
    op.depends_on_data();
  y.set_shape({op.max(steps, 0)});
  if (IsIndexType(dtype)) y.set_progression({start, delta});
}

void Random(OpContext& op) {
  op.require(op.has("shape"), "attribute 'shape' is missing");
  op.output(0, op.dtype("dtype", DType::kFloat)).set_shape(AsDims(op.ints("shape")));
}

void RandomLike(OpContext& op) { op.output_like(0, op.input(0), op.dtype("dtype", op.input(0).dtype())); }

void EyeLike(OpContext& op) {
  RandomLike(op);
  op.require_rank(op.input(0), 2, "the input");
}

void Multinomial(OpContext& op) {
  op.output(0, op.dtype("dtype", DType::kInt32)).set_shape({op.input(0).dim(0), op.integer("sample_size")});
  op.require_rank(op.input(0), 2, "the input");
}

void OneHot(OpContext& op) {
  const Value& indices = op.input(0);
  const Value& depth = op.input(1);
  Output y = op.output(0, op.input(2).dtype());
  op.require(!depth.size().is_int() || depth.size() == 1, "depth must have one element");
  op.unify(op.input(2).size(), 2, "the number of values");
  for (const int64_t index : op.opset() < 11 ? indices.ints().value_or(Ints()) : Ints())
    op.require(index >= 0, "an index cannot be negative before opset 11");
  if (!indices.has_rank()) return;
  if (!depth.has_contents()) op.depends_on_data();
  Dims shape(indices.shape());
  shape.insert(op.axis(op.integer("axis"), indices.rank() + 1),
               RoundReal(depth.scalar(), Rounding::kTowardsZero, op.facts()));
  y.set_shape(shape);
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
