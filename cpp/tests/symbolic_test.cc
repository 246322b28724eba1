// Builds random dims and facts, and checks all that is claimed of them at every small assignment.
// `symbolic_test FIRST LAST` runs that range of seeds.

#include <bitset>
#include <cstdlib>
#include <random>

#include "base/text.h"
#include "check.h"
#include "exact_integers.h"
#include "expressions/printer.h"
#include "symbolic/cases.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"
#include "symbolic/table.h"

namespace {

using namespace exact;

constexpr int kValuesPerSymbol = 5;
constexpr int kAssignments = kValuesPerSymbol * kValuesPerSymbol * kValuesPerSymbol;
constexpr int kStepsPerSeed = 40;
#ifdef ONNX_LIGHT_SANITIZE
constexpr int kQuickSeeds = 200;
#else
constexpr int kQuickSeeds = 3000;
#endif
constexpr int kMostFailures = 8;

constexpr const char* kOpNames[] = {"Add", "Sub",     "Mul",      "FloorDiv",  "ExactDiv", "Mod",    "Max",
                                    "Min", "CeilDiv", "TruncDiv", "Broadcast", "IsLess",   "IsEqual"};
constexpr int64_t kTwoTo62 = kInt64Max / 2 + 1;
constexpr int64_t kHuge[] = {kInt64Max, kInt64Max / 2, kInt64Max / 3, kTwoTo62, 0x100000000, 3037000500};

// A set of assignments.
using Domain = std::bitset<kAssignments>;

struct Sample {
  Dim dim;
  Domain defined;  // where a run would get this far, within 64 bits
  std::array<int64_t, kAssignments> values{};
};

Sample Constant(int64_t value) {
  Sample constant{value, Domain().set()};
  constant.values.fill(value);
  return constant;
}

struct Scope {
  const Facts* facts = nullptr;
  Domain holds = Domain().set();
};

// Claims that were put to the test, to show that the trials are not vacuous.
int64_t proofs = 0;
int64_t contradictions = 0;
int64_t rewrites = 0;
int64_t cancellations = 0;

Dim Build(Op op, Dim a, Dim b, const Facts* facts) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kFloorDiv:
      return FloorDiv(a, b);
    case Op::kExactDiv:
      return ExactDiv(a, b);
    case Op::kMod:
      return Mod(a, b);
    case Op::kMax:
      return Max(a, b, facts);
    case Op::kMin:
      return Min(a, b, facts);
    case Op::kCeilDiv:
      return CeilDiv(a, b);
    case Op::kTruncDiv:
      return TruncDiv(a, b, facts);
    case Op::kBroadcast:
      return Broadcast(a, b, facts);
    case Op::kIsLess:
      return IsLess(a, b, facts);
    case Op::kIsEqual:
      return IsEqual(a, b, facts);
  }
  return Dim::Unknown();
}

bool Holds(Interval range, Wide value) {
  return (!range.has_lo() || range.lo <= value) && (!range.has_hi() || value <= range.hi);
}

std::string Show(Dim dim) { return Print(dim, Spelling::kExpression); }

std::string Show(const Facts* facts) {
  if (!facts || facts == kImpossible) return facts ? "a contradiction" : "no facts";
  std::string text;
  for (const Bound& bound : facts->bounds) {
    text += Text("{", bound.range.lo, " <= ", Show(Dim(bound.poly, 0)), " <= ", bound.range.hi, "}");
  }
  return text;
}

class Trial {
 public:
  explicit Trial(uint64_t seed)
      : seed_(seed),
        random_(seed),
        huge_(seed % 4 == 0),
        table_(seed % 7 == 0 ? DimTable::Limits{3, 30} : DimTable::Limits()) {
    for (size_t index = 0; index < Assignment().size(); ++index) add_symbol(index);
  }

  void run() {
    for (int step = 0; step < kStepsPerSeed && !failed_; ++step) {
      const int choice = below(20);
      if (choice < 11) {
        add_operation();
      } else if (choice < 12) {
        add_idiom();
      } else if (choice < 13) {
        add_selection();
      } else if (choice < 16) {
        add_fact();
      } else {
        check_proofs(operand(), operand(), scope());
      }
      check_under_facts(samples_[below(samples_.size())], scope());
    }
  }

