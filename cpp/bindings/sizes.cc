// The dims of the torch pass. A symbol is static if it stands for one number that the graph does not show,
// such as the width of a weight. The core's named symbols play that part, and its anonymous ones vary.

#include <map>
#include <set>
#include <unordered_map>

#include "dim.h"
#include "symbolic/prover.h"

namespace onnx_light::bindings {
namespace {

using core::Dim;
using core::Dims;

// A longer formula becomes a symbol, so the cost of an operator does not grow with the graph's depth.
constexpr core::DimTable::Limits kLimits{64, 400};

bool IsStatic(Dim dim) { return !TraitsOf(dim).anonymous; }

Dim Larger(Dim a, Dim b) { return Max(a, b); }
Dim Smaller(Dim a, Dim b) { return Min(a, b); }

// A dim, in a form that can be ordered.
using Key = std::pair<uintptr_t, int64_t>;
Key KeyOf(Dim dim) { return {reinterpret_cast<uintptr_t>(dim.poly()), dim.constant()}; }

class SizeTable : public DimHome {
 public:
  Dim symbol(bool is_static, bool is_non_negative) {
    const Dim made = table_.new_symbol(is_static ? core::SymbolRole::kNamed : core::SymbolRole::kOpen, -1,
                                       is_non_negative ? core::Interval::AtLeast(0) : core::Interval());
    table_.give_name(*AsSymbol(made), core::Text("s", symbol_count_++));
    return made;
  }

  void note_non_negative(Dim dim) {
    if (!dim.is_formula()) return;
    int64_t& least = least_constants_.try_emplace(dim.poly(), dim.constant()).first->second;
    least = std::min(least, dim.constant());
  }

  bool is_non_negative(Dim dim) const {
    const auto noted = least_constants_.find(dim.poly());
    return (noted != least_constants_.end() && noted->second <= dim.constant()) || ProveAtMost(0, dim);
  }

  // The result is always known: what has no formula gets a symbol.
  Dim compute(Operation operation, Dim a, Dim b) override {
    if (operation == Larger && b == 0 && is_non_negative(a)) return a;
    const Dim result = operation(a, b);
    if (result.is_int()) return result;
    const bool keeps_sign = operation == Larger
                                ? is_non_negative(a) || is_non_negative(b)
                                : operation != kSubtract && is_non_negative(a) && is_non_negative(b);
    if (result.is_known()) {
      if (keeps_sign) note_non_negative(result);
      return result;
    }
    const auto [known, is_new] =
        stand_ins_.try_emplace({reinterpret_cast<uintptr_t>(operation), KeyOf(a), KeyOf(b)});
    if (is_new) known->second = symbol(IsStatic(a) && IsStatic(b), keeps_sign);
    return known->second;
  }

  Dim broadcast(const Dims& dims) {
    Dim result = 1;
    for (const Dim dim : dims) result = broadcast(result, dim);
    return result;
  }

  // Shared factors cancel before they are multiplied out, which could outgrow the limit.
  Dim quotient(Dims dividends, const Dims& divisors) {
    Dims left;
    for (const Dim divisor : divisors) {
      const auto at = std::find(dividends.begin(), dividends.end(), divisor) - dividends.begin();
      if (at == dividends.size() || divisor == 0) {
        left.push_back(divisor);
      } else {
        dividends.erase(at);
      }
    }
    return compute(core::ExactDiv, product(dividends), product(left));
  }

 private:
  static constexpr Operation kSubtract = core::operator-;

  Dim product(const Dims& factors) {
    Dim result = 1;
    for (const Dim factor : factors) result = compute(core::operator*, result, factor);
    return result;
  }

  // Each weight whose shape the graph omits adds an operand, so a deep model outgrows the core's formula.
  // The symbol that then stands for the operands must still absorb any of them.
  Dim broadcast(Dim a, Dim b) {
    const bool is_wide = operands_.count(KeyOf(a)) != 0 || operands_.count(KeyOf(b)) != 0;
    if (!is_wide || a.is_int() || b.is_int()) {
      if (const Dim result = Broadcast(a, b); result.is_known()) return result;
    }
    std::set<Key> operands = operands_of(a);
    operands.merge(operands_of(b));
    const auto [wide, is_new] = wide_broadcasts_.try_emplace(std::move(operands));
    if (is_new) {
      wide->second = symbol(IsStatic(a) && IsStatic(b), true);
      operands_[KeyOf(wide->second)] = &wide->first;
    }
    return wide->second;
  }

  std::set<Key> operands_of(Dim dim) const {
    if (const auto wide = operands_.find(KeyOf(dim)); wide != operands_.end()) return *wide->second;
    const core::Atom* atom = LoneAtom(dim);
    if (!atom || atom->kind != core::AtomKind::kBroadcast || dim.constant() != 0) return {KeyOf(dim)};
    std::set<Key> operands;
    for (const Dim operand : atom->args) operands.insert(KeyOf(operand));
    return operands;
  }

  Dim past_64_bits() override { return symbol(true, false); }

  core::DimTable table_{kLimits};
  int64_t symbol_count_ = 0;
  // A sum is not negative with this constant added.
  std::unordered_map<const core::Poly*, int64_t> least_constants_;
  std::map<std::tuple<uintptr_t, Key, Key>, Dim> stand_ins_;
  std::map<std::set<Key>, Dim> wide_broadcasts_;
  std::map<Key, const std::set<Key>*> operands_;
};

template <DimHome::Operation kOperation>
py::object Compute(SizeTable& table, py::handle a, py::handle b) {
  return table.to_python(table.compute(kOperation, table.to_dim(a), table.to_dim(b)));
}

}  // namespace

void BindSizes(py::module_ module) {
  using namespace py::literals;
  py::class_<SizeTable, std::shared_ptr<SizeTable>>(module, "SizeTable", py::module_local())
      .def(py::init())
      .def(
          "symbol",
          [](SizeTable& self, bool is_static, bool non_negative) {
            return self.to_python(self.symbol(is_static, non_negative));
          },
          py::kw_only(), "static"_a = false, "non_negative"_a = true)
      .def("is_non_negative",
           [](SizeTable& self, py::handle dim) { return self.is_non_negative(self.to_dim(dim)); })
      .def("note_non_negative",
           [](SizeTable& self, py::handle dim) { self.note_non_negative(self.to_dim(dim)); })
      .def("maximum", Compute<Larger>)
      .def("minimum", Compute<Smaller>)
      .def("broadcast", [](SizeTable& self,
                           py::handle dims) { return self.to_python(self.broadcast(self.to_dims(dims))); })
      .def("quotient", [](SizeTable& self, py::handle dividends, py::handle divisors) {
        return self.to_python(self.quotient(self.to_dims(dividends), self.to_dims(divisors)));
      });
  module.def("is_static", [](py::handle dim) { return PyLong_Check(dim.ptr()) || IsStatic(FormulaIn(dim)); });
}

}  // namespace onnx_light::bindings
