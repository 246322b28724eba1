// The wire layer: any bytes parse or are refused, and what parses is written back as the same model.

#include "proto/wire.h"

#include "base/text.h"
#include "mutator.h"
#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/splice.h"
#include "proto/tensor_scan.h"
#include "proto/type.h"

namespace {

using namespace onnx_light::core;
using namespace onnx_light::core::proto;

// Decodes all of a model into text. It also makes patches that say what the model already says.
class Description {
 public:
  explicit Description(std::string_view bytes) : model_(Parser(arena_).model(bytes)) {
    for (const Opset& opset : model_.opsets) add(opset.domain, opset.version);
    if (model_.graph) describe(*model_.graph);
    for (const Function& function : model_.functions) {
      add(function.name, function.domain, function.overload);
      for (const Attribute& attribute : function.defaults) describe(attribute);
      describe(function.body);
    }
  }

  const std::string& text() const { return text_; }

  std::string rewritten(SplicedModel::Lists lists) const {
    const SplicedModel spliced(model_, patches_, lists);
    std::string bytes(spliced.size(), '\0');
    spliced.copy_to(bytes.data());
    return bytes;
  }

 private:
  template <class... Parts>
  void add(const Parts&... parts) {
    ((AppendText(text_, parts), text_ += ';'), ...);
  }

  void describe(const Type& type) {
    add(static_cast<int>(type.kind), type.has_shape, type.elem_type);
    for (const Dimension& dim : type.dims) add(std::max<int64_t>(dim.value, -1), dim.param);
    if (type.element) describe(*type.element);
  }

  void describe(const Tensor& tensor) {
    add(tensor.name, tensor.data_type, tensor.dims, tensor.raw_data, ExternalEntry(tensor, "location"));
  }

  void describe(const Attribute& attribute) {
    add(attribute.name, static_cast<int>(attribute.type), attribute.integer, attribute.list_size());
    add(attribute.ints(), attribute.strings());
    for (const double real : attribute.reals())
      text_.append(reinterpret_cast<const char*>(&real), sizeof real);
    if (attribute.graph) return describe(*attribute.graph);
    add(attribute.run_length > 0 ? "" : attribute.payload);  // a list reads the same when packed
    if (attribute.type == AttributeType::kTensor) describe(ParseTensor(attribute.payload, arena_));
    if (attribute.type == AttributeType::kSparseTensor)
      describe(ParseSparseTensor(attribute.payload, arena_));
    if (attribute.type == AttributeType::kTypeProto) describe(ParseType(attribute.payload, arena_));
  }

  void describe(Span<ValueInfo> infos, uint32_t field, Writer& out) {
    for (const ValueInfo& info : infos) {
      const Type type = ParseType(info.type, arena_);
      add(field, info.name);
      describe(type);
      out.message_field(field, [&] {
        CopyFieldsExcept(out, info.bytes, {BytesTag(value_info_field::kType)});
        out.message_field(value_info_field::kType, [&] { WriteType(out, type, &type); });
      });
    }
  }

  void describe(const Graph& graph) {
    GraphPatch patch{true, true, {}, {}};
    describe(graph.inputs, graph_field::kInput, patch.interface);
    describe(graph.outputs, graph_field::kOutput, patch.interface);
    describe(graph.value_info, graph_field::kValueInfo, patch.value_info);
    const auto index = static_cast<size_t>(graph.index);
    patches_.resize(std::max(patches_.size(), index + 1));
    patches_[index] = std::move(patch);
    for (const Tensor& tensor : graph.initializers) describe(tensor);
    for (const Node& node : graph.nodes) {
      add(node.name, node.op_type, node.domain, node.overload, node.inputs, node.outputs);
      for (const Attribute& attribute : node.attributes) describe(attribute);
    }
  }

  Arena arena_;
  Model model_;
  std::string text_;
  std::vector<GraphPatch> patches_;
};

std::vector<std::string> TensorsOf(std::string_view model) {
  std::vector<std::string> tensors;
  ForEachTensor(model, 0, [&](const StoredTensor& tensor) { tensors.emplace_back(tensor.bytes); });
  return tensors;
}

void RequireReplacements(std::string_view model) {
  std::vector<std::string> expected;
  Arena arena;
  const auto pieces = ReplaceTensors(model, 0, arena, [&](const StoredTensor& tensor) {
    const size_t choice = (tensor.bytes.size() + expected.size()) % 3;
    expected.push_back(choice == 0 ? std::string(tensor.bytes) : std::string((choice - 1) * 200, 'x'));
    return choice == 0 ? std::nullopt : std::optional(expected.back());
  });
  fuzz::Require(TensorsOf(Joined(pieces)) == expected, "tensors read back as they were replaced");
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string text;
  std::string rewritten;
  try {
    const Description original(fuzz::View(data, size));
    text = original.text();
    rewritten = original.rewritten(size % 2 ? SplicedModel::Lists::kPacked : SplicedModel::Lists::kAsStored);
    RequireReplacements(fuzz::View(data, size));
  } catch (const onnx_light::InvalidModel&) {
    return 0;
  }
  fuzz::Require(Description(rewritten).text() == text, "the model reads the same after it is written");
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  if (!random.one_in(8)) return LLVMFuzzerMutate(data, size, max_size);
  return fuzz::CopyOut(fuzz::MutateModel(fuzz::View(data, size), random), data, max_size);
}

// Protobuf merges messages that follow each other.
size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t max_size, unsigned /*seed*/) {
  return fuzz::CopyOut(Text(fuzz::View(first, first_size), fuzz::View(second, second_size)), out, max_size);
}
