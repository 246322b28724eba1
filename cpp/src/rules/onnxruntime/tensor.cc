// Elementwise operators, and those that select or rearrange elements.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

void Memcpy(OpContext& op) { op.set_output(0, op.input(0)); }

void SetBroadcast(OpContext& op, DType dtype, const Ints& operands) {
  Output y = op.output(0, dtype);
  if (const auto shape = BroadcastInputs(op, operands)) y.set_shape(*shape);
}

void QLinearBinary(OpContext& op) { SetBroadcast(op, op.input(0).dtype(), {0, 3}); }
void QLinearWhere(OpContext& op) { SetBroadcast(op, op.input(1).dtype(), {0, 1, 4}); }
void MulInteger(OpContext& op) { SetBroadcast(op, DType::kInt32, {0, 2}); }
void ComplexMul(OpContext& op) { SetBroadcast(op, op.input(0).dtype(), {0, 1}); }

// After the output's scale and zero point, each operand comes with its own two.
void QLinearConcat(OpContext& op) {
  Output y = op.output(0, op.input(1).dtype());
  Inputs operands;
  for (int64_t i = 2; i < op.input_count(); i += 3) operands.push_back(&op.input(i));
  if (const auto shape = ConcatShape(op, operands, op.integer("axis"))) y.set_shape(*shape);
}

void QuantizeWithOrder(OpContext& op) { op.output_like(0, op.input(0), DType::kInt8); }
void DequantizeWithOrder(OpContext& op) { op.output_like(0, op.input(0), op.dtype("to", DType::kUndefined)); }

void QLinearReduceMean(OpContext& op) {
  const Value shape_only = op.input(0).without_contents();
  AsStandard(op, "ReduceMean", {&shape_only});
}

void ReduceSumInteger(OpContext& op) {
  QLinearReduceMean(op);
  const DType dtype = op.input(0).dtype();
  Retype(op, 0,
         dtype == DType::kInt8    ? DType::kInt32
         : dtype == DType::kUint8 ? DType::kUint32
                                  : DType::kUndefined);
}

void IsAllFinite(OpContext& op) { op.output(0, DType::kBool).set_scalar(); }

// One half of the last axis gates the other.
void GatedByHalf(OpContext& op) {
  const Value& x = op.input(0);
  SetLastDim(op, 0, x, x.dtype(), FloorDiv(x.dim(-1), 2));
}

void SwiGlu(OpContext& op) { op.has_input(1) ? SameAsInput(op) : GatedByHalf(op); }

void Rfft(OpContext& op) {
  const Value& x = op.input(0);
  SetLastDim(op, 0, x, x.dtype(), op.integer("onesided", 1) != 0 ? FloorDiv(x.dim(-1), 2) + 1 : x.dim(-1));
  SetExtraDim(op, 0, Value(op.result(0)), x.dtype(), 2);
}

void Irfft(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 2, "the input");
  Dims shape(x.shape().drop_back(1));
  if (op.integer("onesided", 1) != 0) shape[-1] = (shape[-1] - 1) * 2;
  y.set_shape(shape);
}

void ExpandDims(OpContext& op) { AsStandard(op, "Unsqueeze"); }
void DynamicSlice(OpContext& op) { AsStandard(op, "Slice"); }
void TorchEmbedding(OpContext& op) { AsStandard(op, "Gather", {&op.input(0), &op.input(1)}); }

void Range(OpContext& op) {
  if (op.has_input(2)) return Namesake(op);
  static constexpr Dim kOne = 1;
  Value delta = Value::Tensor(op.input(0).dtype(), {}, op.arena());
  delta.adopt_contents({&kOne, 1});
  AsStandard(op, "Range", {&op.input(0), &op.input(1), &delta});
}

void GatherBlockQuantized(OpContext& op) {
  const Value& data = op.input(0);
  const Value& indices = op.input(1);
  Output y = op.output(0, op.input(2).dtype());
  if (!data.has_rank() || !indices.has_rank()) return;
  const int64_t axis = op.axis(op.integer("gather_axis", 0), data.rank());
  Dims shape(data.shape().first(axis));
  shape.append(indices.shape());
  shape.append(data.shape().drop_front(axis + 1));
  // Only bytes hold several elements each.
  const Dim packed = data.dtype() == DType::kUint8 ? FloorDiv(8, op.integer("bits", 4)) : 1;
  if (!shape.empty()) shape[-1] = shape[-1] * packed;
  op.count_parameters(0, {data.size(), packed});
  op.has_scales({2, 3});
  if (data.is_typed()) y.set_shape(shape);
}

