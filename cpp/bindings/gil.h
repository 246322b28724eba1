#pragma once

// The GIL, in a way that daemon threads survive. Before 3.14, Python ends a thread that asks for the
// GIL after shutdown has begun, by unwinding its stack, which aborts the process in C++ frames. Here
// such a thread waits for the process to end instead, as it does from 3.14 on.

#include <pybind11/pybind11.h>

#include <functional>

namespace onnx_light::bindings {

class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();
};

// Takes the GIL back if this thread is inside a WithoutGil.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  bool was_released_;
};

// Python code lets go of the GIL and asks for it again, so it is run through these.
pybind11::object CallPython(pybind11::handle function, const pybind11::tuple& arguments);
pybind11::object Import(const char* module);

// Runs Python's signal handlers now and then, and throws what they raise, such as KeyboardInterrupt.
std::function<void()> SignalPoll();

}  // namespace onnx_light::bindings
