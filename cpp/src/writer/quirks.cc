#include "writer/quirks.h"

#include "inference/size_operands.h"
#include "onnx_light/errors.h"
#include "symbolic/prover.h"
#include "writer/sight.h"

namespace onnx_light::core {

// A step with its true values.
struct QuirkFinder::Subject {
  const Value& input(int64_t index) const {
    const Slot* slot = step.operand(index);
    return slot ? slot->value : kUnknownValue;
  }
  const Value& output() const { return Innermost(step.outputs()[0].value); }

  // Null unless a node computes the operand.
  const Step* producer(int64_t index) const {
    const Slot* slot = step.operand(index);
    return slot ? OwnerOf(scope, *slot).producer(*slot) : nullptr;
  }

  bool is_constant(int64_t index) const {
    const Slot* slot = step.operand(index);
    const Step* source = producer(index);
    return source ? source->op->op_type == "Constant" : slot && slot->source == Slot::kStored;
  }

  // onnx derives little from sizes that are not numbers.
  bool has_fixed_sizes() const {
    const auto is_number = [](Dim element) { return element.is_int() || element.is_real(); };
    for (int64_t i = 0; i < step.node->inputs.size(); ++i) {
      if (!IsSizeOperand(*step.node, i) || !step.operand(i)) continue;
      const Span<Dim> contents = input(i).contents();
      if (!input(i).has_contents() || !std::all_of(contents.begin(), contents.end(), is_number)) return false;
    }
    return true;
  }

  Quirk& refused(int64_t operand = 0, int64_t axis = Quirk::kRank) {
    return found.emplace_back(Quirk{operand, axis, Quirk::kRefusal});
  }
  Quirk& miscounted(int64_t axis) { return found.emplace_back(Quirk{0, axis, axis}); }

