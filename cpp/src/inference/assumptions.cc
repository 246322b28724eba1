#include "inference/assumptions.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/printable.h"
#include "expressions/lowering.h"
#include "expressions/parser.h"
#include "inference/declarations.h"
#include "symbolic/prover.h"
#include "symbolic/rewrite.h"
#include "values/real.h"

namespace onnx_light::core {
namespace {

using Kind = Requirement::Kind;

[[noreturn]] void Refuse(std::string_view assumption, std::string_view problem) {
  throw std::invalid_argument(Printable(Text("the assumption '", assumption, "' ", problem)));
}

}  // namespace

Assumptions::Assumptions(const Settings& settings, Scope& main, Workspace& workspace) {
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> dims;
  for (const proto::ValueInfo& input : main.graph->inputs) {
    inputs.push_back(input.name);
    for (const Dim dim : input.name.empty() ? Shape() : main.find_here(input.name)->value.shape()) {
      if (AsSymbol(dim) && !AsSymbol(dim)->name.empty()) dims.push_back(AsSymbol(dim)->name);
    }
  }
  std::sort(dims.begin(), dims.end());
  dims.erase(std::unique(dims.begin(), dims.end()), dims.end());
  const auto symbol_of = [&](std::string_view name) {
    // The settings may have fixed or renamed it.
    if (const auto set = settings.dims.find(name); set != settings.dims.end()) {
      if (const auto* size = std::get_if<int64_t>(&set->second)) return Dim(*size);
      name = std::get<std::string>(set->second);
    }
    if (!std::binary_search(dims.begin(), dims.end(), name)) RejectName("input dim", name, dims);
    return workspace.table.symbol(name);
  };
  for (const std::string& text : settings.assumptions) assume(text, symbol_of);
  for (const auto& [name, elements] : settings.values) {
    if (name.empty() || std::find(inputs.begin(), inputs.end(), name) == inputs.end())
      RejectName("input", name, inputs);
    give_value(*main.find_here(name), elements, workspace);
  }
  const auto as_multiple = [&](const Atom& symbol) {
    for (const auto& [dim, divisor, remainder, count] : multiples_) {
      if (dim == &symbol) return FloorDiv(symbol.dim(), divisor) * divisor + remainder;
    }
    return symbol.dim();
  };
  for (const auto& [kind, a, b, node] : multiples_.empty() ? std::vector<Requirement>() : conditions_) {
    facts_ = Assume(facts_, Substitute(b - a, as_multiple),
                    kind == Kind::kEqual ? Interval::Point(0) : Interval::AtLeast(0));
    if (facts_ == kImpossible) throw std::invalid_argument("the assumptions contradict each other");
  }
  for (const std::string_view name : multiples_.empty() ? std::vector<std::string_view>() : inputs) {
    if (name.empty()) continue;
    Value& value = main.find_here(name)->value;
    value = MapDims(value, workspace.arena(),
                    [&](Dim dim) { return AsSymbol(dim) ? as_multiple(*AsSymbol(dim)) : dim; });
  }
}

// Comparisons, which may be chained or joined by `and`.
void Assumptions::assume(std::string_view text, const std::function<Dim(std::string_view)>& symbol_of) {
  if (const size_t joint = text.find(" and "); joint != std::string_view::npos) {
    assume(text.substr(0, joint), symbol_of);
    return assume(text.substr(joint + 5), symbol_of);
  }
  constexpr std::string_view kSigns = "<>=!";
  if (text.find_first_of(kSigns) == std::string_view::npos)
    Refuse(text, "is no comparison, such as 'seq >= 1'");
  std::string_view sign;
  Dim left;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t end = std::min(rest.find_first_of(kSigns), rest.size());
    Dim right;
    try {
      right = Lower(ParseInstructions(rest.substr(0, end)), symbol_of);
    } catch (const std::runtime_error& error) {
      Refuse(text, Text("cannot be read: ", error.what()));
    }
    if (!sign.empty()) compare(left, sign, right, text);
    left = right;
    rest.remove_prefix(end);
    sign = rest.substr(0, rest.find_first_not_of(kSigns));
    if (!sign.empty() && sign == rest) Refuse(text, "ends too soon");
    rest.remove_prefix(sign.size());
  }
}

