// Operators that work element by element, and the arithmetic on sizes that they carry.

#include <cmath>

#include "rules/common.h"
#include "symbolic/prover.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

// The arithmetic of one element type.
class Elements {
 public:
  Elements(const OpContext& op, DType dtype)
      : op_(op), facts_(op.facts()), dtype_(dtype), is_real_(IsFloat(dtype)) {}

  static bool Follow(DType dtype) { return IsIndexType(dtype) || IsFloat(dtype) || dtype == DType::kBool; }

  Dim add(Dim a, Dim b) const {
    return is_real_ ? real(RealOperation::kAdd, a, b) : wrapping(a, b, std::plus());
  }
  Dim sub(Dim a, Dim b) const {
    return is_real_ ? real(RealOperation::kSub, a, b) : wrapping(a, b, std::minus());
  }
  Dim mul(Dim a, Dim b) const {
    return is_real_ ? real(RealOperation::kMul, a, b) : wrapping(a, b, std::multiplies());
  }
  Dim div(Dim a, Dim b) const {
    return is_real_ ? real(RealOperation::kDiv, a, b) : fitted(TruncDiv(a, b, facts_));
  }
  Dim mod(Dim a, Dim b) const { return is_real_ ? Dim::Unknown() : Mod(a, b); }
  Dim fmod(Dim a, Dim b) const {
    if (!IsWhole(a) || !IsWhole(b) || (is_real_ && !ProveUnequal(b, 0, facts_))) return Dim::Unknown();
    return ProveAtMost(0, a, facts_) && ProveAtMost(0, b, facts_) ? Mod(a, b)
                                                                  : a - b * TruncDiv(a, b, facts_);
  }
  Dim pow(Dim a, Dim b) const {
    if (NumberOf(b) == 0.5) return IsWhole(sqrt(a)) ? sqrt(a) : Dim::Unknown();
    if (!b.is_int() || b.constant() < 0 || b.constant() > 62 || !IsWhole(a)) return Dim::Unknown();
    const Dim power = Product(Dims::Filled(b.constant(), a));
    // Runtimes compute powers in floating point, integer ones too.
    const bool is_exact = Reals(op_, is_real_ ? dtype_ : DType::kDouble).cast(power) == power;
    return is_exact ? fitted(power) : Dim::Unknown();
  }

  Dim max(Dim a, Dim b) const {
    return IsWhole(a) && IsWhole(b) ? Max(a, b, facts_) : where(less(a, b), b, a);
  }
  Dim min(Dim a, Dim b) const {
    return IsWhole(a) && IsWhole(b) ? Min(a, b, facts_) : where(less(a, b), a, b);
  }
  Dim where(Dim condition, Dim a, Dim b) const {
    return condition.is_int() || (IsWhole(a) && IsWhole(b)) ? Select(condition, a, b) : Dim::Unknown();
  }

  Dim less(Dim a, Dim b) const {
    if (IsWhole(a) && IsWhole(b)) return IsLess(a, b, facts_);
    const auto x = NumberOf(a);
    const auto y = NumberOf(b);
    return x && y ? Dim(*x < *y) : Dim::Unknown();
  }
  Dim greater(Dim a, Dim b) const { return less(b, a); }
  Dim less_or_equal(Dim a, Dim b) const { return greater_or_equal(b, a); }
  Dim greater_or_equal(Dim a, Dim b) const { return 1 - less(a, b); }
  Dim equal(Dim a, Dim b) const {
    return IsWhole(a) && IsWhole(b) ? IsEqual(a, b, facts_) : 1 - less(a, b) - less(b, a);
  }

  Dim both(Dim a, Dim b) const { return a == 0 || b == 0 ? 0 : min(a, b); }
  Dim either(Dim a, Dim b) const { return a == 1 || b == 1 ? 1 : max(a, b); }
  Dim differ(Dim a, Dim b) const { return 1 - equal(a, b); }

