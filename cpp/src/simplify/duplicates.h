#pragma once

#include "simplify/edits.h"

namespace onnx_light::core::simplify {

// Finds nodes that repeat an earlier one.
class Duplicates {
 public:
  Edit share(const Node& node) const;
  // Offers the node to those that come later.
  void add(const Node& node);

 private:
  std::unordered_map<uint64_t, const Node*> latest_;
};

}  // namespace onnx_light::core::simplify
