#include "sizes/line.h"

#include <numeric>
#include <utility>

namespace onnx_light::core {
namespace {

// Of one line. Only formulas that are not linear come near it.
constexpr int64_t kMostPoints = 60'000;

// Formulas from one point of a line on, in strides.
class Stretch {
 public:
  Stretch(const std::vector<Linear>& line, int64_t t, int64_t stride) : line_(line), t_(t), stride_(stride) {}

  bool holds(const Clause& clause) {
    const auto part_holds = [&](const Clause& part) { return holds(part); };
    if (clause.kind == Clause::Kind::kAll)
      return std::all_of(clause.parts.begin(), clause.parts.end(), part_holds);
    if (clause.kind == Clause::Kind::kAny)
      return std::any_of(clause.parts.begin(), clause.parts.end(), part_holds);
    is_undefined_ = false;
    const Linear value = evaluate(clause.dim);
    // As for `violations`, what overflows or divides by zero is not held against the sizes.
    if (is_undefined_) return true;
    return is_not_negative(value) &&
           (clause.kind != Clause::Kind::kZero || is_not_negative(scaled(value, -1)));
  }

  // All answers so far stay as they are for this many more strides.
  int64_t horizon = kInfinity;
  // A stride this many times as long would keep a quotient linear.
  int64_t wanted_factor = 1;
  bool is_curved = false;

 private:
  void shorten(int64_t strides) { horizon = std::min(horizon, strides); }
  int64_t checked(int64_t number) {
    is_undefined_ |= number == kInfinity || number == -kInfinity;
    return number;
  }
  Linear sum(Linear a, Linear b) {
    return {checked(SaturatingAdd(a.start, b.start)), checked(SaturatingAdd(a.slope, b.slope))};
  }
  Linear scaled(Linear a, int64_t factor) {
    return {checked(SaturatingMul(a.start, factor)), checked(SaturatingMul(a.slope, factor))};
  }

  bool is_not_negative(Linear a) {
    if (a.start >= 0 && a.slope < 0) shorten(a.start / -a.slope);
    if (a.start < 0 && a.slope > 0) shorten((-a.start - 1) / a.slope);
    return a.start >= 0;
  }
  bool is_at_least(Linear a, Linear b) { return is_not_negative(sum(a, scaled(b, -1))); }

  Linear product(Linear a, Linear b) {
    if (a.slope != 0 && b.slope != 0) {
      is_curved = true;
      shorten(0);
    }
    return a.slope == 0 ? scaled(b, a.start) : scaled(a, b.start);
  }

  Linear quotient(Linear a, Linear b) {
    if (b.start < 0) return quotient(scaled(a, -1), scaled(b, -1));
    if (b.start == 0) {
      if (b.slope != 0) shorten(0);
      is_undefined_ = true;
      return {};
    }
    const int64_t floor = FloorQuotient(a.start, b.start);
    if (b.slope == 0 && a.slope % b.start == 0) return {floor, a.slope / b.start};
    if (b.slope == 0 && wanted_factor == 1) wanted_factor = b.start / std::gcd(a.slope, b.start);
    // It stays as it is while floor * b <= a < (floor + 1) * b.
    is_at_least(a, scaled(b, floor));
    is_at_least(a, scaled(b, floor + 1));
    return {floor, 0};
  }

  Linear pick(AtomKind kind, Linear a, Linear b) {
    if (kind == AtomKind::kMin) return is_at_least(a, b) ? b : a;
    if (kind == AtomKind::kBroadcast && (!is_at_least(a, {1, 0}) || !is_at_least(b, {1, 0}))) return {};
    return is_at_least(a, b) ? a : b;
  }

  Linear evaluate(const Atom& atom) {
    if (atom.kind == AtomKind::kSymbol) {
      const Linear own = line_[VariableOf(&atom)];
      return {sum({own.start, 0}, scaled({own.slope, 0}, t_)).start, scaled({0, own.slope}, stride_).slope};
    }
    Linear result = evaluate(atom.args[0]);
    for (const Dim arg : atom.args.drop_front(1)) {
      const Linear next = evaluate(arg);
      if (is_undefined_) return {};
      if (atom.is_quotient()) return quotient(result, next);
      if (atom.kind == AtomKind::kMod) return sum(result, scaled(product(next, quotient(result, next)), -1));
      result = pick(atom.kind, result, next);
    }
    return result;
  }