 private:
  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  Scope scope() { return scopes_[std::max(below(scopes_.size()), below(scopes_.size()))]; }

  int64_t number() {
    if (!huge_ || below(3) != 0) return below(3) == 0 ? below(21) - 8 : below(5);
    const int64_t size = kHuge[below(std::size(kHuge))] - below(3);
    return below(2) == 0 ? size : -size - below(2);
  }

  Sample operand() {
    if (below(4) != 0) {
      Sample sample = samples_[below(samples_.size())];
      if (below(40) == 0) sample.dim = Dim::Unknown();
      return sample;
    }
    return Constant(number());
  }

  void add_symbol(size_t index) {
    const std::string name(1, static_cast<char>('a' + index));
    std::array<int64_t, kValuesPerSymbol> values{0, 1, 2, 3 + below(2), 5 + below(12)};
    if (huge_ && below(2) == 0) values[4] = kHuge[below(std::size(kHuge))] - below(2);
    Sample sample{0, Domain().set()};
    if (below(6) == 0) {
      sample.dim = table_.new_symbol(SymbolRole::kElement, -1, Interval());
      table_.give_name(*AsSymbol(sample.dim), name);
      values[2] = -1;
      values[3] = -values[4] - 1;
    } else {
      sample.dim = table_.symbol(name, below(4) == 0 ? SymbolRole::kOpen : SymbolRole::kNamed);
    }
    int stride = 1;
    for (size_t i = 0; i < index; ++i) stride *= kValuesPerSymbol;
    for (int at = 0; at < kAssignments; ++at) {
      sample.values[at] = assignments_[at][index] = values[at / stride % kValuesPerSymbol];
    }
    samples_.push_back(sample);
  }

  // Reports the first assignment in `domain` at which `is_true` fails.
  template <class IsTrue, class Describe>
  void expect(const Domain& domain, IsTrue is_true, Describe describe) {
    for (int at = 0; at < kAssignments && !failed_; ++at) {
      try {
        if (!domain[at] || is_true(at)) continue;
      } catch (const TooWide&) {
        continue;
      }
      const std::string claim =
          Text("seed ", seed_, ": ", describe(), " at ", Span<int64_t>(assignments_[at].data(), 3));
      failed_ = !check::Report(false, claim.c_str(), __FILE__, __LINE__);
    }
  }

  template <class Describe>
  void expect_value(Dim dim, const Sample& sample, const Domain& domain, Describe describe) {
    if (!dim.is_known()) return;
    expect(
        sample.defined & domain, [&](int at) { return ValueOf(dim, assignments_[at]) == sample.values[at]; },
        [&] { return Text(describe(), " is ", Show(dim)); });
  }

  template <class Describe>
  void keep(const Sample& sample, Describe describe) {
    if (!sample.dim.is_known()) return;
    expect_value(sample.dim, sample, sample.defined, describe);
    if (sample.defined.none() || !sample.dim.is_formula() || TraitsOf(sample.dim).length > 200) return;
    const std::string text = Print(sample.dim, below(2) == 0 ? Spelling::kModel : Spelling::kExpression);
    const Instructions steps = ParseInstructions(text);
    expect(
        sample.defined, [&](int at) { return ValueOf(steps, assignments_[at]) == sample.values[at]; },
        [&] { return Text(describe(), " prints as ", text); });
    check_under_facts(sample, Scope());
    samples_.push_back(sample);
  }

  Sample apply(Op op, const Sample& a, const Sample& b, const Scope& given = Scope()) {
    Sample result{Build(op, a.dim, b.dim, given.facts), a.defined & b.defined & given.holds};
    for (int at = 0; at < kAssignments; ++at) {
      const Number value = Compute(op, a.values[at], b.values[at]);
      result.values[at] = static_cast<int64_t>(value.value_or(0));
      if (value != result.values[at]) result.defined.reset(at);
    }
    keep(result, [&] {
      return Text(kOpNames[static_cast<int>(op)], "(", Show(a.dim), ", ", Show(b.dim), ") given ",
                  Show(given.facts));
    });
    return result;
  }

  void add_operation() {
    // Sums and products come more often, since the others are interesting on top of them.
    const auto op = static_cast<Op>(below(3) == 0 ? below(3) : below(std::size(kOpNames)));
    const Sample a = operand();
    const Sample b = operand();
    apply(op, a, b, op >= Op::kMax && below(2) == 0 ? scope() : Scope());
  }

