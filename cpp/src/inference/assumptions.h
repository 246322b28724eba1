#pragma once

// What the caller says of the inputs, beyond their shapes.

#include "inference/scope.h"

namespace onnx_light::core {

class Assumptions {
 public:
  Assumptions() = default;
  // Applies the settings' assumptions and values to the inputs, which `main` has. Throws
  // std::invalid_argument for one that cannot be read, does not fit its input, or contradicts another.
  Assumptions(const Settings& settings, Scope& main, Workspace& workspace);

  const Facts* facts() const { return facts_; }
  // They have no node.
  const std::vector<Requirement>& conditions() const { return conditions_; }

  // A dim with a known remainder is inferred as `32*(height//32)`, in which divisions cancel. This gives a
  // formula in terms of `height` again.
  Dim plain(Dim dim) const;

 private:
  struct Multiple {
    const Atom* dim;
    int64_t divisor;
    int64_t remainder;
    const Atom* count;  // stands for dim // divisor
  };

  void assume(std::string_view text, const std::function<Dim(std::string_view)>& symbol_of);
  void compare(Dim a, std::string_view sign, Dim b, std::string_view text);
  bool note_multiple(Dim zero);
  void give_value(Slot& input, const std::vector<Element>& elements, Workspace& workspace);

  const Facts* facts_ = nullptr;
  std::vector<Requirement> conditions_;
  std::vector<Multiple> multiples_;
};

}  // namespace onnx_light::core
