#include "simplify/sizes.h"

#include <bitset>

#include "simplify/encoding.h"
#include "simplify/rewrites.h"

namespace onnx_light::core::simplify {
namespace {

constexpr int64_t kLongestList = 16;
constexpr size_t kMostSources = 8;
constexpr int kMostFreed = 64;
constexpr int kMostSearches = 256;
constexpr int64_t kOpsetOfIntegerMax = 12;
constexpr int64_t kOpsetOfShapeRanges = 15;

bool IsSizeList(const Value& value) {
  const Span<Dim> contents = value.contents();
  return IsIndexType(value.dtype()) && value.rank() <= 1 && !contents.empty() &&
         contents.size() <= kLongestList &&
         std::all_of(contents.begin(), contents.end(), [](Dim item) { return item.is_known(); });
}

// The first stays, since it is often an input, which is there anyway. Otherwise a recent one keeps no
// tensor in memory for long.
void Offer(std::vector<Variable*>& sources, Variable& variable) {
  if (!sources.empty() && sources.back() == &variable) return;
  if (sources.size() == kMostSources) sources.erase(sources.begin() + 1);
  sources.push_back(&variable);
}

using NodeSet = std::bitset<kMostFreed>;

// The nodes that die with one use of a value.
class Freed {
 public:
  Freed(Variable& variable, int32_t lost_uses) {
    lose(&variable, lost_uses);
    for (int64_t i = 0; i < nodes_.size(); ++i) {
      for (Variable* input : nodes_[i]->inputs) lose(Current(input), 1);
    }
    // A node is freed only after its readers.
    for (int64_t i = nodes_.size() - 1; i >= 0; --i) {
      NodeSet& needed = needs_[i].set(static_cast<size_t>(i));
      for (Variable* input : nodes_[i]->inputs) needed |= kept_by(Current(input));
    }
  }

  int64_t count() const { return nodes_.size(); }
  // Those that stay if the value is still read.
  NodeSet kept_by(const Variable* variable) const {
    const auto* place = std::find(nodes_.begin(), nodes_.end(), variable ? variable->producer : nullptr);
    return place == nodes_.end() ? NodeSet() : needs_[place - nodes_.begin()];
  }

 private:
  void lose(const Variable* variable, int32_t count) {
    const Node* node = variable ? variable->producer : nullptr;
    if (!node || !node->is_plain || node->outputs.size() != 1 || node->is("Constant")) return;
    lost_.resize(lost_.size() + std::min(count, kMostFreed), variable);
    const bool is_last =
        count == variable->uses || std::count(lost_.begin(), lost_.end(), variable) == variable->uses;
    if (is_last && nodes_.size() < kMostFreed) nodes_.push_back(node);
  }

  SmallVector<const Node*, 16> nodes_;
  SmallVector<const Variable*, 32> lost_;
  NodeSet needs_[kMostFreed];
};

// A way to compute a list or a scalar.
struct Recipe {
  int64_t cost() const { return steps.size() + static_cast<int64_t>(kept.count()); }

  Expression expression;
  uint64_t hash = 0;
  // The hashes of its new nodes, each once, since equal nodes are shared.
  SmallVector<uint64_t> steps = {};
  NodeSet kept = {};
};
using Choice = std::optional<Recipe>;

// Looks for the recipe that needs the fewest nodes.
class Search {
 public:
  Search(const Node& place, const SizeSources& sources, const Freed& freed, Arena& arena)
      : place_(place), sources_(sources), freed_(freed), arena_(arena) {}

  Choice find(Span<Dim> wanted, int64_t rank) {
    Choice best = find_piece(wanted, rank);
    if (wanted.size() > 1 && !is_futile(best, 1)) consider(best, join_pieces(wanted));
    return best;
  }

 private:
  void consider(Choice& best, Choice other) const {
    if (other && !is_futile(best, other->cost())) best = std::move(other);
  }

  bool is_available(const Variable& variable) const {
    return !variable.replacement && (!variable.producer || variable.producer->is_live) &&
           place_.graph->sees(variable.graph);
  }

  Recipe read(Variable* variable) const {
    return {variable, HashMix(0, variable), {}, freed_.kept_by(variable)};
  }

  static Recipe Numbers(Span<Dim> numbers, int64_t rank) {
    std::string tensor = EncodeTensor(DType::kInt64, Ints::Filled(rank, numbers.size()), numbers);
    const uint64_t hash = HashText(tensor);
    return {Expression::Constant(std::move(tensor)), hash};
  }

  Choice call(std::string_view op_type, std::vector<Choice> operands, Span<Dim> result, int64_t rank,
              std::string attributes = {}) const {
    Recipe recipe{{}, HashMix(HashText(op_type), HashText(attributes))};
    recipe.expression = Expression::Call(op_type, {}, std::move(attributes));
    for (Choice& operand : operands) {
      if (!operand) return std::nullopt;
      Recipe& part = *operand;
      recipe.hash = HashMix(recipe.hash, part.hash);
      recipe.kept |= part.kept;
      for (const uint64_t step : part.steps) {
        if (!recipe.steps.contains(step)) recipe.steps.push_back(step);
      }
      recipe.expression.operands.push_back(std::move(part.expression));
    }
    recipe.steps.push_back(recipe.hash);
    recipe.expression.value = Value::Tensor(DType::kInt64, Dims::Filled(rank, result.size()), arena_);
    recipe.expression.value.adopt_contents(arena_.copy(result));
    return recipe;
  }

