#include "simplify/simplifier.h"

#include "simplify/calls.h"
#include "simplify/loaders.h"
#include "simplify/passes.h"
#include "sizes/refusal.h"
#include "writer/precautions.h"
#include "writer/residuals.h"

namespace onnx_light::core {
namespace {

using namespace simplify;

// Each round infers the model anew. Real models take about four.
constexpr int kMostRounds = 32;
// Tried in turn, until the result is safe from onnx's own inference.
constexpr int64_t kFrozenDepths[] = {0, 1, 2, 4, 8, 16, 32, kInt64Max};

void CountNodes(const proto::Graph& graph, SimplifyReport::Counts& counts) {
  for (const proto::Node& node : graph.nodes) {
    const std::string name = node.domain.empty() ? Text(node.op_type) : Text(node.domain, ".", node.op_type);
    ++counts[name];
    proto::ForEachSubgraph(node, [&](const proto::Graph& inner) { CountNodes(inner, counts); });
  }
}

SimplifyReport::Counts CountNodes(const InferredModel& inferred) {
  SimplifyReport::Counts counts;
  CountNodes(inferred.graph(), counts);
  for (const proto::Function& function : inferred.model().functions) CountNodes(function.body, counts);
  return counts;
}

// What the caller assumes is no fact of the file.
Settings ForAnnotating(Settings settings) {
  settings.assumptions.clear();
  settings.values.clear();
  return settings;
}

Settings WithOwnInputs(Settings settings) {
  settings.dims.clear();
  settings.input_shapes.clear();
  return settings;
}

// The first inference has raised what there is to raise.
Settings Lenient(Settings settings) {
  settings.strict = settings.check_type = false;
  return settings;
}

Settings ForRewriting(Settings settings) {
  settings.collect_requirements = true;
  settings.trust_size_limits = false;
  settings.trust_declared = settings.trust_declared.value_or(false);
  return settings;
}

// Edits can bring a declaration to a place where it is believed: after a node that reads its sizes from
// the model's inputs. Those that the file has may be left over from tracing.
bool MayComeToBeBelieved(const Scope& main) {
  bool may = false;
  main.for_each([&](const Slot& slot) {
    may |= slot.source == Slot::kFed && slot.value.rank() <= 1 && !slot.value.dim(0).is_formula();
  });
  return may;
}

std::string Annotated(InferredModel& inferred) { return proto::Joined(inferred.annotated().pieces()); }

// A model that is inferred anew after each round of edits.
class Rounds {
 public:
  Rounds(std::string_view bytes, Settings settings, const Evaluate& evaluate)
      : settings_(ForRewriting(std::move(settings))),
        evaluate_(evaluate),
        bytes_(bytes),
        inferred_(std::make_unique<InferredModel>(bytes_, settings_)) {}

  InferredModel& inferred() { return *inferred_; }
  std::string& bytes() { return bytes_; }

  // Edits until nothing changes. Returns what keeps it from editing at all, if anything.
  std::string run(int64_t frozen_depth) {
    for (int count = 0; count < kMostRounds; ++count) {
      if (settings_.poll) settings_.poll();
      Draft draft;
      ReadDraft(*inferred_, draft);
      if (!draft.obstacle.empty()) return draft.obstacle;
      FreezeBlindSpots(draft, frozen_depth);
      Editor editor(draft, inferred_->workspace());
      Rewrite(draft, editor);
      // Last, since rewrites take away the need for many constants.
      if (!editor.has_edited()) FoldConstants(draft, editor, evaluate_, settings_.read_external);
      if (!editor.has_edited()) SeparateCalls(draft, editor);
      if (!editor.has_edited()) break;
      bytes_ = WriteDraft(draft);
      inferred_.reset();  // first, so that the two are never in memory together
      inferred_ = std::make_unique<InferredModel>(bytes_, Lenient(settings_));
    }
    return {};
  }

 private:
  Settings settings_;
  const Evaluate& evaluate_;
  std::string bytes_;
  std::unique_ptr<InferredModel> inferred_;
};

// Returns why the model stays as it is, if it does.
std::string SimplifySkeleton(std::string& model, const Settings& settings, const Evaluate& evaluate,
                             const std::function<void(const InferredModel&)>& see_original) {
  std::optional<Rounds> rounds(std::in_place, model, settings, evaluate);
  see_original(rounds->inferred());
  const Refusals accepted = FindSureRefusals(rounds->inferred());
  if (MayComeToBeBelieved(rounds->inferred().scope())) {
    InferredModel inferred(model, ForAnnotating(WithOwnInputs(Lenient(settings))));
    model = Annotated(inferred);
    rounds.reset();
  }
  std::string obstacle;
  for (const int64_t depth : kFrozenDepths) {
    if (!rounds) rounds.emplace(model, Lenient(settings), evaluate);
    obstacle = rounds->run(depth);
    if (!obstacle.empty()) break;
    obstacle = FindLoaderProblem(rounds->inferred(), accepted);
    if (obstacle.empty()) {
      model = std::move(rounds->bytes());
      break;
    }
    rounds.reset();
  }
  return obstacle;
}

}  // namespace

SimplifiedModel::SimplifiedModel(std::string_view bytes, const Settings& settings, const Evaluate& evaluate) {
  proto::RefuseLookalikes(bytes);
  std::string model = weights_.strip(bytes);
  if (settings.assumes()) {
    Analysis analysis(model, settings);
    RequireSoundAssumptions(analysis);
  }
  const Evaluate with_weights = [&](std::string_view batch) {
    return evaluate(proto::Joined(weights_.restore(batch)));
  };
  Settings last = ForAnnotating(Lenient(settings));
  const auto see_original = [&](const InferredModel& original) {
    report_.before = CountNodes(original);
    // The result must not run slower than the original, nor lose a fusion that the original gets.
    last.keeps_residuals_apart = !DeclaresResiduals(original.scope());
    // A node that refused one of the ranks may be gone.
    last.keeps_output_ranks = !HasOutputOfTwoRanks(original.scope());
  };
  report_.obstacle = SimplifySkeleton(model, settings, evaluate ? with_weights : nullptr, see_original);
  InferredModel inferred(model, std::move(last));
  report_.after = CountNodes(inferred);
  skeleton_ = Annotated(inferred);
  pieces_ = weights_.restore(skeleton_);
}

SimplifyReport SimplifyFile(const InputFile& input, OutputFile output, Settings settings,
                            const Evaluate& evaluate) {
  const std::unique_ptr<MappedFile> file = input.content ? nullptr : MapModel(input.path);
  const std::string_view bytes = input.content ? *input.content : file->bytes();
  const ModelOutput writer(std::move(output), input.path, LocationsIn(bytes, file.get()), settings.poll);
  settings.read_external = ExternalReaderFor(input.path);
  const SimplifiedModel model(bytes, settings, evaluate);
  SimplifyReport report = model.report();
  report.lost_locations = writer.write(model.pieces(), LocationsIn(model.skeleton()), input.path, file.get());
  return report;
}

}  // namespace onnx_light::core
