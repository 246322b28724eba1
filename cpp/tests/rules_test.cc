// Users' rules, from this program and from a shared library.

#include "check.h"
#include "models.h"
#include "onnx_light/onnx_optim/shapes/shapes_context.h"
#include "rules_plugin.h"

namespace {

using namespace onnx_light::onnx_optim;

onnx::NodeProto In(const char* domain, onnx::NodeProto node) {
  node.set_domain(domain);
  return node;
}

Analysis Analyze(const std::vector<onnx::NodeProto>& nodes, const RuleRegistry& rules) {
  InferenceOptions options;
  options.rules = rules;
  return Analysis::FromBytes(Model(nodes).SerializeAsString(), options);
}

ShapeRule Giving(int64_t size) {
  return [size](RuleContext& op) { op.SetOutput(0, op.Dtype(0), {size}); };
}

void RegisteredRules() {
  onnx::NodeProto node = Node("Fold", {"x"}, "y");
  node.set_domain("mine");
  const std::string bytes = Model({node}).SerializeAsString();
  CHECK(!RegisterRule("mine", "Fold", [](RuleContext& op) {
    const int64_t factor = op.Int("factor", 2);
    op.SetOutput(0, op.Dtype(0), {op.Dim(0, 0) * factor + 1, op.Dim(0, -1) / factor});
  }));
  CHECK(Analysis::FromBytes(bytes).Shape("y") == OptimShape{"1+2*N", "C//2"});
  shapes::ShapesContext ctx;
  ctx.Set("x", {nullptr, TensorType::kInt8, {3, "4*k"}});
  ctx.ComputeShapeNode(node);
  CHECK(ctx.Get("y") == OptimTensor(nullptr, TensorType::kInt8, {7, "2*k"}));

  CHECK(RegisterRule("mine", "Fold", [](RuleContext& op) { op.Unify(1, 2); }));
  CHECK(Analysis::FromBytes(bytes).Explain("y").at(0).cause == "bad_node");
  RegisterRule("mine", "Fold", [](RuleContext&) { throw std::logic_error("mine"); });
  CHECK_THROWS(std::logic_error, InferShapes(bytes));
  RegisterRule("mine", "Fold", nullptr);
  CHECK(Analysis::FromBytes(bytes).Explain("y").at(0).cause == "no_rule");
}

void Opsets() {
  const std::vector<onnx::NodeProto> nodes{Node("Relu", {"x"}, "y")};  // at opset 21
  RuleRegistry rules;
  rules.Add("ai.onnx", "Relu", Giving(22), 22);
  CHECK(Analyze(nodes, rules).Shape("y") == OptimShape{"N", "C"});
  RegisterRule("", "Relu", Giving(1), 1);
  CHECK(Analyze(nodes, rules).Shape("y") == OptimShape{1});
  rules.Add("", "Relu", Giving(20), 20);
  CHECK(Analyze(nodes, rules).Shape("y") == OptimShape{20});
  CHECK(!RegisterRule("", "Relu", nullptr, 20) && RegisterRule("", "Relu", nullptr, 1));
  CHECK(Analyze(nodes, {}).Shape("y") == OptimShape{"N", "C"});
}

void ContentsAndTensorAttributes() {
  onnx::NodeProto scale = In("mine", Node("Scale", {"shape"}, "scaled"));
  onnx::AttributeProto& by = *scale.add_attribute();
  by.set_name("by");
  by.set_type(onnx::AttributeProto::TENSOR);
  by.mutable_t()->set_data_type(onnx::TensorProto::INT64);
  by.mutable_t()->add_dims(2);
  *by.mutable_t()->mutable_int64_data() = {3, 5};
  RuleRegistry rules;
  rules.Add("mine", "Scale", [](RuleContext& op) {
    const SymbolicShape sizes = op.Contents(0).value_or(SymbolicShape());
    const SymbolicShape factors = op.Tensor("by").contents.value_or(SymbolicShape());
    CHECK(op.Attribute("by").t().int64_data(1) == 5 && op.Input(1).floats == std::vector<double>(8, 1.5));
    CHECK_THROWS(onnx::InferenceError, op.Attribute("absent"));
    op.SetOutput(0, op.Dtype(0), op.Shape(0));
    op.SetContents(0, {sizes.at(0) * factors.at(0), sizes.at(1) * factors.at(1)});
  });
  scale.add_input("w");
  CHECK(Analyze({Node("Shape", {"x"}, "shape"), scale, Node("ConstantOfShape", {"scaled"}, "y")}, rules)
            .Shape("y") == OptimShape{"3*N", "5*C"});
}

void SequencesAndBounds() {
  RuleRegistry rules;
  rules.Add("mine", "Rows", [](RuleContext& op) {
    op.SetSequence(0, op.Dtype(0), SymbolicShape{op.Dim(0, 1)}, op.Dim(0, 0));
  });
  rules.Add("mine", "Columns", [](RuleContext& op) {
    const RuleTensor row = op.Item(0);
    op.SetOutput(0, row.dtype, {row.shape.value_or(SymbolicShape()).at(0), op.Length(0)});
  });
  rules.Add("mine", "Several", [](RuleContext& op) {
    const SymbolicDim count = op.NewCount();
    op.AssumeAtMost(2, count);
    op.SetOutput(0, op.Dtype(0), {count, 1});
  });
  const Analysis analysis =
      Analyze({In("mine", Node("Rows", {"x"}, "rows")), In("mine", Node("Columns", {"rows"}, "y")),
               In("mine", Node("Several", {"x"}, "several")), Node("Transpose", {"several"}, "row"),
               Node("Squeeze", {"row"}, "z")},
              rules);
  CHECK(analysis.Shape("y") == OptimShape{"C", "N"} && analysis.Dtype("y") == TensorType::kFloat);
  // Only a size that cannot be 1 leaves Squeeze a known rank.
  CHECK(analysis.Shape("z").Rank() == 1 && analysis.Requirements().empty());
}

void ARuleCannotChangeItsContext() {
  shapes::ShapesContext ctx;
  ctx.Set("x", {nullptr, TensorType::kFloat, {3}});
  RuleRegistry rules;
  rules.Add("", "Relu", [&](RuleContext&) { ctx = shapes::ShapesContext(); });
  CHECK_THROWS(std::logic_error, ctx.ComputeShapeNode(Node("Relu", {"x"}, "y"), rules));
  ctx.ComputeShapeNode(Node("Relu", {"x"}, "y"));
  CHECK(ctx.Get("y").Shape() == OptimShape{3});
}

void SharedLibraries() {
  RuleRegistry rules;
  AddPluginRules(rules);
  // The plugin's N*C must be the very dim that this program's rules compute.
  rules.Add("mine", "Compare", [](RuleContext& op) {
    op.SetOutput(0, op.Dtype(0), {op.Dim(1, 0) - op.Dim(0, 0) * op.Dim(0, 1)});
  });
  const std::vector<onnx::NodeProto> nodes{In("plugin", Node("Pool", {"x"}, "y")),
                                           In("mine", Node("Compare", {"x", "y"}, "z")),
                                           In("plugin", Node("Refuse", {"x"}, "refused"))};
  const Analysis analysis = Analyze(nodes, rules);
  CHECK(analysis.Evaluate({{"N", 9}, {"C", 4}}).at("y") == OptimShape{36, 4} &&
        analysis.Shape("z") == OptimShape{0});
  const Analysis pooled = Analyze({nodes[0]}, rules);
  CHECK(pooled.Violations({{"N", 9}, {"C", 2}}).size() == 1 &&
        pooled.Violations({{"N", 9}, {"C", 3}}).empty());
  CHECK(analysis.Explain("refused").at(0).cause == "bad_node");

  const std::string bytes = Model(nodes).SerializeAsString();
  CHECK(ShapeInsidePlugin(bytes, "z", rules) == "[0]");
  RegisterInsidePlugin();
  CHECK(ShapeInsidePlugin(bytes, "y", {}) == "[7]");
  CHECK(Analyze(nodes, {}).Explain("y").at(0).cause == "no_rule");
}

void Costs() {
  RuleRegistry rules;
  rules.Add("", "Mix", [](RuleContext& op) {
    op.SetOutput(0, op.Dtype(0), op.Shape(0));
    op.CountMacs(op.Dim(0, 0) * 5);
  });
  const std::vector<onnx::NodeProto> nodes{Node("MatMul", {"x", "w"}, "y"), Node("Mix", {"y"}, "z")};
  const Analysis analysis = Analyze(nodes, rules);
  CHECK(ToString(analysis.Cost().macs.value) == "13*N");
  const ModelCost cost = analysis.Cost({{"N", 3}});
  CHECK(cost.parameters.value == 8 && cost.weight_bytes.value == 32 && cost.nodes.at(1).macs.value == 15);
  CHECK(cost.peak_bytes.value == int64_t{3} * (16 + 8) && cost.peaks.at(0).node == "y" &&
        cost.peaks[0].tensors.size() == 2);
  CHECK(analysis.Largest("N", 32 + 24 * 10 + 23) == 10 && !analysis.Largest("N", 32));
  const ModelCost unknown = Analyze(nodes, {}).Cost();
  CHECK(unknown.macs.is_partial && unknown.uncounted.at(0) == "Mix" && unknown.unsized.at(0) == "z");
}

}  // namespace

int main() {
  RegisteredRules();
  Opsets();
  ContentsAndTensorAttributes();
  SequencesAndBounds();
  ARuleCannotChangeItsContext();
  SharedLibraries();
  Costs();
  return check::ExitCode();
}