  // Where each of `wanted` is in `list`.
  static std::optional<Dims> Places(Span<Dim> wanted, Span<Dim> list) {
    Dims places;
    for (const Dim item : wanted) {
      const Dim* place = std::find(list.begin(), list.end(), item);
      if (place == list.end()) return std::nullopt;
      places.push_back(place - list.begin());
    }
    return places;
  }

  // Whether a recipe of this cost is no gain, even before the nodes that wait for it are counted.
  bool is_futile(const Choice& best, int64_t cost) const {
    return cost + waiting_ >= freed_.count() || (best && best->cost() <= cost);
  }

  void read_holder(Variable* holder, Span<Dim> wanted, int64_t rank, Choice& best) const {
    const Value& value = holder->value;
    if (value.contents() == wanted && value.rank() == rank) return consider(best, read(holder));
    const std::optional<Dims> places = Places(wanted, value.contents());
    if (!places || is_futile(best, 1 + static_cast<int64_t>(freed_.kept_by(holder).count()))) return;
    if (value.rank() == 1)
      return consider(best, call("Gather", {read(holder), Numbers(*places, rank)}, wanted, rank));
    if (wanted.size() == 1)
      consider(best, call("Reshape", {read(holder), Numbers(Dims{1}, 1)}, wanted, rank));
  }

  void measure(Variable* tensor, Span<Dim> wanted, int64_t rank, Choice& best) const {
    const Shape shape = tensor->value.shape();
    const auto kept = static_cast<int64_t>(freed_.kept_by(tensor).count());
    const std::optional<Dims> places = Places(wanted, shape);
    if (!places || is_futile(best, 1 + kept)) return;
    const int64_t start =
        std::search(shape.begin(), shape.end(), wanted.begin(), wanted.end()) - shape.begin();
    if (rank == 1 && shape == wanted) return consider(best, call("Shape", {read(tensor)}, wanted, 1));
    if (rank == 1 && start < shape.size() && place_.graph->opset >= kOpsetOfShapeRanges) {
      const std::string range =
          IntegerAttribute("end", start + wanted.size()) + IntegerAttribute("start", start);
      return consider(best, call("Shape", {read(tensor)}, wanted, 1, range));
    }
    if (is_futile(best, 2 + kept)) return;
    consider(best,
             call("Gather", {call("Shape", {read(tensor)}, shape, 1), Numbers(*places, rank)}, wanted, rank));
  }

  // Without a Concat.
  Choice find_piece(Span<Dim> wanted, int64_t rank) {
    const Dim* formula = std::find_if(wanted.begin(), wanted.end(), [](Dim item) { return !item.is_int(); });
    if (formula == wanted.end()) return Numbers(wanted, rank);
    Choice best;
    if (!formula->is_formula() || --searches_left_ < 0) return best;
    if (const SizeSources::Sources* sources = sources_.find(*formula)) {
      for (Variable* holder : sources->holders) {
        if (is_available(*holder)) read_holder(holder, wanted, rank, best);
      }
      for (Variable* tensor : sources->tensors) {
        if (is_available(*tensor)) measure(tensor, wanted, rank, best);
      }
    }
    if (wanted.size() == 1 && !is_futile(best, 1)) consider(best, compute(*formula, rank));
    return best;
  }

  Choice join_pieces(Span<Dim> wanted) {
    // For each length, the cheapest pieces that make up the start of the list.
    struct Start {
      std::vector<Choice> pieces;
      int64_t cost = kInfinity;
    };
    std::vector<Start> starts(static_cast<size_t>(wanted.size()) + 1);
    starts[0].cost = 0;
    ++waiting_;
    for (int64_t end = 1; end <= wanted.size(); ++end) {
      Start& best = starts[static_cast<size_t>(end)];
      for (int64_t begin = end == wanted.size() ? 1 : 0; begin < end; ++begin) {
        const Start& before = starts[static_cast<size_t>(begin)];
        Choice piece =
            before.cost < best.cost ? find_piece(wanted.first(end).drop_front(begin), 1) : std::nullopt;
        if (!piece || before.cost + piece->cost() >= best.cost) continue;
        best = {before.pieces, before.cost + piece->cost()};
        best.pieces.push_back(std::move(piece));
      }
    }
    --waiting_;
    if (starts.back().pieces.empty()) return std::nullopt;
    return call("Concat", std::move(starts.back().pieces), wanted, 1, IntegerAttribute("axis", 0));
  }

  Choice combine(std::string_view op_type, Dim a, Dim b, Dim result, int64_t rank) {
    std::vector<Choice> operands(2);
    ++waiting_;
    operands[0] = find_piece(Dims{a}, rank);
    if (operands[0]) operands[1] = find_piece(Dims{b}, rank);
    --waiting_;
    return operands[1] ? call(op_type, std::move(operands), Dims{result}, rank) : std::nullopt;
  }