  // Formulas that use an operand twice, as models do, and so give the rewrites something to cancel.
  void add_idiom() {
    const Sample x = operand();
    const Sample y = operand();
    const Sample shifted = apply(Op::kAdd, x, Constant(below(5) - 2));
    const int64_t stride = 1 + below(3);
    const Op division = below(2) == 0 ? Op::kFloorDiv : Op::kExactDiv;
    const int choice = below(8);
    if (choice == 0) {
      const Sample whole = apply(Op::kFloorDiv, x, Constant(stride));
      apply(Op::kSub, whole, apply(Op::kFloorDiv, shifted, Constant(2 * stride)));
    } else if (choice == 1) {
      const Sample product = apply(Op::kMul, x, y);
      apply(division, product, apply(Op::kMul, shifted, Constant(stride)));
    } else if (choice == 2) {
      apply(Op::kMul, apply(division, x, y), y);
    } else if (choice == 3) {
      apply(Op::kSub, x, apply(Op::kMin, apply(Op::kMax, y, Constant(0)), shifted));
    } else if (choice == 4) {
      add_strides(shifted);
    } else if (choice == 5) {
      const Sample parts = Constant(stride + 1);
      const Sample is_longer = apply(Op::kIsLess, Constant(below(4) - 1), apply(Op::kMod, shifted, parts));
      apply(below(2) == 0 ? Op::kAdd : Op::kSub, apply(Op::kFloorDiv, x, parts), is_longer);
    } else if (choice == 6) {
      apply(Op::kMin, Constant(stride), apply(Op::kAdd, x, apply(Op::kMin, Constant(1), shifted)));
    } else {
      divide_under_equality(x, y);
    }
  }

  // The lengths of the slices with one stride, of which one may be missing.
  void add_strides(const Sample& size) {
    const int stride = 2 + below(7);
    const int missing = below(2 * static_cast<size_t>(stride));
    Sample sum = Constant(0);
    for (int i = 0; i < stride; ++i) {
      if (i != missing)
        sum =
            apply(Op::kAdd, sum, apply(Op::kFloorDiv, apply(Op::kAdd, size, Constant(i)), Constant(stride)));
    }
  }

  // A Reshape that made `other` equal `x * y`, and a -1 that divides a multiple of it.
  void divide_under_equality(const Sample& x, const Sample& y) {
    const Sample product = apply(Op::kMul, x, y);
    const Sample other = operand();
    const Sample total = apply(Op::kMul, below(4) == 0 ? operand() : other, operand());
    Dim above = total.dim;
    Dim under = y.dim;
    const Facts* facts = AssumeEqual(nullptr, other.dim, product.dim);
    if (facts != kImpossible) CancelByFacts(above, under, facts);
    if (under == y.dim) return;
    ++cancellations;
    Domain holds = total.defined & product.defined & other.defined;
    for (int at = 0; at < kAssignments; ++at) holds[at] = holds[at] && other.values[at] == product.values[at];
    expect_value(above * y.dim - total.dim * under, Constant(0), holds, [&] {
      return Text(Show(total.dim), " over ", Show(y.dim), " given ", Show(facts), ": the error");
    });
  }

  void add_selection() {
    const Sample left = operand();
    const Sample right = operand();
    const auto size = [&] {
      return below(3) == 0 ? apply(Op::kMin, operand(), Constant(1 + below(6))) : operand();
    };
    const Sample a = size();
    const Sample b = size();
    const Dim condition = IsLess(left.dim, right.dim);
    Sample result{Select(condition, a.dim, b.dim), left.defined & right.defined & a.defined & b.defined};
    for (int at = 0; at < kAssignments; ++at)
      result.values[at] = (left.values[at] < right.values[at] ? a : b).values[at];
    keep(result, [&] { return Text("Select(", Show(condition), ", ", Show(a.dim), ", ", Show(b.dim), ")"); });

    const Scope given = scope();
    result.dim = Choose(Fork(condition, given.facts), a.dim, b.dim);
    result.defined &= given.holds;
    keep(result, [&] {
      return Text("Choose(", Show(condition), ", ", Show(a.dim), ", ", Show(b.dim), ") given ",
                  Show(given.facts));
    });
  }

