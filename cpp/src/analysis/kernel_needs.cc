#include "analysis/kernel_needs.h"

#include "analysis/samples.h"
#include "rules/registry.h"

namespace onnx_light::core {
namespace {

using Kind = Requirement::Kind;

struct Kernel {
  const Slot* operand(int64_t index) const { return step.operand(index); }
  const Value& input(int64_t index) const { return operand(index) ? operand(index)->value : kUnknownValue; }
  const Value& output() const { return step.outputs()[0].value; }
  // Blank if the node lacks it.
  proto::Attribute attribute(std::string_view name) const {
    const proto::Attribute* given = step.node->attribute(name);
    return given ? *given : proto::Attribute();
  }

  void need(Kind kind, Dim a, Dim b, Span<Dim> unless_zero = {}) {
    if (!a.is_known() || !b.is_known() || (a.is_int() && b.is_int() && kind != Kind::kAtMost)) return;
    found.push_back({{kind, a, b, step.node}, Dims(output().shape())});
    found.back().unless_zero.append(unless_zero);
  }
  void need_within(Span<Dim> indices, Dim size) {
    for (const Dim index : indices) {
      need(Kind::kAtMost, index + 1, size);
      need(Kind::kAtMost, -index, size);
    }
  }
  void need_shape(const Value& given, Span<Dim> shape, Kind kind = Kind::kEqual) {
    for (int64_t axis = 0; given.rank() == shape.size() && axis < shape.size(); ++axis)
      need(kind, given.dim(axis), shape[axis]);
  }

