#pragma once

// Names for the values of an onnx_ir.Model, which are objects and need no unique name, or any.

#include <unordered_map>
#include <vector>

#include "base/text.h"
#include "bindings.h"

namespace onnx_light::bindings {

// One namespace: that of the main graph or of a function, with the graphs inside it. A value keeps its own
// name wherever a file could have it.
class IrNames {
 public:
  // `values` gets those that the graph defines, by name.
  void enter(py::dict values) { visible_.push_back(std::move(values)); }
  void leave() { visible_.pop_back(); }

  // Keeps the name of one of the model's outputs from values that come before it.
  void reserve(py::handle value, py::handle own) { reserved_.attr("setdefault")(own, value); }

  // Null before the value is defined or read.
  py::handle find(py::handle value) const {
    const auto found = given_.find(value.ptr());
    return found == given_.end() ? py::handle() : py::handle(found->second);
  }

  py::handle define(py::handle value, py::handle own) {
    py::handle name = find(value);
    if (!name) name = choose(value, own, visible_.size() == 1);
    if (PyDict_SetItem(visible_.back().ptr(), name.ptr(), value.ptr()) != 0) throw py::error_already_set();
    return name;
  }

  // For a value that is read before it is defined, so that its graph is not known.
  py::handle promise(py::handle value, py::handle own) {
    const py::handle name = choose(value, own, true);
    promised_[name] = value;
    return name;
  }

 private:
  py::handle choose(py::handle value, py::handle own, bool is_outermost) {
    const auto is_taken = [&](py::handle name) {
      const auto is_others = [&](const py::dict& values) {
        const PyObject* owner = PyDict_GetItem(values.ptr(), name.ptr());
        return owner && owner != value.ptr();
      };
      return std::any_of(visible_.begin(), visible_.end(), is_others) || is_others(promised_) ||
             (is_outermost && is_others(reserved_));
    };
    const bool has_name = py::isinstance<py::str>(own) && PyUnicode_GET_LENGTH(own.ptr()) > 0;
    auto name = py::reinterpret_borrow<py::object>(own);
    for (bool is_free = has_name && !is_taken(name); !is_free; is_free = !is_taken(name))
      name = py::str(core::Text(has_name ? own.cast<std::string_view>() : "unnamed", "__", ++renamed_));
    return given_.emplace(value.ptr(), std::move(name)).first->second;
  }

  std::unordered_map<const PyObject*, py::object> given_;
  std::vector<py::dict> visible_;
  py::dict promised_;
  py::dict reserved_;
  int64_t renamed_ = 0;
};

}  // namespace onnx_light::bindings
