#include "gil.h"

#include <chrono>
#include <thread>
#include <utility>

namespace onnx_light::bindings {
namespace {

namespace py = pybind11;

// Waiting for the GIL can take 5 ms, so it is not asked for often.
constexpr std::chrono::milliseconds kSignalInterval{100};

thread_local PyThreadState* released_state = nullptr;

// `call` is a function of Python's C interface, so only the end of the thread can unwind it.
template <class Call>
PYBIND11_NOINLINE PyObject* ParkedAtExit(Call call) {
  struct Parking {
    bool has_returned = false;
    ~Parking() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } parking;
  PyObject* result = call();
  parking.has_returned = true;
  return result;
}

void Release() { released_state = PyEval_SaveThread(); }

void Retake() {
  ParkedAtExit([]() -> PyObject* {
    PyEval_RestoreThread(std::exchange(released_state, nullptr));
    return nullptr;
  });
}

py::object Checked(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace

WithoutGil::WithoutGil() { Release(); }
WithoutGil::~WithoutGil() { Retake(); }

WithGil::WithGil() : was_released_(released_state != nullptr) {
  if (was_released_) Retake();
}
WithGil::~WithGil() {
  if (was_released_) Release();
}

py::object CallPython(py::handle function, const py::tuple& arguments) {
  return Checked(ParkedAtExit([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
}

py::object Import(const char* module) {
  return Checked(ParkedAtExit([&] { return PyImport_ImportModule(module); }));
}

std::function<void()> SignalPoll() {
  using Clock = std::chrono::steady_clock;
  return [due = Clock::time_point()]() mutable {
    const Clock::time_point now = Clock::now();
    if (now < due) return;
    // The first call only starts the clock, so that short work never waits for the GIL.
    if (std::exchange(due, now + kSignalInterval) == Clock::time_point()) return;
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
}

}  // namespace onnx_light::bindings