  Dim negate(Dim a) const { return sub(0, a); }
  Dim invert(Dim a) const { return sub(1, a); }
  Dim abs(Dim a) const { return max(a, negate(a)); }
  Dim relu(Dim a) const { return max(a, 0); }
  Dim sign(Dim a) const { return less(0, a) - less(a, 0); }
  Dim reciprocal(Dim a) const { return div(1, a); }
  Dim floor(Dim a) const { return RoundReal(a, Rounding::kDown, facts_); }
  Dim ceil(Dim a) const { return RoundReal(a, Rounding::kUp, facts_); }
  Dim round(Dim a) const { return RoundToEven(a); }
  Dim sqrt(Dim a) const {
    const auto number = NumberOf(a);
    return number && is_real_ ? Reals(op_, dtype_).cast(RealElement(std::sqrt(*number))) : Dim::Unknown();
  }

  // An element of another type as one of this type.
  Dim converted(Dim a) const {
    if (dtype_ == DType::kBool) return differ(a, 0);
    if (is_real_) return Reals(op_, dtype_).cast(a);
    return fitted(RoundReal(a, Rounding::kTowardsZero, facts_));
  }

 private:
  Dim real(RealOperation operation, Dim a, Dim b) const {
    return Reals(op_, dtype_).compute(operation, a, b);
  }
  // Numbers wrap around as they do in a run.
  template <class Operation>
  Dim wrapping(Dim a, Dim b, Operation operation) const {
    if (!a.is_int() || !b.is_int()) return fitted(operation(a, b));
    return fitted(static_cast<int64_t>(
        operation(static_cast<uint64_t>(a.constant()), static_cast<uint64_t>(b.constant()))));
  }
  Dim fitted(Dim dim) const { return FittedTo(dtype_, dim); }

  const OpContext& op_;
  const Facts* facts_;
  DType dtype_;
  bool is_real_;
};

using UnaryFunction = Dim (Elements::*)(Dim) const;
using BinaryFunction = Dim (Elements::*)(Dim, Dim) const;

void MapContents(OpContext& op, UnaryFunction function) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  if (!x.has_contents() || !Elements::Follow(x.dtype())) return;
  const Elements elements(op, x.dtype());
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

// Shifted or scaled, a range is still one.
void CombineProgressions(OpContext& op, Output& y, BinaryFunction function) {
  const Progression a = StretchedProgression(op.input(0), y.value());
  const Progression b = StretchedProgression(op.input(1), y.value());
  if (function == &Elements::add) y.set_progression({a.first + b.first, a.step + b.step});
  if (function == &Elements::sub) y.set_progression({a.first - b.first, a.step - b.step});
  if (function == &Elements::mul && a.is_known() && b.is_known() && (a.step == 0 || b.step == 0)) {
    y.set_progression({a.first * b.first, a.first * b.step + a.step * b.first});
  }
}

