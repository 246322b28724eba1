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

}  // namespace

void RegisterVisionRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("RoiAlign", Since{10}, RoiAlign);
}

}  // namespace onnx_light::core
