#pragma once

// What a model costs to run; see Analysis::Cost.

#include <string>
#include <vector>

#include "onnx_light/onnx_optim/symbolic_dim.h"

namespace onnx_light::onnx_optim {

struct Figure {
  /// Unknown if it overflows 64 bits, or if its formula is too long.
  SymbolicDim value;
  /// A run may need less, since the data decides a size or a branch.
  bool is_bound = false;
  /// It lacks the nodes in `uncounted`, or the values in `unsized`.
  bool is_partial = false;
};

struct NodeCost {
  std::string name;  ///< its own, or else that of its first output
  std::string op_type;
  std::string graph;  ///< a Path
  Figure macs;        ///< in one run of the model, with those of the inner nodes
  Figure parameters;  ///< of the weights that it and the inner nodes read
  Figure weight_bytes;
  Figure read_bytes;  ///< the sizes of its inputs, weights included
  Figure written_bytes;
  Figure peak_bytes;  ///< all that is alive while it runs
  /// Those of its branches, its body or its function.
  std::vector<NodeCost> inner;
};

/// A node at which the most memory is needed.
struct Peak {
  std::string node;
  std::string op_type;
  std::string graph;
  Figure bytes;
  /// What is alive there, by name.
  std::vector<std::pair<std::string, Figure>> tensors;
};

struct ModelCost {
  /// The multiply-adds of matrix products and convolutions, without biases.
  Figure macs;
  Figure parameters;
  Figure weight_bytes;
  Figure input_bytes;
  Figure output_bytes;
  /// The parts of those two that are a decoder's cache, and by how much it grows with each token.
  Figure cache_input_bytes;
  Figure cache_output_bytes;
  Figure cache_bytes_per_token;
  /// Without the weights.
  Figure peak_bytes;
  /// One if the sizes settle the peak. Otherwise each that may win, first that which does at large sizes.
  std::vector<Peak> peaks;
  /// The main graph's, in the order in which they run.
  std::vector<NodeCost> nodes;
  /// The operators whose multiply-adds are not known, each once.
  std::vector<std::string> uncounted;
  /// The values whose size is not known.
  std::vector<std::string> unsized;
};

}  // namespace onnx_light::onnx_optim
