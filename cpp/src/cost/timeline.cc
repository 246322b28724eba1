#include "cost/timeline.h"

namespace onnx_light::core {
namespace {

// In place of a buffer.
constexpr int32_t kStored = -1;

// Whether they are equally large at all sizes, so that a formula and its numbers agree.
bool AreAlike(const Value& a, const Value& b) {
  return a.has_rank() && b.has_rank() && BitWidth(a.dtype()) == BitWidth(b.dtype()) &&
         (a.shape() == b.shape() || (a.size().is_known() && a.size() == b.size()));
}

class Scheduler {
 public:
  Scheduler(Gauge& gauge, bool reuses) : gauge_(gauge), reuses_(reuses) {}

  Timeline run(const Scope& main) {
    held_.reserve(main.steps.size() * 2);
    visit(main);
    for (const Slot* output : OutputsOf(main)) {
      if (const int32_t index = use(*output, std::max(now() - 1, 0)); index != kStored)
        buffer(index).is_pinned = true;
    }
    if (reuses_) overwrite_inputs();
    add_up();
    return std::move(timeline_);
  }

 private:
  struct Held {
    int32_t buffer;
    Amount bytes;
  };

  int32_t now() const { return static_cast<int32_t>(timeline_.moments.size()); }
  Buffer& buffer(int32_t index) { return timeline_.buffers[static_cast<size_t>(index)]; }

  Held held(const Scope& graph, const Slot& slot) {
    const auto found = held_.find(&slot);
    return found != held_.end() ? found->second : Held{kStored, gauge_.bytes(graph, slot.value)};
  }

  Amount allocate(const Scope& graph, const Slot& slot, int32_t first, int32_t last) {
    const Amount bytes = gauge_.bytes(graph, slot.value);
    held_[&slot] = {static_cast<int32_t>(timeline_.buffers.size()), bytes};
    timeline_.buffers.push_back({{&graph, &slot}, bytes, first, last, slot.source == Slot::kFed});
    return bytes;
  }

  void keep(int32_t index, int32_t until) {
    if (index == kStored) return;
    buffer(index).last = std::max(buffer(index).last, until);
    if (index < first_own_) captured_.push_back(index);
  }

  int32_t use(const Slot& slot, int32_t moment) {
    const auto found = held_.find(&slot);
    const int32_t index = found == held_.end() ? kStored : found->second.buffer;
    keep(index, moment);
    return index;
  }

  void visit(const Scope& graph) {
    for (int64_t i = 0; i < graph.graph->inputs.size(); ++i) {
      const Slot* input = graph.find_here(graph.graph->inputs[i].name);
      if (!input || input->source == Slot::kStored || input->source == Slot::kDefaulted ||
          held_.count(input) != 0)
        continue;
      if (graph.parent || !graph.caller) {
        allocate(graph, *input, now(), now());
      } else if (const Slot* argument = graph.call()->operand(i)) {
        held_[input] = held(*graph.caller, *argument);
      }
    }
    for (const int32_t index : graph.order) visit(graph, graph.steps[static_cast<size_t>(index)]);
  }

  // What it reads from outside stays until its node is done: other trips need it too.
  void visit_aside(const Nest& nest) {
    const Gauge::Aside aside(gauge_);
    nest.enter(gauge_);
    const int32_t outer = std::exchange(first_own_, static_cast<int32_t>(timeline_.buffers.size()));
    const bool was_sure = is_sure_;
    is_sure_ &= nest.kind == Nest::kBody && ProveAtMost(1, nest.runs, gauge_.given().facts());
    visit(*nest.graph);
    for (const Slot* output : OutputsOf(*nest.graph)) use(*output, now() - 1);
    is_sure_ = was_sure;
    first_own_ = outer;
  }

