#include "proto/messages.h"

#include "base/text.h"
#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/wire.h"

namespace onnx_light::core::proto {
namespace {

// An array in the arena that is filled once its size has been counted.
template <class T>
class List {
 public:
  List(Arena& arena, int64_t capacity) : items_(arena.allocate<T>(capacity)) {}
  template <class Make>
  const T& add(Make make) {
    return *new (items_ + size_++) T(make());
  }
  operator Span<T>() const { return {items_, size_}; }

 private:
  T* items_;
  int64_t size_ = 0;
};

// How often each length-delimited field with a low number occurs.
struct FieldCounts {
  explicit FieldCounts(std::string_view message) {
    ForEachField<BytesTag(1)>(message, [&](auto tag, const Reader& /*field*/) {
      if (tag < BytesTag(kNumbers - 1) && (tag & 7) == 2) ++of[tag >> 3];
    });
  }
  static constexpr uint32_t kNumbers = 32;
  int64_t of[kNumbers] = {};
};

std::string_view LastString(std::string_view message, uint32_t number) {
  std::string_view text;
  for (Reader field(message); field.next();) {
    if (field.tag() == BytesTag(number)) text = field.bytes();
  }
  return text;
}

Opset ParseOpset(std::string_view bytes) {
  Opset opset;
  for (Reader field(bytes); field.next();) {
    if (field.tag() == BytesTag(opset_field::kDomain)) opset.domain = CanonicalDomain(field.bytes());
    if (field.tag() == VarintTag(opset_field::kVersion)) opset.version = field.integer();
  }
  return opset;
}

ValueInfo ParseValueInfo(std::string_view bytes, Arena& arena) {
  return {bytes, LastString(bytes, value_info_field::kName),
          MergedField(bytes, value_info_field::kType, arena)};
}

int64_t OutputCount(Span<Node> nodes) {
  int64_t count = 0;
  for (const Node& node : nodes) count += node.outputs.size();
  return count;
}

constexpr uint32_t kLastAttributeType = 14;

// The field that has the value of such an attribute; 0 for the lists of messages.
uint32_t ValueField(AttributeType type) {
  if (type == AttributeType::kSparseTensor) return attribute_field::kSparseTensor;
  if (type == AttributeType::kTypeProto) return attribute_field::kTypeProto;
  return type >= AttributeType::kFloat && type <= AttributeType::kStrings ? static_cast<uint32_t>(type) + 1
                                                                          : 0;
}

// The string or the message of an attribute that has other fields too.
std::string_view OwnPayload(const Attribute& attribute, Arena& arena) {
  const AttributeType type = attribute.type;
  if (type == AttributeType::kString) return LastString(attribute.bytes, attribute_field::kString);
  const bool is_message = type == AttributeType::kTensor || type == AttributeType::kGraph ||
                          type == AttributeType::kSparseTensor || type == AttributeType::kTypeProto;
  return is_message ? MergedField(attribute.bytes, ValueField(type), arena) : std::string_view();
}

// The type of an attribute that has this field. Files older than IR 2 do not state it.
AttributeType TypeOfField(uint32_t number) {
  const bool is_value = number >= attribute_field::kFloat && number <= attribute_field::kStrings;
  return is_value ? static_cast<AttributeType>(number - 1) : AttributeType::kUndefined;
}

}  // namespace

std::string_view MergedField(std::string_view message, uint32_t number, Arena& arena) {
  std::string_view last;
  size_t total = 0;
  for (Reader field(message); field.next();) {
    if (field.tag() != BytesTag(number)) continue;
    last = field.bytes();
    total += last.size();
  }
  if (total == last.size()) return last;
  char* joined = arena.allocate<char>(static_cast<int64_t>(total));
  size_t at = 0;
  for (Reader field(message); field.next();) {
    if (field.tag() == BytesTag(number)) at += field.bytes().copy(joined + at, total);
  }
  return {joined, total};
}

std::string_view ExternalEntry(const Tensor& tensor, std::string_view key) {
  std::string_view value;
  for (Reader field(tensor.bytes); field.next();) {
    if (field.tag() == BytesTag(tensor_field::kExternalData) &&
        LastString(field.bytes(), entry_field::kKey) == key) {
      value = LastString(field.bytes(), entry_field::kValue);
    }
  }
  return value;
}

SmallVector<int64_t> Attribute::ints() const {
  SmallVector<int64_t> items;
  ForEachVarint(list_fields(), attribute_field::kInts, [&](int64_t item) { items.push_back(item); });
  return items;
}

SmallVector<double> Attribute::reals() const {
  SmallVector<double> items;
  ForEachFixed<float>(list_fields(), attribute_field::kFloats, [&](float item) { items.push_back(item); });
  return items;
}

SmallVector<std::string_view> Attribute::strings() const {
  SmallVector<std::string_view> items;
  for (Reader field(list_fields()); field.next();) {
    if (field.tag() == BytesTag(attribute_field::kStrings)) items.push_back(field.bytes());
  }
  return items;
}

int64_t Attribute::list_size() const {
  if (run_length > 0) return run_length;
  if (type == AttributeType::kStrings) return FieldCounts(bytes).of[attribute_field::kStrings];
  int64_t size = 0;
  const auto count = [&](auto /*item*/) { ++size; };
  if (type == AttributeType::kInts) ForEachVarint(bytes, attribute_field::kInts, count);
  if (type == AttributeType::kFloats) ForEachFixed<float>(bytes, attribute_field::kFloats, count);
  return size;
}

Tensor ParseTensor(std::string_view bytes, Arena& arena) {
  using namespace tensor_field;
  Tensor tensor;
  tensor.bytes = bytes;
  SmallVector<int64_t> dims;
  const auto read = [&](auto tag, const Reader& field) {
    if (tag == VarintTag(kDims)) dims.push_back(field.integer());
    if (tag == BytesTag(kDims))
      ForEachVarint(field.whole(), kDims, [&](int64_t dim) { dims.push_back(dim); });
    if (tag == VarintTag(kDataType)) tensor.data_type = static_cast<int32_t>(field.integer());
    if (tag == BytesTag(kName)) tensor.name = field.bytes();
    if (tag == BytesTag(kRawData)) tensor.raw_data = field.bytes();
    if (tag == VarintTag(kDataLocation)) tensor.is_external = field.integer() == 1;
  };
  ForEachField<VarintTag(kDims), VarintTag(kDataType), BytesTag(kName), BytesTag(kRawData),
               BytesTag(kExternalData), VarintTag(kDataLocation)>(bytes, read);
  tensor.dims = arena.copy(dims.span());
  return tensor;
}

Tensor ParseSparseTensor(std::string_view bytes, Arena& arena) {
  const Tensor values = ParseTensor(MergedField(bytes, sparse_field::kValues, arena), arena);
  SmallVector<int64_t> dims;
  ForEachVarint(bytes, sparse_field::kDims, [&](int64_t dim) { dims.push_back(dim); });
  return {bytes, values.name, {}, arena.copy(dims.span()), values.data_type, false, true};
}

std::pair<Tensor, Tensor> ParseSparseParts(const Tensor& sparse, Arena& arena) {
  const auto part = [&](uint32_t field) {
    return ParseTensor(MergedField(sparse.bytes, field, arena), arena);
  };
  return {part(sparse_field::kValues), part(sparse_field::kIndices)};
}

Attribute Parser::attribute(std::string_view bytes) {
  using namespace attribute_field;
  Attribute attribute;
  attribute.bytes = bytes;
  std::string_view reference;
  uint32_t value_field = 0;
  int value_count = 0;
  const auto read = [&](auto tag, Reader& field) {
    switch (tag) {
      case BytesTag(kName):
        attribute.name = field.bytes();
        return;
      case VarintTag(kType):
        // For protobuf, a number that the enum lacks is an unknown field.
        if (static_cast<uint32_t>(field.integer()) <= kLastAttributeType)
          attribute.type = static_cast<AttributeType>(field.integer());
        return;
      case BytesTag(kReference):
        reference = field.bytes();
        return;
      case VarintTag(kInt):
        attribute.integer = field.integer();
        break;
      case Fixed32Tag(kFloat):
        attribute.real = Load<float>(field.bytes().data());
        break;
      case Fixed32Tag(kFloats):
      case VarintTag(kInts):
      case BytesTag(kStrings):
        if (Load<uint8_t>(field.whole().data()) != tag) break;
        attribute.run_length = 1 + field.skip_run(tag);
        attribute.payload = field.whole();
        break;
      case BytesTag(kString):
      case BytesTag(kTensor):
      case BytesTag(kGraph):
      case BytesTag(kTypeProto):
      case BytesTag(kSparseTensor):
        attribute.payload = field.bytes();
        break;
      default:
        break;
    }
    value_field = tag >> 3;
    ++value_count;
  };
  ForEachField<BytesTag(kName), VarintTag(kInt), BytesTag(kTensor), VarintTag(kInts), VarintTag(kType)>(bytes,
                                                                                                        read);
  if (attribute.type == AttributeType::kUndefined) attribute.type = TypeOfField(value_field);

  // Only the field that goes with the type counts.
  if (value_count > 1 || value_field != ValueField(attribute.type)) {
    attribute.run_length = 0;
    attribute.payload = OwnPayload(attribute, arena_);
  }
  if (!reference.empty()) {
    attribute.is_reference = true;
    attribute.payload = reference;
    attribute.run_length = 0;
  } else if (attribute.type == AttributeType::kGraph && attribute.payload.data()) {
    attribute.graph = graph(attribute.payload);
  }
  return attribute;
}

Node Parser::node(std::string_view bytes) {
  using namespace node_field;
  ++node_count_;
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  SmallVector<std::string_view> inputs;
  SmallVector<std::string_view> outputs;
  SmallVector<std::string_view> attributes;
  const auto read = [&](auto tag, const Reader& field) {
    if (tag == BytesTag(kInput)) inputs.push_back(field.bytes());
    if (tag == BytesTag(kOutput)) outputs.push_back(field.bytes());
    if (tag == BytesTag(kName)) name = field.bytes();
    if (tag == BytesTag(kOpType)) op_type = field.bytes();
    if (tag == BytesTag(kAttribute)) attributes.push_back(field.bytes());
    if (tag == BytesTag(kDomain)) domain = CanonicalDomain(field.bytes());
    if (tag == BytesTag(kOverload)) overload = field.bytes();
  };
  ForEachField<BytesTag(kInput), BytesTag(kOutput), BytesTag(kName), BytesTag(kOpType), BytesTag(kAttribute)>(
      bytes, read);
  Node node{bytes, name, op_type, domain, overload, arena_.copy(inputs.span()), arena_.copy(outputs.span()),
            {}};
  if (attributes.empty()) return node;
  List<Attribute> parsed(arena_, attributes.size());
  for (const std::string_view stored : attributes) {
    const Attribute& added = parsed.add([&] { return attribute(stored); });
    node.has_graph |= added.graph != nullptr;
    node.has_reference |= added.is_reference;
    node.has_long_list |= added.is_long_list();
  }
  node.attributes = parsed;
  return node;
}

const Graph* Parser::graph(std::string_view bytes) {
  if (depth_ > kMaxGraphDepth) {
    throw InvalidModel(Text("subgraphs are nested more than ", kMaxGraphDepth, " deep, which is the limit"));
  }
  ++depth_;
  const int32_t index = graph_count_++;
  const FieldCounts counts(bytes);
  List<Node> nodes(arena_, counts.of[graph_field::kNode]);
  List<Tensor> initializers(
      arena_, counts.of[graph_field::kInitializer] + counts.of[graph_field::kSparseInitializer]);
  List<ValueInfo> inputs(arena_, counts.of[graph_field::kInput]);
  List<ValueInfo> outputs(arena_, counts.of[graph_field::kOutput]);
  List<ValueInfo> value_info(arena_, counts.of[graph_field::kValueInfo]);
  size_t plain_bytes = bytes.size();
  int64_t plain_nodes = 0;
  const auto read = [&](auto tag, const Reader& field) {
    const auto end_plain_part = [&] {
      plain_bytes = std::min(plain_bytes, static_cast<size_t>(field.whole().data() - bytes.data()));
    };
    const auto read_info = [&] {
      end_plain_part();
      return ParseValueInfo(field.bytes(), arena_);
    };
    switch (tag) {
      case BytesTag(graph_field::kNode):
        if (const Node& added = nodes.add([&] { return node(field.bytes()); });
            added.has_graph || added.has_long_list)
          end_plain_part();
        plain_nodes += plain_bytes == bytes.size();
        break;
      case BytesTag(graph_field::kInitializer):
        initializers.add([&] { return ParseTensor(field.bytes(), arena_); });
        break;
      case BytesTag(graph_field::kSparseInitializer):
        initializers.add([&] { return ParseSparseTensor(field.bytes(), arena_); });
        break;
      case BytesTag(graph_field::kInput):
        inputs.add(read_info);
        break;
      case BytesTag(graph_field::kOutput):
        outputs.add(read_info);
        break;
      case BytesTag(graph_field::kValueInfo):
        value_info.add(read_info);
        break;
      default:
        break;
    }
  };
  ForEachField<BytesTag(graph_field::kNode), BytesTag(graph_field::kName),
               BytesTag(graph_field::kInitializer)>(bytes, read);
  --depth_;
  return arena_.make(Graph{bytes, nodes, initializers, inputs, outputs, value_info, index, false, plain_bytes,
                           plain_nodes, OutputCount(nodes)});
}

Function Parser::function(std::string_view bytes) {
  Function function;
  const FieldCounts counts(bytes);
  List<Node> nodes(arena_, counts.of[function_field::kNode]);
  List<ValueInfo> inputs(arena_, counts.of[function_field::kInput]);
  List<ValueInfo> outputs(arena_, counts.of[function_field::kOutput]);
  List<ValueInfo> value_info(arena_, counts.of[function_field::kValueInfo]);
  List<Attribute> defaults(arena_, counts.of[function_field::kDefault]);
  List<Opset> opsets(arena_, counts.of[function_field::kOpsetImport]);
  for (Reader field(bytes); field.next();) {
    const uint32_t tag = field.tag();
    const auto read_name = [&] { return ValueInfo{{}, field.bytes(), {}}; };
    if (tag == BytesTag(function_field::kNode)) nodes.add([&] { return node(field.bytes()); });
    if (tag == BytesTag(function_field::kInput)) inputs.add(read_name);
    if (tag == BytesTag(function_field::kOutput)) outputs.add(read_name);
    if (tag == BytesTag(function_field::kValueInfo))
      value_info.add([&] { return ParseValueInfo(field.bytes(), arena_); });
    if (tag == BytesTag(function_field::kDefault)) defaults.add([&] { return attribute(field.bytes()); });
    if (tag == BytesTag(function_field::kOpsetImport)) opsets.add([&] { return ParseOpset(field.bytes()); });
    if (tag == BytesTag(function_field::kName)) function.name = field.bytes();
    if (tag == BytesTag(function_field::kDomain)) function.domain = CanonicalDomain(field.bytes());
    if (tag == BytesTag(function_field::kOverload)) function.overload = field.bytes();
  }
  function.defaults = defaults;
  function.opsets = opsets;
  function.body = {bytes,          nodes, {}, inputs, outputs,           value_info,
                   graph_count_++, true,  0,  0,      OutputCount(nodes)};
  return function;
}

Model Parser::model(std::string_view bytes) {
  RefuseLookalikes(bytes);
  Model model;
  model.bytes = bytes;
  const FieldCounts counts(bytes);
  if (counts.of[model_field::kGraph] > 0)
    model.graph = graph(MergedField(bytes, model_field::kGraph, arena_));
  List<Opset> opsets(arena_, counts.of[model_field::kOpsetImport]);
  List<Function> functions(arena_, counts.of[model_field::kFunction]);
  for (Reader field(bytes); field.next();) {
    const uint32_t tag = field.tag();
    if (tag == VarintTag(model_field::kIrVersion)) model.ir_version = field.integer();
    if (tag == BytesTag(model_field::kOpsetImport)) opsets.add([&] { return ParseOpset(field.bytes()); });
    if (tag == BytesTag(model_field::kFunction)) functions.add([&] { return function(field.bytes()); });
  }
  model.opsets = opsets;
  model.functions = functions;
  return model;
}

}  // namespace onnx_light::core::proto
