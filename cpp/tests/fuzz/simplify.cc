// Simplifying: any bytes give a result or one of our errors, and a result keeps the model's interface.

#include "fuzz.h"
#include "simplify/encoding.h"
#include "simplify/simplifier.h"

namespace {

using namespace onnx_light;
using namespace onnx_light::core;

// Stands in for a runtime: each output is a few zeros, which fit only now and then.
std::vector<std::string> Guess(std::string_view batch, fuzz::Random& random) {
  Arena arena;
  std::vector<std::string> tensors;
  for (const proto::ValueInfo& output : proto::Parser(arena).model(batch).graph->outputs) {
    const auto dtype = static_cast<DType>(proto::ParseType(output.type, arena).elem_type);
    const auto count = static_cast<int64_t>(1 + random.below(3));
    tensors.push_back(simplify::EncodeTensor(dtype, Ints::Filled(count > 1, count), Dims::Filled(count, 0)));
  }
  if (random.one_in(4)) tensors.clear();
  return tensors;
}

std::vector<std::string_view> Interface(std::string_view model, Arena& arena) {
  const proto::Graph* graph = proto::Parser(arena).model(model).graph;
  std::vector<std::string_view> names;
  if (!graph) return names;
  for (const Span<proto::ValueInfo> side : {graph->inputs, graph->outputs}) {
    for (const proto::ValueInfo& info : side) names.push_back(info.name);
  }
  return names;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The size picks the settings, so that an input is a plain model.
  fuzz::Random random(size);
  Settings settings;
  if (random.one_in(4)) settings.trust_defaults = random.one_in(2);
  if (random.one_in(4)) settings.trust_declared = random.one_in(2);
  const std::string_view model = fuzz::View(data, size);
  std::string result;
  try {
    const auto evaluate = [&](std::string_view batch) { return Guess(batch, random); };
    result = proto::Joined(SimplifiedModel(model, settings, evaluate).pieces());
  } catch (const InvalidModel&) {
    return 0;
  } catch (const InferenceError&) {
    return 0;
  }
  Arena arena;
  fuzz::Require(Interface(result, arena) == Interface(model, arena),
                "the inputs and outputs keep their names");
  return 0;
}
