// Matrix products.

#include <array>
#include <bitset>

#include "rules/common.h"
#include "rules/elements.h"

namespace onnx_light::core {
namespace {

Output Multiply(OpContext& op, const Value& b, DType dtype) {
  const Value& a = op.input(0);
  Output y = op.output(0, dtype);
  if (a.has_rank() && b.has_rank()) y.set_shape(MatMulShape(op, a.shape(), b.shape()));
  return y;
}

void MatMul(OpContext& op) {
  const Value& a = op.input(0);
  const Value& b = op.input(1);
  Output y = Multiply(op, b, (a.is_typed() ? a : b).dtype());
  // Converters reorder or add up sizes with a matrix.
  if (!a.has_contents() || !b.has_contents() || a.rank() > 2 || b.rank() > 2 || !IsInteger(a.dtype())) return;
  const Elements elements(op, a.dtype());
  FillContents(y, [&](Span<Dim> at) {
    Dims products = LaneAt(op, a, a.rank() == 2 ? Dims{at[0], 0} : Dims{0}, a.rank() - 1);
    const Dims column = LaneAt(op, b, b.rank() == 2 ? Dims{0, at[-1]} : Dims{0}, 0);
    for (int64_t i = 0; i < products.size(); ++i) products[i] = elements.mul(products[i], column[i]);
    return elements.sum(products);
  });
}

void MatMulInteger(OpContext& op) {
  op.has_scales({2, 3});
  Multiply(op, op.input(1), DType::kInt32);
}

void QLinearMatMul(OpContext& op) {
  op.has_scales({1, 2, 4, 5, 6, 7});
  Multiply(op, op.input(3), op.input(7).dtype());
}

void Gemm(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  const Dims shape = GemmShape(op, op.input(0), op.input(1));
  const Value& c = op.input(2);
  if (op.opset() >= 7) return y.set_shape(op.broadcast_to(c.shape(), shape));
  const bool is_like_c = c.has_rank() && op.integer("broadcast", 0) == 0;
  y.set_shape(is_like_c && !op.input(0).has_rank() ? op.broadcast_to(c.shape(), shape) : shape);
}

// From opset 29 on, A is a vector or any batch of them.
void BatchedGemm(OpContext& op) {
  const Value& a = op.input(0);
  const Value& b = op.input(1);
  Output y = op.output(0, a.dtype());
  op.require_min_rank(a, 1, "A");
  op.require_rank(b, 2, "B");
  if (!a.has_rank()) return;
  Dims left(a.shape());
  if (a.rank() > 1 && op.integer("transA") != 0) std::swap(left[-2], left[-1]);
  const int64_t inner = op.integer("transB") != 0 ? 1 : 0;
  const Dims shape = MatMulShape(op, left, Dims{b.dim(inner), b.dim(1 - inner)});
  y.set_shape(op.broadcast_to(op.input(2).shape(), shape));
}

void Det(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 2, "the input");
  op.unify(x.dim(-2), x.dim(-1), "the sides of the matrix");
  y.set_shape(x.shape().drop_back(2));
}

// One operand or the result of an Einsum: the letters on either side of its ellipsis.
struct Subscript {
  Subscript(const OpContext& op, std::string_view text) {
    const size_t dots = text.find("...");
    has_ellipsis = dots != std::string_view::npos;
    before = text.substr(0, dots);
    if (has_ellipsis) after = text.substr(dots + 3);
    for (const char c : letters()) {
      op.require((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'),
                 "the equation has an unsupported character in ", text);
    }
  }
  std::string letters() const { return Text(before, after); }

  std::string_view before;
  std::string_view after;
  bool has_ellipsis;
};

struct Letter {
  Dim size = 1;
  int uses = 0;
};
using Letters = std::array<Letter, 128>;
using LetterSet = std::bitset<128>;
// Stands for all the axes of the ellipsis.
constexpr size_t kEllipsis = '.';

// The operands are taken from left to right, each with the result so far. As in torch, that is a matrix
// product only if the two share a letter that then goes, and a letter of just one is summed beforehand.
void CountContractions(OpContext& op, const Letters& letters, const std::vector<LetterSet>& operands,
                       LetterSet result) {
  std::vector<LetterSet> needed_after(operands.size(), result);
  for (size_t i = operands.size() - 1; i > 0; --i) needed_after[i - 1] = needed_after[i] | operands[i];
  op.count_macs({0});
  LetterSet so_far = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    const LetterSet summed = so_far & operands[i] & ~needed_after[i];
    so_far = (so_far | operands[i]) & needed_after[i];
    Dims factors;
    for (size_t c = 0; c < letters.size(); ++c) {
      if (summed[c] || so_far[c]) factors.push_back(letters[c].size);
    }
    if (summed.any()) op.count_macs(factors);
  }
}

void Einsum(OpContext& op) {
  Output y = op.output(0, op.input(0).dtype());
  std::string equation(op.text("equation"));
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  const size_t arrow = equation.find("->");
  std::string_view operands = std::string_view(equation).substr(0, arrow);
  op.require(std::count(operands.begin(), operands.end(), ',') + 1 == op.input_count(),
             "the equation does not have one term for each input");

  Letters letters;
  std::vector<LetterSet> used(static_cast<size_t>(op.input_count()));
  Dims batch;
  bool knows_batch = true;
  for (int64_t input = 0; input < op.input_count(); ++input) {
    const size_t comma = std::min(operands.find(','), operands.size());
    const Subscript term(op, operands.substr(0, comma));
    operands.remove_prefix(std::min(comma + 1, operands.size()));
    const Value& x = op.input(input);
    const std::string named = term.letters();
    const auto count = static_cast<int64_t>(named.size());
    const auto leading = static_cast<int64_t>(term.before.size());
    term.has_ellipsis ? op.require_min_rank(x, count, "an operand") : op.require_rank(x, count, "an operand");
    LetterSet& own = used[static_cast<size_t>(input)].set(kEllipsis, x.rank() > count);
    for (int64_t i = 0; i < count; ++i) {
      const auto c = static_cast<uint8_t>(named[static_cast<size_t>(i)]);
      const Dim size = x.dim(i < leading ? i : i - count);
      letters[c] = {op.broadcast(letters[c].size, size), letters[c].uses + 1};
      own.set(c, size != 1);
    }
    knows_batch &= x.has_rank() || !term.has_ellipsis;
    batch = op.broadcast(batch, x.shape().drop_front(leading).drop_back(count - leading));
  }

  std::string result = "...";
  for (size_t c = 0; c < letters.size(); ++c) {
    if (letters[c].uses == 1) result += static_cast<char>(c);
  }
  if (arrow != std::string::npos) result = equation.substr(arrow + 2);
  const Subscript term(op, result);
  if (term.has_ellipsis && !knows_batch) return;
  Dims shape;
  const auto append = [&](std::string_view named) {
    for (const char c : named) {
      op.require(letters[static_cast<uint8_t>(c)].uses > 0, "the result has a letter that no input has");
      shape.push_back(letters[static_cast<uint8_t>(c)].size);
    }
  };
  append(term.before);
  if (term.has_ellipsis) shape.append(batch);
  append(term.after);
  y.set_shape(shape);

  if (!op.workspace().collects_requirements) return;
  letters[kEllipsis].size = knows_batch ? Product(batch) : Dim::Unknown();
  LetterSet kept;
  for (const char c : result) kept.set(static_cast<uint8_t>(c));
  CountContractions(op, letters, used, kept);
}

}  // namespace

