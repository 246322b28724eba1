// Operators that reorder, join, repeat or pad elements.

#include "rules/common.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

void Transpose(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  Ints perm = op.ints("perm");
  if (!x.has_rank()) return perm.empty() ? y.set_size(x.size()) : y.set_rank(perm.size());
  if (perm.empty()) {
    for (int64_t axis = x.rank() - 1; axis >= 0; --axis) perm.push_back(axis);
  }
  op.require(perm.size() == x.rank(), "perm ", perm, " does not permute ", x.shape());
  Dims shape;
  for (int64_t i = 0; i < perm.size(); ++i) {
    op.require(perm[i] >= 0 && perm[i] < x.rank() && !perm.span().first(i).contains(perm[i]), "perm ", perm,
               " does not permute ", x.shape());
    shape.push_back(x.dim(perm[i]));
  }
  y.set_shape(shape);
  if (x.has_progression() && std::count(shape.begin(), shape.end(), 1) + 1 >= shape.size())
    y.set_progression(x.progression());
  if (!x.has_contents()) return;
  const Ints own = StridesOf(x.shape());
  for (int64_t& axis : perm) axis = own[axis];
  CopyStrided(y, x, perm);
}

void Concat(OpContext& op) {
  SmallVector<const Value*> operands;
  DType dtype = DType::kUndefined;
  bool has_contents = false;
  for (int64_t i = 0; i < op.input_count(); ++i) {
    operands.push_back(&op.input(i));
    if (dtype == DType::kUndefined) dtype = op.input(i).dtype();
    has_contents |= op.input(i).has_contents();
  }
  Output y = op.output(0, dtype);
  const int64_t given = op.opset() < 4 ? op.integer("axis", 1) : op.integer("axis");
  const auto shape = ConcatShape(op, operands, given);
  if (!shape) return;
  y.set_shape(*shape);
  if (!has_contents || y.small_size().value_or(0) == 0) return;

  const int64_t axis = op.axis(given, shape->size());
  const int64_t rows = Product(shape->span().first(axis)).constant();
  const int64_t inner = Product(shape->span().drop_front(axis + 1)).constant();
  Dims contents;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Value* operand : operands) {
      const Dim length = operand->dim(axis);
      if (!length.is_int()) return;
      const int64_t width = length.constant() * inner;
      if (operand->has_contents()) {
        contents.append(operand->contents().drop_front(row * width).first(width));
      } else {
        contents.resize(contents.size() + width, Dim::Unknown());
      }
    }
  }
  y.set_contents(contents);
}

void Expand(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(op.input(1), 1, "the shape");
  const auto target = ListOf(op.input(1));
  if (!op.input(1).has_contents()) op.depends_on_data();
  if (!target || !x.has_rank()) return;
  for (const Dim dim : *target) op.require_at_most(0, dim, "an entry of the shape");
  y.set_shape(op.broadcast(x.shape(), *target));
  if (x.has_contents() && y.small_size()) return y.set_contents(StretchedContents(x, y.value().shape()));
  y.set_progression(StretchedProgression(x, y.value()));
}

void Tile(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  auto repeats = ListOf(op.input(1));
  if (!op.input(1).has_contents()) op.depends_on_data();
  if (!repeats) return y.set_rank(x.rank());
  op.require_rank(x, repeats->size(), "for these repeats, the input");
  Dims shape;
  for (int64_t axis = 0; axis < repeats->size(); ++axis)
    shape.push_back(SizeProduct(op, x.dim(axis), (*repeats)[axis]));
  y.set_shape(shape);
  const auto size = y.small_size();
  if (!x.has_contents() || !size) return;
  const Ints strides = StridesOf(x.shape());
  Dims contents;
  for (int64_t flat = 0; flat < *size; ++flat) {
    int64_t at = 0;
    for (int64_t axis = shape.size() - 1, rest = flat; rest > 0; rest /= shape[axis--].constant()) {
      at += rest % x.dim(axis).constant() * strides[axis];
    }
    contents.push_back(x.contents()[at]);
  }
  y.set_contents(contents);
}

// The first version repeats along one axis, and takes both numbers as tensors.
void TileOneAxis(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim axis = op.input(2).scalar();
  if (!x.has_rank() || !axis.is_int()) return y.set_rank(x.rank());
  Dims shape(x.shape());
  Dim& tiled = shape[op.axis(axis.constant(), x.rank())];
  tiled = tiled * RoundReal(op.input(1).scalar(), Rounding::kTowardsZero, op.facts());
  y.set_shape(shape);
}

