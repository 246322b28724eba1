#pragma once

#include <string>
#include <vector>

#include "base/arena.h"

namespace onnx_light::core {

// Keeps the data of large tensors out of a model while it is rewritten. Each is left with a ticket for
// its data, which stays a view of the source and is not read.
class WeightStash {
 public:
  // `model` must outlive this.
  std::string strip(std::string_view model);
  // A stripped model with the data that it still has tickets for, as views of it, of the source and of this.
  std::vector<std::string_view> restore(std::string_view stripped);

 private:
  Arena arena_;
  // By ticket: the TensorProto fields that were taken out.
  std::vector<std::vector<std::string_view>> data_;
};

}  // namespace onnx_light::core