  void add_fact() {
    const Scope before = scope();
    const Sample a = operand();
    const Sample b = operand();
    Scope after{nullptr, before.holds & a.defined & b.defined};
    std::string claim;
    const auto assume = [&](const Facts* facts, std::string text, auto is_true) {
      after.facts = facts;
      claim = std::move(text);
      for (int at = 0; at < kAssignments; ++at)
        after.holds[at] = after.holds[at] && is_true(a.values[at], b.values[at]);
    };
    const int choice = below(6);
    if (choice == 0) {
      assume(AssumeEqual(before.facts, a.dim, b.dim), Text(Show(a.dim), " == ", Show(b.dim)),
             std::equal_to<>());
    } else if (choice == 1) {
      assume(AssumeBroadcast(before.facts, a.dim, b.dim), Text(Show(a.dim), " broadcasts with ", Show(b.dim)),
             [](Wide x, Wide y) { return Compute(Op::kBroadcast, x, y).has_value(); });
    } else if (choice == 2) {
      assume(Assume(before.facts, b.dim - a.dim, Interval::AtLeast(0)),
             Text(Show(a.dim), " <= ", Show(b.dim)), std::less_equal<>());
    } else if (choice == 3) {
      const Scope other = scope();
      check_common_facts(before, other);
      after = {Union(before.facts, other.facts), before.holds & other.holds};
      claim = Show(other.facts);
    } else {
      const Interval range = random_range(a);
      assume(Assume(before.facts, a.dim, range), Text(range.lo, " <= ", Show(a.dim), " <= ", range.hi),
             [&](Wide x, Wide) { return Holds(range, x); });
    }
    const auto describe = [&] {
      return Text(Show(before.facts), " and ", claim, " give ", Show(after.facts));
    };
    contradictions += after.facts == kImpossible;
    expect(after.holds, [&](int at) { return all_hold(after.facts, assignments_[at]); }, describe);
    if (after.holds.any()) scopes_.push_back(after);
  }

  void check_common_facts(const Scope& one, const Scope& other) {
    Fork fork(Dim::Unknown(), nullptr);
    fork.if_true = one.facts;
    fork.if_false = other.facts;
    const Facts* common = CommonFacts(fork);
    expect(
        one.holds | other.holds, [&](int at) { return all_hold(common, assignments_[at]); },
        [&] { return Text(Show(one.facts), " and ", Show(other.facts), " share ", Show(common)); });
  }

  // Its ends are often values that the sample takes.
  Interval random_range(const Sample& sample) {
    const auto end = [&] {
      return Interval::Point(below(3) == 0 ? number() : sample.values[below(kAssignments)]);
    };
    const Interval point = end();
    const int kind = below(4);
    if (kind == 0) return point;
    return {kind == 1 ? -kInfinity : point.lo, kind == 2 ? kInfinity : end().hi};
  }

  static bool all_hold(const Facts* facts, const Assignment& at) {
    if (!facts || facts == kImpossible) return !facts;
    return std::all_of(facts->bounds.begin(), facts->bounds.end(), [&](const Bound& bound) {
      const Number value = ValueOf(Dim(bound.poly, 0), at);
      return value && Holds(bound.range, *value);
    });
  }

  void check_proofs(const Sample& a, const Sample& b, const Scope& given) {
    const auto check = [&](bool proved, const char* relation, auto is_true) {
      if (!proved) return;
      ++proofs;
      expect(
          a.defined & b.defined & given.holds, [&](int at) { return is_true(a.values[at], b.values[at]); },
          [&] { return Text(Show(a.dim), relation, Show(b.dim), " given ", Show(given.facts)); });
    };
    check(ProveAtMost(a.dim, b.dim, given.facts), " <= ", std::less_equal<>());
    check(ProveEqual(a.dim, b.dim, given.facts), " == ", std::equal_to<>());
    check(ProveUnequal(a.dim, b.dim, given.facts), " != ", std::not_equal_to<>());
    check(!MayStretch(a.dim, b.dim, given.facts), " is not stretched by ",
          [](Wide x, Wide y) { return x != 1 || y == 1; });
  }