  const Scope& scope;
  const Step& step;
  std::vector<KernelNeed> found = {};
};

void Gather(Kernel& node) {
  node.need_within(SamplesOf(node.scope, node.operand(1)), node.input(0).dim(node.attribute("axis").integer));
}

void GatherND(Kernel& node) {
  int64_t axis = node.attribute("batch_dims").integer;
  for (const Dims& column : ColumnSamplesOf(node.scope, node.operand(1)))
    node.need_within(column, node.input(0).dim(axis++));
}

// A reflection leaves out the edge, and onnxruntime reflects only once.
void Pad(Kernel& node) {
  const Value& x = node.input(0);
  if (node.attribute("mode").payload != "reflect" || !x.has_rank()) return;
  Dims pads(node.input(1).contents());
  for (const int64_t pad : node.operand(1) ? Ints() : node.attribute("pads").ints()) pads.push_back(pad);
  const Ints axes = node.input(3).ints().value_or(Ints());
  const int64_t count = node.operand(3) ? axes.size() : x.rank();
  for (int64_t i = 0; pads.size() == 2 * count && i < pads.size(); ++i) {
    if (pads[i].is_formula() || (pads[i].is_int() && pads[i].constant() > 0))
      node.need(Kind::kAtMost, pads[i] + 1, x.dim(node.operand(3) ? axes[i % count] : i % count));
  }
}

// A size of 0 for an axis that is not empty is a scale of 0.
void Resize(Kernel& node) {
  const std::string_view policy = node.attribute("keep_aspect_ratio_policy").payload;
  if (!node.input(3).has_contents() || node.input(3).contents().empty()) return;
  for (int64_t axis = 0; (policy.empty() || policy == "stretch") && axis < node.input(0).rank(); ++axis) {
    if (node.output().dim(axis).is_known() && node.output().dim(axis) != node.input(0).dim(axis)) {
      node.found.push_back(
          {{Kind::kAtMost, 1, node.output().dim(axis), node.step.node}, Dims(node.input(0).shape())});
    }
  }
}

// The standard pads a mask that is shorter than the keys.
void Attention(Kernel& node) {
  const Value& mask = node.input(3);
  const Dim past = node.operand(4) ? node.input(4).dim(2) : 0;
  node.need(Kind::kAtMost, mask.dim(-1), past + node.input(1).dim(-2));
  node.need(Kind::kBroadcastTo, mask.dim(-2), node.input(0).dim(-2));
}

void RotaryEmbedding(Kernel& node) {
  const Value& x = node.input(0);
  const Dim length = x.dim(-2);
  if (!node.operand(3)) return node.need_shape(node.input(1), Dims{x.dim(0), length, Dim::Unknown()});
  node.need_shape(node.input(3), Dims{x.dim(0), length});
  for (const Dim position : SamplesOf(node.scope, node.operand(3)))
    node.need(Kind::kAtMost, position + 1, node.input(1).dim(0));
}

namespace ort {

void NeedBias(Kernel& node, const Value& bias, Dim total) {
  node.need_shape(bias, Dims{Dim::Unknown(), Dim::Unknown(), node.input(0).dim(1), total});
}

template <int64_t Mask, int64_t Past>
void Attention(Kernel& node) {
  const Value& x = node.input(0);
  if (node.attribute("past_present_share_buffer").integer != 0) return;
  const Dim total = x.dim(1) + (node.operand(Past) ? node.input(Past).dim(3) : 0);
  node.need_shape(node.input(Mask), Dims{x.dim(0), total}, Kind::kBroadcastTo);
  node.need_shape(node.input(Mask), Dims{x.dim(0), x.dim(1), total});
  node.need(Kind::kEqual, node.input(Past).dim(1), x.dim(0));
  if (Past == 4) NeedBias(node, node.input(5), total);
}

void MultiHeadAttention(Kernel& node) {
  const Value& query = node.input(0);
  const Value& key = node.input(1);
  if (key.rank() != 3 || node.operand(8)) return;
  const Dim total = key.dim(1) + (node.operand(6) ? node.input(6).dim(2) : 0);
  node.need(Kind::kEqual, key.dim(0), query.dim(0));
  node.need_shape(node.input(2), Dims{query.dim(0), key.dim(1), Dim::Unknown()});
  node.need_shape(node.input(4), Dims{query.dim(0), total});
  node.need_shape(node.input(4), Dims{query.dim(0), query.dim(1), total});
  NeedBias(node, node.input(5), total);
}

void GroupQueryAttention(Kernel& node) {
  node.need(Kind::kEqual, node.input(1).dim(0), node.input(0).dim(0));
  node.need(Kind::kEqual, node.input(3).dim(0), node.input(0).dim(0));
  for (const Dim total :
       SamplesOf(node.scope, node.attribute("do_rotary").integer ? node.operand(6) : nullptr))
    node.need(Kind::kAtMost, total, node.input(7).dim(0));
}

void RotaryEmbedding(Kernel& node) {
  if (node.attribute("is_packed_batching").integer != 0) return;
  node.need(Kind::kAtMost, node.input(0).dim(-2), node.input(2).dim(0));
  for (const Dim position : SamplesOf(node.scope, node.operand(1)))
    node.need(Kind::kAtMost, position + 1, node.input(2).dim(0));
}

void EmbedLayerNormalization(Kernel& node) {
  const Value& tokens = node.input(0);
  for (const int64_t alike : {1, 7}) node.need_shape(node.input(alike), tokens.shape());
  if (!node.operand(8)) node.need(Kind::kAtMost, tokens.dim(1), node.input(3).dim(0));
  for (const Dim position : SamplesOf(node.scope, node.operand(8)))
    node.need(Kind::kAtMost, position + 1, node.input(3).dim(0));
}

}  // namespace ort

struct Finder {
  std::string_view domain;
  std::string_view op_type;
  void (*find)(Kernel&);
};

constexpr Finder kFinders[] = {
    {"", "Attention", Attention},
    {"", "Gather", Gather},
    {"", "GatherElements", Gather},
    {"", "GatherND", GatherND},
    {"", "Pad", Pad},
    {"", "Resize", Resize},
    {"", "RotaryEmbedding", RotaryEmbedding},
    {kMicrosoftDomain, "Attention", ort::Attention<3, 4>},
    {kMicrosoftDomain, "EmbedLayerNormalization", ort::EmbedLayerNormalization},
    {kMicrosoftDomain, "GroupQueryAttention", ort::GroupQueryAttention},
    {kMicrosoftDomain, "MultiHeadAttention", ort::MultiHeadAttention},
    {kMicrosoftDomain, "QAttention", ort::Attention<5, 8>},
    {kMicrosoftDomain, "RotaryEmbedding", ort::RotaryEmbedding},
};

}  // namespace

std::vector<KernelNeed> KernelNeedsOf(const Scope& scope, const Step& step) {
  if (!step.op->rule || step.is_bad || step.outputs().empty()) return {};
  for (const Finder& finder : kFinders) {
    if (finder.op_type != step.op->op_type || finder.domain != step.op->domain) continue;
    Kernel kernel{scope, step};
    if (kernel.output().has_rank()) finder.find(kernel);
    return std::move(kernel.found);
  }
  return {};
}

}  // namespace onnx_light::core
