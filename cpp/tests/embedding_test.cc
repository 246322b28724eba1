// Messages, whole models, contexts and the analysis, through the public headers alone.

#include <fstream>
#include <random>

#include "check.h"
#include "models.h"
#include "onnx_light/onnx_optim/analysis.h"
#include "onnx_light/onnx_optim/shapes/shapes_context.h"
#include "protobuf_spellings.h"

namespace {

using namespace onnx_light::onnx_optim;
using namespace std::string_literals;

void Messages() {
  // Written by protobuf: an input, an operator, an attribute with a negative int, and a doc_string.
  const std::string bytes =
      "\x0a\x01x\x22\x01T\x2a\x11\x0a\x01k\x40\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\xa0\x01\x07\x32\x02hi"s;
  onnx::NodeProto node;
  CHECK(node.ParseFromString(bytes));
  CHECK(node.input(0) == "x" && node.op_type() == "T" && node.attribute(0).ints(0) == -1);
  CHECK(node.attribute(0).type() == onnx::AttributeProto::INTS && !node.attribute(0).has_t());
  CHECK(node.SerializeAsString() == bytes);
  CHECK_THROWS(std::out_of_range, node.output(0));
  CHECK(!node.ParseFromString(bytes.substr(0, 10)) && node.input_size() == 0);

  CHECK_THROWS(std::out_of_range, node.mutable_input()->RemoveLast());
  CHECK_THROWS(std::out_of_range, node.mutable_attribute()->DeleteSubrange(0, 1));
  *node.mutable_input() = {"a", "b"};
  CHECK(std::vector<std::string>(node.input()) == std::vector<std::string>{"a", "b"});

  onnx::TypeProto deep;
  onnx::TypeProto* level = &deep;
  for (int i = 0; i < 200; ++i) level = level->mutable_sequence_type()->mutable_elem_type();
  CHECK(!deep.ParseFromString(deep.SerializeAsString()));
}

void WholeModels() {
  onnx::ModelProto model = Model({Node("MatMul", {"x", "w"}, "y")});
  InferenceOptions wrong;
  wrong.dims["C"] = 5;
  wrong.strict_mode = true;
  CHECK_THROWS(onnx::InferenceError, InferShapes(model, wrong));
  CHECK_THROWS(onnx::InvalidModel, InferShapes("no model"));
  CHECK_THROWS(std::filesystem::filesystem_error, InferShapesPath("no such file.onnx"));
  InferShapes(model);
  const onnx::TensorShapeProto& y = model.graph().value_info(0).type().tensor_type().shape();
  CHECK(y.dim(0).dim_param() == "N" && y.dim(1).dim_value() == 2);
  CHECK(model.graph().initializer(0).float_data() == std::vector<float>(8, 1.5F));
}

void Analyses() {
  const std::string bytes =
      Model({Node("MatMul", {"x", "w"}, "y"), Node("NonZero", {"y"}, "found")}).SerializeAsString();
  const Analysis analysis = Analysis::FromBytes(bytes);
  CHECK(analysis.Names() == std::vector<std::string>{"x", "w", "y", "found"});
  CHECK(analysis.Shape("y") == OptimShape{"N", 2} && analysis.Dtype("found") == TensorType::kInt64);
  CHECK_THROWS(std::out_of_range, analysis.Shape("missing"));
  const auto shapes = analysis.Evaluate({{"N", 7}, {"C", 4}});
  CHECK(shapes.at("y") == OptimShape{7, 2} && shapes.at("found")[1].IsUnknown());
  CHECK(analysis.Requirements().size() == 1 && analysis.Violations({{"N", 7}, {"C", 4}}).empty());
  CHECK(analysis.Violations({{"N", 7}, {"C", 5}}).at(0).op_type == "MatMul");
  CHECK(analysis.Explain("y").empty() && analysis.Explain("found").at(0).cause == "data");

  InferenceOptions options;
  options.input_shapes["x"] = {"batch", 4};
  CHECK(Analysis::FromBytes(bytes, options).Shape("y") == OptimShape{"batch", 2});
  options.dims["absent"] = 1;
  CHECK_THROWS(std::invalid_argument, Analysis::FromBytes(bytes, options));
}

void SizesAndCauses() {
  const std::string bytes = Model({Node("Shape", {"x"}, "s"), Node("MatMul", {"x", "w"}, "y"),
                                   Node("NonZero", {"y"}, "found"), Node("Neg", {"found"}, "negated")})
                                .SerializeAsString();
  const Analysis analysis = Analysis::FromBytes(bytes);
  CHECK(analysis.Inputs() == std::vector<std::string>{"x"} && analysis.Graphs().empty());
  CHECK(analysis.InputDims() == std::vector<std::string>{"N", "C"} && analysis.Producer("y") == "MatMul");
  CHECK(analysis.Contents("s").value_or(decltype(analysis.Contents("s"))::value_type()).size() == 2);
  CHECK(analysis.Causes().at(0).affected == std::vector<std::string>{"found", "negated"});
  CHECK(analysis.Requirements().at(0).kind == "equal");
  const LegalSizes legal = analysis.Legal("C");
  CHECK(legal.Min() == 4 && legal.Max() == 4 && !legal.Contains(5) && !analysis.Legal("N").Max());
  CHECK(analysis.Nearest({{"N", 7}, {"C", 9}}) == Analysis::Sizes{{"N", 7}, {"C", 4}});
  CHECK(analysis.BakedSizes().at(0).dim == "C" && analysis.Profile().size() == 3);
  CHECK_THROWS(std::invalid_argument, analysis.Violations({{"absent", 1}}));

  InferenceOptions options;
  options.assume = {"N % 8 == 0", "N >= 1"};
  CHECK(Analysis::FromBytes(bytes, options).Legal("N").Text() == "multiples of 8, from 8");
  CHECK_THROWS(std::invalid_argument, InferShapes(bytes, options));
}

void Files() {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / ("embedding-" + std::to_string(std::random_device()()));
  fs::create_directories(folder / "out");
  onnx::ModelProto model = Model({Node("Reshape", {"w", "target"}, "y")});
  onnx::TensorProto& target = *model.mutable_graph()->add_initializer();
  target.set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& location = *target.add_external_data();
  location.set_key("location");
  location.set_value("data");
  target.set_name("target");
  target.set_data_type(onnx::TensorProto::INT64);
  target.add_dims(1);
  std::ofstream(folder / "m.onnx", std::ios::binary) << model.SerializeAsString();
  std::ofstream(folder / "data", std::ios::binary) << std::string(8, '\xFF');

  InferShapesPath(folder / "m.onnx", folder / "out" / "m.onnx");
  CHECK_THROWS(fs::filesystem_error, InferShapesPath(folder / "m.onnx", folder / "data"));
  CHECK_THROWS(fs::filesystem_error, InferShapesPath(folder / "m.onnx", folder / "m.json"));
  const Analysis analysis = Analysis::FromPath(folder / "out" / "m.onnx");
  CHECK(fs::file_size(folder / "out" / "data") == 8 && fs::file_size(folder / "data") == 8);
  fs::resize_file(folder / "out" / "m.onnx", 0);
  CHECK(analysis.Shape("y") == OptimShape{8});
  fs::remove_all(folder);
}

void Contexts() {
  shapes::ShapesContext ctx;
  ctx.ComputeShapeModel(Model({Node("Transpose", {"x"}, "y")}));
  int64_t target[] = {-1, 2};
  ctx.Set("target", {target, TensorType::kInt64, {2}});
  shapes::ShapesContext copy = ctx;
  copy.ComputeShapeNode(Node("Reshape", {"w", "target"}, "z"));
  CHECK(copy.Get("y").Shape() == OptimShape{"C", "N"} && copy.Get("z").Shape() == OptimShape{4, 2});
  CHECK(!ctx.Has("z") && copy.Get("z").Shape().IsFullyKnown() && !OptimShape::UnknownRank().IsFullyKnown());
  CHECK(ToString(TensorType::kSeqMapInt64Float) == "seq(map(int64,float))");
}

}  // namespace

int main() {
  Messages();
  spellings::CheckAll();
  WholeModels();
  Analyses();
  SizesAndCauses();
  Files();
  Contexts();
  return check::ExitCode();
}