// Folds the inputs from the left.
void Combine(OpContext& op, DType result, DType operands, BinaryFunction function) {
  Output y = BroadcastOutput(op, result);
  if (result == DType::kInt64 && op.input_count() == 2 &&
      (op.input(0).has_progression() || op.input(1).has_progression())) {
    return CombineProgressions(op, y, function);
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

void Broadcasting(OpContext& op) { BroadcastOutput(op, CommonType(op)); }

// onnxruntime also stretches x to the slope. The standard does not, so a higher rank is disputed.
void PRelu(OpContext& op) {
  Broadcasting(op);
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
  for (Dim& item : contents) {
    if (op.has_input(1)) item = elements.max(item, op.input(1).scalar());
    if (op.has_input(2)) item = elements.min(item, op.input(2).scalar());
  }
  y.set_contents(contents);
}

void CastTo(OpContext& op, DType dtype) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x, dtype);
  if ((!x.has_contents() && !x.has_progression()) || !Elements::Follow(dtype)) return;
  if (dtype == x.dtype()) return op.set_output(0, x);
  const Elements elements(op, dtype);
  if (x.has_progression()) {
    const auto [first, step] = x.progression();
    if (step == 0 || dtype == DType::kInt64) y.set_progression({elements.converted(first), step});
    return;
  }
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

void CastLike(OpContext& op) { CastTo(op, op.input(1).dtype()); }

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
  onnx.add(
      {"Acos",      "Acosh",     "Asin",     "Asinh",    "Atan",  "Atanh", "BitwiseNot", "Celu",
       "Cos",       "Cosh",      "Elu",      "Erf",      "Exp",   "Expm1", "Gelu",       "HardSigmoid",
       "HardSwish", "LeakyRelu", "Log",      "Log1p",    "Mish",  "Selu",  "Shrink",     "Sigmoid",
       "Sin",       "Sinh",      "Softplus", "Softsign", "Swish", "Tan",   "Tanh",       "ThresholdedRelu"},
      Since{1}, SameAsInput);
  onnx.add({"IsInf", "IsNaN"}, Since{1}, Predicate);
  onnx.add("Abs", Since{1}, Unary<&Elements::abs>);
  onnx.add("Ceil", Since{1}, Unary<&Elements::ceil>);
  onnx.add("Floor", Since{1}, Unary<&Elements::floor>);
  onnx.add("Neg", Since{1}, Unary<&Elements::negate>);
  onnx.add("Not", Since{1}, Unary<&Elements::invert>);
  onnx.add("Reciprocal", Since{1}, Unary<&Elements::reciprocal>);
  onnx.add("Relu", Since{1}, Unary<&Elements::relu>);
  onnx.add("Round", Since{11}, Unary<&Elements::round>);
  onnx.add("Sign", Since{9}, Unary<&Elements::sign>);
  onnx.add("Sqrt", Since{1}, Unary<&Elements::sqrt>);

  // Before opset 7 the result has the shape of the first operand.
  onnx.add({"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Mean", "PRelu", "Clip"}, Since{1},
           SameAsInput);
  onnx.add({"And", "Or", "Xor", "Equal", "Less", "Greater"}, Since{1}, Predicate);
  onnx.add("Add", Since{7}, Arithmetic<&Elements::add>);
  onnx.add("Sub", Since{7}, Arithmetic<&Elements::sub>);
  onnx.add("Mul", Since{7}, Arithmetic<&Elements::mul>);
  onnx.add("Div", Since{7}, Arithmetic<&Elements::div>);
  onnx.add("Max", Since{8}, Arithmetic<&Elements::max>);
  onnx.add("Min", Since{8}, Arithmetic<&Elements::min>);
  onnx.add("Sum", Since{8}, Arithmetic<&Elements::add>);
  onnx.add({"Mean", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}, Since{8}, Broadcasting);
  onnx.add("Mod", Since{10}, ModRule);
  onnx.add("Pow", Since{7}, Pow);
  onnx.add("And", Since{7}, Comparison<&Elements::both>);
  onnx.add("Or", Since{7}, Comparison<&Elements::either>);
  onnx.add("Xor", Since{7}, Comparison<&Elements::differ>);
  onnx.add("Equal", Since{7}, Comparison<&Elements::equal>);
  onnx.add("Less", Since{7}, Comparison<&Elements::less>);
  onnx.add("Greater", Since{7}, Comparison<&Elements::greater>);
  onnx.add("LessOrEqual", Since{12}, Comparison<&Elements::less_or_equal>);
  onnx.add("GreaterOrEqual", Since{12}, Comparison<&Elements::greater_or_equal>);
  onnx.add("Where", Since{9}, Where);
  onnx.add("Clip", Since{11}, Clip);
  onnx.add("PRelu", Since{7}, PRelu);

  onnx.add("Cast", Since{1}, CastByName);
  onnx.add("Cast", Since{6}, Cast);
  onnx.add("CastLike", Since{15}, CastLike);
  onnx.add("Identity", Since{1}, Identity);
  onnx.add("Dropout", Since{1}, Dropout);
}

}  // namespace onnx_light::core