  void check_under_facts(const Sample& sample, const Scope& given) {
    const Domain domain = sample.defined & given.holds;
    const auto about = [&](const char* question) {
      return [&, question] { return Text(question, "(", Show(sample.dim), ") given ", Show(given.facts)); };
    };
    const Interval range = Bounds(sample.dim, given.facts);
    expect(domain, [&](int at) { return Holds(range, sample.values[at]); }, about("Bounds"));

    // The claims that miss by one are the likeliest to slip through.
    Interval seen{kInt64Max, kInt64Min};
    for (int at = 0; at < kAssignments; ++at) {
      if (domain[at]) seen = {std::min(seen.lo, sample.values[at]), std::max(seen.hi, sample.values[at])};
    }
    if (ProveAtMost(Dim(seen.lo) + 1, sample.dim, given.facts)) {
      expect(domain, [&](int at) { return sample.values[at] > seen.lo; }, about("lower bound"));
    }
    if (ProveAtMost(sample.dim, Dim(seen.hi) - 1, given.facts)) {
      expect(domain, [&](int at) { return sample.values[at] < seen.hi; }, about("upper bound"));
    }

    const auto check_rewrite = [&](Dim rewritten, const char* name) {
      if (rewritten == sample.dim) return;
      ++rewrites;
      expect_value(rewritten, sample, domain, about(name));
    };
    check_rewrite(Simplify(sample.dim, given.facts), "Simplify");
    check_rewrite(SimplifyFully(sample.dim, given.facts), "SimplifyFully");
    check_rewrite(Substitute(sample.dim, [](const Atom& symbol) { return symbol.dim(); }), "Substitute");
  }

  uint64_t seed_;
  std::mt19937_64 random_;
  bool huge_;
  DimTable table_;
  bool failed_ = false;
  std::array<Assignment, kAssignments> assignments_{};
  std::vector<Sample> samples_;
  std::vector<Scope> scopes_{Scope()};
};

// Random trials seldom meet these.
void CheckSaturation() {
  DimTable table;
  const Dim a = table.symbol("a");
  const Dim b = table.symbol("b");
  const Facts* facts = AssumeEqual(nullptr, a, b * kTwoTo62);
  CHECK(Bounds(b * kInt64Max - 2 * a, facts).contains(-1));
  CHECK(Bounds(FloorDiv(kInt64Max, a * kTwoTo62)).contains(0));
  CHECK(Print(Broadcast(a - kInt64Max, b)) == "max(a-9223372036854775807,b)*min(1,a-9223372036854775807,b)");
}

void CheckStridesAddUp() {
  DimTable table;
  const Dim n = table.symbol("n");
  for (int64_t stride = 2; stride <= 32; ++stride) {
    Dim sum = 0;
    for (int64_t i = 0; i < stride; ++i) sum = sum + FloorDiv(n + i, stride);
    CHECK(Simplify(sum, nullptr) == n);
  }
}

void CheckOrderOfSymbols() {
  std::string names = "hnw";
  std::set<std::string> texts;
  do {
    DimTable table;
    for (const char name : names) table.symbol(std::string(1, name));
    const Dim h = table.symbol("h");
    const Dim w = table.symbol("w");
    const Dim n = table.symbol("n");
    texts.insert(Text((h + 10) * (w + 20) * (n + 30), " ", Min(h, w) - n, " ", Broadcast(w, h) * n));
  } while (std::next_permutation(names.begin(), names.end()));
  CHECK(texts.size() == 1);
}

}  // namespace

int main(int argc, char** argv) {
  const uint64_t first = argc == 3 ? std::strtoull(argv[1], nullptr, 10) : 0;
  const uint64_t last = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : kQuickSeeds;
  CheckSaturation();
  CheckStridesAddUp();
  CheckOrderOfSymbols();
  for (uint64_t seed = first; seed < last && check::failures < kMostFailures; ++seed) Trial(seed).run();
  std::puts(Text(proofs, " proofs, ", contradictions, " contradictions, ", rewrites, " rewrites, ",
                 cancellations, " cancellations")
                .c_str());
  if (argc != 3) CHECK(cancellations > 0);
  if (argc != 3) CHECK(std::min({proofs, contradictions, rewrites}) > kQuickSeeds / 2);
  return check::ExitCode();
}
