#include "sizes/baked.h"

#include "base/printable.h"
#include "symbolic/prover.h"

namespace onnx_light::core {
namespace {

using Effect = BakedSize::Effect;

class Finder {
 public:
  explicit Finder(Solver& solver) : solver_(solver), analysis_(solver.analysis()) {
    for (const Atom* dim : solver.dims()) look_for_pin(dim);
    for (const Scope* graph : analysis_.graphs()) {
      for (const Step& step : graph->steps) {
        if (step.is_bad || !step.op->rule || step.outputs().empty() || !graph->may_run()) continue;
        if (step.op->op_type == "Slice") look_for_cut(*graph, step);
        if (step.op->op_type == "Reshape") look_for_regrouping(step);
      }
    }
  }

  std::vector<BakedSize> found;

 private:
  void add(const BakedSize& baked) {
    const auto is_same = [&](const BakedSize& other) { return other.dim == baked.dim; };
    const bool is_input =
        std::find(solver_.dims().begin(), solver_.dims().end(), baked.dim) != solver_.dims().end();
    if (is_input && std::none_of(found.begin(), found.end(), is_same)) found.push_back(baked);
  }

  // One size is legal, besides those that broadcast or are empty. A range of them is a limit, and no mistake.
  void look_for_pin(const Atom* dim) {
    const std::string name(dim->name);
    const SizeSet legal = solver_.legal(name, {}).set;
    const int64_t size = legal.max().value_or(0);
    if (size == 0 || legal.next(2).value_or(size) != size || (size == 2 && legal.contains(1))) return;
    const Box box = solver_.box_of({{name, size}});
    Sizes sizes = solver_.pick(box, std::vector<int64_t>(box.size(), 2)).value_or(Sizes());
    sizes[name] = size + 1;
    for (const size_t index : analysis_.violations(sizes)) {
      const Requirement& need = analysis_.requirements().all()[index].need;
      if (need.node && need.kind != Requirement::Kind::kWithinLimit)
        return add({dim, need.node, size, Effect::kRefuses});
    }
  }

  // x[:10], where nothing else reads the rest of x.
  void look_for_cut(const Scope& graph, const Step& step) {
    const Slot* x = step.operand(0);
    const Slot* starts = step.operand(1);
    if (!x || (starts && !IsZeros(starts->value))) return;
    const proto::Attribute* listed = step.node->attribute("starts");
    const Ints numbers = listed ? listed->ints() : Ints();
    if (std::count(numbers.begin(), numbers.end(), 0) != numbers.size()) return;
    for (int64_t axis = 0; axis < x->value.rank(); ++axis) {
      const Atom* dim = AsSymbol(x->value.dim(axis));
      const Dim kept = analysis_.simplest(graph, step.outputs()[0].value.dim(axis));
      const int64_t size = Bounds(kept).hi;
      if (dim && size > 1 && size < INT32_MAX && kept == Min(dim->dim(), size) &&
          IsOnlyReader(graph, step, *x))
        add({dim, step.node, size, Effect::kTruncates});
    }
  }

  static bool IsZeros(const Value& list) {
    return list.has_contents() &&
           std::count(list.contents().begin(), list.contents().end(), 0) == list.contents().size();
  }

  static bool IsOnlyReader(const Scope& graph, const Step& reader, const Slot& value) {
    bool is_read = value.is_output || graph.find_here(value.name) != &value;
    for (const Step& step : graph.steps) {
      if (&step == &reader || step.op->op_type == "Shape" || step.op->op_type == "Size") continue;
      is_read |= step.node->inputs.contains(value.name);
      proto::ForEachInnerName(*step.node, [&](std::string_view name) { is_read |= name == value.name; });
    }
    return !is_read;
  }

  // A target such as [-1, 10, 16], whose -1 was the batch, and now takes in what another dim differs by.
  void look_for_regrouping(const Step& step) {
    const Slot* x = step.operand(0);
    const Value& y = step.outputs()[0].value;
    const Atom* batch = x ? AsSymbol(x->value.dim(0)) : nullptr;
    const Atom* quotient = LoneAtom(y.dim(0));
    if (!batch || !quotient || !quotient->is_quotient_by_int() || !AllInts(y.shape().drop_front(1))) return;
    const std::vector<const Atom*> symbols = SymbolsOf(y.dim(0));
    if (std::find(symbols.begin(), symbols.end(), batch) == symbols.end()) return;
    for (const Atom* dim : symbols) {
      if (dim != batch) add({dim, step.node, quotient->args[1].constant(), Effect::kRegroups});
    }
  }

  Solver& solver_;
  Analysis& analysis_;
};

}  // namespace

std::vector<BakedSize> FindBakedSizes(Solver& solver) { return Finder(solver).found; }

std::string_view EffectName(Effect effect) {
  static constexpr std::string_view kNames[] = {"refuses", "truncates", "regroups"};
  return kNames[static_cast<size_t>(effect)];
}

std::string Describe(const BakedSize& baked) {
  static constexpr std::string_view kEffects[] = {"other sizes fail", "what lies beyond is silently dropped",
                                                  "other sizes silently change the batch"};
  return Text(Printable(baked.dim->name), " is baked in as ", baked.size, " at ", DescribeNode(*baked.node),
              ": ", kEffects[static_cast<size_t>(baked.effect)]);
}

}  // namespace onnx_light::core
