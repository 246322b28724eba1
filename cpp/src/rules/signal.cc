// Fourier transforms, their windows and filter banks.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// A size that is given as a tensor of one element.
Dim SizeArgument(OpContext& op, int64_t input) {
  const Dim count = op.input(input).size();
  op.require(!count.is_int() || count == 1, "input ", input, " must have one element, not ", count);
  const Dim size = op.input(input).scalar();
  if (!size.is_known()) op.depends_on(op.input(input));
  return size;
}

// The spectrum of a real signal is symmetric.
Dim UniqueBins(Dim length) { return FloorDiv(length, 2) + 1; }

void RequireRealOrComplex(OpContext& op, Dim parts) {
  op.require(!parts.is_int() || parts == 1 || parts == 2, "the last dimension must be 1 or 2, not ", parts);
}

void Transform(OpContext& op, Dim given_axis) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  if (!x.has_rank()) return;
  op.require_min_rank(x, 2, "the input");
  op.require_rank(op.input(1), 0, "dft_length");
  const bool is_onesided = op.integer("onesided") != 0;
  const bool is_to_real = is_onesided && op.integer("inverse") != 0;
  // The standard forbids the one-sided transform of a complex signal, and onnxruntime computes it.
  if (is_to_real) op.unify(x.dim(-1), 2, "the last dimension and that of a complex signal");
  Dims shape(x.shape());
  shape[-1] = is_to_real ? 1 : 2;
  if (given_axis.is_int()) {
    const int64_t axis = op.axis(given_axis.constant(), x.rank());
    op.require(axis != x.rank() - 1, "the last axis holds the real and imaginary parts");
    const Dim length = op.has_input(1) ? SizeArgument(op, 1)
                       : is_to_real    ? (shape[axis] - 1) * 2
                                       : shape[axis];
    shape[axis] = is_onesided && !is_to_real ? UniqueBins(length) : length;
  } else if (is_onesided || op.has_input(1)) {
    op.depends_on(op.input(2));
    std::fill(shape.begin(), shape.end() - 1, Dim::Unknown());
  }
  y.set_shape(shape);
}

void DftWithAxisAttribute(OpContext& op) { Transform(op, op.integer("axis")); }
void Dft(OpContext& op) { Transform(op, op.has_input(2) ? op.input(2).scalar() : -2); }

void Stft(OpContext& op) {
  const Value& signal = op.input(0);
  Output y = op.output(0, signal.dtype());
  // torch exports a real signal without its last axis.
  if (signal.rank() != 2) op.require_rank(signal, 3, "the signal");
  RequireRealOrComplex(op, signal.dim(2));
  const int64_t onesided = op.integer("onesided");
  op.require(onesided == 0 || onesided == 1, "onesided must be 0 or 1");
  op.unify(op.input(1).size(), 1, "the number of elements in frame_step and 1");
  const Dim step = SizeArgument(op, 1);
  op.require(step != 0, "frame_step must be positive");
  Dim frame = op.has_input(3) ? SizeArgument(op, 3) : op.has_input(2) ? Dim::Unknown() : signal.dim(1);
  UnifyShape(op, op.input(2), {&frame}, "the window");
  op.require(frame != 0, "a frame cannot be empty");

  Dim frames = 1;
  if (op.has_input(2) || op.has_input(3)) {
    op.require_at_most(frame, signal.dim(1), "a frame");
    frames = FloorDiv(signal.dim(1) - frame, step) + 1;
  }
  y.set_shape({signal.dim(0), frames, onesided == 1 ? UniqueBins(frame) : frame, 2});
}

void Window(OpContext& op) {
  Output y = op.output(0, op.dtype("output_datatype", DType::kFloat));
  y.set_shape({SizeArgument(op, 0)});
}

void MelWeightMatrix(OpContext& op) {
  Output y = op.output(0, op.dtype("output_datatype", DType::kFloat));
  y.set_shape({TruncDiv(SizeArgument(op, 1), 2, op.facts()) + 1, SizeArgument(op, 0)});
}

}  // namespace

void RegisterSignalRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("DFT", Since{17}, DftWithAxisAttribute);
  onnx.add("DFT", Since{20}, Dft);
  onnx.add("STFT", Since{17}, Stft);
  onnx.add({"BlackmanWindow", "HammingWindow", "HannWindow"}, Since{17}, Window);
  onnx.add("MelWeightMatrix", Since{17}, MelWeightMatrix);
}

}  // namespace onnx_light::core
