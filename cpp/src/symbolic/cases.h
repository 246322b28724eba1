#pragma once

// Formulas that are one thing for some sizes and another for the rest.

#include "symbolic/facts.h"

namespace onnx_light::core {

// The two sides of a condition that is 0 or 1, and what is known on each.
struct Fork {
  Fork(Dim condition, const Facts* facts)
      : condition(condition),
        facts(facts),
        if_true(Assume(facts, condition, Interval::AtLeast(1))),
        if_false(Assume(facts, condition, Interval::AtMost(0))) {}

  Dim condition;  // may be unknown
  const Facts* facts;
  const Facts* if_true;
  const Facts* if_false;
};

// A short formula that is `a` on the true side and `b` on the other, or Unknown.
Dim Choose(const Fork& fork, Dim a, Dim b);

// The facts of the fork, and what holds on both of its sides.
const Facts* CommonFacts(const Fork& fork);

// A test of a remainder beside its quotient rounds that quotient: n//3 + min(1,n%3) is (2+n)//3.
Dim JoinRemainderTests(Dim sum);

// Works out a formula on each side of one of its comparisons, and looks for one form that serves both.
// This is how the pieces of a size add up to it again: max(0,n-3)+min(3,n) is n.
Dim JoinCases(Dim sum, const Facts* facts);

}  // namespace onnx_light::core
