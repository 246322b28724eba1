#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace onnx_light::onnx_optim {

struct DimAlgebra;

/// A number, a formula of a model's dims, or unknown. A formula is valid until the rule that got it returns,
/// or while the Analysis that gave it lives, and meets only others from there. Overflow, division by zero
/// and an unknown operand give Unknown().
class SymbolicDim {
 public:
  SymbolicDim(int64_t size = 0) : constant_(size) {}
  static SymbolicDim Unknown();

  bool IsKnown() const;
  bool IsInt() const;
  /// Throws InferenceError unless IsInt().
  int64_t AsInt() const;

  /// Whether the two are written alike. Two that differ can still be equal in a run.
  friend bool operator==(SymbolicDim a, SymbolicDim b) {
    return a.tag_ == b.tag_ && a.constant_ == b.constant_;
  }
  friend bool operator!=(SymbolicDim a, SymbolicDim b) { return !(a == b); }

 private:
  uintptr_t tag_ = 0;
  int64_t constant_;
  [[maybe_unused]] const DimAlgebra* algebra_ = nullptr;
};

using SymbolicShape = std::vector<SymbolicDim>;

SymbolicDim operator+(SymbolicDim a, SymbolicDim b);
SymbolicDim operator-(SymbolicDim a, SymbolicDim b);
SymbolicDim operator-(SymbolicDim a);
SymbolicDim operator*(SymbolicDim a, SymbolicDim b);
/// `/` and `%` round down, as Python's `//` and `%` do.
SymbolicDim operator/(SymbolicDim a, SymbolicDim b);
SymbolicDim operator%(SymbolicDim a, SymbolicDim b);
SymbolicDim CeilDiv(SymbolicDim a, SymbolicDim b);
SymbolicDim Max(SymbolicDim a, SymbolicDim b);
SymbolicDim Min(SymbolicDim a, SymbolicDim b);
std::string ToString(SymbolicDim dim);
/// A number, or Unknown() if these sizes, by the dims' names, do not settle it.
SymbolicDim Evaluate(SymbolicDim dim, const std::unordered_map<std::string, int64_t>& sizes);
/// The names of the dims that it is made of, each once.
std::vector<std::string> Symbols(SymbolicDim dim);

}  // namespace onnx_light::onnx_optim
