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
    for (Reader field(message); field.next();) {
      if (field.tag() < BytesTag(kNumbers - 1) && (field.tag() & 7) == 2) ++of[field.tag() >> 3];
    }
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

constexpr uint32_t kLastAttributeType = 14;

// The field that has the string or message of such an attribute; 0 for other types.
uint32_t PayloadField(AttributeType type) {
  if (type == AttributeType::kSparseTensor) return attribute_field::kSparseTensor;
  if (type == AttributeType::kTypeProto) return attribute_field::kTypeProto;
  return type >= AttributeType::kString && type <= AttributeType::kGraph ? static_cast<uint32_t>(type) + 1
                                                                         : 0;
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
  ForEachVarint(bytes, attribute_field::kInts, [&](int64_t item) { items.push_back(item); });
  return items;
}

SmallVector<double> Attribute::reals() const {
  SmallVector<double> items;
  ForEachFixed<float>(bytes, attribute_field::kFloats, [&](float item) { items.push_back(item); });
  return items;
}

SmallVector<std::string_view> Attribute::strings() const {
  SmallVector<std::string_view> items;
  for (Reader field(bytes); field.next();) {
    if (field.tag() == BytesTag(attribute_field::kStrings)) items.push_back(field.bytes());
  }
  return items;
}

int64_t Attribute::list_size() const {
  if (type == AttributeType::kStrings) return FieldCounts(bytes).of[attribute_field::kStrings];
  if (type != AttributeType::kInts && type != AttributeType::kFloats) return 0;
  const bool has_ints = type == AttributeType::kInts;
  const uint32_t single = has_ints ? VarintTag(attribute_field::kInts) : Fixed32Tag(attribute_field::kFloats);
  int64_t size = 0;
  const auto count = [&](auto /*item*/) { ++size; };
  for (Reader field(bytes); field.next();) {
    if (field.tag() == single) {
      size += 1 + field.skip_run();
    } else if (has_ints) {
      ForEachVarint(field.whole(), attribute_field::kInts, count);
    } else {
      ForEachFixed<float>(field.whole(), attribute_field::kFloats, count);
    }
  }
  return size;
}

Tensor ParseTensor(std::string_view bytes, Arena& arena) {
  Tensor tensor;
  tensor.bytes = bytes;
  SmallVector<int64_t> dims;
  for (Reader field(bytes); field.next();) {
    switch (field.tag()) {
      case VarintTag(tensor_field::kDims):
        dims.push_back(field.integer());
        break;
      case BytesTag(tensor_field::kDims):
        ForEachVarint(field.whole(), tensor_field::kDims, [&](int64_t dim) { dims.push_back(dim); });
        break;
      case VarintTag(tensor_field::kDataType):
        tensor.data_type = static_cast<int32_t>(field.integer());
        break;
      case BytesTag(tensor_field::kName):
        tensor.name = field.bytes();
        break;
      case BytesTag(tensor_field::kRawData):
        tensor.raw_data = field.bytes();
        break;
      case VarintTag(tensor_field::kDataLocation):
        tensor.is_external = field.integer() == 1;
        break;
      default:
        break;
    }
  }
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
  Attribute attribute;
  attribute.bytes = bytes;
  std::string_view reference;
  uint32_t value_field = 0;
  uint32_t payload_field = 0;
  int payloads = 0;
  for (Reader field(bytes); field.next();) {
    switch (field.tag()) {
      case BytesTag(attribute_field::kName):
        attribute.name = field.bytes();
        continue;
      case VarintTag(attribute_field::kType):
        // For protobuf, a number that the enum lacks is an unknown field.
        if (static_cast<uint32_t>(field.integer()) <= kLastAttributeType)
          attribute.type = static_cast<AttributeType>(field.integer());
        continue;
      case BytesTag(attribute_field::kReference):
        reference = field.bytes();
        continue;
      case VarintTag(attribute_field::kInt):
        attribute.integer = field.integer();
        break;
      case Fixed32Tag(attribute_field::kFloat):
        attribute.real = Load<float>(field.bytes().data());
        break;
      case Fixed32Tag(attribute_field::kFloats):
      case VarintTag(attribute_field::kInts):
        field.skip_run();
        break;
      case BytesTag(attribute_field::kString):
      case BytesTag(attribute_field::kTensor):
      case BytesTag(attribute_field::kGraph):
      case BytesTag(attribute_field::kTypeProto):
      case BytesTag(attribute_field::kSparseTensor):
        attribute.payload = field.bytes();
        payload_field = field.tag() >> 3;
        ++payloads;
        break;
      default:
        break;
    }
    value_field = field.tag() >> 3;
  }
  if (attribute.type == AttributeType::kUndefined) attribute.type = TypeOfField(value_field);

  // Only the field that goes with the type counts.
  if (const uint32_t number = PayloadField(attribute.type); payloads > 1 || payload_field != number) {
    const bool is_text = attribute.type == AttributeType::kString;
    attribute.payload = is_text ? LastString(bytes, number) : MergedField(bytes, number, arena_);
  }
  if (!reference.empty()) {
    attribute.is_reference = true;
    attribute.payload = reference;
  } else if (attribute.type == AttributeType::kGraph && attribute.payload.data()) {
    attribute.graph = graph(attribute.payload);
  }
  return attribute;
}

Node Parser::node(std::string_view bytes) {
  ++node_count_;
  SmallVector<std::string_view> inputs;
  SmallVector<std::string_view> outputs;
  SmallVector<std::string_view> attributes;
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  // Fields come in this order, which a chain of tests predicts better than a switch does.
  for (Reader field(bytes); field.next();) {
    const uint32_t tag = field.tag();
    if (tag == BytesTag(node_field::kInput)) {
      inputs.push_back(field.bytes());
    } else if (tag == BytesTag(node_field::kOutput)) {
      outputs.push_back(field.bytes());
    } else if (tag == BytesTag(node_field::kName)) {
      name = field.bytes();
    } else if (tag == BytesTag(node_field::kOpType)) {
      op_type = field.bytes();
    } else if (tag == BytesTag(node_field::kAttribute)) {
      attributes.push_back(field.bytes());
    } else if (tag == BytesTag(node_field::kDomain)) {
      domain = CanonicalDomain(field.bytes());
    } else if (tag == BytesTag(node_field::kOverload)) {
      overload = field.bytes();
    }
  }
  List<Attribute> parsed(arena_, attributes.size());
  for (const std::string_view stored : attributes) parsed.add([&] { return attribute(stored); });
  bool has_graph = false;
  bool has_reference = false;
  bool has_long_list = false;
  for (const Attribute& item : Span<Attribute>(parsed)) {
    has_graph |= item.graph != nullptr;
    has_reference |= item.is_reference;
    has_long_list |= item.is_long_list();
  }
  return {bytes,
          name,
          op_type,
          domain,
          overload,
          arena_.copy(inputs.span()),
          arena_.copy(outputs.span()),
          parsed,
          has_graph,
          has_reference,
          has_long_list};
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
  for (Reader field(bytes); field.next();) {
    const auto end_plain_part = [&] {
      plain_bytes = std::min(plain_bytes, static_cast<size_t>(field.whole().data() - bytes.data()));
    };
    const auto read_info = [&] {
      end_plain_part();
      return ParseValueInfo(field.bytes(), arena_);
    };
    switch (field.tag()) {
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
  }
  --depth_;
  return arena_.make(
      Graph{bytes, nodes, initializers, inputs, outputs, value_info, index, false, plain_bytes, plain_nodes});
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
  function.body = {bytes, nodes, {}, inputs, outputs, value_info, graph_count_++, true};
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
