// How new inputs are made for the targets that infer models.

#include "mutator.h"

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  if (random.one_in(16)) return LLVMFuzzerMutate(data, size, max_size);
  return fuzz::CopyOut(fuzz::MutateModel(fuzz::View(data, size), random), data, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  return fuzz::CopyOut(
      fuzz::ChainModels(fuzz::View(first, first_size), fuzz::View(second, second_size), random), out,
      max_size);
}
