// The little that a C++ test needs. A failed check is printed and the test goes on; `main` ends with
// `return check::ExitCode();`.

#pragma once

#include <cstdio>

namespace check {

inline int failures = 0;

inline bool Report(bool passed, const char* claim, const char* file, int line) {
  if (!passed) {
    ++failures;
    std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, claim);
  }
  return passed;
}

template <class Exception, class Work>
bool Throws(Work work) {
  try {
    work();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

inline int ExitCode() { return failures == 0 ? 0 : 1; }

}  // namespace check

// CHECK(condition) is also an expression that gives the condition.
#define CHECK(...) check::Report(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
// CHECK_THROWS(ExceptionType, expression)
#define CHECK_THROWS(Exception, ...)                                                                        \
  check::Report(check::Throws<Exception>([&] { (void)(__VA_ARGS__); }), #__VA_ARGS__ " throws " #Exception, \
                __FILE__, __LINE__)
