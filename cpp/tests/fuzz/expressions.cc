// Formulas as text: any text gives a result or std::runtime_error, a tree prints as text that parses
// to it, and simplifying keeps the value. A ';' parts two formulas.

#include "onnx_light/onnx_optim/expressions.h"

#include <optional>
#include <set>

#include "fuzz.h"

namespace {

using namespace onnx_light::onnx_optim::expressions;
using Sizes = std::unordered_map<std::string, int64_t>;

constexpr const char* kOperators[] = {"+", "-", "*", "//", "%",  "^",  "&",
                                      "+", "-", "*", "//", "/:", "**", "/"};

template <class Work>
auto Attempt(Work work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<int64_t> ValueOf(const std::string& text, const Sizes& sizes) {
  return Attempt([&] { return evaluate_expression(text, sizes); });
}

void Check(const std::string& text, const Sizes& sizes) {
  if (const auto tree = Attempt([&] { return parse(text); })) {
    const std::string printed = unparse(**tree);
    fuzz::Require(unparse(*parse(printed)) == printed, "a printed tree parses to itself");
  }
  Attempt([&] { return rename_dynamic_expression(text, {{"a", "b"}, {"b", "c+1"}}); });
  const auto simplified = Attempt([&] { return simplify_result_to_string(simplify_expression(text)); });
  const auto before = ValueOf(text, sizes);
  const auto after = simplified ? ValueOf(*simplified, sizes) : std::nullopt;
  fuzz::Require(!before || !after || before == after, "simplifying keeps the value");
}

void Compare(const std::string& first, const std::string& second, const Sizes& sizes) {
  Attempt([&] { return simplify_two_expressions(first, second); });
  Attempt([&] { return dim_ranges_from_expressions({{first, second}}); });
  const auto comparison = Attempt([&] { return compare_expressions(first, second).result; });
  const auto a = ValueOf(first, sizes);
  const auto b = ValueOf(second, sizes);
  if (!comparison || comparison == CompareResult::Unknown || !a || !b) return;
  const CompareResult real = a < b   ? CompareResult::Smaller
                             : a > b ? CompareResult::Greater
                                     : CompareResult::Equal;
  fuzz::Require(comparison == real, "what is proved holds");
}

std::string Generate(fuzz::Random& random, size_t depth) {
  if (depth == 0)
    return random.one_in(3) ? std::to_string(random.number()) : std::string(1, "abcd"[random.below(4)]);
  const std::string left = Generate(random, random.below(depth));
  const std::string right = Generate(random, random.below(depth));
  static constexpr const char* kCalls[] = {"max", "min", "Max", "Min", "CeilToInt", "Mod"};
  if (random.one_in(5)) return random.pick(kCalls) + ("(" + left + "," + right + ")");
  if (random.one_in(12)) return (random.one_in(2) ? "floor(" : "ceiling(") + left + "/" + right + ")";
  return "(" + left + random.pick(kOperators) + right + ")";
}

// Puts `part` in the place of some name or digit.
std::string Graft(std::string text, const std::string& part, fuzz::Random& random) {
  const size_t at = text.find_first_of("abcd0123456789", random.below(text.size() + 1));
  return at == std::string::npos ? text + random.pick(kOperators) + part : text.replace(at, 1, part);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(fuzz::View(data, size));
  const size_t cut = text.find(';');
  const std::string first = text.substr(0, cut);
  const std::string second = cut == std::string::npos ? "a" : text.substr(cut + 1);
  std::set<std::string> names;
  for (const std::string& part : {first, second}) {
    const auto tokens = Attempt([&] { return parse_expression_tokens(part); });
    if (tokens) names.insert(tokens->begin(), tokens->end());
  }
  fuzz::Random random(size);
  Sizes sizes;
  for (const std::string& name : names) sizes[name] = static_cast<int64_t>(random.below(12));
  Check(first, sizes);
  if (cut != std::string::npos) Compare(first, second, sizes);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  if (random.one_in(2)) return LLVMFuzzerMutate(data, size, max_size);
  const std::string part = Generate(random, random.below(5));
  return fuzz::CopyOut(Graft(std::string(fuzz::View(data, size)), part, random), data, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  const std::string_view other = fuzz::View(second, second_size);
  const std::string part = "(" + std::string(other.substr(0, other.find(';'))) + ")";
  return fuzz::CopyOut(Graft(std::string(fuzz::View(first, first_size)), part, random), out, max_size);
}
