// Operators that reorder, join, repeat or pad elements.

#include "rules/common.h"
#include "rules/elements.h"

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
  y.keep_mask(x);
  if (x.has_progression() &&
      (x.progression().step == 0 || std::count(shape.begin(), shape.end(), 1) + 1 >= shape.size()))
    y.set_progression(x.progression());
  if (!x.has_contents()) return;
  const Ints own = StridesOf(x.shape());
  for (int64_t& axis : perm) axis = own[axis];
  CopyStrided(y, x, perm);
}

// Keeps the elements of lists whose lengths are formulas.
void JoinPieces(const OpContext& op, Output& y) {
  constexpr int64_t kMostPieces = 8;
  if (y.value().rank() != 1 || op.input_count() > kMostPieces) return;
  SmallVector<Value> pieces;
  for (int64_t i = 0; i < op.input_count(); ++i)
    pieces.push_back(HasElements(op.input(i)) ? op.input(i) : op.input(i).without_contents());
  y.set_pieces(pieces);
  FillContents(y, [&](Span<Dim> at) { return ElementAt(op, y.value(), at); });
}

void Concat(OpContext& op) {
  SmallVector<const Value*> operands;
  DType dtype = DType::kUndefined;
  bool has_contents = false;
  for (int64_t i = 0; i < op.input_count(); ++i) {
    operands.push_back(&op.input(i));
    if (dtype == DType::kUndefined) dtype = op.input(i).dtype();
    has_contents |= HasElements(op.input(i));
  }
  Output y = op.output(0, dtype);
  const int64_t given = op.opset() < 4 ? op.integer("axis", 1) : op.integer("axis");
  const auto shape = ConcatShape(op, operands, given);
  if (!shape) return;
  y.set_shape(*shape);
  if (!has_contents) return;
  const int64_t axis = op.axis(given, shape->size());
  const auto is_fixed = [&](const Value* operand) { return operand->dim(axis).is_int(); };
  if (!std::all_of(operands.begin(), operands.end(), is_fixed)) return JoinPieces(op, y);
  if (y.small_size().value_or(0) == 0) return;

  const int64_t rows = Product(shape->span().first(axis)).constant();
  const int64_t inner = Product(shape->span().drop_front(axis + 1)).constant();
  Dims contents;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Value* operand : operands) {
      const int64_t width = operand->dim(axis).constant() * inner;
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
  if (!op.input(1).has_contents()) op.depends_on(op.input(1));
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
  if (!op.input(1).has_contents()) op.depends_on(op.input(1));
  if (!repeats) return y.set_rank(x.rank());
  op.require_rank(x, repeats->size(), "for these repeats, the input");
  Dims shape;
  for (int64_t axis = 0; axis < repeats->size(); ++axis)
    shape.push_back(SizeProduct(op, x.dim(axis), (*repeats)[axis]));
  y.set_shape(shape);
  if (x.progression().step == 0) y.set_progression(x.progression());
  if (!x.has_contents()) return;
  FillContents(y, [&](Dims position) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) position[axis] = Mod(position[axis], x.dim(axis));
    return ElementAt(op, x, position);
  });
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

// Sets the contents of `y` to those of `x`, moved by `before` on each axis and with `fill` around them.
void Shift(const OpContext& op, Output& y, const Value& x, Span<Dim> before, std::string_view mode,
           Dim fill) {
  if (!x.has_contents() || !AllInts(before)) return;
  FillContents(y, [&](Dims position) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      Dim& index = position[axis];
      const Dim last = x.dim(axis) - 1;
      index = index - before[axis];
      if (mode == "edge") index = Min(Max(index, 0), last);
      if (mode == "wrap") index = Mod(index, x.dim(axis));
      if (mode == "reflect") index = Min(Max(index, -index), 2 * last - index);
    }
    return mode == "constant" && FlatIndex(x.shape(), position) < 0 ? fill : ElementAt(op, x, position);
  });
}

