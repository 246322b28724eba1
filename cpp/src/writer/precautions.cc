#include "writer/precautions.h"

#include <unordered_set>

#include "rules/registry.h"
#include "writer/blinding.h"
#include "writer/residuals.h"
#include "writer/twins.h"

namespace onnx_light::core {
namespace {

// Whether the data picks between branches of different ranks for it, so that any declared rank is false.
// Where sizes pick, as for torch's squeeze, one of the branches is for a corner that the model was not made
// for.
bool VariesInRank(const Scope& scope, const Slot* slot) {
  const Step* step = scope.producer(*slot);
  for (size_t left = scope.steps.size(); left > 0 && step && !step->node->has_graph; --left) {
    slot = step->node->inputs.size() == 1 && step->op->rule ? step->operand(0) : nullptr;
    step = slot ? scope.producer(*slot) : nullptr;
  }
  if (!step || step->op->op_type != "If" || step->inner_count != 2) return false;
  SmallVector<int64_t> ranks;
  for (const std::unique_ptr<Scope>& branch : scope.inner_of(*step)) {
    const Slot* result = branch->find(branch->graph->outputs[slot - step->first_output].name);
    if (!result || !result->value.has_rank() ||
        (branch->runs.is_known() && !TraitsOf(branch->runs).anonymous))
      return false;
    ranks.push_back(result->value.rank());
  }
  return ranks[0] != ranks[1];
}

class Finder {
 public:
  Finder(const Scope& main, const Settings& settings, Workspace& workspace) : arena_(workspace.arena()) {
    if (MayMisleadLoader(main, workspace)) BlindLoader(main, workspace, found);
    if (!found.empty()) ShareWithTwins(main, found);
    guard_outputs(main, settings.keeps_output_ranks);
    main.for_each_instance([&](const Scope& scope) {
      if (const Step* call = scope.parent ? scope.call() : nullptr) {
        if (call->op->op_type == "Loop") guard_loop(scope);
        if (call->op->op_type == "Scan") guard_scan(scope);
      }
      for (const Step& step : scope.steps) {
        if (step.op->domain == kMlDomain && step.op->op_type == "Normalizer") guard_normalizer(scope, step);
      }
    });
    if (settings.keeps_residuals_apart) guard_residuals(main);
  }

  Precautions found;

 private:
  // -1 without a shape.
  int64_t declared_rank(const proto::ValueInfo* info) const {
    const proto::Type type = proto::ParseType(info ? info->type : "", arena_);
    return type.has_shape ? type.dims.size() : -1;
  }

  int64_t written_rank(const Slot* slot) const {
    const auto precaution = found.find(slot);
    return !slot || (precaution != found.end() && precaution->second.hides_rank) ? -1 : slot->value.rank();
  }

  // The checker wants a rank on each input and output of a model, so a file that has them all keeps them.
  void guard_outputs(const Scope& main, bool keeps_all) {
    std::vector<const Slot*> unranked;
    for (const proto::ValueInfo& output : main.graph->outputs) {
      const Slot* slot = main.find(output.name);
      if (slot && slot->value.is_tensor() && written_rank(slot) < 0) unranked.push_back(slot);
    }
    const auto is_whole = [&](const proto::ValueInfo& info) {
      const proto::Type type = proto::ParseType(info.type, arena_);
      return type.has_shape || type.element || type.kind == ValueKind::kOpaque;
    };
    for (const Span<proto::ValueInfo> infos : {main.graph->inputs, main.graph->outputs}) {
      if (unranked.empty() || !std::all_of(infos.begin(), infos.end(), is_whole)) return;
    }
    for (const Slot* slot : unranked)
      found[slot].keeps_declared_rank = keeps_all || !VariesInRank(main, slot);
  }

  // onnxruntime gives the counter and the first condition the ranks that the body declares. Without a
  // declaration, the condition has that of the node's operand.
  void guard_loop(const Scope& body) {
    for (int64_t i = 0; i < std::min<int64_t>(body.graph->inputs.size(), 2); ++i) {
      const Slot* slot = body.find_here(body.graph->inputs[i].name);
      const int64_t declared = declared_rank(&body.graph->inputs[i]);
      if (!slot || written_rank(slot) == declared) continue;
      Precaution& precaution = found[slot];
      precaution.hides_rank = true;
      precaution.keeps_declared_rank = i == 0 || written_rank(body.call()->operand(1)) != declared;
    }
  }

  // onnxruntime runs a Scan only if it can tell the ranks of the body's outputs.
  void guard_scan(const Scope& body) {
    std::vector<std::pair<const Scope*, const Slot*>> stack;
    for (const proto::ValueInfo& output : body.graph->outputs)
      stack.emplace_back(&body, body.find(output.name));
    while (!stack.empty()) {
      auto [scope, slot] = stack.back();
      stack.pop_back();
      if (!slot || written_rank(slot) >= 0 || !traced_.insert(slot).second) continue;
      if (declared_rank(slot->declared) >= 0) {
        found[slot].keeps_declared_rank = true;
        continue;
      }
      scope = &OwnerOf(*scope, *slot);
      const Step* step = scope->producer(*slot);
      if (!step && scope->caller) {
        step = scope->call();
        scope = scope->caller;
      }
      for (int64_t i = 0; step && i < step->node->inputs.size(); ++i)
        stack.emplace_back(scope, step->operand(i));
    }
  }

  // Where its output is spelt like its input, onnxruntime runs it in place, and then loses the signs.
  void guard_normalizer(const Scope& scope, const Step& step) {
    const proto::Attribute* norm = step.node->attribute("norm");
    const Slot* input = step.operand(0);
    if (input && input->source == Slot::kComputed && norm && norm->payload == "L2") {
      for (const Slot& output : step.outputs()) respell(scope, output);
    }
  }

  void guard_residuals(const Scope& main) {
    for (const Residual& residual : FindResiduals(main)) {
      if (residual.branch->is_output) continue;
      int32_t& spelling = found[residual.branch].spelling;
      spelling = std::max(spelling, 1);
    }
  }

  void respell(const Scope& scope, const Slot& slot) {
    // An output of the model has a buffer of its own.
    if (slot.is_output && !scope.caller) return;
    found[&slot].spelling = ++spellings_;
    // Once a call is inlined, the outputs of its function are its own.
    const Span<Slot> results = scope.graph->is_function ? scope.call()->outputs() : Span<Slot>();
    for (int64_t i = 0; i < results.size(); ++i) {
      if (scope.graph->outputs[i].name == slot.name) respell(*scope.caller, results[i]);
    }
  }

  Arena& arena_;
  std::unordered_set<const Slot*> traced_;
  int32_t spellings_ = 0;
};

}  // namespace

bool HasOutputOfTwoRanks(const Scope& main) {
  return std::any_of(
      main.graph->outputs.begin(), main.graph->outputs.end(), [&](const proto::ValueInfo& output) {
        const Slot* slot = main.find(output.name);
        return slot && slot->value.is_tensor() && !slot->value.has_rank() && VariesInRank(main, slot);
      });
}

Precautions FindPrecautions(const Scope& main, const Settings& settings, Workspace& workspace) {
  return Finder(main, settings, workspace).found;
}

}  // namespace onnx_light::core
