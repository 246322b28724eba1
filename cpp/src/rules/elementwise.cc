// Operators that work element by element, and the arithmetic on sizes that they carry.

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

using UnaryFunction = Dim (Elements::*)(Dim) const;
using BinaryFunction = Dim (Elements::*)(Dim, Dim) const;

void MapContents(OpContext& op, UnaryFunction function) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  if (!HasElements(x) || !Elements::Follow(x.dtype())) return;
  const Elements elements(op, x.dtype());
  if (x.has_progression()) {
    const Progression range = x.progression();
    if (range.step == 0) return y.set_progression({(elements.*function)(range.first), 0});
    if (function == &Elements::negate)
      y.set_progression(elements.converted({-range.first, -range.step}, x.size()));
    return;
  }
  Dims contents;
  for (const Dim item : x.contents()) contents.push_back((elements.*function)(item));
  y.set_contents(contents);
}

template <UnaryFunction Function>
void Unary(OpContext& op) {
  MapContents(op, Function);
}

void Predicate(OpContext& op) { op.output_like(0, op.input(0), DType::kBool); }

// The element type that all operands share.
DType CommonType(const OpContext& op, int64_t first = 0) {
  for (int64_t i = first; i < op.input_count(); ++i) {
    if (op.input(i).dtype() != DType::kUndefined) return op.input(i).dtype();
  }
  return DType::kUndefined;
}

// Output 0 with the shape that all inputs broadcast to.
Output BroadcastOutput(OpContext& op, DType dtype) {
  const Value& first = op.input(0);
  if (op.input_count() == 2 && first.has_rank() && op.input(1).has_rank()) {
    // Most nodes of a model end here, and share their input's dims.
    const Value& second = op.input(1);
    const Value& longer = second.rank() > first.rank() ? second : first;
    const Shape shorter = (&longer == &first ? second : first).shape();
    const auto stretches = [](Dim from, Dim to) { return from == to || from == 1; };
    if (std::equal(shorter.begin(), shorter.end(), longer.shape().end() - shorter.size(), stretches)) {
      return op.output_like(0, longer, dtype);
    }
  }
  Output y = op.output(0, dtype);
  if (const auto shape = BroadcastInputs(op, Iota(op.input_count()))) y.set_shape(*shape);
  return y;
}

bool AllHaveContents(const OpContext& op) {
  for (int64_t i = 0; i < op.input_count(); ++i) {
    if (!op.input(i).has_contents()) return false;
  }
  return true;
}

// Shifted or scaled, a range is still one, and any function of filled tensors fills one.
Progression Combined(const Elements& elements, Progression a, Progression b, BinaryFunction function,
                     Dim count) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a.step == 0 && b.step == 0) return {(elements.*function)(a.first, b.first), 0};
  if (!IsWhole(a.first) || !IsWhole(b.first)) return {};
  Progression whole;
  if (function == &Elements::add) whole = {a.first + b.first, a.step + b.step};
  if (function == &Elements::sub) whole = {a.first - b.first, a.step - b.step};
  if (function == &Elements::mul && (a.step == 0 || b.step == 0))
    whole = {a.first * b.first, a.first * b.step + a.step * b.first};
  return whole.is_known() ? elements.converted(whole, count) : whole;
}

// Folds the inputs from the left.
void Combine(OpContext& op, DType result, DType operands, BinaryFunction function) {
  Output y = BroadcastOutput(op, result);
  if (!HasElements(op.input(0))) return;
  if (op.input_count() == 2 && (op.input(0).has_progression() || op.input(1).has_progression())) {
    if (!Elements::Follow(operands) || !y.value().has_rank()) return;
    const Progression a = StretchedProgression(op.input(0), y.value());
    const Progression b = StretchedProgression(op.input(1), y.value());
    return y.set_progression(Combined(Elements(op, operands), a, b, function, y.value().size()));
  }
  if (!AllHaveContents(op) || !Elements::Follow(operands) || !y.small_size()) return;
  const Elements elements(op, operands);
  Dims contents = StretchedContents(op.input(0), y.value().shape());
  for (int64_t input = 1; input < op.input_count(); ++input) {
    const Dims next = StretchedContents(op.input(input), y.value().shape());
    for (int64_t i = 0; i < contents.size(); ++i) contents[i] = (elements.*function)(contents[i], next[i]);
  }
  y.set_contents(contents);
}

template <BinaryFunction Function>
void Arithmetic(OpContext& op) {
  const DType dtype = CommonType(op);
  Combine(op, dtype, dtype, Function);
}

template <BinaryFunction Function>
void Comparison(OpContext& op) {
  Combine(op, DType::kBool, CommonType(op), Function);
}

