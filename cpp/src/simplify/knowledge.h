#pragma once

// What a rewrite may take for granted.

#include <map>

#include "analysis/requirements.h"
#include "inference/inferred_model.h"

namespace onnx_light::core::simplify {

// The instances of one graph. Only inside a function are there several.
using Instances = std::vector<const Scope*>;

class Knowledge {
 public:
  explicit Knowledge(InferredModel& inferred)
      : workspace_(inferred.workspace()),
        requirements_(inferred.scope(), workspace_, inferred.assumptions()) {}

  // What holds of a value in all instances, given its slot in each, in their shortest forms. Dims that differ
  // between instances become symbols, which are equal where the dims are equal in each.
  Value value(const Instances& instances, Span<const Slot*> slots);
  // What holds whenever this step runs, in a run of the whole model that succeeds.
  const Facts* facts(const Instances& instances, size_t step) const;

 private:
  Value shortest(const Value& value, const Facts* facts);
  Dim common(const Dims& dims, const Instances& instances);

  struct Shortened {
    const Facts* facts = nullptr;
    Dim dim = Dim::Unknown();
  };

  Workspace& workspace_;
  Requirements requirements_;
  std::unordered_map<const Poly*, Shortened> shortened_;
  std::map<std::vector<std::pair<uintptr_t, int64_t>>, Dim> symbols_;
};

}  // namespace onnx_light::core::simplify