  Linear evaluate(Dim dim) {
    Linear total{std::max(dim.constant(), -kInfinity), 0};
    for (const Term& term : TermsOf(dim)) {
      Linear part{term.coefficient, 0};
      for (const Atom* factor : term.atom->factors) part = product(part, evaluate(*factor));
      total = sum(total, part);
    }
    return total;
  }

  const std::vector<Linear>& line_;
  int64_t t_;
  int64_t stride_;
  bool is_undefined_ = false;
};

// Where the unknown is multiplied by itself, each stretch is a point. Ranges then tell how far an answer
// lasts.
class Leaps {
 public:
  Leaps(const std::vector<const Clause*>& clauses, const std::vector<Linear>& line)
      : clauses_(clauses), line_(line) {}

  // For how many strides from `t` on it is still `holds`.
  int64_t from(int64_t t, int64_t stride, bool holds) {
    constexpr int kPatience = 16;
    // A product of two such sizes is near overflow.
    constexpr int64_t kHuge = int64_t{1} << 30;
    if (++calls_ < kPatience) return 0;
    if (t > kHuge) return kInfinity;
    box_.resize(line_.size());
    for (const Clause* clause : clauses_) {
      for (const Variable variable : clause->variables) {
        const auto at = [&](int64_t step) {
          return SaturatingAdd(line_[variable].start, SaturatingMul(line_[variable].slope, step));
        };
        box_[variable] = {std::min(at(t), at(t + span_ * stride)), std::max(at(t), at(t + span_ * stride))};
      }
    }
    const auto lasts = [&](const Clause* clause) {
      return holds ? MustHold(*clause, box_) : MayHold(*clause, box_);
    };
    if (std::all_of(clauses_.begin(), clauses_.end(), lasts) == holds)
      return std::exchange(span_, std::min(2 * span_, kHuge));
    span_ = std::max<int64_t>(span_ / 2, 1);
    return 0;
  }

 private:
  const std::vector<const Clause*>& clauses_;
  const std::vector<Linear>& line_;
  Box box_;
  int64_t span_ = 1;
  int64_t calls_ = 0;
};

}  // namespace

LineSolution SolveLine(const std::vector<const Clause*>& clauses, const std::vector<Linear>& line,
                       Interval range, int64_t& work) {
  LineSolution solution;
  int64_t stride = 1;
  int64_t points = 0;
  Leaps leaps(clauses, line);
  for (int64_t offset = 0; offset < stride; ++offset) {
    const int64_t most = points + kMostPoints / stride + 8;
    for (int64_t t = range.lo + offset; t <= range.hi && t != kInfinity;) {
      if (++points > most) {
        solution.is_whole = false;
        break;
      }
      Stretch stretch(line, t, stride);
      const bool holds = std::all_of(clauses.begin(), clauses.end(),
                                     [&](const Clause* clause) { return stretch.holds(*clause); });
      // Start again with a longer stride, unless the range is too short for that to pay.
      const int64_t longer = SaturatingMul(stride, stretch.wanted_factor);
      if (longer > stride && longer <= SizeSet::kLongestPeriod && longer <= range.hi - range.lo) {
        solution = {};
        stride = longer;
        offset = -1;
        break;
      }
      const int64_t lasts =
          stretch.is_curved ? std::max(stretch.horizon, leaps.from(t, stride, holds)) : stretch.horizon;
      const int64_t last = SaturatingAdd(t, SaturatingMul(lasts, stride));
      if (holds) solution.strides.push_back({t, std::min(last, range.hi), stride});
      t = SaturatingAdd(last, stride);
    }
  }
  work -= points;
  return solution;
}

}  // namespace onnx_light::core