void Mean(OpContext& op) {
  const DType dtype = CommonType(op);
  Output y = BroadcastOutput(op, dtype);
  if (!AllHaveContents(op) || !y.small_size() || !IsFloat(dtype)) return;
  FillContents(y, [&](Span<Dim> position) {
    const int64_t at = FlatIndex(y.value().shape(), position);
    Dims items;
    for (int64_t i = 0; i < op.input_count(); ++i)
      items.push_back(StretchedContents(op.input(i), y.value().shape())[at]);
    return Elements(op, dtype).mean(items);
  });
}

void BitShift(OpContext& op) {
  const DType dtype = CommonType(op);
  Combine(op, dtype, dtype,
          op.text("direction", "") == "LEFT" ? &Elements::shift_left : &Elements::shift_right);
}

// onnxruntime also stretches x to the slope. The standard does not, so a higher rank is disputed.
void PRelu(OpContext& op) {
  BroadcastOutput(op, CommonType(op));
  if (op.input(1).rank() > op.input(0).rank()) op.output(0, CommonType(op));
}

void ModRule(OpContext& op) {
  const DType dtype = CommonType(op);
  Combine(op, dtype, dtype, op.integer("fmod") != 0 ? &Elements::fmod : &Elements::mod);
}

void Pow(OpContext& op) { Combine(op, op.input(0).dtype(), op.input(0).dtype(), &Elements::pow); }

void Where(OpContext& op) {
  const DType dtype = CommonType(op, 1);
  Output y = BroadcastOutput(op, dtype);
  if (!AllHaveContents(op) || !y.small_size()) return;
  const Elements elements(op, dtype);
  Dims contents = StretchedContents(op.input(0), y.value().shape());
  const Dims if_true = StretchedContents(op.input(1), y.value().shape());
  const Dims if_false = StretchedContents(op.input(2), y.value().shape());
  for (int64_t i = 0; i < contents.size(); ++i)
    contents[i] = elements.where(contents[i], if_true[i], if_false[i]);
  y.set_contents(contents);
}

void Clip(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  if (!x.has_contents() || !Elements::Follow(x.dtype())) return;
  const Elements elements(op, x.dtype());
  Dims contents(x.contents());
  // The bounds were attributes before opset 11.
  const auto clip = [&](int64_t input, const char* name, BinaryFunction function) {
    if (!op.has_input(input) && !op.has(name)) return;
    const Dim bound =
        op.has(name) ? elements.converted(RealElement(op.real(name, 0))) : op.input(input).scalar();
    for (Dim& item : contents) item = (elements.*function)(item, bound);
  };
  clip(1, "min", &Elements::max);
  clip(2, "max", &Elements::min);
  y.set_contents(contents);
}

void CastTo(OpContext& op, DType dtype) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x, dtype);
  if (!Elements::Follow(dtype) || !Elements::Follow(x.dtype())) return;
  if (dtype == x.dtype() && x.kind() == ValueKind::kTensor) return op.set_output(0, x);
  if (x.mask().is_binary || (dtype == DType::kBool && !IsHalfFloat(x.dtype()))) y.keep_mask(x);
  const Elements elements(op, dtype);
  if (x.has_progression()) return y.set_progression(elements.converted(x.progression(), x.size()));
  if (!x.has_contents()) return;
  Dims contents;
  for (const Dim item : x.contents()) contents.push_back(elements.converted(item));
  y.set_contents(contents);
}

void Cast(OpContext& op) {
  op.require(op.integer("to") != 0, "attribute 'to' is no element type");
  CastTo(op, op.dtype("to", DType::kUndefined));
}

// The first version names the type in a string.
void CastByName(OpContext& op) {
  std::string wanted(op.text("to"));
  for (char& letter : wanted) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (int32_t number = 1; number <= static_cast<int32_t>(DType::kBfloat16); ++number) {
    if (Text(static_cast<DType>(number)) == wanted) return CastTo(op, static_cast<DType>(number));
  }
  op.fail("attribute 'to' is no element type: ", wanted);
}

void CastLike(OpContext& op) {
  CastTo(op, op.input(1).dtype());
  Value y = op.result(0);
  y.is_data_free = op.input(0).is_data_free;
  op.set_output(0, y);
}

void Identity(OpContext& op) { op.set_output(0, op.input(0)); }

void Dropout(OpContext& op) {
  const Value& x = op.input(0);
  op.output_like(0, x);
  op.output_like(1, x, op.opset() >= 10 ? DType::kBool : x.dtype());
  op.require_rank(op.input(1), 0, "ratio");
  op.require_rank(op.input(2), 0, "training_mode");
}

}  // namespace

void RegisterElementwiseRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add({"Acos",      "Acosh",    "Asin",     "Asinh", "Atan",  "Atanh",  "Celu",           "Cos",
            "Cosh",      "Elu",      "Erf",      "Exp",   "Expm1", "Gelu",   "HardSigmoid",    "HardSwish",
            "LeakyRelu", "Log",      "Log1p",    "Mish",  "Selu",  "Shrink", "Sigmoid",        "Sin",
            "Sinh",      "Softplus", "Softsign", "Swish", "Tan",   "Tanh",   "ThresholdedRelu"},
           Since{1}, SameAsInput, Cost::kInPlace);
  onnx.add({"IsInf", "IsNaN"}, Since{1}, Predicate, Cost::kInPlace);
  onnx.add("Abs", Since{1}, Unary<&Elements::abs>, Cost::kInPlace);
  onnx.add("BitwiseNot", Since{18}, Unary<&Elements::bits_not>, Cost::kInPlace);
  onnx.add("Ceil", Since{1}, Unary<&Elements::ceil>, Cost::kInPlace);
  onnx.add("Floor", Since{1}, Unary<&Elements::floor>, Cost::kInPlace);
  onnx.add("Neg", Since{1}, Unary<&Elements::negate>, Cost::kInPlace);
  onnx.add("Not", Since{1}, Unary<&Elements::invert>, Cost::kInPlace);
  onnx.add("Reciprocal", Since{1}, Unary<&Elements::reciprocal>, Cost::kInPlace);
  onnx.add("Relu", Since{1}, Unary<&Elements::relu>, Cost::kInPlace);
  onnx.add("Round", Since{11}, Unary<&Elements::round>, Cost::kInPlace);
  onnx.add("Sign", Since{9}, Unary<&Elements::sign>, Cost::kInPlace);
  onnx.add("Sqrt", Since{1}, Unary<&Elements::sqrt>, Cost::kInPlace);

  // Before opset 7 the result has the shape of the first operand.
  onnx.add({"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Mean", "PRelu"}, Since{1}, SameAsInput,
           Cost::kInPlace);
  onnx.add({"And", "Or", "Xor", "Equal", "Less", "Greater"}, Since{1}, Predicate, Cost::kInPlace);
  onnx.add("Add", Since{7}, Arithmetic<&Elements::add>, Cost::kInPlace);
  onnx.add("Sub", Since{7}, Arithmetic<&Elements::sub>, Cost::kInPlace);
  onnx.add("Mul", Since{7}, Arithmetic<&Elements::mul>, Cost::kInPlace);
  onnx.add("Div", Since{7}, Arithmetic<&Elements::div>, Cost::kInPlace);
  onnx.add("Max", Since{8}, Arithmetic<&Elements::max>, Cost::kInPlace);
  onnx.add("Min", Since{8}, Arithmetic<&Elements::min>, Cost::kInPlace);
  onnx.add("Sum", Since{8}, Arithmetic<&Elements::add>, Cost::kInPlace);
  onnx.add("Mean", Since{8}, Mean, Cost::kInPlace);
  onnx.add("BitShift", Since{11}, BitShift, Cost::kInPlace);
  onnx.add("BitwiseAnd", Since{18}, Arithmetic<&Elements::bits_and>, Cost::kInPlace);
  onnx.add("BitwiseOr", Since{18}, Arithmetic<&Elements::bits_or>, Cost::kInPlace);
  onnx.add("BitwiseXor", Since{18}, Arithmetic<&Elements::bits_xor>, Cost::kInPlace);
  onnx.add("Mod", Since{10}, ModRule, Cost::kInPlace);
  onnx.add("Pow", Since{7}, Pow, Cost::kInPlace);
  onnx.add("And", Since{7}, Comparison<&Elements::both>, Cost::kInPlace);
  onnx.add("Or", Since{7}, Comparison<&Elements::either>, Cost::kInPlace);
  onnx.add("Xor", Since{7}, Comparison<&Elements::differ>, Cost::kInPlace);
  onnx.add("Equal", Since{7}, Comparison<&Elements::equal>, Cost::kInPlace);
  onnx.add("Less", Since{7}, Comparison<&Elements::less>, Cost::kInPlace);
  onnx.add("Greater", Since{7}, Comparison<&Elements::greater>, Cost::kInPlace);
  onnx.add("LessOrEqual", Since{12}, Comparison<&Elements::less_or_equal>, Cost::kInPlace);
  onnx.add("GreaterOrEqual", Since{12}, Comparison<&Elements::greater_or_equal>, Cost::kInPlace);
  onnx.add("Where", Since{9}, Where, Cost::kInPlace);
  onnx.add("Clip", Since{1}, Clip, Cost::kInPlace);
  onnx.add("PRelu", Since{7}, PRelu, Cost::kInPlace);

  onnx.add("Cast", Since{1}, CastByName, Cost::kInPlace);
  onnx.add("Cast", Since{6}, Cast, Cost::kInPlace);
  onnx.add("CastLike", Since{15}, CastLike, Cost::kInPlace);
  onnx.add("Identity", Since{1}, Identity, Cost::kView);
  onnx.add("Dropout", Since{1}, Dropout, Cost::kView);
}

}  // namespace onnx_light::core