void Pad(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  auto pads = ListArgument(op, 1, op.opset() < 2 ? "paddings" : "pads");
  if (!x.has_rank()) return y.set_rank(pads && !op.has_input(3) ? pads->size() / 2 : -1);
  const auto given = op.has_input(3) ? op.input(3).ints() : Iota(x.rank());
  if (!given) op.depends_on(op.input(3));
  if (!op.input(1).has_contents()) op.depends_on(op.input(1));
  if (!given) return y.set_rank(x.rank());
  Ints axes;
  for (const int64_t stated : *given) {
    const int64_t axis = op.axis(stated, x.rank());
    // The standard leaves a repeated axis undefined, and onnxruntime runs it.
    if (axes.contains(axis)) return y.set_rank(x.rank());
    axes.push_back(axis);
  }
  if (!pads) pads = Dims::Filled(2 * axes.size(), Dim::Unknown());
  op.require(pads->size() == 2 * axes.size(), "there are ", pads->size(), " pads for ", axes.size(), " axes");
  Dims shape(x.shape());
  for (int64_t i = 0; i < axes.size(); ++i)
    shape[axes[i]] = SizeSum(op, shape[axes[i]], SizeSum(op, (*pads)[i], (*pads)[i + axes.size()]));
  y.set_shape(shape);

  // Lists of sizes are padded too.
  if (!x.has_contents()) return;
  const std::string_view mode = op.text("mode");
  const auto crops = [](Dim pad) { return pad.constant() < 0; };
  if (mode != "constant" && std::any_of(pads->begin(), pads->end(), crops)) return;
  Dims before = Dims::Filled(x.rank(), 0);
  for (int64_t i = 0; i < axes.size(); ++i) before[axes[i]] = (*pads)[i];
  const Dim stated = Elements(op, x.dtype()).converted(RealElement(op.real("value", 0)));
  Shift(op, y, x, before, mode, op.has_input(2) ? op.input(2).scalar() : stated);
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
  if (!x.has_contents()) return;
  for (int64_t axis = 0; axis < x.rank(); ++axis) shape[axis] = TruncDiv(shape[axis] - x.dim(axis), 2);
  Shift(op, y, x, shape, "constant", 0);
}

int64_t BlockSize(OpContext& op) {
  op.require_rank(op.input(0), 4, "the input");
  const int64_t block = op.integer("blocksize");
  op.require(block > 0, "blocksize must be positive");
  SizeProduct(op, block, block);
  return block;
}

// Whether the place in a block counts before the channel, where the two share an axis.
bool IsBlockMajor(const OpContext& op) { return op.text("mode", "DCR") == "DCR"; }

void DepthToSpace(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim block = BlockSize(op);
  y.set_shape({x.dim(0), DivideEvenly(op, x.dim(1), block * block), x.dim(2) * block, x.dim(3) * block});
  if (!x.has_contents()) return;
  FillContents(y, [&](Span<Dim> at) {
    const Dim cell = Mod(at[2], block) * block + Mod(at[3], block);
    const Dim channel = IsBlockMajor(op) ? cell * y.value().dim(1) + at[1] : at[1] * block * block + cell;
    return ElementAt(op, x, Dims{at[0], channel, FloorDiv(at[2], block), FloorDiv(at[3], block)});
  });
}

void SpaceToDepth(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const Dim block = BlockSize(op);
  y.set_shape({x.dim(0), x.dim(1) * block * block, DivideEvenly(op, x.dim(2), block),
               DivideEvenly(op, x.dim(3), block)});
  if (!x.has_contents() || !IsBlockMajor(op)) return;
  FillContents(y, [&](Span<Dim> at) {
    const Dim cell = FloorDiv(at[1], x.dim(1));
    const Dim row = at[2] * block + FloorDiv(cell, block);
    return ElementAt(op, x, Dims{at[0], Mod(at[1], x.dim(1)), row, at[3] * block + Mod(cell, block)});
  });
}

void Trilu(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output_like(0, x);
  op.require_min_rank(x, 2, "the input");
  if (!x.has_contents()) return;
  const Dim diagonal = op.has_input(1) ? op.input(1).scalar() : 0;
  const bool is_upper = op.integer("upper", 1) != 0;
  FillContents(y, [&](Span<Dim> at) {
    const Dim above = at[-1] - at[-2] - diagonal;
    const Dim is_dropped = IsLess(is_upper ? above : -above, 0, op.facts());
    return Elements(op, x.dtype()).where(is_dropped, 0, ElementAt(op, x, at));
  });
}

void ReverseSequence(OpContext& op) {
  const Value& x = op.input(0);
  const Value& lengths = op.input(1);
  Output y = op.output_like(0, x);
  op.require_min_rank(x, 2, "the input");
  op.require_rank(lengths, 1, "sequence_lens");
  const int64_t time = op.integer("time_axis");
  if (!x.has_contents() || !lengths.ints() || (time != 0 && time != 1) ||
      op.integer("batch_axis") != 1 - time)
    return;
  FillContents(y, [&](Dims position) {
    const Dim length = ElementAt(op, lengths, Dims{position[1 - time]});
    // onnxruntime leaves a row of length 0 unwritten.
    if (!length.is_int() || length.constant() < 1) return Dim::Unknown();
    if (position[time].constant() < length.constant()) position[time] = length - 1 - position[time];
    return ElementAt(op, x, position);
  });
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
  onnx.add("Trilu", Since{1}, Trilu);
  onnx.add("ReverseSequence", Since{10}, ReverseSequence);
}

}  // namespace onnx_light::core