Dims MatMulShape(OpContext& op, Shape a, Shape b) {
  op.require(!a.empty() && !b.empty(), "operands cannot be scalars");
  const Dim inner = op.unify(a[-1], b.size() == 1 ? b[0] : b[-2], "the inner dimensions");
  Dims shape = op.broadcast(a.drop_back(2), b.drop_back(2));
  if (a.size() > 1) shape.push_back(a[-2]);
  if (b.size() > 1) shape.push_back(b[-1]);
  op.count_macs(shape, {inner});
  return shape;
}

Dims GemmShape(OpContext& op, const Value& a, const Value& b) {
  op.require_rank(a, 2, "A");
  op.require_rank(b, 2, "B");
  const int64_t a_inner = op.integer("transA", 0) != 0 ? 0 : 1;
  const int64_t b_inner = op.integer("transB", 0) != 0 ? 1 : 0;
  const Dim inner = op.unify(a.dim(a_inner), b.dim(b_inner), "the inner dimensions");
  op.count_macs({a.dim(1 - a_inner), inner, b.dim(1 - b_inner)});
  return {a.dim(1 - a_inner), b.dim(1 - b_inner)};
}

void RegisterLinearAlgebraRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("MatMul", Since{1}, MatMul, Cost::kProducts);
  onnx.add("MatMulInteger", Since{10}, MatMulInteger, Cost::kProducts);
  onnx.add("QLinearMatMul", Since{10}, QLinearMatMul, Cost::kProducts);
  onnx.add("Gemm", Since{1}, Gemm, Cost::kProducts);
  onnx.add("Gemm", Since{29}, BatchedGemm, Cost::kProducts);
  onnx.add("Det", Since{11}, Det);
  onnx.add("Einsum", Since{12}, Einsum, Cost::kProducts);
}

}  // namespace onnx_light::core