void Assumptions::compare(Dim a, std::string_view sign, Dim b, std::string_view text) {
  if (sign == "!=" && ProveAtMost(b, a, facts_)) sign = ">";
  if (sign == "!=" && ProveAtMost(a, b, facts_)) sign = "<";
  if (sign == "!=") return compare(IsEqual(a, b), "==", 0, text);
  if (sign == ">" || sign == ">=") std::swap(a, b);
  if (sign == ">" || sign == "<") a = a + 1;
  const bool is_equality = sign == "==";
  if (!is_equality && sign != ">" && sign != "<" && sign != ">=" && sign != "<=")
    Refuse(text, Text("has the unknown sign '", sign, "'"));
  if (!is_equality || !(note_multiple(a - b) || note_multiple(b - a)))
    facts_ = Assume(facts_, b - a, is_equality ? Interval::Point(0) : Interval::AtLeast(0));
  if (facts_ == kImpossible) Refuse(text, "cannot hold");
  if (a.is_formula() || b.is_formula())
    conditions_.push_back({is_equality ? Kind::kEqual : Kind::kAtMost, a, b, nullptr});
}

// Whether `zero` is `dim % divisor - remainder`.
bool Assumptions::note_multiple(Dim zero) {
  const Span<Term> terms = TermsOf(zero);
  if (terms.size() != 2 || terms[0].atom->kind != AtomKind::kSymbol || terms[1].coefficient > -2)
    return false;
  const Atom* dim = terms[0].atom;
  const int64_t divisor = -terms[1].coefficient;
  const int64_t remainder = -zero.constant();
  if (remainder < 0 || remainder >= divisor || zero != Mod(dim->dim(), divisor) - remainder) return false;
  for (Multiple& known : multiples_) {
    if (known.dim != dim) continue;
    if (remainder != 0 || known.remainder != 0 || std::max(divisor, known.divisor) > INT32_MAX) return false;
    known.divisor = std::lcm(known.divisor, divisor);
    return true;
  }
  multiples_.push_back({dim, divisor, remainder, AsSymbol(TableOf(zero).new_symbol(SymbolRole::kOpen))});
  return true;
}

void Assumptions::give_value(Slot& input, const std::vector<Element>& elements, Workspace& workspace) {
  Value& value = input.value;
  const auto count = static_cast<int64_t>(elements.size());
  const auto refuse = [&](std::string_view problem) {
    throw std::invalid_argument(
        Printable(Text("the value for input '", input.name, "', which is ", value, ", ", problem)));
  };
  if (!value.has_rank()) refuse("needs a shape; give one with the input shapes");
  if (count > kMaxContents) refuse(Text("may have at most ", kMaxContents, " elements"));
  // One open dim takes up the elements.
  Dims shape(value.shape());
  Dim* open = std::find_if(shape.begin(), shape.end(), [](Dim dim) { return !dim.is_int(); });
  const Dim symbol = open == shape.end() ? 1 : std::exchange(*open, 1);
  if (open != shape.end()) *open = FloorDiv(count, Product(shape));
  if (Product(shape) != count || !AllInts(shape)) refuse(Text("cannot have ", count, " elements"));
  if (open != shape.end()) compare(symbol, "==", *open, Text("the size of ", input.name));

  Dims contents;
  for (const Element& element : elements) {
    const auto* whole = std::get_if<int64_t>(&element);
    const double real = whole ? static_cast<double>(*whole) : std::get<double>(element);
    if (IsWideFloat(value.dtype())) {
      contents.push_back(RealElement(
          value.dtype() == DType::kFloat && std::abs(real) <= FLT_MAX ? static_cast<float>(real) : real));
      continue;
    }
    const Interval range = value.dtype() == DType::kBool    ? Interval{0, 1}
                           : value.dtype() == DType::kInt32 ? Interval{INT32_MIN, INT32_MAX}
                                                            : Interval{kInt64Min, kInt64Max};
    if (value.dtype() != DType::kBool && !IsIndexType(value.dtype()))
      refuse("is of a type whose values are not followed");
    if (!whole || !range.contains(*whole))
      refuse(Text("cannot hold ", whole ? Text(*whole) : std::to_string(real)));
    contents.push_back(*whole);
  }
  value = Value::Tensor(value.dtype(), shape, workspace.arena());
  value.adopt_contents(workspace.arena().copy(contents.span()));
}

Dim Assumptions::plain(Dim dim) const {
  for (const Multiple& known : multiples_) {
    const Dim counted = Substitute(dim, [&](const Atom& symbol) {
      return &symbol == known.dim ? known.count->dim() * known.divisor + known.remainder : symbol.dim();
    });
    const Dim restored = Substitute(counted, [&](const Atom& symbol) {
      return &symbol == known.count ? ExactDiv(known.dim->dim() - known.remainder, known.divisor)
                                    : symbol.dim();
    });
    dim = restored.is_known() ? restored : dim;
  }
  return dim;
}

}  // namespace onnx_light::core