void Pad(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  auto pads = ListArgument(op, 1, op.opset() < 2 ? "paddings" : "pads");
  if (!x.has_rank()) return y.set_rank(pads && !op.has_input(3) ? pads->size() / 2 : -1);
  const auto given = op.has_input(3) ? op.input(3).ints() : Iota(x.rank());
  if (!given || (op.has_input(1) && !op.input(1).has_contents())) op.depends_on_data();
  if (!given) return y.set_rank(x.rank());
  const Ints axes = op.axes(*given, x.rank());
  if (!pads) pads = Dims::Filled(2 * axes.size(), Dim::Unknown());
  op.require(pads->size() == 2 * axes.size(), "there are ", pads->size(), " pads for ", axes.size(), " axes");
  Dims shape(x.shape());
  for (int64_t i = 0; i < axes.size(); ++i)
    shape[axes[i]] = SizeSum(op, shape[axes[i]], SizeSum(op, (*pads)[i], (*pads)[i + axes.size()]));
  y.set_shape(shape);

  // Lists of sizes are padded too.
  if (x.rank() != 1 || axes.empty() || !x.has_contents() || !y.small_size() || !(*pads)[0].is_int()) return;
  if (op.text("mode") != "constant" || !IsIndexType(x.dtype()) || op.opset() < 11) return;
  Dims contents;
  for (int64_t i = 0; i < shape[0].constant(); ++i) {
    const int64_t from = SaturatingAdd(i, SaturatingMul((*pads)[0].constant(), -1));
    const bool is_inside = from >= 0 && from < x.contents().size();
    contents.push_back(is_inside ? x.contents()[from] : op.has_input(2) ? op.input(2).scalar() : 0);
  }
  y.set_contents(contents);
}

void CenterCropPad(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  const Ints axes = op.axes(op.ints("axes", Iota(x.rank())), x.rank());
  const Dims sizes = ListOf(op.input(1)).value_or(Dims::Filled(axes.size(), Dim::Unknown()));
  op.require(sizes.size() == axes.size(), "there are ", sizes.size(), " sizes for ", axes.size(), " axes");
  Dims shape(x.shape());
  for (int64_t i = 0; i < axes.size(); ++i) shape[axes[i]] = op.max(sizes[i], 0);
  y.set_shape(shape);
}

int64_t BlockSize(OpContext& op) {
  op.require_rank(op.input(0), 4, "the input");
  const int64_t block = op.integer("blocksize");
  op.require(block > 0, "blocksize must be positive");
  SizeProduct(op, block, block);
  return block;
}

void DepthToSpace(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim block = BlockSize(op);
  y.set_shape({x.dim(0), DivideEvenly(op, x.dim(1), block * block), x.dim(2) * block, x.dim(3) * block});
}

void SpaceToDepth(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim block = BlockSize(op);
  y.set_shape({x.dim(0), x.dim(1) * block * block, DivideEvenly(op, x.dim(2), block),
               DivideEvenly(op, x.dim(3), block)});
}

void Matrices(OpContext& op) {
  SameAsInput(op);
  op.require_min_rank(op.input(0), 2, "the input");
}

void ReverseSequence(OpContext& op) {
  Matrices(op);
  op.require_rank(op.input(1), 1, "sequence_lens");
}

}  // namespace

std::optional<Dims> ConcatShape(OpContext& op, Span<const Value*> operands, int64_t axis) {
  const auto* ranked =
      std::find_if(operands.begin(), operands.end(), [](const Value* x) { return x->has_rank(); });
  if (ranked == operands.end()) return std::nullopt;
  const int64_t rank = (*ranked)->rank();
  axis = op.axis(axis, rank);
  // onnxruntime does not look at the other dims of an empty operand.
  const auto is_empty = [&](const Value* x) { return x->shape().contains(0); };
  const bool all_empty = std::all_of(operands.begin(), operands.end(), is_empty);
  Dims shape = Dims::Filled(rank, Dim::Unknown());
  SumBuilder length;
  for (const Value* operand : operands) {
    op.require_rank(*operand, rank, "each operand");
    length.add(1, operand->dim(axis));
    for (int64_t i = 0; i < rank; ++i) {
      if (i == axis || (is_empty(operand) && (!all_empty || operand != *ranked))) continue;
      shape[i] = op.unify(shape[i], operand->dim(i), "the dimensions beside the axis");
    }
  }
  shape[axis] = length.finish();
  const auto is_fixed = [&](const Value* x) { return x->dim(axis).is_int(); };
  op.require(shape[axis].is_known() || !std::all_of(operands.begin(), operands.end(), is_fixed),
             "the length overflows int64");
  return shape;
}

void RegisterLayoutRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Transpose", Since{1}, Transpose);
  onnx.add("Concat", Since{1}, Concat);
  onnx.add("Expand", Since{8}, Expand);
  onnx.add("Tile", Since{1}, TileOneAxis);
  onnx.add("Tile", Since{6}, Tile);
  onnx.add("Pad", Since{1}, Pad);
  onnx.add("CenterCropPad", Since{18}, CenterCropPad);
  onnx.add("DepthToSpace", Since{1}, DepthToSpace);
  onnx.add("SpaceToDepth", Since{1}, SpaceToDepth);
  onnx.add("Trilu", Since{1}, Matrices);
  onnx.add("ReverseSequence", Since{10}, ReverseSequence);
}

}  // namespace onnx_light::core
