// Operators that decode, sample or assemble images.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

void RoiAlign(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(x, 4, "the input");
  Dim regions = Dim::Unknown();
  Dim corners = 4;
  UnifyShape(op, op.input(1), {&regions, &corners}, "rois");
  UnifyShape(op, op.input(2), {&regions}, "batch_indices");
  y.set_shape({regions, x.dim(1), op.integer("output_height"), op.integer("output_width")});
}

void MaxRoiPool(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(x, 4, "the input");
  Dim batch_and_corners = 5;
  UnifyShape(op, op.input(1), {nullptr, &batch_and_corners}, "rois");
  const Ints pooled = op.ints("pooled_shape");
  if (pooled.size() != 2 && !op.input(0).has_rank()) return;
  op.require(pooled.size() == 2 && pooled[0] > 0 && pooled[1] > 0, "pooled_shape must be two positive sizes");
  y.set_shape({op.input(1).dim(0), x.dim(1), pooled[0], pooled[1]});
}

// [N, C, ...] sampled at a grid of [N, d..., coordinates] gives [N, C, d...].
void GridSample(OpContext& op) {
  const Value& x = op.input(0);
  const Value& grid = op.input(1);
  Output y = op.output(0, x.dtype());
  const int64_t rank = x.has_rank() ? x.rank() : grid.rank();
  if (rank < 0) return;
  op.require(rank >= 3, "the input and the grid must have rank 3 or more, not ", rank);
  op.require_rank(grid, rank, "the grid");
  op.unify(grid.dim(-1), rank - 2, "the coordinates of the grid and the spatial axes");
  Dims shape{op.unify(x.dim(0), grid.dim(0), "the batch sizes"), x.dim(1)};
  for (int64_t axis = 1; axis < rank - 1; ++axis) shape.push_back(grid.dim(axis));
  y.set_shape(shape);
}

void AffineGrid(OpContext& op) {
  const Value& theta = op.input(0);
  Output y = op.output(0, theta.dtype());
  op.require_rank(op.input(1), 1, "size");
  auto shape = ListOf(op.input(1));
  if (!shape && (theta.dim(1) == 2 || theta.dim(1) == 3))
    shape = Dims::Filled(theta.dim(1).constant() + 2, Dim::Unknown());
  if (!shape) return;
  op.require(shape->size() == 4 || shape->size() == 5, "size must have 4 or 5 entries, not ", shape->size());
  shape->erase(1);
  shape->push_back(shape->size() - 1);
  y.set_shape(*shape);
}

void Col2Im(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(x, 3, "the input");
  Dim axes = Dim::Unknown();
  UnifyShape(op, op.input(1), {&axes}, "image_shape");
  UnifyShape(op, op.input(2), {&axes}, "block_shape");
  for (const char* name : {"dilations", "strides"}) {
    if (op.has(name)) axes = op.unify(axes, op.list_size(name), name);
  }
  if (op.has("pads")) axes = op.unify(axes, DivideEvenly(op, op.list_size("pads"), 2), "pads");
  if (!axes.is_int() || axes.constant() > kMaxRank) return;
  const Dims open = Dims::Filled(axes.constant(), Dim::Unknown());
  const Dims block = ListOf(op.input(2)).value_or(open);
  Dim area = 1;
  for (const Dim side : block) {
    op.require_at_most(1, side, "a side of the block");
    area = SizeProduct(op, area, side);
  }
  Dims shape{x.dim(0), FloorDiv(x.dim(1), area)};
  shape.append(ListOf(op.input(1)).value_or(open));
  y.set_shape(shape);
}

void ImageDecoder(OpContext& op) {
  Output y = op.output(0, DType::kUint8);
  op.require_rank(op.input(0), 1, "the encoded stream");
  const std::string_view format = Choice(op, "pixel_format", {"RGB", "BGR", "Grayscale"});
  y.set_shape({op.new_count(), op.new_count(), format == "Grayscale" ? 1 : 3});
}

}  // namespace

void RegisterVisionRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("AffineGrid", Since{20}, AffineGrid);
  onnx.add("Col2Im", Since{18}, Col2Im);
  onnx.add("GridSample", Since{16}, GridSample);
  onnx.add("ImageDecoder", Since{20}, ImageDecoder);
  onnx.add("MaxRoiPool", Since{1}, MaxRoiPool);
  onnx.add("RoiAlign", Since{10}, RoiAlign);
}

}  // namespace onnx_light::core
