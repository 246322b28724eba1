// Losses, gradients and optimizers.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// Scores of [N, C, d...] and labels of [N, d...] give one loss for each label, or one for all.
void NegativeLogLikelihoodLoss(OpContext& op) {
  const Value& scores = op.input(0);
  const Value& labels = op.input(1);
  Output loss = op.output_like(0, labels, scores.dtype());
  op.require_min_rank(scores, 2, "the scores");
  op.require_rank(op.input(2), 1, "the weights");
  if (scores.has_rank()) {
    op.require_rank(labels, scores.rank() - 1, "the labels");
    Dims shape(scores.shape());
    shape.erase(1);
    // The operator's function body also runs on fewer labels than scores, so their equality is no fact.
    for (int64_t axis = 0; axis < labels.rank(); ++axis) {
      op.require(!op.proves_unequal(shape[axis], labels.dim(axis)), "the labels do not fit the scores");
    }
    if (!labels.has_rank()) loss.set_shape(shape);
  }
  if (op.text("reduction") != "none") loss.set_scalar();
}

void SoftmaxCrossEntropyLoss(OpContext& op) {
  op.output_like(1, op.input(0));
  NegativeLogLikelihoodLoss(op);
}

// The inputs begin with the tensors that the gradient is taken for.
void Gradient(OpContext& op) {
  for (int64_t i = 0; i < op.output_count(); ++i) op.output_like(i, op.input(i));
}

// After the rate and the step come the tensors, their gradients, and `States` more such groups. All
// but the gradients come out updated.
template <int64_t States>
void Optimizer(OpContext& op) {
  const int64_t tensors = DivideEvenly(op, op.input_count() - 2, 2 + States).constant();
  op.require(op.output_count() == tensors * (1 + States), "there must be ", tensors * (1 + States),
             " outputs");
  for (int64_t i = 0; i < op.output_count(); ++i)
    op.output_like(i, op.input(2 + i + (i < tensors ? 0 : tensors)));
}

}  // namespace

void RegisterTrainingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("NegativeLogLikelihoodLoss", Since{12}, NegativeLogLikelihoodLoss);
  onnx.add("SoftmaxCrossEntropyLoss", Since{12}, SoftmaxCrossEntropyLoss);
  auto training = registry.domain("ai.onnx.preview.training");
  training.add({"Adagrad", "Momentum"}, Since{1}, Optimizer<1>);
  training.add("Adam", Since{1}, Optimizer<2>);
  training.add("Gradient", Since{1}, Gradient, Cost::kProducts);
}

}  // namespace onnx_light::core
