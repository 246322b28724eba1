#pragma once

#include <stdexcept>

namespace onnx_light {

/// The bytes are no ONNX model, or the model is past one of the stated limits.
class InvalidModel : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The model is well formed but breaks a rule of ONNX, as a recursive function does.
class ValidationError : public InvalidModel {
 public:
  using InvalidModel::InvalidModel;
};

/// A node cannot run on the types or shapes that it is given.
class InferenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace onnx_light