  void visit(const Scope& graph, const Step& step) {
    const int32_t start = now();
    const size_t captured_before = captured_.size();
    const std::vector<Nest> nests = NestsOf(graph, step, gauge_);
    const Scope* inlined = nests.size() == 1 && nests[0].kind == Nest::kInline ? nests[0].graph : nullptr;
    for (const Nest& nest : nests) inlined ? visit(*inlined) : visit_aside(nest);
    if (!inlined) {
      const std::vector<int32_t> captured(captured_.begin() + static_cast<ptrdiff_t>(captured_before),
                                          captured_.end());
      captured_.resize(captured_before);
      for (const int32_t index : captured) keep(index, now());
    }

    Moment moment{&graph, &step};
    moment.alive.is_bound = !is_sure_;
    for (int64_t i = 0; i < step.node->inputs.size(); ++i) {
      const Slot* operand = step.operand(i);
      if (!operand) continue;
      const Held input = held(graph, *operand);
      moment.read += input.bytes;
      keep(input.buffer, inlined ? start : now());
    }
    // A body fills most outputs trip by trip. What a Loop carries is counted in its body.
    const bool is_filled = !nests.empty() && nests[0].kind == Nest::kBody;
    const int64_t carried = step.node->op_type == "Loop" ? step.node->inputs.size() - 2 : 0;
    for (int64_t i = 0; i < step.outputs().size() && !step.node->is_constant(); ++i) {
      const Slot& output = step.outputs()[i];
      if (output.name.empty()) continue;
      if (const Slot* source = inlined ? nests[0].result(i) : i == 0 ? viewed(step) : nullptr) {
        Held same = held(graph, *source);
        keep(same.buffer, now());
        moment.written += (held_[&output] = same).bytes;
      } else {
        moment.written += allocate(graph, output, is_filled && i >= carried ? start : now(), now());
        // Once its branch is known, a result may share the memory of another value.
        timeline_.buffers.back().bytes.is_bound |= !nests.empty() && !is_filled;
      }
    }
    timeline_.moments.push_back(moment);
  }

  const Slot* viewed(const Step& step) const {
    return reuses_ && step.op->cost == Cost::kView ? step.operand(0) : nullptr;
  }

  // An input that ends at a node which works in place ends just before it.
  void overwrite_inputs() {
    for (int32_t at = 0; at < now(); ++at) {
      const Moment& moment = timeline_.moments[static_cast<size_t>(at)];
      const Step& step = *moment.step;
      for (int64_t i = 0;
           step.op->cost == Cost::kInPlace && step.first_output && i < step.node->inputs.size(); ++i) {
        const Slot* operand = step.operand(i);
        const auto found = held_.find(operand);
        if (found == held_.end() || found->second.buffer == kStored) continue;
        Buffer& input = buffer(found->second.buffer);
        if (input.last != at || input.first == at || input.is_pinned ||
            !AreAlike(operand->value, step.first_output->value))
          continue;
        --input.last;
        break;
      }
    }
  }

  void add_up() {
    struct Change {
      Dim bytes = 0;
      int32_t bounds = 0;
      int32_t partials = 0;

      void add(const Amount& amount, int32_t sign) {
        bytes = bytes + amount.value * sign;
        bounds += amount.is_bound ? sign : 0;
        partials += amount.is_partial ? sign : 0;
      }
    };
    std::vector<Moment>& moments = timeline_.moments;
    std::vector<Change> changes(moments.size() + 2);
    for (const Buffer& each : timeline_.buffers) {
      const auto last = static_cast<size_t>(each.last);
      changes[static_cast<size_t>(each.first)].add(each.bytes, 1);
      changes[last + 1].add(each.bytes, -1);
      if (last < moments.size()) moments[last].frees = true;
    }
    Change sum;
    for (size_t at = 0; at < moments.size(); ++at) {
      sum = {sum.bytes + changes[at].bytes, sum.bounds + changes[at].bounds,
             sum.partials + changes[at].partials};
      moments[at].alive += {sum.bytes, sum.bounds > 0, sum.partials > 0};
    }
  }

  Gauge& gauge_;
  const bool reuses_;
  Timeline timeline_;
  // Stored values are not in it.
  std::unordered_map<const Slot*, Held> held_;
  // The first buffer of the branch or body that is being visited, and the earlier ones that it reads.
  int32_t first_own_ = 0;
  std::vector<int32_t> captured_;
  bool is_sure_ = true;
};

}  // namespace

Timeline TimelineOf(const Scope& main, Gauge& gauge, bool reuses) {
  return Scheduler(gauge, reuses).run(main);
}

}  // namespace onnx_light::core