  // The same formula with another constant, as some value has it; otherwise with none.
  Dim nearest_known(Dim formula) const {
    const SizeSources::Sources* sources = sources_.find(formula);
    if (!sources) return {formula.poly(), 0};
    for (const std::vector<Variable*>* list : {&sources->holders, &sources->tensors}) {
      for (const Variable* source : *list) {
        for (const Dim dim : list == &sources->holders ? source->value.contents() : source->value.shape()) {
          if (dim.poly() == formula.poly() && is_available(*source) && freed_.kept_by(source).none())
            return dim;
        }
      }
    }
    return {formula.poly(), 0};
  }

  // By its outermost operation.
  Choice compute(Dim formula, int64_t rank) {
    if (const Dim base = nearest_known(formula); base != formula) {
      const Term last = TermsOf(formula)[-1];
      const bool is_negated = base.constant() == 0 && TermsOf(formula).size() == 1 && last.coefficient < 0;
      return is_negated ? combine("Sub", formula.constant(), -base, formula, rank)
                        : combine("Add", base, formula - base, formula, rank);
    }
    const Term last = TermsOf(formula)[-1];
    const Dim term = last.atom->dim() * last.coefficient;
    if (term != formula) {
      return last.coefficient < 0 ? combine("Sub", formula - term, -term, formula, rank)
                                  : combine("Add", formula - term, term, formula, rank);
    }
    if (last.coefficient != 1) return combine("Mul", last.atom->dim(), last.coefficient, formula, rank);
    return compute_atom(*last.atom, rank);
  }

  Choice compute_atom(const Atom& atom, int64_t rank) {
    const Dim whole = atom.dim();
    if (atom.kind == AtomKind::kProduct) {
      Dim rest = 1;
      for (const Atom* factor : atom.factors.drop_back(1)) rest = rest * factor->dim();
      return combine("Mul", rest, atom.factors[-1]->dim(), whole, rank);
    }
    if (atom.args.size() != 2) return std::nullopt;
    const Dim a = atom.args[0];
    const Dim b = atom.args[1];
    if (atom.is_extremum() && place_.graph->opset >= kOpsetOfIntegerMax)
      return combine(atom.kind == AtomKind::kMax ? "Max" : "Min", a, b, whole, rank);
    // Div rounds towards zero, and a formula downwards.
    if (atom.is_quotient() && ProveAtMost(0, a, place_.facts) && ProveAtMost(1, b, place_.facts))
      return combine("Div", a, b, whole, rank);
    return std::nullopt;
  }

  const Node& place_;
  const SizeSources& sources_;
  const Freed& freed_;
  Arena& arena_;
  int searches_left_ = kMostSearches;
  // The new nodes that will read what is being looked for.
  int64_t waiting_ = 0;
};

Choice Cheaper(const Node& node, Span<Dim> wanted, int64_t rank, const Freed& freed,
               const SizeSources& sources, Arena& arena) {
  Choice recipe = Search(node, sources, freed, arena).find(wanted, rank);
  return recipe && recipe->cost() < freed.count() ? recipe : std::nullopt;
}

}  // namespace

void SizeSources::add(Variable& variable) {
  const Value& value = variable.value;
  for (const Dim dim : value.shape()) {
    if (dim.is_formula()) Offer(by_formula_[dim.poly()].tensors, variable);
  }
  // Reading a Range would undo ShieldRange.
  if (!IsSizeList(value) || value.dtype() != DType::kInt64 ||
      (variable.producer && variable.producer->is("Range")))
    return;
  for (const Dim item : value.contents()) {
    if (item.is_formula()) Offer(by_formula_[item.poly()].holders, variable);
  }
}

const SizeSources::Sources* SizeSources::find(Dim formula) const {
  const auto found = by_formula_.find(formula.poly());
  return found == by_formula_.end() ? nullptr : &found->second;
}

Edit RebuildSizes(const Node& node, const SizeSources& sources, Arena& arena) {
  if (!node.is_pure() || node.outputs.size() != 1 || node.is("Constant")) return {};
  const Value& value = node.result();
  if (value.dtype() != DType::kInt64 || !IsSizeList(value)) return {};
  const Freed freed(node.output(), node.output().uses);
  Choice recipe = Cheaper(node, value.contents(), value.rank(), freed, sources, arena);
  return recipe ? Edit::Result(std::move(recipe->expression)) : Edit();
}

Edit RebuildTarget(const Node& node, const SizeSources& sources, Arena& arena) {
  if (!node.is("Expand") || !IsSizeList(node.operand(1))) return {};
  const std::optional<Dims> target = StretchedAxes(node);
  if (!target || target->span() == node.operand(1).contents()) return {};
  Choice recipe = Cheaper(node, *target, 1, Freed(*node.input(1), 1), sources, arena);
  return recipe ? Edit::Operand(1, std::move(recipe->expression)) : Edit();
}

}  // namespace onnx_light::core::simplify
