#pragma once

// Every exception to writing just what is known. Each keeps a file working in onnxruntime and in onnx's
// checker as its original does.

#include <bitset>
#include <unordered_map>

#include "inference/scope.h"

namespace onnx_light::core {

struct Precaution {
  // These numbers are written as dim_params, which onnx does not compute with.
  std::bitset<kMaxRank> as_text;
  bool hides_rank = false;
  // If no rank is written otherwise, the declared one stays, with open dims.
  bool keeps_declared_rank = false;
  // If not 0, one dim is spelt in this other way.
  int32_t spelling = 0;

  void include(const Precaution& other) {
    as_text |= other.as_text;
    hides_rank |= other.hides_rank;
    keeps_declared_rank |= other.keeps_declared_rank;
    spelling = std::max(spelling, other.spelling);
  }
};

using Precautions = std::unordered_map<const Slot*, Precaution>;

// Whether some output of the model has no rank that could be true.
bool HasOutputOfTwoRanks(const Scope& main);

Precautions FindPrecautions(const Scope& main, const Settings& settings, Workspace& workspace);

}  // namespace onnx_light::core