  const Scope& scope;
  const Step& step;
  // For the attributes.
  OpContext& op;
  bool is_inlining_hazard = false;
  Quirks found = {};
};

namespace {

using Subject = QuirkFinder::Subject;

// Where runtimes disagree we leave a dim open, and onnx takes a side.
void DisputedSizes(Subject& node) {
  const Value& y = node.output();
  for (int64_t axis = 0; axis < y.rank(); ++axis) {
    if (TraitsOf(y.dim(axis)).anonymous && node.input(0).dim(axis).is_int() && node.has_fixed_sizes())
      node.miscounted(axis);
  }
}

void DisputedRank(Subject& node) {
  if (!node.output().has_rank() && node.input(0).has_rank() && node.has_fixed_sizes())
    node.refused().is_deferred = true;
}

bool PadsToSame(const OpContext& op) { return op.text("auto_pad", "").substr(0, 4) == "SAME"; }

// Before opset 22 it counts a last window that starts in the padding, which runtimes drop.
void Pool(Subject& node) {
  DisputedSizes(node);
  const OpContext& op = node.op;
  // With SAME padding it finds a window in an empty axis.
  const int64_t rank = PadsToSame(op) ? node.input(0).rank() : 0;
  for (int64_t axis = 2; axis < rank; ++axis) {
    if (node.input(0).dim(axis) == 0) node.miscounted(axis);
  }
  if (op.opset() >= 22 || op.integer("ceil_mode", 0) == 0) return;
  const Ints kernel = op.ints("kernel_shape");
  const auto entry = [&](const char* name, int64_t index, int64_t fallback) {
    const Ints list = op.ints(name);
    return Dim(index < list.size() ? list[index] : fallback);
  };
  for (int64_t i = 0; i < kernel.size(); ++i) {
    const Dim size = node.input(0).dim(i + 2);
    const Dim windows = node.output().dim(i + 2);
    if (!size.is_int() || !windows.is_int()) continue;
    const Dim reach = (Dim(kernel[i]) - 1) * entry("dilations", i, 1) + 1;
    const Dim padded = size + entry("pads", i, 0) + entry("pads", i + kernel.size(), 0);
    const Dim covered = (windows - 1) * entry("strides", i, 1) + reach;
    if (IsLess(covered, padded) != 0) node.miscounted(i + 2);
  }
}

// It refuses a kernel without a tap.
template <int64_t kWeights>
void Conv(Subject& node) {
  DisputedSizes(node);
  for (int64_t axis = 2; axis < node.input(kWeights).rank(); ++axis) {
    if (node.input(kWeights).dim(axis) == 0) node.refused(kWeights, axis);
  }
}

// It gives up at an output that is smaller than the input, and with SAME padding it adds the output padding
// on top.
void ConvTranspose(Subject& node) {
  DisputedSizes(node);
  const Ints stated = node.op.ints("output_shape");
  for (int64_t i = 0; i < stated.size(); ++i) {
    if (node.input(0).dim(i + 2).is_int() && stated[i] < node.input(0).dim(i + 2).constant())
      node.found.emplace_back(Quirk{0, i + 2, i + 1}).ends_shape = true;
  }
  if (!PadsToSame(node.op) || node.op.has("output_shape")) return;
  const Ints extra = node.op.ints("output_padding");
  for (int64_t i = 0; i < extra.size(); ++i) {
    if (extra[i] != 0 && node.input(0).dim(i + 2).is_int()) node.miscounted(i + 2);
  }
}

// It gives the result the shape of x, which onnxruntime stretches to the slope.
void PRelu(Subject& node) {
  DisputedRank(node);
  const Value& y = node.output();
  for (int64_t axis = 0; axis < y.rank(); ++axis) {
    // The checker can see a 1 that we do not, in a default.
    const Dim own = node.input(0).dim(axis);
    if (y.dim(axis) != own && (own == 1 || TraitsOf(own).anonymous))
      node.miscounted(axis).ignores_sizes = true;
  }
}

// The axis for the letter at `place` of an Einsum's term.
int64_t AxisOfLetter(std::string_view term, size_t place, int64_t rank) {
  return place < term.find('.') ? static_cast<int64_t>(place)
                                : rank - static_cast<int64_t>(term.size() - place);
}

// It takes a letter's size from its first use, even if that is stretched. It wants ellipses of one rank, and
// takes their greatest size, even against a 0.
void Einsum(Subject& node) {
  std::string equation(node.op.text("equation"));
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  const size_t arrow = equation.find("->");
  const std::string result = arrow == std::string::npos ? "" : equation.substr(arrow + 2);
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  std::string seen = ".";
  std::optional<int64_t> batch_rank;
  for (int64_t i = 0; i < node.step.node->inputs.size(); ++i) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const Value& x = node.input(i);
    if (!x.has_rank() || !node.output().has_rank()) return;
    if (term.find('.') != std::string_view::npos) {
      const int64_t own = x.rank() + 3 - static_cast<int64_t>(term.size());
      if (own != batch_rank.value_or(own)) node.refused(i);
      const size_t kept = result.empty() ? 0 : result.find('.');
      for (int64_t axis = 0; kept != std::string::npos && axis < own; ++axis) {
        const int64_t from = static_cast<int64_t>(term.find('.')) + axis;
        const int64_t to = static_cast<int64_t>(kept) + axis;
        if (x.dim(from) == 1 && node.output().dim(to) == 0) node.found.push_back({i, from, to});
      }
      batch_rank = own;
    }
    for (size_t place = 0; place < term.size(); ++place) {
      if (seen.find(term[place]) != std::string::npos) continue;
      seen += term[place];
      const size_t kept = result.find(term[place]);
      if (kept == std::string::npos) continue;
      const int64_t from = AxisOfLetter(term, place, x.rank());
      const int64_t to = AxisOfLetter(result, kept, node.output().rank());
      if (x.dim(from) == 1 && node.output().dim(to) != 1) node.found.push_back({i, from, to});
    }
  }
}

void Squeeze(Subject& node) {
  if (node.step.operand(1) || node.op.has("axes")) DisputedRank(node);
}

void Split(Subject& node) {
  DisputedSizes(node);
  if (node.op.opset() >= 18 && !node.op.has("num_outputs") && !node.step.operand(1)) node.refused();
}

// For a scalar it counts no coordinate, and onnxruntime one.
void NonZero(Subject& node) {
  if (node.input(0).rank() == 0) node.found.push_back({0, Quirk::kRank, 0});
}

void Compress(Subject& node) {
  if (node.input(0).rank() != 0) return;
  Quirk& quirk = node.refused();
  quirk.ignores_sizes = quirk.is_fatal = true;
}

// It takes a negative size as it is, where onnxruntime leaves nothing.
void CenterCropPad(Subject& node) {
  const Span<Dim> sizes = node.input(1).contents();
  const Ints axes = node.op.ints("axes");
  for (int64_t i = 0; node.output().has_rank() && i < sizes.size(); ++i) {
    const int64_t axis = node.op.axis(i < axes.size() ? axes[i] : i, node.output().rank());
    if (sizes[i].is_int() && sizes[i].constant() < 0) node.found.push_back({1, Quirk::kContents, axis});
  }
}

void TopK(Subject& node) {
  if (node.input(1).scalar() == 0) node.refused();
}

void GatherND(Subject& node) {
  if (node.input(1).dim(-1) == 0) node.refused(1, node.input(1).rank() - 1);
}

void Stft(Subject& node) {
  const Value& signal = node.input(0);
  if (signal.rank() == 2) node.refused();
  if (signal.dim(2) == 2 && node.op.integer("onesided") != 0) node.refused(0, 2);
}

void Dft(Subject& node) {
  const Value& x = node.input(0);
  if (node.op.integer("onesided") != 0 && x.dim(-1) == (node.op.integer("inverse") != 0 ? 1 : 2))
    node.refused(0, x.rank() - 1).ignores_sizes = true;
}

// onnxruntime does not look at the other dims of an empty operand.
void Concat(Subject& node) {
  const Value& y = node.output();
  if (y.rank() <= 1) return;
  const int64_t given = node.op.integer("axis", 1);
  const int64_t joined = given < 0 ? given + y.rank() : given;
  for (int64_t i = 0; i < node.step.node->inputs.size(); ++i) {
    const Value& x = node.input(i);
    for (int64_t axis = 0; x.shape().contains(0) && axis < x.rank(); ++axis) {
      if (axis != joined && x.dim(axis).is_int() && x.dim(axis) != y.dim(axis)) node.refused(i, axis);
    }
  }
}

// Before opset 11 the shapes of the branches had to agree, so it merges them.
void If(Subject& node) {
  if (node.is_inlining_hazard) node.refused(0, Quirk::kContents).needs_folding = true;
  const Span<std::unique_ptr<Scope>> branches = node.scope.inner_of(node.step);
  if (node.op.opset() >= 11 || branches.size() != 2) return;
  const int64_t count = node.step.outputs().size();
  for (int64_t i = 0; i < count; ++i) {
    const Slot* a = branches[0]->find(branches[0]->graph->outputs[i].name);
    const Slot* b = branches[1]->find(branches[1]->graph->outputs[i].name);
    if (!a || !b) continue;
    for (const int64_t operand : {i, i + count}) {
      const int64_t place = node.step.node->inputs.size() + operand;
      const auto adopts = [&](int64_t axis) {
        Quirk& quirk = node.refused(place, axis);
        quirk.adopter = i;
        quirk.is_fatal = true;
      };
      if (a->value.rank() != b->value.rank()) adopts(Quirk::kRank);
      for (int64_t axis = 0; a->value.rank() == b->value.rank() && axis < a->value.rank(); ++axis) {
        if (a->value.dim(axis) != b->value.dim(axis)) adopts(axis);
      }
    }
  }
}

// It merges the shapes of a state before and after a trip, which can differ in a Scan that never runs.
void Scan(Subject& node) {
  const int64_t count = node.step.node->inputs.size();
  if (node.op.opset() < 9 || node.step.inner_count != 1) return;
  const Scope& body = *node.scope.inner_of(node.step)[0];
  for (int64_t i = 0; i < count - node.op.integer("num_scan_inputs"); ++i) {
    const Slot* next = body.find(body.graph->outputs[i].name);
    const Value& first = node.input(i);
    if (!next || !first.has_rank()) continue;
    if (first.rank() != next->value.rank()) node.refused(count + i).is_fatal = true;
    for (int64_t axis = 0; axis < first.rank(); ++axis) {
      const Dim after = next->value.dim(axis);
      if (after.is_int() && first.dim(axis).is_int() && after != first.dim(axis))
        node.refused(count + i, axis).is_fatal = true;
    }
  }
}

// It takes scales that are no constant for given ones, and then refuses the sizes beside them. And it counts
// no sizes at all in a list whose length it does not know.
void Resize(Subject& node) {
  DisputedSizes(node);
  const auto is_given = [&](int64_t index) {
    return node.step.operand(index) && (node.input(index).size() != 0 || !node.is_constant(index));
  };
  const bool has_both = node.op.opset() >= 13 && is_given(2) && is_given(3);
  if (!has_both && (!node.step.operand(3) || node.input(3).dim(0).is_int())) return;
  Quirk& quirk = node.refused();
  quirk.ignores_sizes = quirk.is_fatal = true;
}

// onnxruntime turns (1 / a) * b into b / a once the 1 is a constant, for integers too.
void Div(Subject& node) {
  if (node.input(0).scalar() == 1 && IsInteger(node.input(0).dtype()) && !node.input(1).ints())
    node.refused(0, Quirk::kContents);
}

// onnxruntime drops an Expand to constant sizes that stretches nothing, and takes 0 for no stretch.
void Expand(Subject& node) {
  const Value& x = node.input(0);
  const Span<Dim> target = node.input(1).contents();
  if (!target.contains(0) || target.size() > x.rank() || !node.has_fixed_sizes()) return;
  bool empties = false;
  for (int64_t back = 1; back <= target.size(); ++back) {
    if (target[-back] != x.dim(-back) && target[-back].constant() > 1) return;
    empties |= target[-back] == 0 && x.dim(-back) != 0;
  }
  if (empties) node.refused();
}

bool HasOneComputedPiece(const Subject& joiner) {
  int64_t computed = 0;
  for (int64_t i = 0; i < joiner.step.node->inputs.size(); ++i) computed += !joiner.is_constant(i);
  return computed == 1;
}

// onnxruntime puts -1 for the one computed entry of a target, which fails beside a 0 that copies an empty
// dim.
void Reshape(Subject& node) {
  const Span<Dim> target = node.input(1).contents();
  if (!target.contains(0)) return;
  // The standard forbids this, and onnxruntime's kernel does not.
  if (target.contains(-1)) {
    if (node.op.integer("allowzero", 0) != 0) node.refused(1, Quirk::kContents);
    return;
  }
  if (std::count_if(target.begin(), target.end(), [](Dim entry) { return !entry.is_int(); }) != 1) return;
  const Step* joiner = node.producer(1);
  if (!joiner || joiner->op->op_type != "Concat" || node.op.integer("allowzero", 0) != 0) return;
  for (int64_t axis = 0; axis < target.size(); ++axis) {
    const Dim copied = node.input(0).dim(axis);
    if (target[axis] != 0 || ProveAtMost(1, copied, node.input(0).facts)) continue;
    Quirk& quirk = node.refused(1, 0);
    quirk.ignores_sizes = true;
    quirk.needs_folding =
        !HasOneComputedPiece({OwnerOf(node.scope, *joiner->first_output), *joiner, node.op});
    return;
  }
}

void Measure(Subject& node) {
  if (!node.is_inlining_hazard) return;
  Quirk& quirk = node.refused(0, node.input(0).rank() == 0 ? Quirk::kRank : 0);
  quirk.needs_folding = quirk.is_fatal = true;
}

struct NoGraphs final : GraphRunner {
  GraphOutcome infer_subgraph(const proto::Graph&, Span<Value>, const Facts*) override { return {}; }
  void count_runs(const proto::Graph&, Dim) override {}
  void report(std::vector<std::string>) override {}
};

std::vector<QuirkFinder::Find> FindersBySchema() {
  static constexpr std::pair<std::string_view, QuirkFinder::Find> kFinders[] = {
      {"AveragePool", Pool},
      {"CenterCropPad", CenterCropPad},
      {"Compress", Compress},
      {"Concat", Concat},
      {"Conv", Conv<1>},
      {"ConvInteger", Conv<1>},
      {"ConvTranspose", ConvTranspose},
      {"DFT", Dft},
      {"Div", Div},
      {"Einsum", Einsum},
      {"Expand", Expand},
      {"GatherND", GatherND},
      {"If", If},
      {"LpPool", Pool},
      {"MaxPool", Pool},
      {"NonZero", NonZero},
      {"PRelu", PRelu},
      {"QLinearConv", Conv<3>},
      {"Reshape", Reshape},
      {"Resize", Resize},
      {"STFT", Stft},
      {"Scan", Scan},
      {"Shape", Measure},
      {"Slice", DisputedSizes},
      {"Split", Split},
      {"SplitToSequence", DisputedRank},
      {"Squeeze", Squeeze},
      {"TopK", TopK},
      {"Upsample", DisputedSizes},
  };
  std::vector<QuirkFinder::Find> finders;
  for (const Schema& schema : AllSchemas()) {
    const auto* found = std::find_if(std::begin(kFinders), std::end(kFinders),
                                     [&](const auto& entry) { return entry.first == schema.name; });
    finders.push_back(found == std::end(kFinders) || *schema.domain != '\0' ? nullptr : found->second);
  }
  return finders;
}

}  // namespace