void GatherPacked(OpContext& op) {
  SetExtraDim(op, 0, op.input(1), op.dtype("output_dtype", DType::kBfloat16), PositiveAttribute(op, "K"));
  op.count_parameters(0, {op.input(0).dim(0), op.integer("K")});
}

void UnfoldTensor(OpContext& op) {
  SetUnfolded(op, op.input(0), op.integer("dim", -1), PositiveAttribute(op, "size"), op.integer("step", 1));
}

void Unique(OpContext& op) {
  const Value& x = op.input(0);
  const Dim count = op.new_count(x.size());
  op.output(0, x.dtype()).set_shape({count});
  op.output(1, DType::kInt64).set_shape({x.size()});
  op.output(2, DType::kInt64).set_shape({count});
}

// The cheapest path through a matrix of costs.
void DynamicTimeWarping(OpContext& op) {
  const Value& costs = op.input(0);
  op.output(0, DType::kInt32).set_shape({2, op.new_count(costs.dim(-2) + costs.dim(-1))});
}

// No kernel defines the length of the packed bytes.
void QuantizeBFP(OpContext& op) {
  const Value& x = op.input(0);
  op.output(0, DType::kUint8).set_rank(1);
  for (const int64_t i : {1, 2}) {
    Output list = op.output(i, DType::kInt64);
    list.set_shape({x.has_rank() ? x.rank() : Dim::Unknown()});
    if (i == 1) list.set_contents(x.shape());
  }
}

void DequantizeBFP(OpContext& op) {
  Output y = op.output(0, op.dtype("dtype", DType::kFloat));
  if (const auto shape = ListOf(op.input(1))) return y.set_shape(*shape);
  op.depends_on(op.input(1));
}

}  // namespace

void RegisterTensorRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("QuantizeBFP", Since{1}, QuantizeBFP);
  microsoft.add("DequantizeBFP", Since{1}, DequantizeBFP);
  microsoft.add(
      {"BiasAdd", "BiasGelu", "BiasSoftmax", "FastGelu", "GatedAdd", "Gelu", "Inverse", "QLinearLeakyRelu",
       "QLinearSigmoid", "QLinearSoftmax", "QOrderedGelu", "QuickGelu", "SampleOp", "ScaledSiLU"},
      Since{1}, SameAsInput);
  microsoft.add({"GatherND", "Pad", "Trilu"}, Since{1}, Namesake);
  microsoft.add({"QLinearAdd", "QLinearMul"}, Since{1}, QLinearBinary);
  microsoft.add("QLinearWhere", Since{1}, QLinearWhere);
  microsoft.add("MulInteger", Since{1}, MulInteger);
  microsoft.add({"ComplexMul", "ComplexMulConj"}, Since{1}, ComplexMul);
  microsoft.add("QLinearConcat", Since{1}, QLinearConcat);
  microsoft.add("QuantizeLinear", Since{1}, QuantizeLinear);
  microsoft.add("DequantizeLinear", Since{1}, DequantizeLinear);
  microsoft.add("QuantizeWithOrder", Since{1}, QuantizeWithOrder);
  microsoft.add("DequantizeWithOrder", Since{1}, DequantizeWithOrder);
  microsoft.add("QLinearReduceMean", Since{1}, QLinearReduceMean);
  microsoft.add("ReduceSumInteger", Since{1}, ReduceSumInteger);
  microsoft.add("IsAllFinite", Since{1}, IsAllFinite);
  microsoft.add("BiasSplitGelu", Since{1}, GatedByHalf);
  microsoft.add("SwiGLU", Since{1}, SwiGlu);
  microsoft.add("Rfft", Since{1}, Rfft);
  microsoft.add("Irfft", Since{1}, Irfft);
  microsoft.add("ExpandDims", Since{1}, ExpandDims, Cost::kView);
  microsoft.add("TorchEmbedding", Since{1}, TorchEmbedding);
  microsoft.add("Range", Since{1}, Range);
  microsoft.add("GatherBlockQuantized", Since{1}, GatherBlockQuantized);
  microsoft.add("GatherPacked", Since{1}, GatherPacked);
  microsoft.add("UnfoldTensor", Since{1}, UnfoldTensor);
  microsoft.add("Unique", Since{1}, Unique);
  microsoft.add("DynamicTimeWarping", Since{1}, DynamicTimeWarping);

  auto onnx = registry.domain("");
  onnx.add({"MemcpyFromHost", "MemcpyToHost"}, Since{1}, Memcpy);
  onnx.add({"Affine", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh"}, Since{1}, SameAsInput);
  onnx.add("DynamicSlice", Since{1}, DynamicSlice);
}

}  // namespace onnx_light::core::ort
