// Tokenizing, hashing and generating text.

#include "rules/onnxruntime/families.h"

namespace onnx_light::core::ort {
namespace {

// An input without strings gets no axis of tokens.
void Tokenizer(OpContext& op) {
  const Value& x = op.input(0);
  op.output(0, DType::kString);
  if (x.size() == 0) return SetLastDim(op, 0, x, DType::kString, 0);
  op.depends_on_data();
  if (op.proves_at_most(1, x.size())) SetExtraDim(op, 0, x, DType::kString, op.new_count());
}

void MurmurHash3(OpContext& op) {
  op.output_like(0, op.input(0), op.integer("positive", 1) == 1 ? DType::kUint32 : DType::kInt32);
}

void WordConvEmbedding(OpContext& op) {
  op.output(0, op.input(1).dtype()).set_shape({op.input(0).dim(0), op.input(1).dim(0)});
}

// Sets the hashes, and the ids that the next call needs, whose number it returns.
Dim SetNGramHashes(OpContext& op, Dim batch) {
  const Value& ids = op.input(0);
  const Dim history = PositiveAttribute(op, "max_ngram_size") - 1;
  SetExtraDim(op, 0, ids, ids.dtype(), history * PositiveAttribute(op, "n_head_per_ngram"));
  op.output(1, ids.dtype()).set_shape({batch, history});
  return history;
}

void NGramHashMapping(OpContext& op) { SetNGramHashes(op, op.input(0).dim(0)); }

void VarlenNGramHashMapping(OpContext& op) {
  const Dim batch = op.input(3).dim(0) - 1;
  const Dim history = SetNGramHashes(op, batch);
  op.output(2, DType::kInt32).set_shape({batch, history});
  op.output(3, op.input(0).dtype()).set_shape({batch, op.integer("state_update_capacity", 0), history});
}

void NGramRepeatBlock(OpContext& op) { op.output_like(0, op.input(1)); }

void BifurcationDetector(OpContext& op) {
  // Of the predicted tokens, those that match the source are appended.
  op.output(0, DType::kInt64).set_shape({op.has_input(3) ? op.new_count() : op.input(1).dim(0)});
  op.output_like(1, op.input(2));
}

Dim VocabularySize(const OpContext& op) {
  const int64_t size = op.integer("vocab_size", -1);
  return size > 0 ? size : Dim::Unknown();
}

// Sequences are padded to max_length. A decoder's input names do not mean what they do outside, so
// it is left as it is.
void GreedySearch(OpContext& op) {
  const Dim batch = op.input(0).dim(0);
  op.output(0, DType::kInt32).set_shape({batch, SizeInput(op, 1)});
  op.output(1, DType::kFloat).set_shape({batch, VocabularySize(op)});
}

void BeamSearch(OpContext& op) {
  const Value& prompt = op.input(0);
  const Dim batch = prompt.dim(0);
  const Dim length = SizeInput(op, 1);
  const Dim returned = SizeInput(op, 4);
  const DType score = op.input(op.has_input(5) ? 5 : 6).dtype();
  op.output(0, DType::kInt32).set_shape({batch, returned, length});
  op.output(1, score).set_shape({batch, returned});
  // With an encoder, generation does not start from the prompt.
  const Dim steps = op.has("encoder") ? Dim::Unknown() : length - prompt.dim(1);
  op.output(2, score).set_shape({steps, batch, SizeInput(op, 3), VocabularySize(op)});
  op.output(3, DType::kFloat);
  op.output(4, score).set_shape({batch});
}

}  // namespace

void RegisterTextRules(Registry& registry) {
  auto microsoft = registry.domain(kMicrosoftDomain);
  microsoft.add("Tokenizer", Since{1}, Tokenizer);
  microsoft.add("MurmurHash3", Since{1}, MurmurHash3);
  microsoft.add("WordConvEmbedding", Since{1}, WordConvEmbedding, Cost::kProducts);
  microsoft.add("NGramHashMapping", Since{1}, NGramHashMapping);
  microsoft.add("VarlenNGramHashMapping", Since{1}, VarlenNGramHashMapping);
  microsoft.add("NGramRepeatBlock", Since{1}, NGramRepeatBlock);
  microsoft.add("BifurcationDetector", Since{1}, BifurcationDetector);
  microsoft.add({"GreedySearch", "Sampling"}, Since{1}, GreedySearch, Cost::kProducts);
  microsoft.add({"BeamSearch", "WhisperBeamSearch"}, Since{1}, BeamSearch, Cost::kProducts);
}

}  // namespace onnx_light::core::ort