QuirkFinder::QuirkFinder(Workspace& workspace) : workspace_(workspace), first_schema_(AllSchemas().begin()) {
  static const auto* const finders =
      new std::vector(FindersBySchema());  // threads may still infer while the process exits
  finders_ = finders->data();
}

bool QuirkFinder::is_inlining_hazard(const Scope& scope, const Step& step) {
  if (scope.inner.empty() || (step.op->op_type != "Shape" && step.op->op_type != "If")) return false;
  const auto [found, is_new] = inlining_hazards_.try_emplace(&scope);
  if (is_new) found->second = FindInliningHazards(scope);
  return found->second.count(&step) != 0;
}

Quirks QuirkFinder::find(const Scope& scope, const Step& step) {
  if (!suspects(*step.op) || step.is_bad || step.outputs().empty()) return {};
  NoGraphs runner;
  const OpContext::Call call{*step.node, step.op->schema, step.op->opset, {}, {}, nullptr};
  OpContext attributes(workspace_, runner, call);
  Subject subject{scope, step, attributes, is_inlining_hazard(scope, step)};
  try {
    finder_of (*step.op)(subject);
  } catch (const InferenceError&) {
    // The rule did not get as far as a malformed attribute, and no runtime gets past it.
    return {};
  }
  return std::move(subject.found);
}

}  // namespace onnx_light::core
