#include "simplify/passes.h"

#include "simplify/duplicates.h"
#include "simplify/rewrites.h"
#include "simplify/sizes.h"

namespace onnx_light::core::simplify {
namespace {

// Visits live nodes from the front, and goes back to those that an edit puts in.
class Pass {
 public:
  explicit Pass(Editor& editor) : editor_(editor) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  virtual ~Pass() = default;

  void run(Graph& graph) {
    enter(graph);
    for (Node* node = graph.first; node;) {
      const Node* before = node->previous;
      if (node->is_live && rewrite(*node)) {
        node = before ? before->next : graph.first;
        continue;
      }
      if (node->is_live) {
        for (Graph* body : node->bodies) run(*body);
        leave(*node);
      }
      node = node->next;
    }
  }

 protected:
  bool apply(Node& node, const Edit& edit) { return editor_.apply(node, edit); }

 private:
  virtual bool rewrite(Node& node) = 0;
  virtual void enter(Graph& /*graph*/) {}
  virtual void leave(Node& /*node*/) {}

  Editor& editor_;
};

// These take away the need for most sizes.
class LocalPass final : public Pass {
 public:
  using Pass::Pass;

 private:
  bool rewrite(Node& node) override {
    static constexpr Edit (*kRewrites[])(const Node&) = {
        StoreKnownResult, TakeDecidedBranch, SkipIdleNode, DropEmptyOperands, MergeTransposes,
        NameCastType,     SkipRoundTrip,     ShortenViews, FixSliceBounds,    LeaveStretchingToReader,
        FixExpandTarget,  ShieldRange};
    return std::any_of(std::begin(kRewrites), std::end(kRewrites),
                       [&](auto edit_for) { return apply(node, edit_for(node)); });
  }
};

// What is left is computed once, and from the nearest source.
class SharingPass final : public Pass {
 public:
  SharingPass(Editor& editor, Arena& arena) : Pass(editor), arena_(arena) {}

 private:
  bool rewrite(Node& node) override {
    return apply(node, duplicates_.share(node)) || apply(node, RebuildSizes(node, sizes_, arena_)) ||
           apply(node, RebuildTarget(node, sizes_, arena_));
  }
  void enter(Graph& graph) override {
    for (Variable* input : graph.inputs) sizes_.add(*input);
  }
  void leave(Node& node) override {
    duplicates_.add(node);
    for (Variable* output : node.outputs) sizes_.add(*output);
  }

  Arena& arena_;
  Duplicates duplicates_;
  SizeSources sizes_;
};

}  // namespace

void Rewrite(Draft& draft, Editor& editor) {
  for (Graph* root : draft.roots) {
    LocalPass(editor).run(*root);
    SharingPass(editor, draft.arena).run(*root);
  }
}

}  // namespace onnx_light::core::simplify
