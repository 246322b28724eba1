// The public interface of simplify, with a hook that stands in for a runtime.

#include "onnx_light/onnx_optim/simplify.h"

#include "check.h"
#include "proto/fields.h"
#include "simplify/encoding.h"

namespace {

using namespace onnx_light::core;
using namespace onnx_light::onnx_optim;

// y = x + Exp(Identity(zero))
std::string Model() {
  proto::Writer out;
  const auto node = [&](const char* op_type, std::initializer_list<const char*> inputs, const char* output) {
    out.message_field(proto::graph_field::kNode, [&] {
      for (const char* input : inputs) out.bytes_field(proto::node_field::kInput, input);
      out.bytes_field(proto::node_field::kOutput, output);
      out.bytes_field(proto::node_field::kOpType, op_type);
    });
  };
  const auto declare = [&](uint32_t field, const char* name) {
    out.message_field(field, [&] { out.bytes_field(proto::value_info_field::kName, name); });
  };
  out.integer_field(proto::model_field::kIrVersion, 8);
  out.message_field(proto::model_field::kOpsetImport,
                    [&] { out.integer_field(proto::opset_field::kVersion, 17); });
  out.message_field(proto::model_field::kGraph, [&] {
    node("Identity", {"zero"}, "same");
    node("Exp", {"same"}, "one");
    node("Add", {"x", "one"}, "y");
    out.message_field(proto::graph_field::kInitializer, [&] {
      simplify::WriteTensor(out, simplify::EncodeTensor(DType::kFloat, {}, Dims{0}), "zero");
    });
    declare(proto::graph_field::kInput, "x");
    declare(proto::graph_field::kOutput, "y");
  });
  return std::string(out.bytes());
}

}  // namespace

int main() {
  using Counts = decltype(SimplifyReport::after);
  SimplifyReport report;
  Simplify(Model(), {}, &report);
  CHECK(report.before == Counts{{"Add", 1}, {"Exp", 1}, {"Identity", 1}});
  CHECK(report.after == Counts{{"Add", 1}, {"Exp", 1}});

  SimplifyOptions options;
  DType answered = DType::kFloat;
  options.evaluate = [&](std::string_view /*model*/) {
    return std::vector{simplify::EncodeTensor(answered, {}, Dims{1})};
  };
  Simplify(Model(), options, &report);
  CHECK(report.after == Counts{{"Add", 1}});

  // An answer of another type is not stored.
  answered = DType::kDouble;
  Simplify(Model(), options, &report);
  CHECK(report.after.count("Exp") == 1);

  CHECK_THROWS(onnx_light::InvalidModel, Simplify("no model"));
  return check::ExitCode();
}
